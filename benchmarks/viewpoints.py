"""Perspectives and polygons: real heaps with two balls, and simulated scenes of known sizes."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.timing import report
from estimators.errors import Refusal
from estimators.files.geometry import ImageSize
from estimators.files.images import read_image
from estimators.imaging.camera import Setup
from estimators.imaging.marked import KnownObject, ObjectKind, parse_polygon
from estimators.learning.models import Example, Method
from estimators.learning.samples import error_of, estimate_or_none
from estimators.learning.training import train
from estimators.mass.quantity import MASS
from estimators.psd.features import SurfaceFeatures
from estimators.psd.model import UNCALIBRATED
from estimators.psd.quantity import PSD
from estimators.simulation.film import film_frame
from estimators.simulation.rubble import Load, SceneStyle, rubble_frame
from estimators.simulation.slant import SlantedCamera
from estimators.values.answers import CurveAnswer
from estimators.values.arrays import Floats, Image

BALL_MM = 100
"""The set does not state it. Only ratios are reported."""
TILTS_DEG = (15, 30, 45)
SCENES = 4
SCENE_PX = 640
MM_PER_PX = 0.6
DIAMOND = parse_polygon("320,0 640,320 320,640 0,320")
FILM_SHAPE_PX = (150, 200)
FILM_FRAMES = 80
LEARNT_FROM = 50


def run(data: Path, scratch: Path) -> None:
    for path in sorted((data / "real/blasted_full").glob("*.jpg")):
        _report_heap(path)
    _report_slants()
    _report_mass()


def d50_mm(image: Image, setup: Setup) -> float:
    """Estimate without a calibration. A refusal is reported, and gives NaN."""
    try:
        features = PSD.measure(image, setup)
        assert isinstance(features, SurfaceFeatures)
        answer = UNCALIBRATED.estimate([features]).as_answer()
    except Refusal as reason:
        report("refused", str(reason))
        return np.nan
    assert isinstance(answer, CurveAnswer)
    return answer.d50_mm or np.nan


def red_discs(image: Image) -> list[tuple[Floats, float]]:
    """Find the centre and the diameter by area of the two largest red patches, the upper first."""
    red, green, blue = np.moveaxis(image.astype(int), -1, 0)
    is_red = ((red > 2.5 * green) & (red > 2.5 * blue) & (red > 120)).view(np.uint8)
    _count, _labels, stats, centres = cv2.connectedComponentsWithStats(is_red)
    areas = stats[:, cv2.CC_STAT_AREA]
    largest = np.argsort(areas[1:])[-2:] + 1
    discs = [(centres[label] + 0.5, 2 * (areas[label] / np.pi) ** 0.5) for label in largest]
    return sorted(discs, key=lambda disc: disc[0][1])


def _ball(centre: Floats, diameter_px: float, size_mm: float) -> KnownObject:
    x, y = centre.tolist()
    ends = ((x - diameter_px / 2, y), (x + diameter_px / 2, y))
    return KnownObject(ObjectKind.BALL, ends, size_mm)


def _report_heap(path: Path) -> None:
    image = read_image(path)
    discs = red_discs(image)
    (_, far_px), (_, near_px) = discs
    both = Setup(known_objects=tuple(_ball(*disc, BALL_MM) for disc in discs)).for_image(image)
    shown = replace(both, objects_in_view=False)
    assert shown.placement
    rectified = shown.region(image) * ~shown.placement.is_outside[..., None]
    (_, far_after_px), (_, near_after_px) = red_discs(rectified)

    # Sizes in proportion to their images leave both balls out, and correct nothing.
    as_far = tuple(_ball(centre, px, BALL_MM * px / far_px) for centre, px in discs)
    by_far = d50_mm(image, Setup(known_objects=as_far)) / d50_mm(image, both)
    by_mean = by_far * 2 * far_px / (far_px + near_px)
    report(
        path.name,
        f"near ball over far {near_px / far_px:.2f}, rectified {near_after_px / far_after_px:.3f}; "
        f"D50 over the corrected one by the far ball {by_far:.2f}, by the near "
        f"{by_far * far_px / near_px:.2f}, by their mean {by_mean:.2f}",
    )


def _report_slants() -> None:
    ratios: dict[str, list[float]] = {}
    for seed in range(SCENES):
        load = Load(16 + 3 * seed, uniformity=2.0, top_mm=45, depth_mm=20, sinking=(0.7, 0.8))
        rng = np.random.default_rng(seed)
        scene = rubble_frame(rng, (SCENE_PX, SCENE_PX), MM_PER_PX, load, SceneStyle()).image
        found = {"diamond, from above": d50_mm(scene, Setup(MM_PER_PX, polygon=DIAMOND))}
        for tilt_deg in TILTS_DEG:
            camera = SlantedCamera(ImageSize(1000, 800), 1000, 600, tilt_deg)
            photo = camera.photograph(scene, MM_PER_PX)
            edge = camera.rectangle(380, 380)
            corrected = Setup(polygon=edge.corners, rectangle=edge)
            found[f"{tilt_deg} degrees, rectangle"] = d50_mm(photo, corrected)
            assert corrected.pixel_mm
            side_px = round(SCENE_PX * MM_PER_PX / corrected.pixel_mm[0])
            as_coarse = cv2.resize(scene, (side_px, side_px), interpolation=cv2.INTER_AREA)
            coarse = Setup(SCENE_PX * MM_PER_PX / side_px)
            found[f"as coarse as at {tilt_deg} degrees"] = d50_mm(as_coarse, coarse)
            one_scale = Setup(MM_PER_PX, polygon=edge.corners)
            found[f"{tilt_deg} degrees, the centre's scale"] = d50_mm(photo, one_scale)
        from_above_mm = d50_mm(scene, Setup(MM_PER_PX))
        for name, size_mm in found.items():
            ratios.setdefault(name, []).append(size_mm / from_above_mm)
    for name, each in ratios.items():
        report(f"D50 over that from above, {name}", f"{min(each):.3f} to {max(each):.3f}")


def _report_mass() -> None:
    """Lay each belt of film slantwise among other film, and learn its mass from a polygon."""
    rng = np.random.default_rng(0)
    films = [film_frame(rng, FILM_SHAPE_PX, 2 + number % 11) for number in range(FILM_FRAMES)]
    height, width = FILM_SHAPE_PX
    slant = np.array([[1, 0, 0], [0.4, 1, 0]])
    polygon = parse_polygon(f"0,0 {width},80 {width},{height + 80} 0,{height}")
    among_others = [
        cv2.warpAffine(
            film.image,
            slant,
            (width, height + 80),
            film_frame(rng, (height + 80, width), int(rng.integers(20))).image,
            borderMode=cv2.BORDER_TRANSPARENT,
        )
        for film in films
    ]
    for name, images, setup in (
        ("alone", [film.image for film in films], Setup()),
        ("among other film, polygon", among_others, Setup(polygon=polygon)),
        ("among other film, box", among_others, Setup()),
    ):
        examples = [
            Example(str(number), str(number), [MASS.measure(image, setup)], film.mass_g)
            for number, (image, film) in enumerate(zip(images, films, strict=True))
        ]
        model = train(MASS.estimator, examples[:LEARNT_FROM], Method(setup=setup)).model
        errors_g = []
        for example in examples[LEARNT_FROM:]:
            result = estimate_or_none(model, example)
            if result is not None:
                errors_g.append(error_of(result, example))
        mean_g = np.mean([film.mass_g for film in films])
        rmse_pct = 100 * np.sqrt(np.mean(np.square(errors_g))) / mean_g
        refused = FILM_FRAMES - LEARNT_FROM - len(errors_g)
        report(f"mass, {name}", f"RMSE {rmse_pct:.1f} % of the mean; {refused} refused")
