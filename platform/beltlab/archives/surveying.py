"""Going through a folder of old photos: which sample each shows, and when. Needs no Django."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, tzinfo
from functools import partial
from pathlib import Path
from typing import NamedTuple

from beltlab.frames.capture import (
    PathPattern,
    SampleAndTime,
    check_capture_time,
    exif_time,
    not_after_now,
    stated_in_utc,
)
from beltlab.frames.codes import CODE_LENGTH, tidy_code
from beltlab.lab_reader.language.dates import day_order, read_time, written_to_s
from estimators.compute.threads import in_threads
from estimators.errors import BadInput
from estimators.files import images
from estimators.files.disk import naming, read_file
from estimators.files.labels import LabelsFile

NOON = time(12)
"""Given to a photo of which only the day is known."""
HIDDEN_PREFIXES = (".", "@")
"""Systems and file servers keep thumbnails and deleted files under such names."""


@dataclass(frozen=True)
class OldPhoto:
    path: Path
    sample: str
    """The sample's code, or empty."""
    captured_at: datetime
    time_source: str
    """A value of `Frame.TimeSource`."""


@dataclass(frozen=True)
class Survey:
    photos: list[OldPhoto]
    """In order of capture."""
    unusable: dict[Path, str]
    """Each of the other images, with what is wrong with it."""


@dataclass(frozen=True)
class _ManifestRow:
    sample: str = ""
    time: datetime | None = None
    has_clock: bool = False
    """Whether its time is more than a day."""


class _TimeAndSource(NamedTuple):
    time: datetime
    source: str


def survey(
    folder: Path, zone: tzinfo, pattern: PathPattern | None, manifest: Path | None, modified: bool
) -> Survey:
    """Check that each image is whole, and find its sample and its time.

    The manifest comes first, then the pattern, then EXIF. With `modified`, the time at which the
    file was last written is the last resort.
    """
    if not folder.is_dir():
        raise BadInput(f"{folder} is no folder.")
    listed = _read_manifest(manifest) if manifest else {}
    paths = sorted(_visible_photos(folder) | set(listed))
    if not paths:
        raise BadInput(f"{folder} holds no {images.FORMATS_IN_WORDS} image.")

    def examine(path: Path) -> OldPhoto:
        return _examine(path, listed.get(path, _ManifestRow()), pattern, zone, modified)

    photos = []
    unusable = {}
    for path, examined in zip(paths, in_threads(examine, paths), strict=True):
        try:
            photos.append(examined.result())
        except BadInput as error:
            unusable[path] = str(error)
    photos.sort(key=lambda photo: photo.captured_at)
    return Survey(photos, unusable)


def _visible_photos(folder: Path) -> set[Path]:
    photos = [path for path in folder.rglob("*") if images.is_photo(path)]
    return {path.resolve() for path in photos if not _is_hidden(path.relative_to(folder).parts)}


def _is_hidden(names: tuple[str, ...]) -> bool:
    return any(name.startswith(HIDDEN_PREFIXES) for name in names)


def _examine(
    path: Path, row: _ManifestRow, pattern: PathPattern | None, zone: tzinfo, modified: bool
) -> OldPhoto:
    data = read_file(path, images.MAX_BYTES)
    images.verify(data)

    # A photo of which the manifest says everything need not fit the pattern.
    from_path = SampleAndTime()
    if pattern and not (row.sample and row.has_clock):
        from_path = pattern.read(path.as_posix())

    taken: _TimeAndSource | None
    if row.time and row.has_clock:
        taken = _TimeAndSource(row.time, "sender")
    elif from_path.time and pattern and pattern.has_clock:
        taken = _TimeAndSource(from_path.time, "name")
    else:
        taken = _from_exif_or_day(data, day=row.time or from_path.time)
    if taken is None and modified:
        taken = _TimeAndSource(datetime.fromtimestamp(path.stat().st_mtime, UTC), "modified")
    if taken is None:
        raise BadInput("Nothing says when it was taken. Give --pattern, --manifest or --modified.")

    code = tidy_code(row.sample or from_path.sample)
    if len(code) > CODE_LENGTH:
        raise BadInput(f"A sample's code may have {CODE_LENGTH} characters.")
    return OldPhoto(path, code, _checked_time(taken, zone), taken.source)


def _checked_time(taken: _TimeAndSource, zone: tzinfo) -> datetime:
    """Convert the time to UTC. What the intake would refuse shows in the preview already."""
    now = datetime.now(UTC)
    stated_at = stated_in_utc(taken.time, zone)
    captured_at = not_after_now(stated_at, now) if taken.source == "day" else stated_at
    check_capture_time(captured_at, now)
    return stated_at


def _from_exif_or_day(data: bytes, day: datetime | None) -> _TimeAndSource | None:
    """Take the EXIF time, unless it contradicts the known day: a camera's clock may be unset."""
    by_camera = exif_time(data)
    if by_camera and (day is None or by_camera.date() == day.date()):
        return _TimeAndSource(by_camera, "exif")
    if day:
        return _TimeAndSource(datetime.combine(day.date(), NOON), "day")
    return None


def _read_manifest(path: Path) -> dict[Path, _ManifestRow]:
    labels = LabelsFile(path)
    codes = labels.texts("sample")
    times = labels.texts("captured_at")
    if not codes and not times:
        raise BadInput(f"{path}: There is no column 'sample' or 'captured_at'. Name one so.")
    blank_column = [""] * len(labels.photos)
    codes = codes or blank_column
    times = times or blank_column
    day_orders = {day_order(text) for text in times} - {""}
    order_for = partial(_the_one_day_order, day_orders)

    listed: dict[Path, _ManifestRow] = {}
    for photo, code, text in zip(labels.photos, codes, times, strict=True):
        with naming(f"{path}, {photo.name}"):
            taken_at = read_time(text, order_for) if text else None
            row = _ManifestRow(code, taken_at, has_clock=bool(written_to_s(text)))
            first_row = listed.setdefault(photo.path.resolve(), row)
            if first_row != row:
                raise BadInput("It is listed twice, with other values.")
    return listed


def _the_one_day_order(day_orders: set[str], ambiguous_date: str) -> str:
    """Give the order of day and month that the manifest's other dates show, if they agree."""
    if len(day_orders) != 1:
        raise BadInput(f"'{ambiguous_date}' can mean more than one day. Write it like 2027-03-31.")
    (order,) = day_orders
    return order
