"""What an export says about a photo, whichever tool wrote it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from estimators.files.exports.shapes import Patch, Polygons
from estimators.files.geometry import ImageSize


class Shape(Protocol):
    def patch(self, size: ImageSize) -> Patch:
        """Give the pixels that it covers in an image of that size."""


class Form(Enum):
    """How far a shape can be taken for the outline of one thing."""

    OUTLINE = auto()
    RECTANGLE = auto()
    """Drawn as a shape of its own."""
    BOX = auto()
    """It only says where the thing is."""
    CROWD = auto()
    ONE_OR_CROWD = auto()
    """Flagged as a crowd, by a tool that flags every mask."""
    LINE = auto()
    """Or a point: it has no area."""


@dataclass(frozen=True)
class Outline:
    name: str
    """How the user finds it in the file."""
    class_name: str
    parts: Sequence[Shape]
    form: Form = Form.OUTLINE


def with_tracing_noticed(outlines: Sequence[Outline]) -> Sequence[Outline]:
    """Tell all of a photo's drawn polygons if any of them was traced from a mask."""

    def told(part: Shape) -> Shape:
        return replace(part, among_traced=True) if isinstance(part, Polygons) else part

    parts = [part for outline in outlines for part in outline.parts]
    if not any(isinstance(part, Polygons) and part.is_traced for part in parts):
        return outlines
    noticed = []
    for outline in outlines:
        if outline.form in (Form.BOX, Form.RECTANGLE):
            noticed.append(outline)
        else:
            noticed.append(replace(outline, parts=[told(part) for part in outline.parts]))
    return noticed


@dataclass(frozen=True)
class ExportedPhoto:
    export: Path
    format_name: str
    file_name: str
    """As the tool wrote it."""
    stated_size: ImageSize | None
    outlines: Sequence[Outline]
    embedded: Path | None = None
    """The copy of the photo that came inside the export."""
    is_drawn_upright: bool = False
    """Whether the tool showed the photo upright, but scaled its outlines to the stored size."""
