"""The editor, through a running server: how soon the overlay and the curve follow an edit."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import PIL.Image
import psutil

from benchmarks.data_sets import LINE_FRAME, LINE_MM_PER_PX
from benchmarks.serving import SiteClient, serving, use_scratch_site
from benchmarks.timing import report, seconds_once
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
    with PIL.Image.open(path) as image:
        width, height = image.size
    name = f"{width} x {height}"

    def try_edits(**fields: Any) -> None:
        headers = {"X-CSRFToken": site.http.cookies["csrftoken"]}
        url = f"/frames/{frame_id}/edit/try/"
        site.http.post(url, json={"base": 0, **fields}, headers=headers).raise_for_status()

    try_edits()  # Loads the networks.
    _report(f"{name}: the overlay and the curve alone", [try_edits] * EDITS)
    corners = [[[x, 20], [x + 70, 20], [x + 35, 90]] for x in range(0, 80 * EDITS, 80)]
    edits = [{"tool": "add", "points": points} for points in corners]
    growing = [edits[:count] for count in range(1, EDITS + 1)]
    _report(f"{name}: an edit", [partial(try_edits, edits=some) for some in growing])

    if pretrained.is_installed():
        _report(f"{name}: SAM gets ready", [partial(try_edits, prepare=True)])
        points = [(width / 2 + 20 * step, height / 2) for step in range(EDITS)]
        clicks = [partial(try_edits, stone_at=point) for point in points]
        _report(f"{name}: a click with SAM", clicks)


def _report(what: str, requests: Sequence[Callable[[], None]]) -> None:
    times_s = []
    processor_s = []
    for request in requests:
        before_s = _server_processor_s()
        times_s.append(seconds_once(request))
        processor_s.append(_server_processor_s() - before_s)
    waited = f"{median(times_s):.2g} s, at most {max(times_s):.2g}"
    report(what, f"{waited}; processor {median(processor_s):.2g} s, at most {max(processor_s):.2g}")


def _server_processor_s() -> float:
    times = [child.cpu_times() for child in psutil.Process().children(recursive=True)]
    return float(sum(each.user + each.system for each in times))
