"""Going through a folder of old photos: which sample each shows, and when. Needs no Django."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, tzinfo
from pathlib import Path

from beltlab.frames.capture import Named, PathPattern, exif_time, in_utc
from beltlab.frames.codes import CODE_LENGTH, tidy_code
from beltlab.lab_reader.dates import day_order, read_time, written_to_s
from estimators.compute.threads import in_threads
from estimators.errors import BadInput
from estimators.files import images
from estimators.files.disk import naming, read_file
from estimators.files.labels import LabelsFile

NOON = time(12)


@dataclass(frozen=True)
class OldPhoto:
    path: Path
    sample: str
    captured_at: datetime
    time_source: str


@dataclass(frozen=True)
class Survey:
    photos: list[OldPhoto]
    unusable: dict[Path, str]


def survey(
    folder: Path, zone: tzinfo, pattern: PathPattern | None, manifest: Path | None, modified: bool
) -> Survey:
    """The manifest comes first, then the pattern, then EXIF. Every image is checked to be whole."""
    if not folder.is_dir():
        raise BadInput(f"{folder} is no folder.")
    listed = _read_manifest(manifest) if manifest else {}
    found = {path.resolve() for path in folder.rglob("*") if images.is_photo(path)}
    found = {
        path
        for path in found
        if not any(p.startswith((".", "@")) for p in path.parts[len(folder.resolve().parts) :])
    }
    if not (paths := sorted(found | set(listed))):
        raise BadInput(f"{folder} holds no JPEG, PNG, TIFF, BMP or WebP image.")

    def look_at(path: Path) -> OldPhoto:
        images.verify(data := read_file(path, images.MAX_BYTES))
        stated, exact = listed.get(path, (Named("", None), False))
        named = (
            pattern.read(path.as_posix()) if pattern and not (stated.sample and exact) else stated
        )
        day = stated.time or named.time
        if stated.time and exact:
            when, source = stated.time, "sender"
        elif named.time and pattern and pattern.has_clock:
            when, source = named.time, "name"
        elif (taken := exif_time(data)) and (day is None or taken.date() == day.date()):
            when, source = taken, "exif"
        elif day:
            when, source = datetime.combine(day.date(), NOON), "day"
        elif modified:
            when, source = datetime.fromtimestamp(path.stat().st_mtime, UTC), "modified"
        else:
            raise BadInput(
                "Nothing says when it was taken. Give --pattern, --manifest or --modified."
            )
        if len(code := tidy_code(stated.sample or named.sample)) > CODE_LENGTH:
            raise BadInput(f"A sample's code may have {CODE_LENGTH} characters.")
        return OldPhoto(path, code, in_utc(when, zone), source)

    photos, unusable = [], {}
    for path, looked in zip(paths, in_threads(look_at, paths), strict=True):
        try:
            photos.append(looked.result())
        except BadInput as error:
            unusable[path] = str(error)
    return Survey(sorted(photos, key=lambda photo: photo.captured_at), unusable)


def _read_manifest(path: Path) -> dict[Path, tuple[Named, bool]]:
    """With whether each time is more than a day."""
    labels = LabelsFile(path)
    codes, times = labels.texts("sample"), labels.texts("captured_at")
    if not (codes or times):
        raise BadInput(f"{path}: There is no column 'sample' or 'captured_at'. Name one so.")
    blank = [""] * len(labels.photos)
    codes, times = codes or blank, times or blank
    orders = {day_order(text) for text in times} - {""}

    def order(text: str) -> str:
        if len(orders) != 1:
            raise BadInput(f"'{text}' can mean more than one day. Write it like 2027-03-31.")
        return next(iter(orders))

    listed: dict[Path, tuple[Named, bool]] = {}
    for photo, code, text in zip(labels.photos, codes, times, strict=True):
        with naming(f"{path}, {photo.name}"):
            entry = Named(code, read_time(text, order) if text else None), bool(written_to_s(text))
            if listed.setdefault(photo.path.resolve(), entry) != entry:
                raise BadInput("It is listed twice, with other values.")
    return listed
