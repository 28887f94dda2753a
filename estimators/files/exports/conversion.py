"""From a labelling tool's export to a labels file with label images."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from estimators.errors import BadInput
from estimators.files.disk import is_hidden, naming, read_file, write_file
from estimators.files.exports.classes import CLASSES_FILE, Meaning, meanings_of, read_classes
from estimators.files.exports.coco import read_coco
from estimators.files.exports.labelme import read_labelme
from estimators.files.exports.outlines import ExportedPhoto, Form, with_tracing_noticed
from estimators.files.exports.painting import Painting, Remark, paint
from estimators.files.exports.placing import PhotoFinder, Placement, with_sides_swapped
from estimators.files.images import encode_mask
from estimators.files.labels import write_labels

MOST_JSON_BYTES = 256 * 2**20
EXPORT_KEY = re.compile(r'"(annotations|shapes)"\s*:')
ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.\w+")
"""Roboflow names the augmented copies of a photo alike, up to a hash."""
OTHER_FORMATS = {
    ".xml": re.compile(r"<annotations?>"),
    ".json": re.compile(r'"(shape_attributes|polygonlabels|brushlabels|geometryType)"'),
    ".txt": re.compile(r"\A\d+( [01](\.\d+)?){4,}\s"),
}
"""What gives away CVAT's and Pascal's XML; VIA, Label Studio and Supervisely; and YOLO."""
PLACES_SHOWN = 3

Log = Callable[[str], None]


def exports_among(files: Sequence[Path]) -> list[Path]:
    """List the COCO and LabelMe files."""
    exports = []
    for path in files:
        if path.suffix.lower() == ".json":
            with naming(path):
                if EXPORT_KEY.search(_read_text(path)):
                    exports.append(path)
    return exports


def refuse_other_formats(files: Sequence[Path]) -> None:
    """Raise `BadInput` for outlines that would go unread."""
    for path in files:
        mark = OTHER_FORMATS.get(path.suffix.lower())
        with naming(path):
            if mark and mark.search(_read_text(path)):
                raise BadInput("Outlines in this format are not read. Export them as COCO.")


def labels_from_path(path: Path, scratch: Path, log: Log) -> Path:
    """Do as `labels_from_exports` for one export, or for a folder of them."""
    root = path.resolve() if path.is_dir() else path.parent.resolve()
    files = files_in(root)
    exports = exports_among(files) if path.is_dir() else [root / path.name]
    if not exports:
        refuse_other_formats(files)
        raise BadInput(f"{path} holds no COCO or LabelMe file. Name a labels file instead.")
    # The usual layout has annotations/ beside the folders of images.
    if root.name == "annotations":
        files = files_in(root.parent)
    photos = _read_exports(exports, scratch)
    return _convert(photos, sorted({*files, *_named_files(photos)}), scratch, log)


def labels_from_exports(
    exports: Sequence[Path], files: Sequence[Path], scratch: Path, log: Log
) -> Path:
    """Write label images and a labels file for them into `scratch`, and give that file's path.

    The photos are looked for among `files`. How the classes were read, and whatever was left out,
    goes to `log`.
    """
    return _convert(_read_exports(exports, scratch), files, scratch, log)


def files_in(folder: Path) -> list[Path]:
    """List the files in a folder, below it and in folders that it links to, without hidden ones."""
    files = []
    roots = [folder.resolve()]
    unread = [folder]
    while unread:
        for path in sorted(unread.pop().glob("*")):
            if is_hidden(path.name):
                continue
            if path.is_file():
                files.append(path)
            elif not path.is_dir():
                continue
            elif not path.is_symlink():
                unread.append(path)
            elif not any(_are_nested(path.resolve(), root) for root in roots):
                roots.append(path.resolve())
                unread.append(path)
    return sorted(files)


def _are_nested(folder: Path, other: Path) -> bool:
    return folder.is_relative_to(other) or other.is_relative_to(folder)


def _named_files(photos: Sequence[ExportedPhoto]) -> list[Path]:
    """List the photos that lie where LabelMe says, which may be outside the export's folder."""
    files = []
    for photo in photos:
        path = photo.export.parent / photo.file_name.replace("\\", "/")
        if photo.format_name == "labelme" and os.path.isfile(path):  # noqa: PTH113
            files.append(Path(os.path.normpath(path)))
    return files


def _read_text(path: Path) -> str:
    data = read_file(path, MOST_JSON_BYTES)
    return data.decode(json.detect_encoding(data), errors="replace")


def _read_exports(exports: Sequence[Path], scratch: Path) -> list[ExportedPhoto]:
    photos = []
    for path in exports:
        with naming(path):
            text = _read_text(path)
            if '"shapes"' in text and '"file_name"' not in text:
                photos.append(read_labelme(path, text, scratch))
            else:
                photos.extend(read_coco(path, text))
    if not any(map(_has_outlines, photos)):
        raise BadInput(f"{exports[0]}: It holds no outline. Export polygons or masks, not boxes.")
    return photos


def _has_outlines(photo: ExportedPhoto) -> bool:
    return any(outline.form != Form.BOX for outline in photo.outlines)


@contextmanager
def _naming_photo(photo: ExportedPhoto) -> Iterator[None]:
    with naming(photo.export), naming(photo.file_name):
        yield


