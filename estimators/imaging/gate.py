"""The one gate that every frame passes before any quantity is measured in it.

It needs no model, so it stops only what no camera gives on a good day. A model knows its own
camera, and judges more finely.
"""

from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np

from estimators.errors import Refusal
from estimators.files.geometry import ImageSize
from estimators.imaging import noise
from estimators.imaging.camera import Box, Setup
from estimators.imaging.damage import lost_parts
from estimators.imaging.edges import TILE_PX, Sharpness, sharpness_of
from estimators.imaging.marks import has_only_blurred_marks, is_blank
from estimators.imaging.screening import (
    DARK_BELOW,
    OUT_OF_FOCUS,
    OVEREXPOSED,
    TOO_DARK,
    WASHED_OUT_ABOVE,
    grey_lattice,
    quantiles,
)
from estimators.translation import gettext_noop
from estimators.values.arrays import Image

STRONG_RISE = 60
"""In grey levels. Weaker edges may be the stains of an empty belt, which wear has drawn out."""
CLEAR_RISE = 30
"""Weaker edges may be shading, which is soft however well it is in focus."""
VISIBLE_RISE = 12
"""A picture with such an edge is not blank."""
SOFTEST = 3.0
"""An edge under a Gaussian blur of about 3.5 pixels."""
SMEARED_FROM = 2.9
SMEARED_BY = 0.55
"""An edge that is smeared over about 12 pixels."""
LEAST_COLOUR = 12
"""Channels that differ by less than this are those of something grey."""
HAZY_FROM = 0.68
"""The darkest grey over the brightest. The shadows in a load keep it under 0.55."""
LEAST_RELIEF = 4
"""In grey levels: how much two places of a loaded belt usually differ, even through haze."""
RELIEF_OVER_NOISE = 3


class ImageTrouble(StrEnum):
    """What one image shows to be wrong with its camera. Frames store the value."""

    NONE = ""
    DARK = "dark"
    BRIGHT = "bright"
    COVERED = "covered"
    DAMAGED = "damaged"
    NOISY = "noisy"
    HAZY = "hazy"
    BLURRED = "blurred"
    SMEARED = "smeared"


@dataclass(frozen=True)
class Fault:
    trouble: ImageTrouble
    reason: str
    """The cause and the way out, as a refusal gives them."""

    def spoils(self, needs_focus: bool) -> bool:
        """Tell whether it matters to a quantity that does, or does not, need sharp images."""
        return needs_focus or self not in (BLURRED, SMEARED, INTERLACED)


DARK = Fault(ImageTrouble.DARK, TOO_DARK)
BRIGHT = Fault(ImageTrouble.BRIGHT, OVEREXPOSED)
COVERED = Fault(
    ImageTrouble.COVERED, gettext_noop("the lens is covered: the image shows nothing at all")
)
DAMAGED = Fault(
    ImageTrouble.DAMAGED,
    gettext_noop(
        "damaged: a part of the image is lost, and flat or streaked. Check the camera's link"
    ),
)
ONLY_NOISE = Fault(
    ImageTrouble.NOISY, gettext_noop("the image is only noise: check the camera and its cable")
)
NOISY = Fault(ImageTrouble.NOISY, gettext_noop("too noisy: add light, and lower the camera's gain"))
HAZY = Fault(
    ImageTrouble.HAZY,
    gettext_noop("hazy: clean the window, and keep dust and steam out of the view"),
)
BLURRED = Fault(ImageTrouble.BLURRED, OUT_OF_FOCUS)
SMEARED = Fault(ImageTrouble.SMEARED, gettext_noop("smeared by motion: shorten the exposure"))
INTERLACED = Fault(
    ImageTrouble.SMEARED,
    gettext_noop("interlaced, and so combed by motion: set the camera to progressive scan"),
)


def check_image(image: Image, setup: Setup, needs_focus: bool) -> None:
    """Raise `Refusal`, naming the cause, for an image that no model could judge."""
    setup.check_size(ImageSize.of(image))
    fault = fault_in(image, setup, needs_focus)
    if fault:
        raise Refusal(fault.reason)


