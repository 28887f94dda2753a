"""A frame as a JPEG for people to look at: bare, or with its overlay, legend and scale bar."""

import math
from typing import TYPE_CHECKING

import cv2
import numpy as np

from estimators.imaging.overlay import Overlay
from estimators.values.arrays import Image

if TYPE_CHECKING:
    from estimators.psd.cells import Cells

JPEG_QUALITY = 85
ANNOTATED_SIDES_PX = (1000, 2400)
"""The least and the most."""
LINE_PX = 28
SWATCH_PX = 16
FONT = (cv2.FONT_HERSHEY_SIMPLEX, 0.5)
INK_RGB = (28, 38, 48)


def picture(
    image: Image, side_px: int, cells: "Cells | None" = None, mm_per_px: float | None = None
) -> bytes:
    """Encode the image with at most `side_px` a side. `cells` are its outlines, if any."""
    if cells is None:
        return _jpeg(_zoomed(image, min(side_px / max(image.shape[:2]), 1)))
    from estimators.psd.overlay import rough_overlay

    # A rim is two pixels wide, so a small image is enlarged for it.
    small = _zoomed(image, min(side_px / max(image.shape[:2]), 2))
    return _jpeg(_laid_over(small, rough_overlay(cells, mm_per_px)))


def annotated_picture(
    region: Image, overlay: Overlay, pixel_mm: tuple[float, float] | None
) -> bytes:
    """Encode the region under its overlay, with the legend and a scale bar below it."""
    longer_px = max(region.shape[:2])
    zoom = float(np.clip(longer_px, *ANNOTATED_SIDES_PX)) / longer_px
    shown = _laid_over(_zoomed(region, zoom), overlay)
    width = max(shown.shape[1], 400)
    shown = np.pad(shown, ((0, 0), (0, width - shown.shape[1]), (0, 0)), constant_values=255)
    lines = _legend_lines(overlay, width)
    if pixel_mm:
        across_mm, down_mm = pixel_mm
        unit = "mm" if across_mm == down_mm else "mm across"
        lines.append(_scale_bar(across_mm / zoom, unit, width))
    return _jpeg(np.vstack([shown, *lines]))


def _zoomed(image: Image, zoom: float) -> Image:
    height, width = image.shape[:2]
    size = [max(round(side * zoom), 1) for side in (width, height)]
    # Skipping pixels first is quicker, and leaves enough of them to average.
    step = max(int(0.7 / zoom), 1)
    interpolation = cv2.INTER_AREA if zoom <= 1 else cv2.INTER_LINEAR
    return cv2.resize(image[::step, ::step], size, interpolation=interpolation)


def _laid_over(image: Image, overlay: Overlay) -> Image:
    height, width = image.shape[:2]
    rgba = overlay.painted(width, height)
    opacity = rgba[..., 3].astype(np.float32) / 255
    return cv2.blendLinear(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), image, opacity, 1 - opacity)


def _jpeg(image: Image) -> bytes:
    _succeeded, jpeg = cv2.imencode(
        ".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
    )
    return jpeg.tobytes()


def _blank_line(width: int) -> Image:
    return np.full((LINE_PX, width, 3), 255, np.uint8)


def _legend_lines(overlay: Overlay, width: int) -> list[Image]:
    lines = [_blank_line(width)]
    top = (LINE_PX - SWATCH_PX) // 2
    x = top
    for entry in overlay.legend():
        (text_px, _height), _baseline = cv2.getTextSize(entry.name, *FONT, 1)
        entry_px = text_px + 2 * SWATCH_PX + top
        if x + entry_px > width:
            lines.append(_blank_line(width))
            x = top
        corners = (x, top), (x + SWATCH_PX, top + SWATCH_PX)
        cv2.rectangle(lines[-1], *corners, entry.rgb, cv2.FILLED)
        cv2.rectangle(lines[-1], *corners, INK_RGB)
        if entry.is_striped:
            cv2.line(lines[-1], (x, top + SWATCH_PX), (x + SWATCH_PX, top), INK_RGB)
        _write(lines[-1], entry.name, x + SWATCH_PX + top)
        x += entry_px
    return lines


def _scale_bar(mm_per_px: float, unit: str, width: int) -> Image:
    """Draw a round length that takes up to a third of the width."""
    most_mm = mm_per_px * width / 3
    decade_mm = 10 ** math.floor(math.log10(most_mm))
    length_mm = max(step * decade_mm for step in (1, 2, 5) if step * decade_mm <= most_mm)
    line = _blank_line(width)
    left = (LINE_PX - SWATCH_PX) // 2
    right = left + round(length_mm / mm_per_px)
    line[LINE_PX // 2 - 3 : LINE_PX // 2 + 3, left:right] = INK_RGB
    _write(line, f"{length_mm:g} {unit}", right + left)
    return line


def _write(line: Image, text: str, x: int) -> None:
    cv2.putText(line, text, (x, LINE_PX - 9), *FONT, INK_RGB, 1, cv2.LINE_AA)
