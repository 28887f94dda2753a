"""Whether fine-tuned outlines are better, judged on photos that they did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from estimators.psd.outlining.scoring import OutlineMatch, Score

SCORED_FROM = 4
"""With fewer samples than this, none can be spared for scoring."""
LEAST_GAIN = 0.05
"""Of the area error. Less is within what another seed changes."""
MOST_FOUND_LOSS = 0.05
"""Outlining fewer stones can lower the error too. Of the reference's, at most this share may go."""


@dataclass(frozen=True)
class OutlineFigures:
    """The scores on the photos that were left out, before and after fine-tuning.

    They are stored, so a new field needs a default.
    """

    photos: int
    tested: int
    f1_before: float | None = None
    f1_after: float | None = None
    area_f1_before: float | None = None
    area_f1_after: float | None = None
    found_before: float | None = None
    found_after: float | None = None
    """Of the area of the reference's stones, the share of those that were outlined."""
    outlines_before: int | None = None
    outlines_after: int | None = None
    is_better: bool = False

    @classmethod
    def of(cls, learnt: int, before: Sequence[OutlineMatch], after: Sequence[OutlineMatch]) -> Self:
        if not before:
            return cls(photos=learnt, tested=0)
        return cls(
            photos=learnt + len(before),
            tested=len(before),
            f1_before=Score(before).f1,
            f1_after=Score(after).f1,
            area_f1_before=Score(before).area_f1,
            area_f1_after=Score(after).area_f1,
            found_before=Score(before).found_share,
            found_after=Score(after).found_share,
            outlines_before=sum(len(photo.drawn_px) for photo in before),
            outlines_after=sum(len(photo.drawn_px) for photo in after),
            is_better=is_better(before, after),
        )

    @property
    def learnt(self) -> int:
        return self.photos - self.tested

    def __str__(self) -> str:
        if not self.tested:
            return f"Not scored: that needs {SCORED_FROM} samples, so that one can be left out."
        verdict = "better" if self.is_better else "not clearly better"
        return (
            f"F1 on {self.tested} of {self.photos} photos, left out: {self.f1_after:.2f}, "
            f"against {self.f1_before:.2f} before. By area: {self.area_f1_after:.2f}, "
            f"against {self.area_f1_before:.2f}. The new outlines are {verdict}."
        )


def is_better(before: Sequence[OutlineMatch], after: Sequence[OutlineMatch]) -> bool:
    """Tell whether the area error falls clearly: not by luck on one photo, nor by losing stones."""
    if Score(after).area_error >= (1 - LEAST_GAIN) * Score(before).area_error:
        return False
    if Score(after).found_share < Score(before).found_share - MOST_FOUND_LOSS:
        return False
    if len(before) == 1:
        return True
    for left_out in range(len(before)):
        others_before = Score([*before[:left_out], *before[left_out + 1 :]])
        others_after = Score([*after[:left_out], *after[left_out + 1 :]])
        if others_after.area_error >= others_before.area_error:
            return False
    return True
