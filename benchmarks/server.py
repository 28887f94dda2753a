"""A running `serve`, on loopback: intake, worker, lab import, training and pages."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx

from benchmarks.frame_speed import FRAMES, sustained_s
from benchmarks.timing import beltlab, report, report_ratio, seconds
from estimators.labels import LabelsFile


class Session:
    def __init__(self, url: str) -> None:
        self.http = httpx.Client(base_url=url, timeout=300, trust_env=False, follow_redirects=True)
        self.sent = 0

    def provision(self, quantity: str, *options: object) -> dict[str, int]:
        names = ["--org", "O", "--plant", "P", "--stream", quantity, "--quantity", quantity]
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

    def lab(self, plant: int, rows: list[str]) -> None:
        files = {"file": "\n".join(["sample,mass_g", *rows])}
        self.http.post(f"/api/v1/plants/{plant}/lab-imports/", files=files).raise_for_status()

    def train(self, stream: int, quantity: str) -> None:
        run = self.http.post(
            f"/api/v1/streams/{stream}/training-runs/", json={"quantity": quantity}
        )
        url = f"/api/v1/training-runs/{run.json()['id']}/"
        self.until(lambda: self.http.get(url).json()["state"] == "done")

    def form(self, url: str, files: dict[str, bytes] | None = None, **fields: str) -> None:
        if "csrftoken" not in self.http.cookies:
            self.http.get(url)
        fields["csrfmiddlewaretoken"] = self.http.cookies["csrftoken"]
        self.http.post(url, data=fields, files=files).raise_for_status()

    def until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + 300
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)


def run(data: Path, scratch: Path) -> None:
    frame = data / "simulated/line_frame/f0.jpg"
    alone_s = sustained_s(frame.read_bytes())
    for name in [name for name in os.environ if name.startswith("BELTLAB_")]:
        del os.environ[name]
    os.environ.update(BELTLAB_HOME=str(scratch), BELTLAB_PRETRAINED="false")
    command = [sys.executable, "-P", "-m", "beltlab", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            _measure(
                Session(re.findall(r"http://[\d.:]+", server.stdout.readline())[0]), data, alone_s
            )
        finally:
            server.terminate()


def _measure(session: Session, data: Path, alone_s: float) -> None:
    once = partial(seconds, repeats=1, warm_up=False)
    session.form("/welcome/", organisation="O", email="a@example.org", password=os.urandom(9).hex())
    frame, psd = data / "simulated/line_frame/f0.jpg", session.provision("psd", "--mm-per-px", 0.37)
    one_s = seconds(partial(session.estimate, psd["stream"], [frame]), 3)
    each_s = once(partial(session.estimate, psd["stream"], [frame] * 2 * FRAMES)) / (2 * FRAMES)
    report("4096 px frame, from upload to estimate", f"{one_s:.2g} s")
    report_ratio("4096 px frames through API and worker, each", each_s, "without them", alone_s)

    labels, mass = LabelsFile(data / "real/shrimp/labels.csv"), session.provision("mass")
    photos = [photo.path for photo in labels.photos]
    rate = len(photos) / once(partial(session.estimate, mass["stream"], photos, coded=True))
    report("640 x 360 mass frames through API and worker", f"{rate:.0f} a second")
    session.lab(
        mass["plant"],
        [f"{p.stem},{g}" for p, g in zip(photos, labels.amounts("mass_g"), strict=True)],
    )
    report(
        "training on 125 samples", f"{once(partial(session.train, mass['stream'], 'mass')):.2g} s"
    )
    for count in (10_000, 100_000):
        rows = [f"{count}-{n},{n}" for n in range(count)]
        report(
            f"importing {count:,} lab rows",
            f"{once(partial(session.lab, mass['plant'], rows)):.2g} s",
        )

    copper = session.provision("copper", "--roi", "40,40,160,160")
    faces = iter(sorted((data / "simulated/cut_faces").glob("*.jpg")))
    url = f"/streams/{copper['stream']}/furnace/"
    report(
        "furnace page, photo to answer",
        f"{seconds(lambda: session.form(url, {'photo': next(faces).read_bytes()})):.2g} s",
    )
    for url in ("/", f"/streams/{mass['stream']}/", "/against-lab/", "/api/v1/estimates/"):
        report(f"GET {url}", f"{1000 * seconds(partial(session.http.get, url)):.0f} ms")
