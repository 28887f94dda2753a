"""Choosing frames to teach from, the teacher's outlines, and the verdict on new weights."""

import cv2
import numpy as np
import pytest
import torch

from estimators.errors import BadInput
from estimators.imaging.camera import Setup
from estimators.imaging.marked import parse_polygon
from estimators.learning.progress import SILENT
from estimators.psd.cells import Cells, Cover
from estimators.psd.editing import Edit, EditedCells, Tool, apply_edits
from estimators.psd.outlining import sam
from estimators.psd.outlining.fields import (
    DIRECTION_STEP,
    LOGIT_STEP,
    TOWARDS_X,
    ZERO,
    Ground,
)
from estimators.psd.outlining.learning import teacher
from estimators.psd.outlining.learning.choosing import (
    FrameLook,
    groups_to_hold_back,
    most_instructive,
)
from estimators.psd.outlining.learning.crops import CORRECTED_WEIGHT, Crops, Source
from estimators.psd.outlining.learning.encoding import encode
from estimators.psd.outlining.learning.figures import is_better
from estimators.psd.outlining.learning.lessons import Candidate, lesson_from
from estimators.psd.outlining.learning.photos import Outlined
from estimators.psd.outlining.learning.teaching import choose
from estimators.psd.outlining.learning.variants import Variant
from estimators.psd.outlining.scoring import OutlineMatch
from estimators.psd.outlining.segmenter import Segmenter
from estimators.psd.outlining.tracing import trace
from estimators.psd.outlining.weights import networks_from
from tests.network_upgrade import stones
from tests.pictures import rubble
from tests.taught_streams import weights


def squares(side, *corners_and_sides):
    labels = np.zeros((side, side), np.int32)
    for label, (top, left, length) in enumerate(corners_and_sides, 1):
        labels[top : top + length, left : left + length] = label
    return labels


def among_shadows(labels):
    cover = np.where(labels > 0, Cover.OUTLINED, Cover.SHADOW).astype(np.uint8)
    return Cells(labels, (1, 1), cover)


def let_sam_draw(monkeypatch, draw):
    monkeypatch.setattr(teacher, "outline_as_one_tile", lambda _model, image, _rounds: draw(image))


def test_the_worst_explained_frame_is_chosen_first_and_then_those_unlike_it():
    def look(trait, unexplained):
        return FrameLook(np.array([trait]), unexplained, is_empty=False, pattern=np.zeros(1))

    looks = [look(0.0, 0.3), look(0.1, 0.4), look(0.2, 0.35), look(5.0, 0.1), look(-5.0, 0.2)]
    assert most_instructive(looks, 3) == [1, 4, 3]
    assert sorted(most_instructive(looks, 9)) == [0, 1, 2, 3, 4]


def test_one_lamp_does_not_make_two_loads_the_same_scene():
    fall_off = np.hanning(320)[:, None, None]
    cells = among_shadows(squares(8))
    first, second = (
        FrameLook.of((rubble(seed, 4).image * fall_off).astype(np.uint8), cells) for seed in (1, 2)
    )
    assert first.shows_the_same_as(first)
    assert not first.shows_the_same_as(second)


def test_among_dark_blurred_and_repeated_frames_it_looks_on_for_the_few_sound_ones(monkeypatch):
    monkeypatch.setattr("estimators.psd.outlining.learning.teaching.LEARNT_FRAMES", 3)
    monkeypatch.setattr("estimators.psd.outlining.learning.teaching.LOOKED_AT", 1)
    first, second, third, fourth, fifth = (stones(number).image for number in range(5))
    dark = fourth // 20
    blurred = cv2.GaussianBlur(fifth, (0, 0), 6)
    images = [first, second, dark, first, blurred, third, dark]
    frames = [Candidate(image.copy) for image in images]
    chosen = choose(frames, [], Setup()).to_learn
    assert set(chosen) == {frames[0], frames[1], frames[5]}


@pytest.mark.parametrize(
    ("frames_by_day", "held_back"),
    [
        ({"a": 30}, set()),
        ({"c": 10, "b": 10, "a": 10}, {"c"}),
        ({"c": 2, "b": 10, "a": 10}, {"c", "b"}),
        ({"b": 30, "a": 5}, {"a"}),
    ],
)
def test_whole_days_are_held_back_as_long_as_enough_frames_are_left(frames_by_day, held_back):
    days = [day for day, count in frames_by_day.items() for _ in range(count)]
    assert groups_to_hold_back(days, list(frames_by_day), least_left=10) == held_back


def test_the_teacher_calls_no_belt_a_stone_and_takes_no_lump_away(monkeypatch):
    lump, crumb, stone, belt = (0, 0, 80), (100, 0, 8), (100, 50, 30), (150, 150, 50)
    seen = among_shadows(squares(200, lump, crumb))
    seen.cover[140:, 140:] = Cover.BELT
    let_sam_draw(monkeypatch, lambda image: squares(200, stone, belt))
    labels = teacher.outline_as_teacher(None, np.zeros((200, 200, 3), np.uint8), seen)
    assert np.array_equal(labels, squares(200, stone, lump))


