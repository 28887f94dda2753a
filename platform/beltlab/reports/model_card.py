"""What a model version learnt from, and how it did on what it had not seen."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from django.utils.text import capfirst
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access
from beltlab.frames.models import Frame
from beltlab.registry.models import ModelVersion
from beltlab.registry.training_set import outdated_training_samples
from beltlab.reports.charts.errors import parity
from beltlab.reports.documents import (
    Cell,
    Column,
    Document,
    Section,
    Table,
    amount,
    label,
    moment,
    words,
)
from beltlab.reports.wording import local
from beltlab.streams.models import Stream
from beltlab.streams.quantities import label_of
from estimators.learning.training import OutOfFoldFigures
from estimators.quantities import QUANTITIES

WORST, MOST_POINTS = 6, 1500
_FIELDS = (
    "result_id",
    "result__sample_id",
    "result__sample__code",
    "stream_id",
    "captured_at",
    "fold",
    "held_out",
)


def model_card(access: Access, version: ModelVersion) -> Document:
    stream, figures = version.stream, dict(version.figures)
    left_out, streams = (
        figures.pop("plants_left_out", {}),
        access.all(Stream).select_related("plant").in_bulk(),
    )
    training_samples = list(
        version.training_samples.order_by("-captured_at", "pk").values_list(*_FIELDS, named=True)
    )
    visible = [
        training_sample
        for training_sample in training_samples
        if training_sample.stream_id in streams
    ]
    points = [
        {
            "plant": stream.plant.name,
            "sample": each.result__sample__code,
            "link": _link(each),
            "lab": lab,
            "camera": camera,
        }
        for each in visible[:MOST_POINTS]
        for lab, camera in each.held_out or ()
    ][:MOST_POINTS]
    verdicts = []
    if figures.get("passes"):
        verdicts.append(("good", _("Passed out of fold")))
    elif figures:
        verdicts.append(("bad", _("Did not pass out of fold")))
    tested = Section(
        _("Grouped validation"),
        str(OutOfFoldFigures(**figures)) if figures else _("It has no validation on record."),
        verdicts=verdicts,
        notes=list(_facts(version, len(training_samples) - len(visible))),
        charts=[parity(points, QUANTITIES[version.quantity].unit)] if points else [],
        tables=[_sisters(left_out, streams)] if left_out else [],
    )
    learnt = Section(
        _("The lab revisions that it learnt from"),
        tables=[_training_samples(version, visible, streams)],
    )
    title = f"{label_of(version.quantity)}, {version}"
    place = stream.plant, stream, version.material, local(version.created_at, stream.plant)
    subtitle = ", ".join(str(part) for part in place if part)
    sections = [tested]
    if visible:
        sections.append(learnt)
    return Document(title, subtitle, access.organisation.simulated, sections)


def worst_samples(version: ModelVersion) -> list[dict[str, Any]]:
    """Each with its largest error out of fold, and its first frame."""
    own = version.training_samples.filter(held_out__isnull=False).values_list(
        *_FIELDS, "photos", named=True
    )
    errors = {
        each.result__sample_id: (
            max((camera - lab for lab, camera in each.held_out), key=abs),
            each,
        )
        for each in own
    }
    worst = sorted(errors.values(), key=lambda entry: -abs(entry[0]))[:WORST]
    then = Frame.objects.filter(
        stream=version.stream_id, captured_at__in=[each.captured_at for _error, each in worst]
    )
    frames = {frame.sha256[:16]: frame for frame in then}
    return [
        {
            "code": each.result__sample__code,
            "link": _link(each),
            "error": error,
            "unit": QUANTITIES[version.quantity].difference_unit,
            "frame": frames.get(each.photos[0]),
        }
        for error, each in worst
    ]


def _link(training_sample: Any) -> str:
    return f"/samples/{training_sample.result__sample_id}/"


def _facts(version: ModelVersion, hidden: int) -> Iterator[str]:
    yield _("Recipe {recipe}, seed {seed}. {summary}.").format(
        recipe=version.recipe, seed=version.seed, summary=capfirst(version.summary)
    )
    if version.libraries:
        yield ", ".join(f"{name} {number}" for name, number in sorted(version.libraries.items()))
    if version.is_foreign:
        yield _("It learnt from a file, so only samples from after its upload can score it.")
    if hidden:
        yield _("It also learnt from {count} results of plants in which you have no role.").format(
            count=hidden
        )


def _sisters(errors: dict[str, float], streams: dict[int, Stream]) -> Table:
    rows = [
        [
            words(f"{s.plant}, {s}" if (s := streams.get(int(pk))) else _("Another plant")),
            amount(error),
        ]
        for pk, error in errors.items()
    ]
    note = _("Each sister in turn, started from the others and a few samples of its own.")
    return Table(
        "sisters", _("Leaving a plant out"), [label(_("Stream")), Column("RMSE")], rows, note=note
    )


def _training_samples(
    version: ModelVersion, training_samples: Sequence[Any], streams: dict[int, Stream]
) -> Table:
    changed = set(
        outdated_training_samples().filter(version=version).values_list("result", flat=True)
    )

    def row(each: Any) -> list[Cell]:
        plant = streams[each.stream_id].plant
        error = fmean(camera - lab for lab, camera in each.held_out) if each.held_out else None
        remark = ""
        if each.result_id in changed:
            remark = _("Changed since")
        return [
            words(each.result__sample__code, _link(each)),
            Cell(each.result_id, str(each.result_id), _link(each)),
            words(plant),
            moment(each.captured_at, plant.zone),
            amount(None if each.fold is None else each.fold + 1, decimals=0),
            amount(error, sign="+"),
            words(remark, style="bad"),
        ]

    columns = [
        label(_("Sample")),
        Column(_("Revision")),
        label(_("Plant")),
        label(_("Taken")),
        Column(_("Fold")),
    ]
    columns += [
        Column(
            _("Error out of fold, {unit}").format(unit=QUANTITIES[version.quantity].difference_unit)
        ),
        label(_("State")),
    ]
    return Table("lessons", "", columns, training_samples, row)
