"""A server on loopback, and a caller that uses it as users do."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx

from benchmarks.timing import PROGRAM, run_beltlab

TIMEOUT_S = 300


class Provisioned(NamedTuple):
    """The ids that `beltlab provision` gives, and its API token."""

    plant: int
    stream: int
    token: str


def provision(
    stream_name: str, quantity: str, *options: object, organisation: str = "O"
) -> Provisioned:
    names = ["--org", organisation, "--plant", "P", "--stream", stream_name]
    output = json.loads(
        run_beltlab("provision", *names, "--quantity", quantity, *options, "--json")
    )
    return Provisioned(output["plant"], output["stream"], output["token"])


def wait_until(condition: Callable[[], bool], every_s: float = 0.05) -> None:
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(every_s)


class SiteClient:
    def __init__(self, url: str) -> None:
        self.http = httpx.Client(
            base_url=url, timeout=TIMEOUT_S, trust_env=False, follow_redirects=True
        )
        self._frames_sent = 0

    def provision(self, quantity: str, *options: object, stream_name: str = "") -> Provisioned:
        """Make a stream, and use its token from now on."""
        ids = provision(stream_name or quantity, quantity, *options)
        self.http.headers["Authorization"] = f"Bearer {ids.token}"
        return ids

    def estimate(self, stream_id: int, photos: list[Path], as_samples: bool = False) -> None:
        """Upload photos, and wait for the last one's estimate. A sample's code is its file name."""
        for photo in photos:
            self._frames_sent += 1
            fields = {
                "captured_at": f"2026-03-02T08:00:00.{self._frames_sent:06}Z",
                "sample": photo.stem if as_samples else "",
            }
            response = self.post_frame(stream_id, photo.read_bytes(), fields)
        url = f"/frames/{response.json()['id']}/"
        wait_until(lambda: self.http.get(url, headers={"HX-Request": "true"}).status_code == 200)

    def post_frame(self, stream_id: int, image: bytes, fields: dict[str, str]) -> httpx.Response:
        url = f"/api/v1/streams/{stream_id}/frames/"
        return self.http.post(url, data=fields, files={"image": image}).raise_for_status()

    def import_lab_rows(
        self, plant_id: int, rows: list[str], header: str = "sample,mass_g"
    ) -> None:
        files = {"file": "\n".join([header, *rows])}
        self.http.post(f"/api/v1/plants/{plant_id}/lab-imports/", files=files).raise_for_status()

    def train(self, stream_id: int, quantity: str) -> None:
        """Start a training run, and wait until it is done."""
        runs_url = f"/api/v1/streams/{stream_id}/training-runs/"
        run = self.http.post(runs_url, json={"quantity": quantity}).json()
        url = f"/api/v1/training-runs/{run['id']}/"
        wait_until(lambda: self.http.get(url).json()["state"] not in ("queued", "running"))
        run = self.http.get(url).json()
        assert run["state"] == "done", run

    def submit_form(
        self, url: str, files: dict[str, bytes] | None = None, follow: bool = True, **fields: str
    ) -> None:
        """Send a page's form, and with `follow` open the page that it leads to."""
        if "csrftoken" not in self.http.cookies:
            self.http.get(url)
        fields["csrfmiddlewaretoken"] = self.http.cookies["csrftoken"]
        response = self.http.post(url, data=fields, files=files, follow_redirects=follow)
        assert not response.is_error, response


def use_scratch_site(scratch: Path, **variables: str) -> None:
    """Point Beltlab at the scratch folder, so that no benchmark can reach a real site."""
    for name in list(os.environ):
        if name.startswith("BELTLAB_"):
            del os.environ[name]
    os.environ.update(BELTLAB_HOME=str(scratch / "home"), BELTLAB_PRETRAINED="false", **variables)


def use_scratch_site_on_chosen_database(scratch: Path) -> None:
    """Do the same, on the empty PostgreSQL database of BENCHMARK_DATABASE_URL if that is set."""
    use_scratch_site(scratch, BELTLAB_DATABASE_URL=os.environ.get("BENCHMARK_DATABASE_URL", ""))


@contextmanager
def running(*arguments: object) -> Iterator[subprocess.Popen[str]]:
    """Keep a command of Beltlab running during the block."""
    command = [*PROGRAM, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def serving() -> Iterator[SiteClient]:
    """Run `serve`, and give a client that is signed in as the owner."""
    with running("serve", "--port", 0) as server:
        assert server.stdout
        url = re.findall(r"http://[\d.:]+", server.stdout.readline())[0]
        site = SiteClient(url)
        password = os.urandom(9).hex()
        site.submit_form("/welcome/", organisation="O", email="a@example.org", password=password)
        yield site
