"""Outlines in the COCO format, as CVAT, Roboflow, Label Studio and others export them."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from estimators.errors import BadInput
from estimators.files.exports.outlines import ExportedPhoto, Form, Outline
from estimators.files.exports.shapes import Polygons, RunLengths, rectangle
from estimators.files.geometry import ImageSize

SidePx = Annotated[float, msgspec.Meta(ge=0, le=10**9)]


class CvatAttributes(msgspec.Struct):
    occluded: Any = None
    rotation: Any = None


class CocoAnnotation(msgspec.Struct):
    image_id: int | str
    id: int | str | None = None
    category_id: int | str | None = None
    segmentation: list[list[float] | float] | RunLengths | None = None
    """Rings, each as x, y, x, y and so on. Some tools leave out the list around a single ring."""
    bbox: list[float] | None = None
    iscrowd: int | bool | None = 0
    attributes: CvatAttributes | list[Any] | None = None

    @property
    def is_from_cvat(self) -> bool:
        return isinstance(self.attributes, CvatAttributes) and self.attributes.occluded is not None


class CocoImage(msgspec.Struct):
    id: int | str
    file_name: str
    width: SidePx | None = None
    height: SidePx | None = None


class CocoCategory(msgspec.Struct):
    id: int | str
    name: str | int = ""


class CocoFile(msgspec.Struct):
    images: list[CocoImage]
    annotations: list[CocoAnnotation]
    categories: list[CocoCategory] | None = None
    info: Any = None


def read_coco(path: Path, text: str) -> list[ExportedPhoto]:
    try:
        coco = msgspec.json.decode(text, type=CocoFile, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"This is no COCO or LabelMe file: {error}.") from None
    image_ids = {str(image.id) for image in coco.images}
    if len(image_ids) < len(coco.images):
        raise BadInput("Two of its images have the same id, so their outlines are mixed up.")

    class_names = _class_names(coco.categories or [])
    flagged_form = _form_of_flagged(coco.annotations)
    outlines = defaultdict(list)
    for position, annotation in enumerate(coco.annotations, 1):
        name = f"annotation {position if annotation.id is None else annotation.id}"
        if str(annotation.image_id) not in image_ids:
            raise BadInput(f"Its {name} is on image {annotation.image_id}, which it does not list.")
        class_name = _class_name(annotation, name, class_names)
        outline = _outline(annotation, name, class_name, flagged_form)
        outlines[str(annotation.image_id)].append(outline)

    is_label_studio = isinstance(coco.info, dict) and coco.info.get("contributor") == "Label Studio"
    return [
        ExportedPhoto(
            export=path,
            format_name="coco",
            file_name=image.file_name,
            stated_size=_stated_size(image, outlines[str(image.id)]),
            outlines=outlines[str(image.id)],
            is_drawn_upright=is_label_studio,
        )
        for image in coco.images
    ]


def _class_names(categories: list[CocoCategory]) -> dict[str, str]:
    """Give the categories' names by their ids."""
    names: dict[str, str] = {}
    for category in categories:
        if names.setdefault(str(category.id), str(category.name)) != str(category.name):
            raise BadInput(f"Two of its categories have the id {category.id}. Give each its own.")
    return names


def _class_name(annotation: CocoAnnotation, name: str, class_names: dict[str, str]) -> str:
    category_id = str(annotation.category_id)
    if category_id in class_names:
        return class_names[category_id]
    # Ids that count from 0 in one list and from 1 in the other give every outline a wrong class.
    if len(set(class_names.values())) > 1:
        raise BadInput(f"Its {name} is of category {category_id}, which it does not list.")
    return next(iter(class_names.values()), "")


def _form_of_flagged(annotations: list[CocoAnnotation]) -> Form:
    """Tell what `iscrowd` means in this file: CVAT and some converters set it on every mask."""
    outlined = [annotation for annotation in annotations if annotation.segmentation]
    flagged = [annotation for annotation in outlined if annotation.iscrowd]
    if any(annotation.is_from_cvat for annotation in flagged):
        return Form.ONE_OR_CROWD
    if 2 * len(flagged) >= len(outlined):
        return Form.ONE_OR_CROWD
    return Form.CROWD


def _outline(annotation: CocoAnnotation, name: str, class_name: str, flagged_form: Form) -> Outline:
    segmentation = annotation.segmentation
    form = flagged_form if annotation.iscrowd else Form.OUTLINE
    if isinstance(segmentation, RunLengths):
        return Outline(name, class_name, [segmentation], form)
    if segmentation and any(segmentation):
        return Outline(name, class_name, [_polygons(segmentation, name)], form)
    if not annotation.bbox:
        return Outline(name, class_name, [], Form.BOX)
    if len(annotation.bbox) != 4:
        raise BadInput(f"The box of its {name} is damaged.")
    x, y, width, height = annotation.bbox
    rotation = getattr(annotation.attributes, "rotation", None)
    turn_deg = rotation if isinstance(rotation, int | float) else 0
    return Outline(name, class_name, [rectangle(x, y, width, height, turn_deg)], Form.BOX)


def _polygons(segmentation: list[list[float] | float], name: str) -> Polygons:
    rings: list[Any] = segmentation if isinstance(segmentation[0], list) else [segmentation]
    try:
        if all(len(ring) == 2 for ring in rings):
            rings = [rings]  # They are the corners of one ring.
        return Polygons([np.array(ring, float).reshape(-1, 2) for ring in rings])
    except (ValueError, TypeError):
        raise BadInput(f"Its {name} is damaged: each corner needs an x and a y.") from None


def _stated_size(image: CocoImage, outlines: list[Outline]) -> ImageSize | None:
    if image.width and image.height:
        return ImageSize(round(image.width), round(image.height))
    for outline in outlines:
        for part in outline.parts:
            if isinstance(part, RunLengths):
                height, width = part.size
                return ImageSize(width, height)
    return None