def _convert(
    exported: Sequence[ExportedPhoto], files: Sequence[Path], scratch: Path, log: Log
) -> Path:
    meanings = _meanings(exported, files, log)
    remarks: list[Remark] = []
    photos = _by_path(exported, files, remarks)
    placements = _placements(photos, remarks)

    rows: list[dict[str, object]] = []
    has_stones = False
    for path, photo in photos.items():
        with _naming_photo(photo):
            painting = _painted(photo, placements[path], meanings)
        has_stones |= bool(painting.labels.any())
        for remark in painting.remarks:
            remarks.append(replace(remark, where=f"{photo.file_name}, {remark.where}"))
        name = f"{photo.format_name}-{len(rows)}"
        row = {"image": path, "sample": _sample(path, photo), "mask": f"{name}_mask.png"}
        write_file(scratch / f"{name}_mask.png", encode_mask(painting.labels))
        if painting.ground.any():
            row["ground_mask"] = f"{name}-ground_mask.png"
            write_file(scratch / f"{name}-ground_mask.png", encode_mask(painting.ground))
        rows.append(row)

    lines = _summary(remarks)
    if not has_stones:
        raise BadInput(" ".join([f"{exported[0].export}: It outlines no single stone.", *lines]))
    for line in lines:
        log(line)
    return write_labels(scratch / "exported-labels.csv", rows)


def _meanings(
    photos: Sequence[ExportedPhoto], files: Sequence[Path], log: Log
) -> dict[str, Meaning]:
    """Decide what each class means, and say so. Raises `BadInput` if none outlines stones."""
    told: dict[str, Meaning] = {}
    for path in files:
        if path.name.lower() == CLASSES_FILE:
            told |= read_classes(path)
    outlines = [outline for photo in photos for outline in photo.outlines]
    counts = Counter(outline.class_name for outline in outlines)
    meanings = meanings_of(counts, told)
    readings = [
        f"{count} '{name}' as {meanings[name].name.lower()}" for name, count in counts.items()
    ]
    reading = f"Read {', '.join(readings)}. To change that, add a file {CLASSES_FILE}."

    forms = {outline.form for outline in outlines if meanings[outline.class_name] == Meaning.STONE}
    with naming(photos[0].export):
        if not forms:
            raise BadInput(f"None of the classes is one of stones. {reading}")
        if forms <= {Form.BOX, Form.RECTANGLE}:
            raise BadInput("All the stones are boxes. Outline them with polygons or masks.")
    log(reading)
    return meanings


def _by_path(
    exported: Sequence[ExportedPhoto], files: Sequence[Path], remarks: list[Remark]
) -> dict[Path, ExportedPhoto]:
    """Find each photo that has outlines. One without may be empty, or not yet labelled."""
    finder = PhotoFinder(files, exported)
    photos: dict[Path, ExportedPhoto] = {}
    for photo in filter(_has_outlines, exported):
        with _naming_photo(photo):
            path = finder.find(photo)
        # An image that is listed twice could be both learnt from and tested on.
        if path in photos:
            remarks.append(Remark("Photos listed again, of which the first counts", path.name))
            continue
        photos[path] = photo

    outlined = {_bare_name(photo) for photo in photos.values()} | {path.name for path in photos}
    listed = {_bare_name(photo) for photo in exported}
    for name in sorted(listed.union(path.name for path in finder.photos) - outlined):
        remarks.append(Remark("Photos without outlines, left out", name))
    return photos


def _bare_name(photo: ExportedPhoto) -> str:
    return PureWindowsPath(photo.file_name).name


def _placements(
    photos: Mapping[Path, ExportedPhoto], remarks: list[Remark]
) -> dict[Path, Placement]:
    """Place each photo. Where its size does not show which way up it was drawn, others may."""
    placements = {}
    ignoring_exif = set()
    for path, photo in photos.items():
        with _naming_photo(photo):
            placements[path] = Placement.of(path, photo.stated_size)
        if placements[path].is_as_stored and not photo.is_drawn_upright:
            ignoring_exif.add(photo.export)
    for path, photo in photos.items():
        if not placements[path].is_in_doubt:
            continue
        if photo.export in ignoring_exif:
            placements[path] = replace(placements[path], is_as_stored=True)
        else:
            what = "Photos turned by EXIF, taken as outlined the way a viewer shows them"
            remarks.append(Remark(what, photo.file_name))
    return placements


def _painted(
    photo: ExportedPhoto, placement: Placement, meanings: Mapping[str, Meaning]
) -> Painting:
    """Paint a photo's outlines as they lie on the upright photo."""
    outlines = photo.outlines
    if photo.is_drawn_upright and placement.is_as_stored:
        stated_size = placement.drawn_size
        outlines = [with_sides_swapped(outline, stated_size) for outline in outlines]
        placement = replace(placement, drawn_size=stated_size.turned, is_as_stored=False)
    painting = paint(with_tracing_noticed(outlines), meanings, placement.drawn_size)
    labels = placement.on_photo(painting.labels)
    return replace(painting, labels=labels, ground=placement.on_photo(painting.ground))


def _sample(path: Path, photo: ExportedPhoto) -> str:
    """Name the sample, so that copies of a photo are never both learnt from and tested on."""
    copy = ROBOFLOW_COPY.fullmatch(PureWindowsPath(photo.file_name).stem)
    if copy:
        return copy[1]
    if photo.embedded:
        return str(photo.export)
    return str(path)


def _summary(remarks: Sequence[Remark]) -> list[str]:
    places = defaultdict(list)
    for remark in remarks:
        places[remark.what].append(remark.where)
    lines = []
    for what, where in places.items():
        more = "; and more" if len(where) > PLACES_SHOWN else ""
        lines.append(f"{what}: {len(where)} ({'; '.join(where[:PLACES_SHOWN])}{more}).")
    return lines
