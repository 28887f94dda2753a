"""Outlines in LabelMe's format: a file for each photo, which may hold the photo too."""

import base64
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

import msgspec
import numpy as np

from estimators.errors import BadInput
from estimators.files.disk import naming, write_file
from estimators.files.exports.outlines import ExportedPhoto, Form, Outline, Shape
from estimators.files.exports.shapes import Patch, Polygons, rectangle
from estimators.files.geometry import ImageSize
from estimators.files.images import decode_stencil, verify
from estimators.values.arrays import Floats

CIRCLE_CORNERS = 180
WITHOUT_AREA = ("line", "linestrip", "point", "points")
DRAWN_BY_CORNERS = ("polygon", "rectangle", "oriented_rectangle", "rotation")
LEAST_BOX_OVERLAP = 0.7
"""A rectangle is another shape's box if it shares this much of their union with its bounds."""


class LabelMeShape(msgspec.Struct):
    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | None = None
    mask: str | None = None


class LabelMeFile(msgspec.Struct, rename="camel"):
    shapes: list[LabelMeShape]
    image_path: str | None = None
    image_data: str | None = None
    image_width: int | None = None
    image_height: int | None = None


@dataclass(frozen=True)
class Stencil:
    """A mask as a small picture, with the indices of its first and its last pixel in the photo."""

    png: bytes
    corners: list[tuple[float, float]]

    def patch(self, size: ImageSize) -> Patch:
        is_inside = decode_stencil(self.png)
        first, last = np.sort(self.corners, axis=0)
        # A mask that was dragged has fractional corners, which may round apart.
        if np.abs(last - first + 1 - ImageSize.of(is_inside)).max() > 1:
            raise BadInput("Its mask has another size than its box.")
        left, top = (int(value) for value in first)
        is_inside = is_inside[: max(size.height - top, 0), : max(size.width - left, 0)]
        is_inside = is_inside[max(-top, 0) :, max(-left, 0) :]
        return Patch(max(left, 0), max(top, 0), is_inside)


def read_labelme(path: Path, text: str, scratch: Path) -> ExportedPhoto:
    """Read one file. A photo inside it is the one that LabelMe showed, and goes to `scratch`."""
    try:
        file = msgspec.json.decode(text, type=LabelMeFile, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"This LabelMe file is damaged: {error}.") from None

    embedded = None
    if file.image_data:
        with naming("imageData"):
            data = _from_base64(file.image_data)
            embedded = scratch / f"{uuid4().hex}{verify(data)}"
        write_file(embedded, data)
    stated_size = None
    if file.image_width and file.image_height:
        stated_size = ImageSize(file.image_width, file.image_height)
    file_name = file.image_path or path.stem
    return ExportedPhoto(path, "labelme", file_name, stated_size, _outlines(file), embedded)


def _outlines(file: LabelMeFile) -> list[Outline]:
    """Join the shapes that share a label and a group into one outline."""
    outlines: dict[object, Outline] = {}
    boxes = _boxes_of_other_shapes(file.shapes)
    for number, shape in enumerate(file.shapes, 1):
        name = f"shape {number}"
        label = str(shape.label)
        if shape.shape_type in WITHOUT_AREA:
            outlines[number] = Outline(name, label, [], Form.LINE)
            continue
        with naming(name):
            part = _part(shape)
        if number in boxes:
            continue
        key = number if shape.group_id is None else (label, shape.group_id)
        if key in outlines:
            outlines[key] = replace(outlines[key], parts=[*outlines[key].parts, part])
            continue
        form = Form.RECTANGLE if shape.shape_type == "rectangle" else Form.OUTLINE
        outlines[key] = Outline(name, label, [part], form)
    return list(outlines.values())


def _boxes_of_other_shapes(shapes: list[LabelMeShape]) -> set[int]:
    """Number the rectangles that only frame a shape of their label, as prompts for SAM do."""
    rectangles = {}
    framed = defaultdict(list)
    for number, shape in enumerate(shapes, 1):
        if shape.shape_type in WITHOUT_AREA or len(shape.points) < 2:
            continue
        if shape.shape_type == "rectangle":
            rectangles[number] = shape
        else:
            framed[shape.label].append(_bounds(shape))
    bounds = {label: np.array(of_label) for label, of_label in framed.items()}
    return {
        number
        for number, shape in rectangles.items()
        if shape.label in bounds and _frames_any(_bounds(shape), bounds[shape.label])
    }


def _bounds(shape: LabelMeShape) -> Floats:
    """Give the left, the top, the right and the bottom."""
    points = np.array(shape.points)
    if shape.shape_type == "circle":
        radius_px = math.dist(points[0], points[1])
        points = points[0] + [[-radius_px], [radius_px]]
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def _frames_any(box: Floats, others: Floats) -> bool:
    shared_sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared_px = shared_sides.clip(0).prod(axis=1)
    both_px = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1)
    return bool((shared_px > LEAST_BOX_OVERLAP * (both_px - shared_px)).any())


def _part(shape: LabelMeShape) -> Shape:
    shape_type = shape.shape_type or "polygon"
    has_two_points = len(shape.points) == 2
    if not np.isfinite(shape.points).all():
        raise BadInput("One of its points is no number.")
    if shape_type == "rectangle" and has_two_points:
        (x, y), (other_x, other_y) = shape.points
        return rectangle(x, y, other_x - x, other_y - y)
    if shape_type == "circle" and has_two_points:
        centre, on_rim = shape.points
        angles = np.linspace(0, 2 * np.pi, CIRCLE_CORNERS, endpoint=False)
        directions = np.column_stack([np.cos(angles), np.sin(angles)])
        return Polygons([np.add(centre, math.dist(centre, on_rim) * directions)])
    if shape_type == "mask" and has_two_points and shape.mask:
        return Stencil(_from_base64(shape.mask), shape.points)
    if shape_type in DRAWN_BY_CORNERS:
        return Polygons([np.array(shape.points, float)])
    raise BadInput(f"This '{shape_type}' cannot be read. Draw it as a polygon, a circle or a mask.")


def _from_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text.rpartition("base64,")[2])
    except ValueError:
        raise BadInput("The picture in it is damaged. Save the file again.") from None
