"""Teaching the outline networks a plant's own material: choose, outline, fine-tune, compare."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from estimators.errors import BadInput, Refusal
from estimators.files.disk import Blob
from estimators.imaging.camera import NEWEST_NETWORK, Setup
from estimators.imaging.edges import sharpness_of
from estimators.imaging.gate import fault_in
from estimators.learning.progress import SILENT, Stage, TrainingProgress
from estimators.psd.cells import Cells
from estimators.psd.networks import network_of, outline_with_network
from estimators.psd.outlining.learning.choosing import (
    CHECKED_FRAMES,
    LEARNT_FRAMES,
    FrameLook,
    evenly_spread,
    most_instructive,
)
from estimators.psd.outlining.learning.figures import OutlineFigures
from estimators.psd.outlining.learning.finetuning import STEPS, fine_tune
from estimators.psd.outlining.learning.lessons import Candidate, Lesson, lesson_from, part_of
from estimators.psd.outlining.learning.teacher import load_teacher
from estimators.psd.outlining.learning.variants import VARIANTS, Variant
from estimators.psd.outlining.scoring import OutlineMatch, Score
from estimators.psd.sight import check_sight
from estimators.values.arrays import Image

Item = TypeVar("Item")
Result = TypeVar("Result")

LOOKED_AT = 4
"""For each frame that is wanted, the networks look at this many in a round."""
MOST_ROUNDS = 5
"""A belt that mostly stands or runs empty needs several."""
LEAST_CHOSEN = 10
"""So many frames are chosen beside people's corrections, however many of those there are."""
PEOPLES_REPEATS = 3
"""A frame that a person has outlined or corrected is shown this many times as often."""
NOTHING_TO_LEARN = "None of the photos is a sound picture of stones to learn from."


@dataclass(frozen=True)
class Choice:
    to_learn: list[Candidate]
    to_check: list[Candidate]


@dataclass(frozen=True)
class Checked:
    """A lesson that was not learnt from, as the old and the new weights outline it."""

    lesson: Lesson
    before: Cells
    after: Cells

    @property
    def match_before(self) -> OutlineMatch:
        return self.lesson.match(self.before)

    @property
    def match_after(self) -> OutlineMatch:
        return self.lesson.match(self.after)


@dataclass(frozen=True)
class Taught:
    weights: Blob
    figures: OutlineFigures
    learnt: list[Candidate]
    checked: list[Checked]


def choose(
    learnable: Sequence[Candidate],
    held_back: Sequence[Candidate],
    setup: Setup,
    progress: TrainingProgress = SILENT,
) -> Choice:
    """Take all that people have outlined, and choose among the other frames.

    To learn from, varied and poorly explained ones. To check on, ordinary ones: evenly spread,
    and none that shows the same scene as one that is learnt from.
    """
    progress.log("Choosing frames")
    # How many rounds it takes is not known, so the bar stands still within each of the two.
    learnable_looks = _looks_at(learnable, LEARNT_FRAMES, setup, Stage(progress, 1, 1))
    held_back_looks = _looks_at(held_back, CHECKED_FRAMES, setup, Stage(progress, 3, 3))

    to_learn = [frame for frame in learnable_looks if frame.is_by_people]
    others = [frame for frame in learnable_looks if not frame.is_by_people]
    count = max(LEARNT_FRAMES - len(to_learn), LEAST_CHOSEN)
    places = most_instructive([learnable_looks[frame] for frame in others], count)
    to_learn += [others[place] for place in places]

    unseen = []
    for frame, look in held_back_looks.items():
        if not any(look.shows_the_same_as(learnable_looks[learnt]) for learnt in to_learn):
            unseen.append(frame)
    to_check = [frame for frame in unseen if frame.is_by_people]
    others = [frame for frame in unseen if not frame.is_by_people]
    to_check += evenly_spread(others, max(CHECKED_FRAMES - len(to_check), 0))
    return Choice(to_learn, to_check)


def _looks_at(
    candidates: Sequence[Candidate], wanted: int, setup: Setup, progress: TrainingProgress
) -> dict[Candidate, FrameLook]:
    """Look at people's frames, and at others until enough of them can teach. Keep their order."""
    by_people = [frame for frame in candidates if frame.is_by_people]
    waiting = [frame for frame in candidates if not frame.is_by_people]
    looks: dict[Candidate, FrameLook] = {}

    def look_at(frame: Candidate) -> None:
        region = frame.read_region()
        cells = outline_with_network(region, setup)
        look = FrameLook.of(region, cells)
        if not frame.is_by_people:
            _check_picture(region, cells)
            look.check_shows_a_new_load(looks.values())
        looks[frame] = look

    _passing_over_refused(look_at, by_people, progress)
    for _ in range(MOST_ROUNDS):
        some = evenly_spread(waiting, LOOKED_AT * wanted)
        waiting = [frame for frame in waiting if frame not in some]
        _passing_over_refused(look_at, some, progress)
        if len(looks) >= wanted:
            break
    return {frame: looks[frame] for frame in candidates if frame in looks}


