"""Teaching the outline networks a plant's own material: choose, outline, fine-tune, compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from estimators.errors import BadInput, Refusal
from estimators.files.disk import Blob
from estimators.imaging.camera import NEWEST_NETWORK, Setup
from estimators.learning.progress import SILENT, Stage, TrainingProgress
from estimators.psd.cells import Cells
from estimators.psd.networks import network_of, rules_of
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
from estimators.psd.outlining.scoring import OutlineMatch, match, outside_crowds
from estimators.values.arrays import Image

LOOKED_AT = 4
"""For each frame that is wanted, the networks look at up to this many."""
LEAST_CHOSEN = 10
"""So many frames are chosen beside people's corrections, however many of those there are."""
PEOPLES_REPEATS = 3
"""A frame that a person has outlined or corrected is shown this many times as often."""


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
        return self._match(self.before)

    @property
    def match_after(self) -> OutlineMatch:
        return self._match(self.after)

    def _match(self, drawn: Cells) -> OutlineMatch:
        photo = self.lesson.photo
        return match(outside_crowds(drawn.labels, photo), photo.labels)


@dataclass(frozen=True)
class Taught:
    weights: Blob
    figures: OutlineFigures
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
    learnable_looks = _looks_at(learnable, LEARNT_FRAMES, setup, Stage(progress, 0, 3))
    held_back_looks = _looks_at(held_back, CHECKED_FRAMES, setup, Stage(progress, 3, 4))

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
    """Look at people's frames and some others. Of those, drop empty belts and repeated scenes."""
    by_people = [frame for frame in candidates if frame.is_by_people]
    others = [frame for frame in candidates if not frame.is_by_people]
    looks: dict[Candidate, FrameLook] = {}
    for frame in progress.counting(by_people + evenly_spread(others, LOOKED_AT * wanted)):
        try:
            region = frame.read_region()
        except Refusal as reason:
            progress.log(str(reason))
            continue
        look = FrameLook.of(region, _outline(setup, region))
        is_repeated = any(look.shows_the_same_as(other) for other in looks.values())
        if frame.is_by_people or not (look.is_empty or is_repeated):
            looks[frame] = look
    return looks


def teach(
    choice: Choice,
    setup: Setup,
    steps: int | None = None,
    seed: int = 0,
    progress: TrainingProgress = SILENT,
) -> Taught:
    """Fine-tune the set-up's weights, and compare the result with them."""
    if not choice.to_learn:
        raise BadInput("None of the photos shows stones to learn from.")
    start = setup.outline_weights
    if start and network_of(setup) != NEWEST_NETWORK:
        progress.log("The earlier weights are of an older network. Starting from the shipped ones.")
        start = None
    lessons = _lessons(choice.to_learn + choice.to_check, start, Stage(progress, 4, 50))
    to_learn = lessons[: len(choice.to_learn)]
    to_check = lessons[len(choice.to_learn) :]

    progress.log(f"Learning from {len(to_learn)} photos")
    photos = []
    for lesson in to_learn:
        photos += [lesson.photo] * (PEOPLES_REPEATS if lesson.candidate.is_by_people else 1)
    region_size = to_learn[0].region_size
    weights = fine_tune(photos, region_size, start, steps or STEPS, seed, Stage(progress, 50, 98))

    taught_setup = Setup(outline_weights=weights)
    checked = []
    for lesson in Stage(progress, 98, 100).counting(to_check):
        region = lesson.candidate.read_region()
        before = part_of(_outline(setup, region), region, lesson.part)
        after = part_of(_outline(taught_setup, region), region, lesson.part)
        checked.append(Checked(lesson, before, after))
    matches_before = [frame.match_before for frame in checked]
    matches_after = [frame.match_after for frame in checked]
    return Taught(weights, OutlineFigures.of(len(to_learn), matches_before, matches_after), checked)


def _lessons(
    candidates: Sequence[Candidate], start: Blob | None, progress: TrainingProgress
) -> list[Lesson]:
    unmasked = sum(candidate.given is None for candidate in candidates)
    teacher = None
    if unmasked:
        progress.log(f"SAM is outlining {unmasked} photos. That takes some minutes")
        teacher = load_teacher(progress)
    outline = partial(_outline, Setup(outline_weights=start))
    return [
        lesson_from(candidate, outline, teacher, progress)
        for candidate in progress.counting(candidates)
    ]


def _outline(setup: Setup, region: Image) -> Cells:
    return rules_of(network_of(setup)).outline(region, setup.outline_weights)