def fault_in(image: Image, setup: Setup, needs_focus: bool) -> Fault | None:
    """Find what is wrong with an RGB image as the camera gave it, if anything."""
    setup = setup.for_image(image)
    region = as_taken(image, setup)
    lattice = grey_lattice(region)
    darkest, brightest = quantiles(lattice, (0.001, 0.999))

    if brightest < DARK_BELOW and not _is_cut_out_on_black(region, lattice):
        return DARK
    if darkest > WASHED_OUT_ABOVE:
        return BRIGHT
    if _is_damaged(image, setup):
        return DAMAGED
    if min(region.shape[:2]) < TILE_PX:
        return COVERED if _is_covered(image, needs_focus) else None
    sharpness = sharpness_in(image, setup)
    # Before the noise, which a comb would pass for.
    if needs_focus and sharpness.is_combed:
        return INTERLACED
    if noise.is_only_noise(region, lattice, noise.NOISY_FROM):
        return ONLY_NOISE
    noise_level = noise.noise_level(region)
    if noise_level > noise.MOST_NOISE:
        return NOISY

    if sharpness.rise < VISIBLE_RISE and _is_covered(image, needs_focus):
        return COVERED
    if not needs_focus:
        return None
    return _fault_of_view(region, lattice, sharpness, noise_level)


def as_taken(image: Image, setup: Setup) -> Image:
    """Cut out the region, or the largest box within it, with its pixels as they are."""
    if setup.placement:
        return setup.placement.as_taken(image)
    # A region outside the image is the set-up's fault, which measuring then names.
    if setup.roi and image[setup.roi.slices].size:
        return image[setup.roi.slices]
    return image


def sharpness_in(image: Image, setup: Setup) -> Sharpness:
    """Measure the edges in the region, before it is rectified."""
    placement = setup.placement
    if placement:
        return sharpness_of(image[placement.box], placement.inside_box)
    return sharpness_of(as_taken(image, setup))


def _fault_of_view(
    region: Image, lattice: Image, sharpness: Sharpness, noise_level: float
) -> Fault | None:
    has_strong_edges = sharpness.rise >= STRONG_RISE
    if has_strong_edges and sharpness.is_smeared(SMEARED_FROM, SMEARED_BY):
        return SMEARED
    if sharpness.rise >= CLEAR_RISE and sharpness.crispest > SOFTEST:
        return BLURRED
    if not has_strong_edges and has_only_blurred_marks(region):
        return BLURRED
    if not _is_hazy(lattice, noise_level):
        return None
    # Softened noise has no shadows either, and nor has a blurred load.
    if noise.is_only_noise(region, lattice, least_deviation=0):
        return ONLY_NOISE
    return BLURRED if sharpness.crispest > SOFTEST else HAZY


def _is_cut_out_on_black(region: Image, lattice: Image) -> bool:
    """Tell a small thing on pure black from a dark frame, which has at most hot pixels."""
    if np.median(lattice) > 0:
        return False
    return bool(cv2.erode(region, np.ones((2, 2), np.uint8)).max() >= DARK_BELOW)


def _is_damaged(image: Image, setup: Setup) -> bool:
    """Tell whether a lost part reaches into what is measured."""
    parts = lost_parts(image)
    placement = setup.placement
    if placement and parts:
        is_measured = np.zeros(image.shape[:2], bool)
        is_measured[placement.box] = placement.inside_box
        if setup.card:
            is_measured[setup.card.slices] = True
        return any(is_measured[part.slices].any() for part in parts)
    if setup.roi is None:
        return bool(parts)
    measured = [box for box in (setup.roi, setup.card) if box]
    return any(_overlap(part, box) for part in parts for box in measured)


def _overlap(one: Box, other: Box) -> bool:
    across = one.x < other.x + other.width and other.x < one.x + one.width
    down = one.y < other.y + other.height and other.y < one.y + one.height
    return across and down


def _is_covered(image: Image, needs_focus: bool) -> bool:
    if not is_blank(image):
        return False
    # What needs no focus is read from its colour, and may fill the image evenly.
    return needs_focus or bool(np.ptp(cv2.mean(image)[:3]) < LEAST_COLOUR)


def _is_hazy(lattice: Image, noise_level: float) -> bool:
    """Tell whether there are things all over the picture, and yet no shadow anywhere.

    A light belt has no shadows either, but most of it is plain.
    """
    darkest, brightest = quantiles(lattice, (0.005, 0.995))
    if darkest < HAZY_FROM * brightest:
        return False
    (relief,) = quantiles(cv2.absdiff(lattice[4:, 4:], lattice[:-4, :-4]), (0.5,))
    return relief >= max(LEAST_RELIEF, RELIEF_OVER_NOISE * noise_level)
