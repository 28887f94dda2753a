"""Polygons, masks and LabelMe's shapes: each stone arrives where, and as large as, it was drawn."""

import cv2
import numpy as np
import pytest
from scipy.spatial import ConvexHull
from skimage.measure import points_in_poly

from estimators.files.exports.shapes import Polygons, RunLengths
from estimators.psd.outlining.fields import Ground
from tests.estimators.exports.export_files import (
    SIZE,
    areas_px,
    block,
    coco,
    in_base64,
    labelme,
    ring,
    runs,
    shape,
    square,
)


def pixels_of(part):
    patch = part.patch(SIZE)
    mask = np.zeros((60, 80), bool)
    patch.window(mask)[:] = patch.is_inside
    return mask


@pytest.mark.parametrize("diameter_px", [5, 10, 20, 50])
@pytest.mark.parametrize("decimals", [0, 2])
def test_polygons_keep_their_area_and_their_place(diameter_px, decimals):
    rng = np.random.default_rng(diameter_px)
    painted_px, true_px, shifts_px = [], [], []
    for _ in range(300):
        angles = np.linspace(0, 2 * np.pi, rng.integers(5, 9), endpoint=False) + rng.uniform(0, 7)
        radii = diameter_px / 2 * rng.uniform(0.85, 1.1, (len(angles), 1))
        corners = rng.uniform(29, 31, 2) + radii * np.column_stack([np.cos(angles), np.sin(angles)])
        hull = ConvexHull(corners.round(decimals))
        corners = hull.points[hull.vertices]
        mask = pixels_of(Polygons([corners]))
        moments = cv2.moments(corners.astype(np.float32))
        centre = np.array([moments["m01"], moments["m10"]]) / moments["m00"]
        assert abs(mask.sum() - hull.volume) <= 0.25 * hull.area + 1
        painted_px.append(mask.sum())
        true_px.append(hull.volume)
        shifts_px.append(np.argwhere(mask).mean(axis=0) + 0.5 - centre)
    assert sum(painted_px) / sum(true_px) == pytest.approx(1, abs=0.02)
    assert np.abs(np.mean(shifts_px, axis=0)).max() < 0.15


def test_a_polygon_over_the_edge_keeps_its_slopes():
    corners = np.array([[-40.3, 10.1], [50.2, -20.4], [100.6, 90.3]])
    centres = np.argwhere(np.ones((60, 80)))[:, ::-1] + 0.5
    expected = points_in_poly(centres, corners).reshape(60, 80)
    assert (pixels_of(Polygons([corners])) ^ expected).sum() < 0.01 * expected.sum()


@pytest.mark.parametrize("compressed", [False, True])
def test_run_lengths_arrive_pixel_for_pixel(compressed):
    rng = np.random.default_rng(0)
    for _ in range(100):
        mask = rng.random((60, 80)) < rng.choice([0, 0.002, 0.5, 1])
        mask &= block(*rng.choice([0, 17], 2), rng.choice([9, 80]))
        assert (pixels_of(RunLengths(**runs(mask, compressed))) == mask).all()


def test_contours_traced_from_a_brush_give_back_the_brushs_pixels(folder):
    mask = cv2.circle(np.zeros((60, 80), np.uint8), (30, 30), 14, 1, -1)
    cv2.circle(mask, (32, 29), 5, 0, -1)
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = [contour.ravel().tolist() for contour in contours]
    photo = folder.read(coco({"segmentation": rings}, ring(60, 5, 3)))
    assert (photo.labels == mask + 2 * block(60, 5, 4)).all()


@pytest.mark.parametrize(
    ("annotations", "expected_px"),
    [
        ([{"segmentation": [square(5, 5, 10), square(17, 5, 10)]}], [200]),
        ([{"segmentation": [square(5, 5, 10), square(10, 5, 10)]}], [150]),
        ([{"segmentation": [square(10, 10, 5), square(5, 5, 20)]}], [375]),
        ([{"segmentation": square(5, 5, 10)}], [100]),
        ([ring(5, 5, 10), ring(10, 5, 12)], [50, 144]),
        ([ring(10, 10, 5), ring(5, 5, 20)], [25, 375]),
        ([ring(5, 5, 20), ring(6, 5, 20)], [400]),
        ([ring(5, 5, 10), ring(10, 5, 12, "wood")], [50]),
        ([ring(5, 5, 10, "Gero\u0308ll"), ring(20, 5, 12, "Fo\u0308rderband")], [100]),
        ([ring(5, 5, 10, "kimberlite"), ring(20, 5, 12, "xenolith")], [100, 144]),
    ],
)
def test_parts_holes_and_overlaps(folder, annotations, expected_px):
    assert areas_px(folder.read(coco(*annotations))) == expected_px


def test_every_shape_of_labelme_arrives(folder):
    stencil = np.tril(np.ones((4, 4), np.uint8))
    export = labelme(
        shape(square(2, 2, 10), group_id=0),
        shape(square(14, 2, 10), group_id=0),
        shape(square(4, 4, 3), label="_background_"),
        shape([40, 12, 30, 2], "rectangle"),
        shape([20.3, 40.4, 20.3, 50.4], "circle"),
        shape([60, 30, 63, 33], "mask", mask=in_base64(stencil)),
        shape([0, 0, 50, 0], "line", label="ruler"),
        shape(square(60, 40, 10), label="__ignore__"),
    )
    photo = folder.read(export)
    assert areas_px(photo) == [10, 100, 191, pytest.approx(np.pi * 100, rel=0.02)]
    assert ((photo.labels[30:34, 60:64] > 0) == stencil).all()
    assert ((photo.ground == Ground.CROWD) == block(60, 40, 10)).all()
    assert "Lines and points, left out: 1 (a.png, shape 7)." in folder.log


@pytest.mark.parametrize("group_id", [None, 3])
@pytest.mark.parametrize("order", [1, -1])
def test_the_box_around_an_outlined_stone_is_no_second_stone(folder, group_id, order):
    box = shape([9, 9, 41, 41], "rectangle", group_id=group_id)
    stone = shape([25, 25, 25, 40], "circle", group_id=group_id)
    photo = folder.read(labelme(*[box, stone][::order], shape([50, 5, 60, 15], "rectangle")))
    assert areas_px(photo) == [100, pytest.approx(np.pi * 15**2, rel=0.02)]
