"""An embedded site moves to production, and goes on working there behind the proxy."""

import json
import re
import signal
import ssl

import httpx

from tests.api_steps import estimate_statuses, listed, send_film, send_weighed_samples, train_mass
from tests.journeys.peers import program
from tests.production.stack import INFRA
from tests.receivers import free_port
from tests.servers import Server

LISTS = ("plants", "streams", "estimates", "comparisons")
OF_MACHINE = re.compile("no usable GPU|A write transaction of")
"""On a busy machine, even a short transaction can last long enough to be warned of."""


def back_up_an_embedded_site(folder):
    """Back up a running site with a model. Return its ids, a viewer's password, and its lists."""
    server = Server(folder, {}).start()
    try:
        made, api = server.provision("mass")
        send_weighed_samples(api, made, 14)
        train_mass(server, api, made)
        server.until(lambda: estimate_statuses(api) == ["ok"] * 14)
        user = server.command("add-user", "a@example.org", "--org", "Org", "--role", "viewer")
        assert server.command("backup", folder / "site.tar").returncode == 0
        password = user.stdout.split()[-1]
        return made, password, {name: listed(api, name) for name in LISTS}
    finally:
        server.stop()


def behind_the_proxy(stack):
    """Start the web server behind infra/Caddyfile, but on loopback.

    Return a client, and its TLS context, which trusts only the proxy's certificate.
    """
    folder = stack.log.parent / "caddy"
    port = free_port()
    folder.mkdir()
    local = f"admin off\ndefault_bind 127.0.0.1\nhttp_port {free_port()}\n"
    text = (INFRA / "Caddyfile").read_text().replace("admin off\n", local)
    (folder / "Caddyfile").write_text(text)
    stack.environment |= {
        "BELTLAB_URL": f"https://localhost:{port}",
        "BELTLAB_DOMAIN": f"localhost:{port}",
        "BELTLAB_TLS": "internal",
        "BELTLAB_UPSTREAM": f"127.0.0.1:{stack.port}",
        "XDG_DATA_HOME": str(folder),
        "XDG_CONFIG_HOME": str(folder),
    }
    stack.launch("caddy", "run", "--config", folder / "Caddyfile", program=[program("caddy")])
    stack.launch_web(workers=2)
    root = stack.until(lambda: next(folder.rglob("root.crt"), None))
    url = stack.environment["BELTLAB_URL"]
    trust = ssl.create_default_context(cafile=root)
    client = httpx.Client(base_url=url, verify=trust, trust_env=False, timeout=120)

    def answers():
        try:
            return client.get("/healthz").is_success
        except httpx.TransportError:
            return False

    stack.until(answers)
    return client, trust


def sign_in(browser, password):
    page = browser.get("/", follow_redirects=True)
    form = {"login": "a@example.org", "password": password}
    form["csrfmiddlewaretoken"] = re.search('csrfmiddlewaretoken" value="(\\w+)', page.text)[1]
    origin = str(browser.base_url).rstrip("/")
    return browser.post(page.url, data=form, headers={"Origin": origin})


def test_an_embedded_site_moves_to_production_and_works_on(stack, tmp_path):
    made, password, before = back_up_an_embedded_site(tmp_path)
    restored = stack.command("restore", tmp_path / "site.tar")
    assert restored.returncode == 0, restored.stderr
    assert stack.command("check").returncode == 0

    for queue in ("cpu", "gpu", "train"):
        stack.launch(queue, "worker", queue)
    stack.launch("scheduler", "scheduler")
    browser, trust = behind_the_proxy(stack)
    api = httpx.Client(base_url=browser.base_url.join("/api/v1/"), verify=trust, trust_env=False)
    api.headers["Authorization"] = f"Bearer {made['token']}"
    api.timeout = 120
    assert {name: listed(api, name) for name in LISTS} == before

    # The restored model estimates a new frame, and a new run trains.
    send_film(api, made, 50)
    stack.until(lambda: estimate_statuses(api) == ["ok"] * 15)
    train_mass(stack, api, made)

    # Without a GPU, the `gpu` worker outlines as one more `cpu` worker.
    stack.until(lambda: "no usable GPU" in stack.logs()["gpu"])
    assert not stack.sql("SELECT 1 FROM jobs_workerpulse WHERE queue = 'gpu'")
    stack.signal("cpu", signal.SIGSTOP)
    crusher, _ = stack.provision("psd", "--mm-per-px", "0.6")
    send_film(api, crusher, 51)
    stack.until(lambda: len(listed(api, "estimates")) == 16)

    # An image is served only to someone who may see it, and only over TLS.
    image = f"/frames/{before['estimates'][0]['frame']}/original/"
    assert browser.get(image).status_code == 302
    assert httpx.get(stack.environment["BELTLAB_S3_URL"], trust_env=False).status_code == 403
    assert "Secure" in sign_in(browser, password).headers["Set-Cookie"]
    answer = browser.get(image)
    assert answer.content.startswith(b"\x89PNG")
    assert answer.headers["Strict-Transport-Security"]
    assert stack.status("/") == 301
    assert browser.get("/readyz").status_code == 404

    # The metrics add up both web processes.
    token = stack.environment["BELTLAB_METRICS_TOKEN"]
    metrics = browser.get("/metrics", headers={"Authorization": f"Bearer {token}"}).text
    assert re.search(r'requests_total{method="POST",route="[^"]*frames/",status="201"} 2', metrics)

    # The logs have no secret, and nothing worse than information but what the machine causes.
    browser.get("/join/an-invitations-key/")
    stack.until(lambda: "/join/***/" in stack.logs()["web"])
    logs = "".join(stack.logs().values())
    assert made["token"] not in logs
    assert password not in logs
    assert "an-invitations-key" not in logs
    for name in ("web", "cpu", "gpu", "train", "scheduler"):
        lines = [line for line in stack.logs()[name].splitlines() if not OF_MACHINE.search(line)]
        levels = {json.loads(line)["level"] for line in lines}
        assert levels <= {"info"}, stack.logs()[name]
