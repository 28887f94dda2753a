"""A server on loopback, and a caller that uses it as users do."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from benchmarks.timing import beltlab

PROGRAM = [sys.executable, "-P", "-m", "beltlab"]


class Session:
    def __init__(self, url: str) -> None:
        self.http = httpx.Client(base_url=url, timeout=300, trust_env=False, follow_redirects=True)
        self.sent = 0

    def provision(self, quantity: str, *options: object, stream: str = "") -> dict[str, int]:
        names = [
            "--org",
            "O",
            "--plant",
            "P",
            "--stream",
            stream or quantity,
            "--quantity",
            quantity,
        ]
        made = json.loads(beltlab("provision", *names, *options, "--json"))
        self.http.headers["Authorization"] = f"Bearer {made['token']}"
        return dict(made)

    def estimate(self, stream: int, photos: list[Path], coded: bool = False) -> None:
        """Until the last one's estimate can be read."""
        for photo in photos:
            self.sent += 1
            fields = {
                "captured_at": f"2026-03-02T08:00:00.{self.sent:06}Z",
                "sample": photo.stem * coded,
            }
            files = {"image": photo.read_bytes()}
            answer = self.http.post(f"/api/v1/streams/{stream}/frames/", data=fields, files=files)
        url = f"/frames/{answer.json()['id']}/"
        self.until(lambda: self.http.get(url, headers={"HX-Request": "true"}).status_code == 200)

    def lab(self, plant: int, rows: list[str], header: str = "sample,mass_g") -> None:
        files = {"file": "\n".join([header, *rows])}
        self.http.post(f"/api/v1/plants/{plant}/lab-imports/", files=files).raise_for_status()

    def train(self, stream: int, quantity: str) -> None:
        run = self.http.post(
            f"/api/v1/streams/{stream}/training-runs/", json={"quantity": quantity}
        )
        url = f"/api/v1/training-runs/{run.json()['id']}/"
        self.until(lambda: self.http.get(url).json()["state"] not in ("queued", "running"))
        assert (ended := self.http.get(url).json())["state"] == "done", ended

    def form(self, url: str, files: dict[str, bytes] | None = None, **fields: str) -> None:
        if "csrftoken" not in self.http.cookies:
            self.http.get(url)
        fields["csrfmiddlewaretoken"] = self.http.cookies["csrftoken"]
        self.http.post(url, data=fields, files=files).raise_for_status()

    def until(self, condition: Callable[[], bool], every_s: float = 0.05) -> None:
        deadline = time.monotonic() + 300
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(every_s)


def use_folder(scratch: Path, **variables: str) -> None:
    """Whatever the environment says, no benchmark reaches a real site."""
    for name in [name for name in os.environ if name.startswith("BELTLAB_")]:
        del os.environ[name]
    os.environ.update(BELTLAB_HOME=str(scratch / "home"), BELTLAB_PRETRAINED="false", **variables)


@contextmanager
def running(*arguments: object) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        [*PROGRAM, *map(str, arguments)], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def serving() -> Iterator[Session]:
    """Signed in as the owner."""
    with running("serve", "--port", 0) as server:
        assert server.stdout
        session = Session(re.findall(r"http://[\d.:]+", server.stdout.readline())[0])
        session.form(
            "/welcome/", organisation="O", email="a@example.org", password=os.urandom(9).hex()
        )
        yield session
