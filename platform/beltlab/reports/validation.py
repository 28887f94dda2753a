"""The report on camera against lab: for one stream, or across sites."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, tzinfo
from typing import Any

from django.db.models import Exists, Model, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from beltlab.accounts.access import Access
from beltlab.accounts.models import Plant
from beltlab.lab.models import SAMPLE_BY_SCALE, Lab, Sample
from beltlab.lab.repeatability import Repeatability, repeatabilities
from beltlab.quality.models import Comparison
from beltlab.registry.models import ModelVersion
from beltlab.reports import cells, validation_charts, validation_tables
from beltlab.reports.documents import Document, Section, SectionNote
from beltlab.reports.validation_groups import MOST_SENTENCES, sections_by_group
from beltlab.reports.validation_samples import MOST_SAMPLES, ValidationSamples
from beltlab.reports.wording import days_in_words
from beltlab.streams.models import Material, Stream
from beltlab.streams.periods import FIRST_DAY, LAST_DAY, days_from
from beltlab.streams.quantities import label_of
from estimators.errors import BadInput
from estimators.psd.quantity import PSD
from estimators.quantities import QUANTITIES
from estimators.quantity import Quantity


@dataclass(frozen=True)
class Selection:
    """Which comparisons to report on. The fields are named as in the report's address."""

    quantity: str = ""
    """Empty for that of the latest sample."""
    plant: Plant | None = None
    stream: Stream | None = None
    material: Material | None = None
    lab: Lab | None = None
    version: ModelVersion | None = None
    since: date | None = None
    until: date | None = None

    @property
    def only_plant(self) -> Plant | None:
        """The plant that the selection lies in, unless it spans several."""
        if self.stream:
            return self.stream.plant
        if self.version:
            return self.version.stream.plant
        return self.plant

    @property
    def zone(self) -> tzinfo | None:
        return self.only_plant.zone if self.only_plant else None

    def narrow(self, comparisons: QuerySet[Comparison]) -> QuerySet[Comparison]:
        if self.since and self.until and self.until < self.since:
            raise BadInput(_("The dates are the wrong way round."))
        lookups: dict[str, object] = {
            "stream__plant": self.plant,
            "stream": self.stream,
            "material": self.material,
            "tested_by": self.lab,
            "version": self.version,
        }
        given = {lookup: value for lookup, value in lookups.items() if value}
        return comparisons.filter(self._is_on_the_days(), **given)

    def _is_on_the_days(self) -> Q:
        """Cut each plant's days by its own clock, by which its times are shown too."""
        if not self.since and not self.until:
            return Q()
        plants = [self.only_plant] if self.only_plant else Plant.objects.only("time_zone")
        is_on_the_days = Q()
        for time_zone, zone in {(plant.time_zone, plant.zone) for plant in plants}:
            start, end = days_from(self.since or FIRST_DAY, self.until or LAST_DAY, zone)
            is_on_the_days |= Q(
                stream__plant__time_zone=time_zone, captured_at__gte=start, captured_at__lt=end
            )
        return is_on_the_days

    def as_filters(self) -> dict[str, object]:
        """Give the parameters of the report's address."""
        filters = {}
        for name, value in vars(self).items():
            if isinstance(value, Model):
                filters[name] = value.pk
            elif value:
                filters[name] = value
        return filters


def seen_in(access: Access, model: type[Material | Lab]) -> QuerySet[Any]:
    """Find the materials or labs of one's own plants' samples. A lab's name often names a plant."""
    comparisons = access.all(Comparison)
    if model is Material:
        comparisons = comparisons.filter(material=OuterRef("pk"))
    else:
        comparisons = comparisons.filter(tested_by=OuterRef("pk"))
    return model.objects.filter(Exists(comparisons)).order_by("name")


def against_lab(access: Access, selection: Selection) -> Document:
    """Report on the lab's samples or, where the selection has none, on the belt scale's.

    The two are never mixed: the scale's outnumber the lab's, and the model learnt its error.
    """
    comparisons = selection.narrow(access.all(Comparison))
    quantity = _quantity_of(selection, comparisons)
    samples = ValidationSamples(comparisons.exclude(SAMPLE_BY_SCALE), quantity)
    by_scale = comparisons.filter(SAMPLE_BY_SCALE, quantity=quantity.name)
    title = _("{quantity} against the lab")
    source_note = ""
    if quantity.is_mass and by_scale.exists():
        source_note = _("The belt scale's samples are left out. To see them, choose it as the lab.")
        if not samples.rows:
            samples = ValidationSamples(by_scale, quantity)
            title = _("{quantity} against the belt scale")
            source_note = _(
                "No lab tested these samples: what is called the lab here is the belt scale. "
                "An error of the scale itself does not show."
            )
    return Document(
        title=title.format(quantity=label_of(quantity.name)),
        subtitle=_subtitle(selection, samples),
        simulated=access.organisation.simulated,
        sections=_sections(selection, samples, source_note),
    )