def test_without_the_larger_sam_the_small_one_teaches(monkeypatch):
    at_hand = [sam.NAME]

    def load(name, _class_name):
        if name not in at_hand:
            raise BadInput(f"No {name}.")
        return name

    monkeypatch.setattr(teacher, "load_pretrained", load)
    assert teacher.load_teacher() == sam.NAME
    at_hand.clear()
    with pytest.raises(BadInput, match=teacher.NAME):
        teacher.load_teacher()


def test_of_a_large_frame_the_teacher_sees_one_tile_where_a_person_overrules_it(monkeypatch):
    stone = (2900, 2900, 40)
    seen = among_shadows(squares(3000, (0, 0, 40), stone))
    correction = apply_edits(EditedCells.untouched(seen), [Edit(Tool.FINES, [(2920, 2920)])])
    let_sam_draw(monkeypatch, lambda image: squares(1024, (0, 0, 30), (924, 924, 42)))
    candidate = Candidate(lambda: np.zeros((3000, 3000, 3), np.uint8), correction=correction)
    lesson = lesson_from(candidate, lambda region: seen, None, SILENT)
    assert lesson.part == (slice(1976, 3000), slice(1976, 3000))
    assert np.array_equal(lesson.photo.labels, squares(1024, (0, 0, 30)))
    assert lesson.photo.ground[940, 940] == Ground.FINES


def test_nothing_is_taught_beyond_a_polygon(monkeypatch):
    image = np.zeros((300, 300, 3), np.uint8)
    setup = Setup(polygon=parse_polygon("0,0 300,0 0,300")).for_image(image)
    both = squares(300, (20, 20, 40), (230, 230, 40))
    let_sam_draw(monkeypatch, lambda image: both)
    candidate = Candidate(lambda: setup.region(image), read_placement=lambda: setup.placement)
    photo = lesson_from(candidate, lambda region: among_shadows(both), None, SILENT).photo
    assert np.array_equal(photo.labels, squares(300, (20, 20, 40)))
    assert photo.ground[250, 250] == Ground.CROWD


def test_corrected_cells_weigh_more_than_the_teachers():
    def mean_weight(corrected):
        blank = np.zeros((256, 256), np.uint8)
        photo = Outlined(np.dstack([blank] * 3), blank, blank + Ground.FINES, 0.5, corrected)
        return float(Crops([Source([photo], 1, (1, 1))], 64, seed=0)[0].weights.float().mean())

    assert mean_weight(None) < 1
    assert mean_weight(np.ones((256, 256), np.uint8)) == CORRECTED_WEIGHT


def photo(matched, missed, invented):
    return OutlineMatch(*(np.array([area]) for area in (matched, missed, invented, matched)))


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([photo(900, 100, 200)] * 3, True),
        ([photo(900, 100, 390)] * 3, False),
        ([photo(1000, 0, 0), photo(900, 100, 420), photo(900, 100, 420)], False),
        ([photo(750, 250, 0)] * 3, False),
    ],
    ids=["clearly", "hardly", "on one photo", "by losing stones"],
)
def test_outlines_are_better_only_beyond_doubt(after, expected):
    assert is_better([photo(900, 100, 400)] * 3, after) == expected


def test_strictness_drops_a_doubtful_small_stone_and_never_a_large_one():
    fields, _ = encode(squares(100, (2, 2, 12), (30, 30, 50)))
    logits = np.where(fields[..., :TOWARDS_X], 8, -8) / LOGIT_STEP
    doubtful_directions = 0.65 * fields[..., TOWARDS_X:] / DIRECTION_STEP
    steps = np.dstack([logits, doubtful_directions]).astype(np.int8)
    size = np.full((50, 50), ZERO, np.uint8)
    assert trace(steps, size).max() == 2
    strict = trace(steps, size, strictness=0.3)
    assert (strict[8, 8], strict[55, 55]) == (0, 1)


def test_a_variant_lies_between_the_start_and_the_end_and_keeps_its_strictness():
    halfway = Variant(tuned_share=0.5, strictness=0.25).weights(weights(doubt=4.0), weights())
    networks = networks_from(halfway)
    expected = networks_from(weights(doubt=2.0))
    assert torch.allclose(networks.quick.head.conv.bias, expected.quick.head.conv.bias, atol=1e-5)
    assert (networks.strictness, expected.strictness) == (0.25, 0)
    strict = Segmenter(Variant(1, strictness=0.3).weights(None, weights()))
    assert strict(stones(0).image).labels.max() < Segmenter()(stones(0).image).labels.max()