def _check_picture(region: Image, cells: Cells) -> None:
    """Raise `Refusal` for a dark or blurred picture, which would lead as the worst explained."""
    fault = fault_in(region, Setup(), needs_focus=True)
    if fault:
        raise Refusal(fault.reason)
    check_sight(region, cells, sharpness_of(region), taken=region)


def _passing_over_refused(
    work: Callable[[Item], Result], frames: Sequence[Item], progress: TrainingProgress
) -> list[Result]:
    """Do the work on each frame, and log those that raise `Refusal`.

    That can happen at any step, since a stream's old images are removed while it learns.
    """
    results = []
    refusals: Counter[str] = Counter()
    for frame in progress.counting(frames):
        try:
            results.append(work(frame))
        except Refusal as reason:
            refusals[str(reason)] += 1
    for words, count in refusals.items():
        progress.log(f"Passed over {count} of {len(frames)}: {words}")
    return results


def teach(
    choice: Choice,
    setup: Setup,
    steps: int | None = None,
    seed: int = 0,
    progress: TrainingProgress = SILENT,
) -> Taught:
    """Fine-tune the set-up's weights, and compare the result with them."""
    if not choice.to_learn:
        raise BadInput(NOTHING_TO_LEARN)
    start = setup.outline_weights
    if start and network_of(setup) != NEWEST_NETWORK:
        progress.log("The earlier weights are of an older network. Starting from the shipped ones.")
        start = None
    lessons = _lessons(choice.to_learn + choice.to_check, start, Stage(progress, 4, 50))
    to_learn = [lesson for lesson in lessons if lesson.candidate in choice.to_learn]
    to_check = [lesson for lesson in lessons if lesson.candidate in choice.to_check]
    if not to_learn:
        raise BadInput(NOTHING_TO_LEARN)

    progress.log(f"Learning from {len(to_learn)} photos")
    photos = []
    for lesson in to_learn:
        photos += [lesson.photo] * (PEOPLES_REPEATS if lesson.candidate.is_by_people else 1)
    region_size = to_learn[0].region_size
    tuned = fine_tune(photos, region_size, start, steps or STEPS, seed, Stage(progress, 50, 92))
    weights = _best_variant(start, tuned, to_learn, Stage(progress, 92, 98))

    compare = partial(_compared, setup, Setup(outline_weights=weights))
    checked = _passing_over_refused(compare, to_check, Stage(progress, 98, 100))
    matches_before = [frame.match_before for frame in checked]
    matches_after = [frame.match_after for frame in checked]
    figures = OutlineFigures.of(len(to_learn), matches_before, matches_after)
    return Taught(weights, figures, [lesson.candidate for lesson in to_learn], checked)


def _best_variant(
    start: Blob | None, tuned: Blob, lessons: Sequence[Lesson], progress: TrainingProgress
) -> Blob:
    """Choose on the lessons that were learnt from, so that the others stay a fair check."""
    weights = {variant: variant.weights(start, tuned) for variant in VARIANTS}
    matches: dict[Variant, list[OutlineMatch]] = {variant: [] for variant in VARIANTS}

    def try_each(lesson: Lesson) -> None:
        region = lesson.candidate.read_region()
        for variant in VARIANTS:
            cells = outline_with_network(region, Setup(outline_weights=weights[variant]))
            matches[variant].append(lesson.match(part_of(cells, region, lesson.part)))

    _passing_over_refused(try_each, evenly_spread(lessons, LEARNT_FRAMES), progress)
    errors = {variant: Score(matches[variant]).area_error for variant in VARIANTS}
    for variant, error in errors.items():
        progress.log_detail(f"{variant}: {error:.1%} error by area on photos that it learnt from")
    best = min(VARIANTS, key=errors.__getitem__)
    progress.log_detail(f"Taking {best}")
    return weights[best]


def _compared(earlier: Setup, taught: Setup, lesson: Lesson) -> Checked:
    region = lesson.candidate.read_region()
    before = part_of(outline_with_network(region, earlier), region, lesson.part)
    after = part_of(outline_with_network(region, taught), region, lesson.part)
    return Checked(lesson, before, after)


def _lessons(
    candidates: Sequence[Candidate], start: Blob | None, progress: TrainingProgress
) -> list[Lesson]:
    unmasked = sum(candidate.given is None for candidate in candidates)
    teacher = None
    if unmasked:
        progress.log(f"SAM is outlining {unmasked} photos. That takes some minutes")
        teacher = load_teacher(progress)
    outline = partial(outline_with_network, setup=Setup(outline_weights=start))
    make_lesson = partial(lesson_from, outline=outline, teacher=teacher, progress=progress)
    return _passing_over_refused(make_lesson, candidates, progress)
