"""Mass, copper and lab files, each beside the usual way of doing the same."""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import cv2
import mahotas
import numpy as np
from scipy import stats
from skimage.feature import local_binary_pattern

from beltlab.lab_reader.files import read_lab_file
from benchmarks.data_sets import (
    CABINET,
    CUT_FACES,
)
from benchmarks.timing import median_seconds, report, report_ratio, run_beltlab, seconds_once
from estimators.copper.face import at_working_size
from estimators.copper.paper import screen
from estimators.copper.quantity import COPPER
from estimators.files.images import decode, read_image
from estimators.imaging.camera import Box, Setup
from estimators.learning.models import Example, Method
from estimators.mass.paper import paper_features
from estimators.mass.quantity import MASS
from estimators.simulation.faces import cut_face
from estimators.simulation.film import film_frame
from estimators.values.arrays import Floats, Image


def our_features(image: Image) -> Floats:
    return paper_features(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))


def usual_features(image: Image) -> Floats:
    """Measure the mass paper's 18 features with the usual libraries."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    values = grey.ravel().astype(float)
    moments = [values.mean(), values.std(), stats.skew(values), stats.kurtosis(values) + 3]
    texture = mahotas.features.haralick(grey, return_mean=True)
    return np.array([np.count_nonzero(grey >= 40), *moments, *texture])


def binary_pattern_screen(region: Image) -> Floats:
    """Count rotation-invariant uniform patterns at P = 16 and R = 2, as the copper paper does."""
    grey = cv2.cvtColor(cv2.medianBlur(region, 3), cv2.COLOR_RGB2GRAY)
    return np.bincount(local_binary_pattern(grey, 16, 2, "uniform").astype(int).ravel())


def our_screen(region: Image) -> object:
    return screen(cv2.medianBlur(at_working_size(region), 3))


def run(data: Path, scratch: Path) -> None:
    rng = np.random.default_rng(0)
    food = read_image(next((data / "real/food").glob("*.jpg")))
    _report_mass_features("film", film_frame(rng, (1088, 1456), 10).image)
    _report_mass_features("food", cv2.resize(food, (1456, 1088)))
    report_mass_frame(rng)

    faces = [cv2.resize(cut_face(rng, content), (1024, 768)) for content in np.linspace(70, 99, 64)]
    _report_faces("160 px region", faces, Setup(roi=Box(290, 300, 160, 160)))
    _report_faces("whole image", faces, Setup())

    _report_commands("mass", data / "real/shrimp/000.jpg", scratch, ["--no-pretrained"])
    cabinet: list[object] = ["--roi", CABINET.roi, "--card", CABINET.card]
    _report_commands("copper", data / CUT_FACES / "c001.jpg", scratch, cabinet)

    for rows in (10_000, 100_000):
        _report_lab_file(rows)


def _report_mass_features(name: str, image: Image) -> None:
    np.testing.assert_allclose(our_features(image), usual_features(image), rtol=1e-6)
    usual_s = median_seconds(lambda: usual_features(image), repeats=9)
    ours_s = median_seconds(lambda: our_features(image), repeats=29)
    report_ratio(f"18 features, 1456 x 1088 {name}", ours_s, "OpenCV, SciPy, mahotas", usual_s)


def report_mass_frame(rng: np.random.Generator) -> None:
    """Time a frame of film from its JPEG to its mass, by a model of 24 other frames."""
    frames = [film_frame(rng, (1088, 1456), int(rng.integers(2, 14))) for _ in range(25)]
    jpegs = [cv2.imencode(".jpg", frame.image[..., ::-1])[1].tobytes() for frame in frames]
    examples = []
    for number in range(1, len(frames)):
        features = MASS.measure(decode(jpegs[number]), Setup())
        examples.append(Example(str(number), str(number), [features], frames[number].mass_g))
    model = MASS.estimator.fit(examples, Method())

    usual_s = _processor_seconds(lambda: usual_features(decode(jpegs[0])))

    def report_under(name: str, setup: Setup) -> None:
        ours_s = _processor_seconds(lambda: model.estimate([MASS.measure(decode(jpegs[0]), setup)]))
        report_ratio(f"JPEG to mass, {name}", ours_s, "OpenCV, SciPy, mahotas", usual_s)

    report("the model", model.summary)
    report_under("measuring what the model reads", model.method.setup)
    report_under("measuring all features", Setup())


def _processor_seconds(work: Callable[[], object]) -> float:
    """Give the median time of all threads together, which a busy machine changes little."""
    seconds = []
    for _ in range(15):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return median(seconds)


def _report_faces(name: str, faces: list[Image], setup: Setup) -> None:
    regions = [setup.region(face) for face in faces]
    usual_s = median_seconds(
        lambda: [binary_pattern_screen(region) for region in regions], repeats=1
    )
    screen_s = median_seconds(lambda: [our_screen(region) for region in regions])
    whole_s = median_seconds(lambda: [COPPER.measure(face, setup) for face in faces])
    report_ratio(f"64 faces, {name}: the screen", screen_s, "binary patterns", usual_s)
    report_ratio(
        f"64 faces, {name}: gate, screen, mask, colour", whole_s, "binary patterns", usual_s
    )


def _report_commands(quantity: str, photo: Path, scratch: Path, options: list[object]) -> None:
    """Time training on the labels file beside the photo, and then estimating that photo."""
    model = scratch / quantity
    labels = photo.with_name("labels.csv")
    train_s = seconds_once(lambda: run_beltlab("train", quantity, labels, "--out", model, *options))
    report(f"train {quantity}, whole process", f"{train_s:.2g} s")
    estimate_s = median_seconds(lambda: run_beltlab("estimate", quantity, photo, "--model", model))
    report(f"estimate {quantity}, one image, whole process", f"{estimate_s:.2g} s")


def _report_lab_file(rows: int) -> None:
    lines = [f"S{number},{number / 7:.2f}\n" for number in range(rows)]
    sheet = ("sample,mass_g\n" + "".join(lines)).encode()
    reading_s = median_seconds(lambda: read_lab_file(sheet), repeats=1)
    report(f"reading {rows:,} lab rows", f"{reading_s:.2g} s")
