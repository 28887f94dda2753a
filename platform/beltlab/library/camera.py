"""From the keywords that describe a camera to the parts of a `Setup`."""

from collections.abc import Callable
from typing import TypeVar

from beltlab.library.arrays import as_image_file, is_pixels
from beltlab.library.options import (
    CameraOptions,
    as_path,
    optional_number,
    optional_whole_number,
    spelt,
)
from estimators.errors import BadInput
from estimators.files.disk import Blob, naming, read_file
from estimators.files.images import MAX_BYTES, verify_reference
from estimators.imaging.camera import Box
from estimators.imaging.marked import (
    KnownObject,
    ObjectKind,
    Rectangle,
    parse_objects,
    parse_polygon,
)
from estimators.sieving.curve import parse_sieves

Parsed = TypeVar("Parsed")


def setup_parts(mm_per_px: float | None, options: CameraOptions) -> dict[str, object]:
    """Give the parts by their names in a `Setup`. None leaves one to the labels file or model."""
    return {
        "mm_per_px": optional_number("mm_per_px", mm_per_px),
        "mm_per_px_along": optional_number("mm_per_px_along", options.get("mm_per_px_along")),
        "roi": _parsed("roi", options.get("roi"), Box.parse),
        "card": _parsed("card", options.get("card"), Box.parse),
        "polygon": _parsed("polygon", options.get("polygon"), parse_polygon),
        "rectangle": _rectangle(options.get("rectangle")),
        "known_objects": _known_objects(options) or None,
        "objects_in_view": False if options.get("objects_removed") else None,
        "bit_depth": optional_whole_number("bit_depth", options.get("bit_depth")),
        "dark": _image_file("dark", options.get("dark")),
        "flat": _image_file("flat", options.get("flat")),
        "sam": True if options.get("sam") else None,
    }


def sieves_in(options: CameraOptions) -> tuple[float, ...] | None:
    return _parsed("sieves", options.get("sieves"), parse_sieves)


def _parsed(name: str, numbers: object, parse: Callable[[str], Parsed]) -> Parsed | None:
    if numbers is None:
        return None
    with naming(name):
        return parse(spelt(numbers))


def _rectangle(given: object) -> Rectangle | None:
    if isinstance(given, Rectangle):
        return given
    return _parsed("rectangle", given, Rectangle.parse)


def _known_objects(options: CameraOptions) -> list[KnownObject]:
    given = options.get("known_objects") or ()
    if isinstance(given, str):
        given = parse_objects(given)
    if not isinstance(given, list | tuple) or not all(isinstance(o, KnownObject) for o in given):
        raise BadInput("known_objects must be text, such as 'ball 310,80 390,80 120'.")
    objects = list(given)
    marks = {ObjectKind.BALL: options.get("ball"), ObjectKind.RULER: options.get("ruler")}
    for kind, numbers in marks.items():
        if numbers is not None:
            with naming(kind):
                objects.append(KnownObject.parse(f"{kind} {spelt(numbers)}"))
    return objects


def _image_file(name: str, given: object) -> Blob | None:
    """Give a dark frame or a flat field as the file that a set-up carries."""
    if given is None or isinstance(given, Blob):
        return given
    with naming(name):
        if is_pixels(given):
            data = as_image_file(given)
        else:
            data = read_file(as_path("It", given), MAX_BYTES)
        verify_reference(data)
    return Blob(data)
