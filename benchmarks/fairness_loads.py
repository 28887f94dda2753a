"""What the busy tenant of `fairness.py` does, all of it over HTTP."""

import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import cv2
import numpy as np
import psutil

from benchmarks.data_sets import LINE_FRAME, LINE_MM_PER_PX
from benchmarks.serving import SiteClient, provision, wait_until
from benchmarks.timing import peak_mb, report

LARGEST_SIDE_PX = 8944
"""Just under 80 megapixels."""
LARGEST_FRAMES = 5
POLL_EVERY_S = 0.5
STALL_S = 4
AFTER_IMPORT_S = 10
"""The jobs that an import sets off belong to its load."""
REGROUPING_S = 30
"""A year's regrouping is watched for no longer."""
NEW_ZONE = ZoneInfo("Asia/Kolkata")

Work = Callable[[], object]


class BusyTenant:
    """The signed-in owner's organisation, with a stream of stones that has its first roll-ups."""

    def __init__(self, site: SiteClient, data: Path) -> None:
        self.site = site
        self.ids = site.provision("psd", "--mm-per-px", LINE_MM_PER_PX)
        stones = cv2.imread(str(data / LINE_FRAME))
        assert stones is not None
        self.stones = stones
        self.send_frame(self.ids.stream, _jpeg(stones[1500:2500, 1500:2500]))
        wait_until(lambda: bool(self.days(0)), POLL_EVERY_S)

    def send_frame(self, stream_id: int, image: bytes) -> None:
        fields = {"captured_at": datetime.now(UTC).isoformat()}
        self.site.post_frame(stream_id, image, fields)

    def listed(self, path: str, **query: Any) -> list[dict[str, Any]]:
        response = self.site.http.get(f"/api/v1/{path}", params=query).raise_for_status()
        return response.json()["results"]

    def days(self, ago: int) -> list[dict[str, Any]]:
        """List the roll-ups of the days about that long ago."""
        url = f"/api/v1/streams/{self.ids.stream}/rollups/"
        response = self.site.http.get(url, params={"span": "day", **_days(ago + 1, ago - 1)})
        if response.status_code == HTTPStatus.SERVICE_UNAVAILABLE:
            return []  # They are being grouped anew.
        return response.raise_for_status().json()["results"]


class Load(NamedTuple):
    words: str
    prepare: Callable[[BusyTenant], Work]
    """Does what is no part of the load, and gives the load itself."""


def _stalled_uploads(count: int, busy: BusyTenant) -> Work:
    http = busy.site.http
    start_of_upload = (
        f"POST /api/v1/streams/{busy.ids.stream}/frames/ HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {busy.ids.token}\r\nContent-Length: 1000000\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\n\r\n--b\r\n"
    )

    def stall() -> None:
        with ExitStack() as links:
            for _ in range(count):
                link = socket.create_connection((http.base_url.host, http.base_url.port))
                links.enter_context(link).sendall(start_of_upload.encode())
            time.sleep(STALL_S)

    return stall


def _reports(extension: str, by: str, days: int, busy: BusyTenant) -> Work:
    url = f"/api/v1/plants/{busy.ids.plant}/report/"
    query = {"type": extension, "by": by, **_days(days, 0)}

    def ask_for_all() -> None:
        with ThreadPoolExecutor(16) as threads:
            answers = [threads.submit(busy.site.http.get, url, params=query) for _ in range(16)]
        for answer in answers:
            assert answer.result().raise_for_status().content.startswith((b"%PDF", b"PK"))

    return ask_for_all