def _quantity_of(selection: Selection, comparisons: QuerySet[Comparison]) -> Quantity:
    if selection.quantity:
        return QUANTITIES[selection.quantity]
    latest = comparisons.order_by("-pk").values_list("quantity", flat=True).first()
    if latest:
        return QUANTITIES[latest]
    # Even an empty report needs a title.
    return PSD


def _subtitle(selection: Selection, samples: ValidationSamples) -> str:
    parts = [
        selection.only_plant or _("All plants"),
        selection.stream,
        selection.material,
        selection.lab,
        selection.version,
        _days_covered(selection, samples),
    ]
    return ", ".join(str(part) for part in parts if part)


def _days_covered(selection: Selection, samples: ValidationSamples) -> str:
    """Name the days that were asked for. The samples fill in an end that was left open."""
    since = selection.since
    until = selection.until
    if samples.rows:
        days = [samples.local_day(row) for row in samples.rows]
        # Beyond the most samples, the figures start later than was asked.
        if since is None or samples.leaves_out_older:
            since = min(days)
        if until is None:
            until = max(days)
    if since is None or until is None:
        return ""
    return days_in_words(since, until)


def _sections(selection: Selection, samples: ValidationSamples, source_note: str) -> list[Section]:
    if not samples.rows:
        return []
    repeats = _repeatabilities_of(samples)
    has_figures = bool(samples.summary.sieves)
    notes = [SectionNote(source_note)] if source_note else []
    overall = Section(
        _("Overall"),
        lead=samples.summary.sentence,
        scope=_scope(selection, samples),
        notes=[*notes, *_notes(samples, repeats)],
        charts=validation_charts.charts_of(samples, selection.zone),
        tables=[validation_tables.overall(samples)] if has_figures else [],
    )
    sections = [overall]
    if has_figures:
        sections += sections_by_group(samples, selection.as_filters(), repeats)
    tables = [validation_tables.each_sample(samples)]
    if samples.quantity.is_curve:
        tables.append(validation_tables.each_sieve_of_each_sample(samples))
    return [*sections, Section(_("Samples"), tables=tables)]


def _scope(selection: Selection, samples: ValidationSamples) -> str:
    count = len(samples.rows)
    scope = ngettext("{count} sample, {days}", "All {count} samples, {days}", count)
    if samples.leaves_out_older:
        scope = _("The newest {count} samples, {days}")
    return scope.format(count=cells.whole(count).text, days=_days_covered(selection, samples))


def _repeatabilities_of(samples: ValidationSamples) -> list[Repeatability]:
    """Work out how well each lab repeats itself on these samples."""
    tested = Sample.objects.filter(pk__in=[row.sample_id for row in samples.rows])
    return [each for each in repeatabilities(tested) if each.quantity == samples.quantity.name]


def _notes(samples: ValidationSamples, repeats: Sequence[Repeatability]) -> Iterator[SectionNote]:
    for text in _how_it_is_known(samples, repeats):
        yield SectionNote(text, is_detail=True)
    without_estimate = len(samples.rows) - samples.summary.samples
    if without_estimate:
        note = _("Samples without an estimate, listed below with the reason: {count}.")
        yield SectionNote(note.format(count=without_estimate))
    if samples.leaves_out_older:
        note = _("These are the newest {count} samples. Choose dates to see earlier ones.")
        yield SectionNote(note.format(count=cells.whole(MOST_SAMPLES).text))


def _how_it_is_known(samples: ValidationSamples, repeats: Sequence[Repeatability]) -> Iterator[str]:
    for repeatability in repeats[:MOST_SENTENCES]:
        yield repeatability.sentence
    if not repeats:
        yield _("No sample here was tested twice, so the lab's own repeatability is not known.")
    yield _(
        "No model is scored on a sample that it learnt from. "
        "The figures hold only inside the lab's range."
    )
    if validation_charts.leave_some_out(samples):
        yield _("The charts show the newest samples. The figures cover them all.")
