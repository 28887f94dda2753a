"""A running `serve`, on loopback: intake, agent, worker, lab import, training and pages."""

import os
import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.frame_speed import FRAMES, sustained_s
from benchmarks.serving import Session, running, serving, use_folder
from benchmarks.timing import report, report_ratio, seconds
from estimators.files.labels import LabelsFile

ALONE = 6


def run(data: Path, scratch: Path) -> None:
    frame = data / "simulated/line_frame/f0.jpg"
    alone_s = sustained_s(frame.read_bytes())
    use_folder(scratch)
    with serving() as session:
        _measure(session, data, alone_s)
        _through_the_agent(session, data, scratch, alone_s)


def _measure(session: Session, data: Path, alone_s: float) -> None:
    once = partial(seconds, repeats=1, warm_up=False)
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


def _through_the_agent(session: Session, data: Path, scratch: Path, alone_s: float) -> None:
    """From a file's arrival in the watched folder until the live page names it."""
    for what, quantity, photo, count in (
        ("4096 px", "psd", data / "simulated/line_frame/f0.jpg", 2 * FRAMES),
        ("640 x 360 mass", "mass", LabelsFile(data / "real/shrimp/labels.csv").photos[0].path, 400),
    ):
        made = session.provision(quantity, "--mm-per-px", 0.37, stream=f"agent {quantity}")
        (folder := scratch / quantity).mkdir()
        os.environ["BELTLAB_TOKEN"], stream = str(made["token"]), made["stream"]

        def arrive(names: list[str], folder: Path = folder, photo: Path = photo) -> None:
            for name in names:
                shutil.copy(photo, folder / name)

        def shown(name: str, stream: int = stream) -> None:
            arrive([name])
            session.until(lambda: name in session.http.get(f"/streams/{stream}/live/?after=0").text)

        def estimated(count: int, stream: int = stream) -> None:
            arrive([f"many-{number}.jpg" for number in range(count)])
            # From the database: to list them by API again and again would load the machine.
            query = "SELECT count(*) FROM estimates_estimate WHERE stream_id = ?"
            with closing(sqlite3.connect(scratch / "home/beltlab.sqlite3")) as database:
                wanted = ALONE + count
                session.until(lambda: database.execute(query, [stream]).fetchone() == (wanted,))

        with running("agent", "--server", session.http.base_url, "--stream", stream, folder):
            lags = [
                seconds(partial(shown, f"one-{number}.jpg"), 1, warm_up=False)
                for number in range(ALONE)
            ]
            report(f"{what} frame, from the folder to the live page", f"{median(lags[1:]):.2g} s")
            each_s = seconds(partial(estimated, count), 1, warm_up=False) / count
        if quantity == "psd":
            report_ratio(
                "4096 px frames through agent, API and worker, each",
                each_s,
                "without them",
                alone_s,
            )
        else:
            report(f"{what} frames through agent, API and worker", f"{1 / each_s:.0f} a second")
