"""The editor's tools, in words."""

from typing import NamedTuple

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise


class EditorTool(NamedTuple):
    name: str
    key: str
    label: StrOrPromise
    hint: StrOrPromise


_LOOK = _("Click a stone for its size. Drag to move. With any tool, Shift or two fingers move too.")
_DRAW = _("Drag round the stone, or click its corners and then the first one again.")
_MARK = _("Click a stone or a patch, or drag round an area.")


def tools_for(has_sam: bool) -> list[EditorTool]:
    adding = [EditorTool("add", "a", _("Add"), _DRAW)]
    if has_sam:
        adding = [
            EditorTool("add", "a", _("Add"), _("Click the middle of a stone, or drag round it.")),
            EditorTool("draw", "o", _("Draw"), _DRAW),
        ]
    return [
        EditorTool("look", "l", _("Look"), _LOOK),
        *adding,
        EditorTool("split", "s", _("Split"), _("Drag along the seam, or click two points on it.")),
        EditorTool("join", "j", _("Join"), _("Drag over the parts, or click two of them.")),
        EditorTool("delete", "d", _("Delete"), _("Click an outline, or drag over several.")),
        EditorTool("fines", "f", _("Fines"), _MARK),
        EditorTool("not_stone", "n", _("Not stone"), _MARK),
    ]
