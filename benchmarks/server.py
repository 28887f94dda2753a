"""A running `serve`, on loopback: intake, agent, worker, lab import, training and pages."""

import os
import shutil
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.data_sets import (
    CABINET,
    CUT_FACES,
    LINE_FRAME,
    LINE_MM_PER_PX,
    SHRIMP_LABELS,
)
from benchmarks.frame_speed import FRAMES, sustained_s
from benchmarks.serving import SiteClient, running, serving, use_scratch_site, wait_until
from benchmarks.throughput import count_estimates
from benchmarks.timing import (
    median_seconds,
    report,
    report_ratio,
    seconds_once,
)
from estimators.files.labels import LabelsFile

SINGLE_FRAMES = 6
"""So many frames go through the agent one by one. The first only warms up."""
LINE_FRAMES = 2 * FRAMES


def run(data: Path, scratch: Path) -> None:
    line_frame = data / LINE_FRAME
    shrimp = LabelsFile(data / SHRIMP_LABELS)
    direct_s = sustained_s(line_frame.read_bytes())
    use_scratch_site(scratch)
    with serving() as site:
        _report_line_frames(site, line_frame, direct_s)
        mass_stream_id = _report_mass(site, shrimp)
        _report_furnace(site, data / CUT_FACES)
        for url in ("/", f"/streams/{mass_stream_id}/", "/against-lab/", "/api/v1/estimates/"):
            report(f"GET {url}", f"{1000 * median_seconds(partial(site.http.get, url)):.0f} ms")

        each_s = _time_agent(site, scratch, "4096 px", "psd", line_frame, LINE_FRAMES)
        what = "4096 px frames through agent, API and worker, each"
        report_ratio(what, each_s, "without them", direct_s)
        _time_agent(site, scratch, "640 x 360 mass", "mass", shrimp.photos[0].path, count=1)


def _report_line_frames(site: SiteClient, photo: Path, direct_s: float) -> None:
    ids = site.provision("psd", "--mm-per-px", LINE_MM_PER_PX)
    one_s = median_seconds(lambda: site.estimate(ids.stream, [photo]), repeats=3)
    each_s = seconds_once(lambda: site.estimate(ids.stream, [photo] * LINE_FRAMES)) / LINE_FRAMES
    report("4096 px frame, from upload to estimate", f"{one_s:.2g} s")
    report_ratio("4096 px frames through API and worker, each", each_s, "without them", direct_s)


def _report_mass(site: SiteClient, labels: LabelsFile) -> int:
    """Time a stream's frames, its training and large lab files, and give the stream's id."""
    ids = site.provision("mass")
    photos = [photo.path for photo in labels.photos]
    all_s = seconds_once(lambda: site.estimate(ids.stream, photos, as_samples=True))
    report("640 x 360 mass frames through API and worker", f"{len(photos) / all_s:.0f} a second")

    weighed = zip(photos, labels.amounts("mass_g"), strict=True)
    site.import_lab_rows(ids.plant, [f"{photo.stem},{mass_g}" for photo, mass_g in weighed])
    training_s = seconds_once(lambda: site.train(ids.stream, "mass"))
    report("training on 125 samples", f"{training_s:.2g} s")

    for count in (10_000, 100_000):
        rows = [f"{count}-{number},{number}" for number in range(count)]
        import_s = seconds_once(partial(site.import_lab_rows, ids.plant, rows))
        report(f"importing {count:,} lab rows", f"{import_s:.2g} s")
    return ids.stream


def _report_furnace(site: SiteClient, folder: Path) -> None:
    ids = site.provision("copper", "--roi", CABINET.roi)
    faces = iter(sorted(folder.glob("*.jpg")))

    def submit_next_face() -> None:
        site.submit_form(f"/streams/{ids.stream}/furnace/", {"photo": next(faces).read_bytes()})

    report("furnace page, photo to answer", f"{median_seconds(submit_next_face):.2g} s")


def _time_agent(
    site: SiteClient, scratch: Path, what: str, quantity: str, photo: Path, count: int
) -> float:
    """Report how long a file takes from the watched folder until the live page names it.

    Then drop `count` files at once, and give the seconds that each takes.
    """
    ids = site.provision(quantity, "--mm-per-px", LINE_MM_PER_PX, stream_name=f"agent {quantity}")
    folder = scratch / quantity
    folder.mkdir()
    os.environ["BELTLAB_TOKEN"] = ids.token

    def show_one(name: str) -> None:
        shutil.copy(photo, folder / name)
        poll = partial(site.http.get, f"/streams/{ids.stream}/", headers={"Shown-State": "none"})
        wait_until(lambda: f">{name}</a>" in poll().text)

    def estimate_many() -> None:
        for number in range(count):
            shutil.copy(photo, folder / f"many-{number}.jpg")
        wait_until(lambda: count_estimates(scratch, ids.stream) == SINGLE_FRAMES + count)

    with running("agent", "--server", site.http.base_url, "--stream", ids.stream, folder):
        names = [f"one-{number}.jpg" for number in range(SINGLE_FRAMES)]
        lags_s = [seconds_once(partial(show_one, name)) for name in names]
        report(f"{what} frame, from the folder to the live page", f"{median(lags_s[1:]):.2g} s")
        return seconds_once(estimate_many) / count
