"""The outline networks, their views and their tracing, on simulated and drawn stones."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label

from estimators.imaging.camera import NEWEST_NETWORK, Box, Setup
from estimators.psd.estimator import outline
from estimators.psd.first_network import segmenter as first_network
from estimators.psd.first_network import tracing as first_tracing
from estimators.psd.outlining import int8, weights
from estimators.psd.outlining.fields import BLOCK_PX, DIAMETERS_PX, FIELD_STEPS, RIM
from estimators.psd.outlining.learning.encoding import encode
from estimators.psd.outlining.pyramid import CLOSE_ENOUGH, THOROUGH_PIXELS, views_of
from estimators.psd.outlining.scoring import Score, match
from estimators.psd.outlining.segmenter import Segmenter, segmenter_with
from estimators.psd.outlining.tracing import trace
from estimators.simulation.rubble import Load, SceneStyle, rubble_frame
from tests.drawn_stones import picture_of
from tests.pictures import rubble

WEIGHTS_OF_EACH_NETWORK = {
    1: (first_network.SHIPPED_WEIGHTS, "2127c7707b5ff941"),
    2: (weights.SHIPPED_WEIGHTS, "b6944a1e0359c6af"),
}


def f1(drawn, true):
    return Score([match(drawn, true)]).f1


def faultless(labels):
    """Make the fields and sizes that outline `labels`, in the steps that the networks give."""
    fields, cells = encode(labels)
    # Body and rim become the logits of a sure yes or no.
    fields[..., :2] = 10 * fields[..., :2] - 5
    steps = np.round(fields / FIELD_STEPS).astype(np.int8)
    diameters_px = 2 * np.sqrt(cells[::2, ::2] * 4 / np.pi)
    return steps, np.searchsorted(DIAMETERS_PX, diameters_px).astype(np.uint8)


def drawn_on(image, setup=None):
    setup = setup or Setup()
    return outline(image, setup).in_pixels(image, setup)


@pytest.mark.parametrize("network", range(1, NEWEST_NETWORK + 1))
def test_other_weights_need_another_number(network):
    """Swapping a file would silently change the answers of every calibration made with it."""
    file, start = WEIGHTS_OF_EACH_NETWORK[network]
    assert hashlib.sha256(file.read_bytes()).hexdigest().startswith(start)


def test_faultless_fields_are_traced_to_the_outlines_they_encode():
    labels = label(rubble(1, depth_mm=8).labels, connectivity=1)
    fields, size = faultless(labels)
    assert f1(trace(fields, size), labels) > 0.95


def test_a_splinter_between_two_stones_does_not_tie_them_together():
    labels = np.zeros((40, 84), np.int32)
    labels[4:36, 4:42] = 1
    labels[4:36, 42:80] = 2
    labels[18:22, 40:44] = 3
    fields, size = faultless(labels)
    fields[17:23, 39:45, RIM] = -40
    assert trace(fields, size).max() == 2


def test_scoring_counts_small_stones_neither_way_and_large_ones_by_area():
    true = np.zeros((40, 60), int)
    drawn = np.zeros((40, 60), int)
    # A large stone is matched.
    true[:10, :30] = 1
    drawn[:10, 2:32] = 1
    # A smaller one is too far off.
    true[20:30, :10] = 2
    drawn[20:30, 4:14] = 2
    # Two are too small to count.
    true[:5, 40:45] = 3
    drawn[30:35, 40:45] = 3
    score = Score([match(drawn, true)])
    assert score.f1 == 0.5
    assert score.area_f1 == 0.75


@given(st.integers(8, 20_000), st.integers(8, 4000))
def test_the_views_of_any_frame_miss_no_pixel_and_end_in_a_small_one(width, height):
    views = views_of(width, height)
    thorough = [view.size for view in views if view.thorough]
    zooms = [view.zoom for view in views]
    sizes = np.array([view.size for view in views])
    assert zooms[0] >= 1
    assert zooms == sorted(set(zooms), reverse=True)
    assert (sizes % BLOCK_PX == 0).all()
    assert np.prod(thorough[0]) < 1.3 * CLOSE_ENOUGH**2 * THOROUGH_PIXELS
    assert min(thorough[-1]) < 200


@pytest.mark.parametrize("shape", [(8, 8), (9, 3001), (1301, 11), (65, 127)])
def test_a_frame_of_any_shape_gets_outlines_of_its_shape(shape):
    image = cv2.resize(rubble(1).image, shape[::-1])
    assert drawn_on(image).shape == shape


def test_the_shipped_weights_outline_unseen_simulated_heaps():
    frame = rubble(9001, depth_mm=6)
    assert f1(drawn_on(frame.image), frame.labels) > 0.8


def test_outlines_lie_where_the_region_is_whatever_its_size():
    frame = rubble(9001)
    setup = Setup(roi=Box(51, 33, 207, 131))
    drawn = drawn_on(frame.image, setup)
    assert np.count_nonzero(drawn) == np.count_nonzero(setup.region(drawn))
    assert f1(setup.region(drawn), setup.region(frame.labels)) > 0.75


def test_a_boulder_of_600_pixels_is_one_particle():
    load = Load(d63_mm=520, uniformity=12, top_mm=600, depth_mm=45)
    frame = rubble_frame(np.random.default_rng(9003), (1400, 1400), 1, load, SceneStyle())
    largest_label = np.bincount(frame.labels[frame.labels > 0]).argmax()
    boulder = (frame.labels == largest_label).view(np.uint8)
    _, _, width, height = cv2.boundingRect(boulder)
    assert max(width, height) > 550
    assert len(match(drawn_on(frame.image), boulder).matched_px) == 1


def test_stones_of_8_pixels_are_found_in_a_large_frame():
    true = np.zeros((2400, 2400), np.int32)
    for number, (row, column) in enumerate(np.ndindex(20, 20), 1):
        cv2.circle(true, (900 + 31 * column, 900 + 31 * row), 4, number, -1)
    sharp = picture_of(true, stone_grey=170, ground_grey=35)
    drawn = drawn_on(cv2.GaussianBlur(sharp, (3, 3), 0))
    assert len(np.unique(drawn[true > 0])) > 360


def test_floats_give_the_outlines_that_integers_give(monkeypatch):
    image = rubble(9001, depth_mm=6).image
    usual = segmenter_with(None)(image).labels
    monkeypatch.setattr("estimators.psd.outlining.running.computes_in_int8", lambda: False)
    assert f1(Segmenter()(image).labels, usual) > 0.95


def test_bytes_are_pooled_as_floats_are():
    values = torch.randint(256, (2, 3, 10, 14), dtype=torch.uint8)
    expected = torch.nn.functional.max_pool2d(values.float(), 3, 2, 1)
    assert torch.equal(int8._pooled(values).float(), expected)


def test_threads_that_are_served_in_one_batch_each_get_their_own_frames_outlines(monkeypatch):
    monkeypatch.setattr("estimators.psd.outlining.running.NetworkRunner._takes_batches", True)
    segmenter = segmenter_with(None)
    images = [rubble(seed).image[:96, :96] for seed in range(6)]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(segmenter, images))
    for image, cells in zip(images, together, strict=True):
        assert f1(cells.labels, segmenter(image).labels) > 0.95


def test_the_first_networks_strips_leave_no_seam(monkeypatch):
    image = np.vstack([rubble(seed).image for seed in range(8)])
    segmenter = first_network.FirstSegmenter()
    whole = first_tracing.trace(segmenter.fields(image))
    monkeypatch.setattr("estimators.psd.first_network.segmenting.STRIP_PIXELS", 1)
    in_strips = first_tracing.trace(segmenter.fields(image))
    assert f1(in_strips, whole) > 0.99
