"""Edits of outlines, and the overlay that shows them."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from estimators.errors import BadInput
from estimators.imaging.camera import Setup
from estimators.psd.cells import Cells, Cover
from estimators.psd.editing import Edit, EditedCells, Tool, apply_edits
from estimators.psd.estimator import features_of, overlay
from estimators.psd.outlining import clicking

REGION = np.random.default_rng(0).integers(0, 255, (200, 320, 3), np.uint8)
SETUP = Setup(mm_per_px=1)


def scene():
    """Two squares of 60 px that touch and one of 20 px, beside a patch without outlines."""
    labels = np.zeros((100, 160), np.int32)
    labels[10:40, 10:40] = 1
    labels[10:40, 41:71] = 2
    labels[70:80, 10:20] = 3
    cover = np.where(labels[::2, ::2], Cover.OUTLINED, Cover.BELT).astype(np.uint8)
    cover[25:45, 45:75] = Cover.UNOUTLINED
    unoutlined_px = np.full(np.count_nonzero(cover == Cover.UNOUTLINED), 14.0)
    return EditedCells.untouched(Cells(labels, (2, 2), cover, unoutlined_px))


def after(*edits):
    return apply_edits(scene(), [Edit(tool, points) for tool, *points in edits])


def areas_px(edited):
    return sorted((4 * np.bincount(edited.labels.ravel())[1:]).tolist())


def test_a_drawn_stone_takes_its_area_from_the_ground_and_from_what_it_covers():
    edited = after((Tool.ADD, (10, 130), (70, 130), (70, 190), (10, 190)))
    assert areas_px(edited) == pytest.approx([3600, 3600, 3600], rel=0.07)
    assert edited.touched[80, 20]
    assert not edited.touched[20, 20]


def test_a_stone_drawn_just_inside_an_old_outline_leaves_no_rind():
    edited = after((Tool.ADD, (26, 26), (73, 26), (73, 73), (26, 73)))
    assert areas_px(edited) == [400, 48 * 48, 3600]


def test_a_stone_that_an_edit_cuts_through_becomes_two():
    edited = after((Tool.NOT_STONE, (46, 0), (53, 0), (53, 100), (46, 100)))
    assert areas_px(edited) == [400, 26 * 60, 26 * 60, 3600]


def test_two_clicks_split_a_stone_and_two_join_it_again():
    split = (Tool.SPLIT, (40, 40), (40, 50))
    assert areas_px(after(split)) == pytest.approx([400, 1200, 2400, 3600], rel=0.1)
    assert areas_px(after(split, (Tool.JOIN, (25, 30), (60, 30)))) == [400, 3600, 3600]


def test_joining_fills_the_crack_between_two_stones():
    assert areas_px(after((Tool.JOIN, (50, 50), (110, 50)))) == [400, 2 * 3600 + 120]


@pytest.mark.parametrize(
    ("tool", "cover"),
    [(Tool.DELETE, Cover.SHADOW), (Tool.FINES, Cover.FINES), (Tool.NOT_STONE, Cover.BELT)],
)
def test_a_click_turns_a_stone_into_ground(tool, cover):
    edited = after((tool, (50, 50)))
    assert areas_px(edited) == [400, 3600]
    assert edited.cells.cover_of_cells()[25, 25] == cover


def test_a_click_fills_a_patch_with_fines_and_the_curve_follows():
    edited = after((Tool.FINES, (240, 140)))
    assert features_of(REGION, edited.cells, SETUP).fines_mm2 == pytest.approx(80 * 120, rel=0.02)
    assert len(edited.unoutlined_px) == 0


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ((Tool.DELETE, (300, 10)), "no outlined stone"),
        ((Tool.JOIN, (50, 50), (30, 150)), "do not touch"),
        ((Tool.JOIN, (50, 50), (52, 52)), "two stones"),
        ((Tool.SPLIT, (50, 50), (50, 50)), "across"),
        ((Tool.ADD, (-50, -50), (-10, -50), (-10, -10)), "outside"),
    ],
)
def test_an_edit_that_would_change_nothing_says_why(edit, message):
    with pytest.raises(BadInput, match=message):
        after(edit)


POINTS = st.lists(st.tuples(st.floats(-20, 340), st.floats(-20, 220)), min_size=1, max_size=5)


@given(st.lists(st.builds(Edit, st.sampled_from(Tool), POINTS), max_size=6))
def test_any_edits_leave_cells_that_can_be_stored_measured_and_shown(edits):
    edited = scene()
    for edit in edits:
        try:
            edited = apply_edits(edited, [edit])
        except BadInput:
            continue
    edited = EditedCells.unpacked(edited.packed())
    assert 0 not in areas_px(edited)
    assert len(edited.unoutlined_px) == np.count_nonzero(edited.cover == Cover.UNOUTLINED)
    assert np.isfinite(features_of(REGION, edited.cells, SETUP).volume_mm3).all()
    assert overlay(REGION, SETUP, edited.cells, edited.touched).painted(64, 40).shape == (40, 64, 4)


def test_a_missed_boulder_stays_bare_among_its_filled_neighbours():
    labels = np.arange(1, 10, dtype=np.int32).reshape(3, 3)
    labels[1, 1] = 0
    labels[2, 2] = 5
    labels = cv2.resize(labels, (150, 90), interpolation=cv2.INTER_NEAREST_EXACT)
    shown = overlay(REGION, SETUP, Cells(labels, (2, 2)))
    opacity = shown.painted(150, 90)[..., 3]
    assert not opacity[30:60, 50:100].any()
    assert opacity[labels > 0].all()
    assert shown.words_at(0.5, 0.5) == "Nothing is marked here"
    assert shown.words_at(0.1, 0.1).startswith("Sieve size")


def test_the_seam_shows_between_two_stones_of_one_size():
    edited = after((Tool.SPLIT, (50, 40), (50, 50)))
    brightness = overlay(REGION, SETUP, edited.cells).painted(320, 200)[50, :, :3].sum(axis=1)
    assert brightness[48:54].min() < brightness[35] / 2


def test_stripes_are_wide_enough_to_show_on_a_phone():
    opacity = overlay(REGION, SETUP, scene().cells).painted(1600, 1000)[..., 3]
    on_a_phone = cv2.resize(opacity, (320, 200), interpolation=cv2.INTER_AREA)
    assert np.ptp(on_a_phone[140, 200:280]) > 100


def test_the_legend_lists_the_sizes_and_shades_that_occur():
    edited = after((Tool.NOT_STONE, (110, 50)))
    names = [entry.name for entry in overlay(REGION, SETUP, edited.cells, edited.touched).legend()]
    assert names == ["16 to 31.5 mm", "31.5 to 63 mm", "Unexplained", "Marked as no stone"]


def test_sam_outlines_the_stone_under_a_click_in_no_more_points_than_an_edit_holds(
    pretrained, monkeypatch
):
    monkeypatch.setattr(clicking, "MAX_POINTS", 16)
    region = REGION // 8
    cv2.circle(region, (200, 100), 50, (190, 180, 170), cv2.FILLED)
    polygon = clicking.stone_at(region, "a disc", (210, 90))
    assert len(polygon) <= 16
    assert cv2.contourArea(np.float32(polygon)) == pytest.approx(np.pi * 50**2, rel=0.15)


def test_a_doubtful_click_takes_the_smallest_mask_and_not_half_the_heap():
    areas = [500, 20, 9000]
    assert clicking.best_first([0.9, 0.5, 0.1], areas)[0] == 0
    assert clicking.best_first([0.08, 0.09, 0.14], areas)[0] == 1
