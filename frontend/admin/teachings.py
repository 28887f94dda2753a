"""What a run's page shows of a stream that has taught itself: before and after."""

from dataclasses import dataclass
from datetime import date, datetime

from django.utils.translation import gettext as _

from beltlab.reports.cells import whole
from beltlab.reports.figures import figure
from beltlab.reports.wording import days_in_words
from beltlab.training.models import CheckedFrame, Teaching, TrainingRun
from estimators.psd.outlining.learning.figures import OutlineFigures


@dataclass(frozen=True)
class FigureRow:
    name: str
    before: str
    after: str


@dataclass(frozen=True)
class ShownPicture:
    query: str
    caption: str


@dataclass(frozen=True)
class ShownFrame:
    captured_at: datetime
    pictures: list[ShownPicture]


@dataclass(frozen=True)
class ShownTeaching:
    teaching: Teaching
    figures: OutlineFigures
    rows: list[FigureRow]
    frames: list[ShownFrame]
    learnt_days: str
    checked_days: str


def shown_teaching(run: TrainingRun) -> ShownTeaching | None:
    teaching = Teaching.objects.filter(run=run).first()
    if teaching is None or not run.teaches:
        return None
    figures = OutlineFigures(**teaching.figures)
    checked_frames = teaching.checked_frames.order_by("pk")
    frames = [_shown_frame(number, frame) for number, frame in enumerate(checked_frames)]
    learnt_days = _days_in_words(teaching.learnt_days)
    checked_days = _days_in_words(teaching.checked_days)
    return ShownTeaching(teaching, figures, _rows(figures), frames, learnt_days, checked_days)


def _percent(value_pct: float) -> str:
    return str(figure(value_pct, None, "%"))


def _days_in_words(days: list[str]) -> str:
    """Write stored days, which are in ISO 8601."""
    dates = map(date.fromisoformat, days)
    return ", ".join(days_in_words(day, day) for day in dates)


def _rows(figures: OutlineFigures) -> list[FigureRow]:
    def share(value: float | None) -> str:
        return _percent(100 * (value or 0))

    def error(f1: float | None) -> str:
        return share(1 - (f1 or 0))

    return [
        FigureRow(_("Error by area"), error(figures.area_f1_before), error(figures.area_f1_after)),
        FigureRow(_("Error by count"), error(figures.f1_before), error(figures.f1_after)),
        FigureRow(
            _("Its stones that are found, by area"),
            share(figures.found_before),
            share(figures.found_after),
        ),
        FigureRow(
            _("Outlines drawn"),
            whole(figures.outlines_before).text,
            whole(figures.outlines_after).text,
        ),
    ]


def _shown_frame(number: int, frame: CheckedFrame) -> ShownFrame:
    captions = {
        "before": _("Before: {error} error by area").format(error=_percent(frame.error_before_pct)),
        "after": _("After: {error} error by area").format(error=_percent(frame.error_after_pct)),
        "reference": _("The teacher, corrected") if frame.is_corrected else _("The teacher"),
    }
    pictures = [ShownPicture(f"frame={number}&of={name}", text) for name, text in captions.items()]
    return ShownFrame(frame.captured_at, pictures)
