"""The editor, through a running server: how soon the overlay and the curve follow an edit."""

from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import cv2

from benchmarks.data_sets import LINE_FRAME, LINE_MM_PER_PX
from benchmarks.serving import SiteClient, serving, use_scratch_site
from benchmarks.timing import report, report_ratio, seconds_once
from estimators.compute import pretrained

SMALL_FRAME = "real/plant_ore/01_00000.jpg"
EDITS = 7


def run(data: Path, scratch: Path) -> None:
    use_scratch_site(scratch)
    with serving() as site:
        for frame_id, path in enumerate((data / SMALL_FRAME, data / LINE_FRAME), 1):
            ids = site.provision("psd", "--mm-per-px", LINE_MM_PER_PX, stream_name=path.name)
            site.estimate(ids.stream, [path])
            _report_frame(site, frame_id, path)


def _report_frame(site: SiteClient, frame_id: int, path: Path) -> None:
    height, width = cv2.imread(str(path)).shape[:2]
    name = f"{width} x {height}"

    def try_edits(**fields: Any) -> None:
        headers = {"X-CSRFToken": site.http.cookies["csrftoken"]}
        url = f"/frames/{frame_id}/edit/try/"
        site.http.post(url, json={"base": 0, **fields}, headers=headers).raise_for_status()

    try_edits()  # Loads the networks.
    opening_s = seconds_once(try_edits)
    edits = []
    times_s = []
    for number in range(EDITS):
        x = 80 * number
        edits.append({"tool": "add", "points": [[x, 20], [x + 70, 20], [x + 35, 90]]})
        times_s.append(seconds_once(partial(try_edits, edits=list(edits))))
    report_ratio(f"{name}: an edit", median(times_s), "the overlay and curve alone", opening_s)

    if pretrained.is_installed():
        report(f"{name}: SAM gets ready", f"{seconds_once(partial(try_edits, prepare=True)):.2g} s")
        points = [(width / 2 + 20 * step, height / 2) for step in range(EDITS)]
        clicks_s = [seconds_once(partial(try_edits, stone_at=point)) for point in points]
        report(
            f"{name}: a click with SAM", f"{median(clicks_s):.2g} s, at most {max(clicks_s):.2g}"
        )
