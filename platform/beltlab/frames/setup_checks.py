"""Refuses a set-up under which the camera's frames could not be measured."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from beltlab.frames.image_sizes import latest_size
from beltlab.streams.models import Stream
from estimators.errors import BadInput
from estimators.files.geometry import ImageSize
from estimators.files.images import decode, size_of
from estimators.imaging.camera import Setup, displacing

BRIGHTEST_DARK_FRAME = 64
"""Its mean, of 255. A capped lens gives a few levels, and an ordinary photo over a hundred."""


def check_workable(stream: Stream, changes: dict[str, Any]) -> None:
    """Raise `BadInput` if these changes, as `change_setup` takes them, would spoil every frame."""
    changes = displacing(changes)
    parts: dict[str, Any] = {
        part.name: changes[part.name] or None for part in fields(Setup) if part.name in changes
    }
    camera = replace(stream.current_setup.camera, **parts)
    if camera.dark and "dark" in changes:
        level = decode(camera.dark, camera.decoding, strict=False).mean()
        if level > BRIGHTEST_DARK_FRAME:
            raise BadInput(_("The dark frame is not dark. Take it with the lens capped."))

    size = latest_size(stream)
    if size is None or not camera.fits(size):
        size = camera.image_size
    if size:
        _check_marks(camera, size)
    reference = camera.flat or camera.dark
    if reference:
        # Before the first frame, the two references must at least suit each other.
        size = size or size_of(reference, camera.decoding)
        camera.corrected(np.zeros((size.height, size.width, 3), np.uint8))


def _check_marks(camera: Setup, size: ImageSize) -> None:
    camera.check_geometry(size)
    blank = np.zeros((size.height, size.width), np.uint8)
    if camera.roi:
        camera.roi.cut(blank, "region")
    if camera.card:
        camera.card.cut(blank, "grey card")
