"""Mass, copper and lab files, each beside the usual way of doing the same."""

from functools import partial
from pathlib import Path

import cv2
import mahotas
import numpy as np
from scipy import stats
from skimage.feature import local_binary_pattern

from beltlab.lab_reader.files import read_lab_file
from benchmarks.copper import CABINET
from benchmarks.timing import beltlab, report, report_ratio, seconds
from estimators.copper import estimator as copper
from estimators.copper.face import at_working_size
from estimators.copper.paper import screen
from estimators.files.images import read_image
from estimators.imaging.camera import Box, Setup
from estimators.mass.paper import paper_features
from estimators.simulation.faces import cut_face
from estimators.simulation.film import film_frame
from estimators.values.arrays import Floats, Image


def usual_features(image: Image) -> Floats:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    values = grey.ravel().astype(float)
    moments = [values.mean(), values.std(), stats.skew(values), stats.kurtosis(values) + 3]
    texture = mahotas.features.haralick(grey, return_mean=True)
    return np.array([np.count_nonzero(grey >= 40), *moments, *texture])


def binary_pattern_screen(region: Image) -> Floats:
    """The copper paper's comparison: rotation-invariant uniform patterns, P = 16 and R = 2."""
    grey = cv2.cvtColor(cv2.medianBlur(region, 3), cv2.COLOR_RGB2GRAY)
    return np.bincount(local_binary_pattern(grey, 16, 2, "uniform").astype(int).ravel())


def _faces(name: str, faces: list[Image], setup: Setup) -> None:
    regions = [setup.region(face) for face in faces]
    usual_s = seconds(lambda: [*map(binary_pattern_screen, regions)], 1)
    screen_s = seconds(lambda: [screen(cv2.medianBlur(at_working_size(r), 3)) for r in regions])
    whole_s = seconds(lambda: [copper.measure(face, setup) for face in faces])
    report_ratio(f"64 faces, {name}: the screen", screen_s, "binary patterns", usual_s)
    report_ratio(f"64 faces, {name}: screen, mask and colour", whole_s, "binary patterns", usual_s)


def run(data: Path, scratch: Path) -> None:
    rng = np.random.default_rng(0)
    food = cv2.resize(read_image(next((data / "real/food").glob("*.jpg"))), (1456, 1088))
    for name, image in (("film", film_frame(rng, (1088, 1456), 10).image), ("food", food)):
        ours = partial(lambda i: paper_features(cv2.cvtColor(i, cv2.COLOR_RGB2GRAY)), image)
        np.testing.assert_allclose(ours(), usual_features(image), rtol=1e-6)
        usual_s = seconds(partial(usual_features, image), 9)
        report_ratio(
            f"18 features, 1456 x 1088 {name}", seconds(ours, 29), "OpenCV, SciPy, mahotas", usual_s
        )

    faces = [cv2.resize(cut_face(rng, content), (1024, 768)) for content in np.linspace(70, 99, 64)]
    for name, roi in (("160 px region", Box(290, 300, 160, 160)), ("whole image", None)):
        _faces(name, faces, Setup(roi=roi))

    cabinet = ["--roi", CABINET.roi, "--card", CABINET.card]
    for kind, photo, options in (
        ("mass", data / "real/shrimp/000.jpg", ["--no-pretrained"]),
        ("copper", data / "simulated/cut_faces/c001.jpg", cabinet),
    ):
        model = scratch / kind
        train = partial(
            beltlab, "train", kind, photo.with_name("labels.csv"), "--out", model, *options
        )
        report(f"train {kind}, whole process", f"{seconds(train, 1, False):.2g} s")
        estimate = partial(beltlab, "estimate", kind, photo, "--model", model)
        report(f"estimate {kind}, one image, whole process", f"{seconds(estimate):.2g} s")

    for rows in (10_000, 100_000):
        sheet = "sample,mass_g\n" + "".join(f"S{n},{n / 7:.2f}\n" for n in range(rows))
        report(
            f"reading {rows:,} lab rows",
            f"{seconds(partial(read_lab_file, sheet.encode()), 1):.2g} s",
        )
