"""The outline networks that `--local` has fetched. They stay on disk, to spare a thin link."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from estimators.errors import BadInput
from estimators.files.disk import write_file
from estimators.psd.networks import Segment
from estimators.psd.portable.running import segmenter_from

log = logging.getLogger(__name__)

FILES_KEPT = 3
"""A stream can go back to earlier weights, and frames from before a change still need them."""


def load_segmenter(path: Path, network: int, fetch: Callable[[], bytes]) -> Segment:
    """Open a file of graphs. Fetch it first, if it is missing or damaged."""
    with suppress(OSError, ValueError):
        return segmenter_from(network, path.read_bytes())
    log.info("Fetching the outline network %s.", path.name)
    file = fetch()
    segmenter = segmenter_from(network, file)
    try:
        _make_room(path.parent)
        write_file(path, file)
    except (OSError, BadInput) as error:
        log.warning("The outline network will be fetched again at the next start. %s", error)
    return segmenter


def _make_room(folder: Path) -> None:
    newest_first = sorted(folder.glob("*"), key=lambda path: path.stat().st_mtime, reverse=True)
    for path in newest_first[FILES_KEPT - 1 :]:
        path.unlink()
