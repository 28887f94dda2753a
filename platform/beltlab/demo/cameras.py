"""What the demo's cameras see, and what its labs find in the same material."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from django.core.files.base import ContentFile

from estimators.simulation import faces
from estimators.simulation.bad_days import with_noise
from estimators.simulation.film import film_frame
from estimators.simulation.rubble import Load, SceneStyle, rubble_frame, sieve
from estimators.values.arrays import Image

FILM_SHAPE_PX = (300, 400)
FLAKES = (5, 15)
SCALE_ERROR_G = 0.05
SENSOR_NOISE = 1.5

RUBBLE_SHAPE_PX = (320, 448)
RUBBLE_MM_PER_PX = 0.8
CRUSHER_GAPS = (0.68, 1.0, 1.8)
"""At its finest, usually and at its coarsest, as factors on the product's size."""
LUMP_MM = 90
SIEVES_MM = (2, 4, 5.6, 8, 11.2, 16, 22.4, 31.5, 45)
SIEVING_ERROR = 0.03
"""Of each fraction's mass, relative."""

SPECTROGRAPH_ERROR_PCT = 0.1
SHARE_WITH_DEFECT = 0.15
LAMP_AGES_FROM = 0.55
LAMP_AGES_FOR = 0.1
"""Both as shares of the history."""
FULL_REDDENING = 0.012


class Conditions(NamedTuple):
    """The state of a plant when a photo is taken."""

    level: float
    """How much film, how coarse the stones or how rich the melt. A plant spans 0 to 1."""
    age: float = 0
    """From 0 at the start of the plant's history, to 1 today."""
    has_lump: bool = False


@dataclass(frozen=True)
class DemoPhoto:
    image: Image
    test: Callable[[], list[str]]
    """What the lab finds this time, as rows of its file without the sample's code."""

    def as_upload(self, name: str) -> ContentFile[bytes]:
        bgr = self.image[..., ::-1]
        _, jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 95])
        return ContentFile(jpeg.tobytes(), name)

    def taken_again(self, rng: np.random.Generator) -> "DemoPhoto":
        """Photograph the same material in the same place, as on a belt that stands."""
        return replace(self, image=with_noise(self.image, rng, SENSOR_NOISE))


DemoCamera = Callable[[np.random.Generator, Conditions], DemoPhoto]


def film_camera(rubber: float) -> DemoCamera:
    """Make a camera above flakes of film. `rubber` is the brightness of the belt."""

    def camera(rng: np.random.Generator, conditions: Conditions) -> DemoPhoto:
        flakes = round(float(np.interp(conditions.level, (0, 1), FLAKES)))
        frame = film_frame(rng, FILM_SHAPE_PX, flakes, rubber)

        def weigh() -> list[str]:
            mass_g = frame.mass_g + rng.normal(0, SCALE_ERROR_G)
            return [f"{mass_g:.2f}"]

        return DemoPhoto(frame.image, weigh)

    return camera


def rubble_camera(d63_mm: float, look: SceneStyle) -> DemoCamera:
    """Make a camera behind a crusher whose product usually has that size."""

    def camera(rng: np.random.Generator, conditions: Conditions) -> DemoPhoto:
        crusher_gap = float(np.interp(conditions.level, (0, 0.5, 1), CRUSHER_GAPS))
        load = Load(
            d63_mm=d63_mm * crusher_gap,
            uniformity=rng.uniform(1.6, 2),
            top_mm=45,
            depth_mm=rng.uniform(5, 7),
            sinking=(0.7, 0.8),
            lump_mm=LUMP_MM if conditions.has_lump else None,
        )
        frame = rubble_frame(rng, RUBBLE_SHAPE_PX, RUBBLE_MM_PER_PX, load, look)
        true_passing_pct = np.array(sieve([frame], SIEVES_MM))

        def sieve_with_error() -> list[str]:
            # The pan, and what lies on each sieve.
            fractions = np.diff(true_passing_pct, prepend=0, append=100).clip(0)
            weighed = fractions * rng.lognormal(0, SIEVING_ERROR, len(fractions))
            passing_pct = 100 * np.cumsum(weighed)[:-1] / weighed.sum()
            return [f"{mm},{pct:.1f}" for mm, pct in zip(SIEVES_MM, passing_pct, strict=True)]

        return DemoPhoto(frame.image, sieve_with_error)

    return camera


def copper_camera(low_pct: float, high_pct: float, lamp_ages: bool) -> DemoCamera:
    """Make a camera in a cabinet for cut faces, whose lamp flickers and may redden with age."""

    def camera(rng: np.random.Generator, conditions: Conditions) -> DemoPhoto:
        copper_pct = float(np.interp(conditions.level, (0, 1), (low_pct, high_pct)))
        defect = None
        if rng.random() < SHARE_WITH_DEFECT:
            defect = str(rng.choice(faces.DEFECTS))
        reddening = _reddening(conditions.age) if lamp_ages else 0
        brightness = rng.normal(1, 0.01)
        lamp = (brightness * (1 + reddening), brightness, brightness * (1 - reddening / 2))
        image = faces.cut_face(rng, copper_pct, defect, lamp)

        def assay() -> list[str]:
            assayed_pct = copper_pct + rng.normal(0, SPECTROGRAPH_ERROR_PCT)
            return [f"{assayed_pct:.2f}"]

        return DemoPhoto(image, assay)

    return camera


def _reddening(age: float) -> float:
    aged = max(age - LAMP_AGES_FROM, 0) / LAMP_AGES_FOR
    return FULL_REDDENING * min(aged, 1)
