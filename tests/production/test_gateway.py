"""No caller holds up another: on a real web server, with real links that stall."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from hashlib import sha256
from http.client import HTTPResponse
from pathlib import Path

import httpx
import pytest

from beltlab.runtime.gateway.threads import THREADS, THREADS_FOR_ONE_ADDRESS
from tests.hindered_site import REQUEST_BYTES, ROOM_BYTES
from tests.pictures import encoded, film
from tests.servers import Server

MIB = 2**20


class Site(Server):
    def start(self):
        self._skip_migrating_if_possible()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "tests.hindered_site", str(self.port)],
                env=self.environment,
                stdout=log,
                stderr=log,
                cwd=Path(__file__).parents[2],
            )
        self.busy = Tenant(self, "Busy")
        self.quiet = Tenant(self, "Quiet")
        self.stranger = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        self.until(self._answers)

    def _answers(self):
        try:
            return self.stranger.get("/healthz")
        except httpx.TransportError:
            return False

    def counted(self, name):
        return self.stranger.get("/api/test/counted").json()[name]

    def begin(self, method, path, headers, body=b""):
        """Send the start of a request, and give the open link."""
        link = socket.create_connection(("127.0.0.1", self.port), timeout=120)
        lines = [f"{method} {path} HTTP/1.1", "Host: localhost"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        link.sendall("\r\n".join([*lines, "", ""]).encode() + body)
        return link


class Tenant:
    def __init__(self, site, name):
        names = ["--org", name, "--plant", "P", "--stream", "S", "--quantity", "mass"]
        self.made = json.loads(site.command("provision", *names, "--json").stdout)
        self.headers = {"Authorization": f"Bearer {self.made['token']}"}
        self.frames = f"/api/v1/streams/{self.made['stream']}/frames/"
        self.http = httpx.Client(
            base_url=site.url, headers=self.headers, timeout=120, trust_env=False
        )
        self.sent = 0

    def upload(self):
        """Build the request for a new frame."""
        self.sent += 1
        fields = {"captured_at": f"2026-03-02T08:00:00.{self.sent:06}Z"}
        files = {"image": ("a.png", encoded(film(1).image))}
        return self.http.build_request("POST", self.frames, data=fields, files=files)

    def is_served(self):
        stored = self.http.send(self.upload())
        return (stored.status_code, self.http.get("/healthz").status_code) == (201, 200)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("gateway"), {})
    try:
        site.start()
        yield site
    finally:
        site.stop()


def has_loaded_typst(process):
    return any("/typst/" in mapped.path for mapped in process.memory_maps())


def answer_on(link):
    response = HTTPResponse(link)
    response.begin()
    return response


def test_stalled_uploads_hold_up_nobody_and_can_go_on(site):
    upload = site.busy.upload()
    body = upload.read()
    headers = {name: upload.headers[name] for name in ("Content-Type", "Content-Length")}
    with ExitStack() as links:
        for credentials in [{}] * 20 + [site.busy.headers] * 200:
            link = site.begin("POST", site.busy.frames, headers | credentials, body[:100])
            links.enter_context(link)
        assert site.quiet.is_served()
        assert site.busy.is_served()
        link.sendall(body[100:])
        assert answer_on(link).status == 201


def test_an_upload_that_stalls_for_long_is_ended(site):
    site.stranger.get("/api/test/impatient?0.01")
    try:
        headers = site.busy.headers | {"Content-Length": 100}
        with site.begin("POST", site.busy.frames, headers, b"part") as link:
            answer = answer_on(link)
            assert answer.status == 408
            assert b"Send it again" in answer.read()
            assert link.recv(1) == b""
    finally:
        site.stranger.get("/api/test/impatient?300")


def test_a_chunked_upload_is_stored(site):
    upload = site.quiet.upload()
    body = upload.read()
    headers = {"Content-Type": upload.headers["Content-Type"]}
    chunks = iter([body[:999], body[999:]])
    answer = site.quiet.http.post(site.quiet.frames, content=chunks, headers=headers)
    assert "Content-Length" not in answer.request.headers
    assert answer.status_code == 201


def test_a_chunked_lab_file_that_is_cut_off_imports_nothing(site):
    plant = f"/api/v1/plants/{site.quiet.made['plant']}"
    part = b'--b\r\nContent-Disposition: form-data; name="file"; filename="lab.csv"\r\n\r\n'
    part += b"sample,mass_g\nS1,12\r\n--b--\r\n"
    headers = {"Transfer-Encoding": "chunked", "Content-Type": "multipart/form-data; boundary=b"}
    headers |= site.quiet.headers
    chunk = b"%x\r\n%s\r\n" % (len(part), part)
    with site.begin("POST", f"{plant}/lab-imports/", headers, chunk + b"no size\r\n") as link:
        assert answer_on(link).status == 408
    with site.begin("POST", f"{plant}/lab-imports/", headers, chunk + b"0\r\n\r\n") as link:
        assert answer_on(link).status == 201  # A repeat would get 200.


def test_too_much_is_refused_before_its_end(site):
    declared = site.busy.headers | {"Content-Length": 2**30}
    with site.begin("POST", site.busy.frames, declared) as link:
        assert answer_on(link).status == 413
    chunked = site.busy.headers | {"Transfer-Encoding": "chunked"}
    chunk = b"%x\r\n" % 2**30 + bytes(REQUEST_BYTES + 1)
    with site.begin("POST", site.busy.frames, chunked, chunk) as link:
        assert answer_on(link).status == 413


def test_a_strangers_large_body_is_not_waited_for(site):
    headers = {"Content-Length": MIB, "Authorization": "Bearer revoked", "Cookie": "sessionid=old"}
    with site.begin("POST", site.busy.frames, headers) as link:
        assert answer_on(link).status == 401
    with site.begin("POST", "/lab/", headers) as link:
        assert answer_on(link).headers["Location"] == "/sign-in/?next=/lab/"


def test_bodies_have_bounded_room_and_memory_and_a_tenant_only_its_share(site):
    large = bytes(ROOM_BYTES // 4 + 1)

    def echo(tenant, body):
        return tenant.http.post("/api/test/echo", content=body)

    assert not echo(site.quiet, b"small").json()["is_on_disk"]
    headers = site.busy.headers | {"Content-Length": len(large)}
    with site.begin("POST", "/api/test/hold?room", headers, large) as held:
        try:
            site.until(lambda: site.counted("holding") == 1)
            with site.begin("POST", site.busy.frames, headers) as link:
                refused = answer_on(link)
            assert (refused.status, refused.headers["Retry-After"]) == (503, "5")
            assert echo(site.quiet, large).json()["sha256"] == sha256(large).hexdigest()
            assert echo(site.quiet, b"small").json()["is_on_disk"]
        finally:
            site.stranger.get("/api/test/release?room")
        assert answer_on(held).read() == b"released"
    assert echo(site.busy, large).json()["sha256"] == sha256(large).hexdigest()


def test_long_requests_take_only_their_tenants_share(site):
    with ExitStack() as stack:

        def hold(paths):
            links = [site.begin("GET", path, site.busy.headers) for path in paths]
            return [stack.enter_context(link) for link in links]

        stack.callback(site.stranger.get, "/api/test/release")
        links = hold(f"/api/test/hold/{number}" for number in range(2 * THREADS))
        site.until(lambda: site.counted("holding") >= THREADS_FOR_ONE_ADDRESS)
        assert site.busy.is_served()
        assert site.counted("holding") == THREADS_FOR_ONE_ADDRESS

        links += hold(f"/api/test/hold/{'x' * length}" for length in range(1, 2 * THREADS))
        site.until(lambda: site.counted("holding") >= THREADS // 2)
        assert site.quiet.is_served()
        assert site.counted("holding") == THREADS // 2

        site.stranger.get("/api/test/release")
        assert {answer_on(link).read() for link in links} == {b"released"}


def test_slow_readers_hold_no_thread_and_are_cleared_away(site):
    with ExitStack() as links:
        for _ in range(THREADS + 1):
            links.enter_context(site.begin("GET", "/api/test/endless", site.busy.headers))
        site.until(lambda: site.counted("endless") == THREADS + 1)
        assert site.busy.is_served()
    site.until(lambda: site.counted("endless") == 0)


def test_a_stream_that_fails_breaks_off_for_its_reader(site):
    with pytest.raises(httpx.RemoteProtocolError):
        site.busy.http.get("/api/test/broken")
    with site.begin("GET", "/api/test/broken", {}) as link:
        assert link.makefile("rb").read().endswith(b"last\r\n")


def test_django_is_told_the_request_as_it_was_sent(site):
    body = bytes(range(256)) * 4096
    headers = [("Accept", "a"), ("Accept", "b"), ("X_Forwarded_For", "another")]
    url = "/api/test/echo/ä%2541?x=%C3%A4"
    seen = site.busy.http.post(url, content=body, headers=headers).json()
    assert seen["sha256"] == sha256(body).hexdigest()
    assert seen["PATH_INFO"].encode("latin-1").decode() == "/api/test/echo/ä%41"
    assert seen["QUERY_STRING"] == "x=%C3%A4"
    assert seen["HTTP_ACCEPT"] == "a,b"
    assert "HTTP_X_FORWARDED_FOR" not in seen
    assert (seen["REMOTE_ADDR"], seen["wsgi.url_scheme"]) == ("127.0.0.1", "http")


def test_sixteen_pdfs_come_from_one_process_of_their_own_that_is_replaced(site):
    def fetch_pdf(_):
        return site.busy.http.get(f"/api/v1/plants/{site.busy.made['plant']}/report/?type=pdf")

    with ThreadPoolExecutor(16) as threads:
        answers = list(threads.map(fetch_pdf, range(16)))
    assert {answer.content[:4] for answer in answers} == {b"%PDF"}

    (renderer,) = [child for child in site.children() if has_loaded_typst(child)]
    assert renderer.ppid() != site.process.pid  # The web process is the server's own child.
    renderer.kill()
    assert fetch_pdf(0).content[:4] == b"%PDF"