def _zone_change(busy: BusyTenant) -> Work:
    def is_regrouped(ago: int) -> bool:
        starts = [datetime.fromisoformat(day["starts_at"]) for day in busy.days(ago)]
        return bool(starts) and all(start.astimezone(NEW_ZONE).hour == 0 for start in starts)

    def change() -> None:
        url = f"/plants/{busy.ids.plant}/settings/"
        busy.site.submit_form(url, follow=False, name="P", time_zone=NEW_ZONE.key)
        wait_until(lambda: is_regrouped(ago=2), POLL_EVERY_S)
        until = time.monotonic() + REGROUPING_S
        while not is_regrouped(ago=363):
            if time.monotonic() > until:
                report("the year is still being regrouped after", f"{REGROUPING_S} s")
                return
            time.sleep(POLL_EVERY_S)

    return change


def _largest_frames(busy: BusyTenant) -> Work:
    image = _jpeg(np.tile(busy.stones, (3, 3, 1))[:LARGEST_SIDE_PX, :LARGEST_SIDE_PX])
    # A stream of their own, since a scale holds only for the size of its first image.
    stream_id = provision("largest", "psd", "--mm-per-px", LINE_MM_PER_PX).stream
    estimates = partial(busy.listed, "estimates/", stream=stream_id)

    def send() -> None:
        for _ in range(LARGEST_FRAMES):
            busy.send_frame(stream_id, image)
        wait_until(lambda: len(estimates()) == LARGEST_FRAMES, POLL_EVERY_S)
        refusals = [estimate["reason"] for estimate in estimates() if estimate["status"] != "ok"]
        assert not refusals, refusals
        processes = psutil.Process().children(recursive=True)
        workers = [process for process in processes if "worker" in process.cmdline()]
        largest_mb = max(peak_mb([worker]) for worker in workers)
        report("peak memory of a worker, with 80 MP frames", f"{largest_mb / 1024:.2f} GB")

    return send


def _burst_of_frames(quantity: str, side_px: int, count: int, busy: BusyTenant) -> Work:
    """These are too small for the queue `large`, so they share a worker with all others."""
    image = _jpeg(busy.stones[:side_px, :side_px])
    stream_id = provision(f"burst {side_px}", quantity, "--mm-per-px", LINE_MM_PER_PX).stream
    estimates = partial(busy.listed, "estimates/", stream=stream_id)

    def send() -> None:
        for _ in range(count):
            busy.send_frame(stream_id, image)
        wait_until(lambda: len(estimates()) == count, POLL_EVERY_S)

    return send


def _lab_rows(busy: BusyTenant) -> Work:
    provision("weighed", "mass")
    rows = [f"S{number},{number + 1}" for number in range(200_000)]

    def send() -> None:
        busy.site.import_lab_rows(busy.ids.plant, rows)
        time.sleep(AFTER_IMPORT_S)

    return send


def _jpeg(image: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", image)[1].tobytes()


def _days(since_ago: int, until_ago: int) -> dict[str, str]:
    today = datetime.now(UTC).date()
    since = today - timedelta(days=since_ago)
    until = today - timedelta(days=until_ago)
    return {"since": since.isoformat(), "until": until.isoformat()}


LOADS = {
    "stalled": Load("8 stalled uploads", partial(_stalled_uploads, 8)),
    "stalled200": Load("200 stalled uploads", partial(_stalled_uploads, 200)),
    "pdfs": Load("16 PDFs", partial(_reports, "pdf", "day", 364)),
    "workbooks": Load("16 workbooks", partial(_reports, "xlsx", "hour", 60)),
    "frames": Load("five 80 MP frames", _largest_frames),
    "frames2": Load("60 mass frames of 2 MP", partial(_burst_of_frames, "mass", 1414, 60)),
    "frames5": Load("16 frames of stones of 5 MP", partial(_burst_of_frames, "psd", 2236, 16)),
    "frames17": Load("8 frames of stones of 17 MP", partial(_burst_of_frames, "psd", 4096, 8)),
    # These two come last, since their jobs may outlast them.
    "zone": Load("a change of time zone", _zone_change),
    "lab": Load("200,000 lab rows", _lab_rows),
}
USUAL_LOADS = "stalled,pdfs,frames,zone,lab"
