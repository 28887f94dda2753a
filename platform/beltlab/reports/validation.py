"""The report on camera against lab: for one stream, or across sites."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, tzinfo
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

import numpy as np
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access
from beltlab.accounts.models import Plant
from beltlab.lab.models import Lab, Sample
from beltlab.lab.repeatability import Repeatability, repeatabilities
from beltlab.quality.agreement import AgreementSummary
from beltlab.quality.models import Comparison
from beltlab.registry.models import ModelVersion
from beltlab.reports import links, validation_tables
from beltlab.reports.charts import errors
from beltlab.reports.charts.parts import Chart, Spec, clock
from beltlab.reports.documents import Document, Section
from beltlab.reports.validation_tables import Group
from beltlab.reports.wording import days_in_words
from beltlab.streams.models import Material, Stream
from beltlab.streams.periods import days_from
from beltlab.streams.quantities import label_of
from estimators.errors import BadInput
from estimators.psd.quantity import PSD
from estimators.quantities import QUANTITIES

MOST_SAMPLES = 1000
MOST_DRAWN, MOST_POINTS = 400, 900
MOST_SENTENCES = 6
_FIELDS = (
    *("pk", "sample_id", "sample__code", "captured_at", "stream_id", "material_id", "tested_by_id"),
    *(
        "version_id",
        "out_of_fold",
        "sieves_mm",
        "lab",
        "estimate",
        "interval",
        "difference",
        "reason",
    ),
)


@dataclass(frozen=True)
class Selection:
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
        stream = self.stream or (self.version and self.version.stream)
        return stream.plant if stream else self.plant

    @property
    def zone(self) -> tzinfo:
        return self.only_plant.zone if self.only_plant else UTC

    def narrowed(self, rows: QuerySet[Comparison]) -> QuerySet[Comparison]:
        if self.since and self.until and self.until < self.since:
            raise BadInput(_("The dates are the wrong way round."))
        wanted = {
            "stream__plant": self.plant,
            "stream": self.stream,
            "material": self.material,
            "tested_by": self.lab,
            "version": self.version,
            "captured_at__gte": self.since and days_from(self.since, self.since, self.zone)[0],
            "captured_at__lt": self.until and days_from(self.until, self.until, self.zone)[1],
        }
        return rows.filter(**{name: value for name, value in wanted.items() if value})

    def link(self, **more: object) -> str:
        given = {name: getattr(value, "pk", value) for name, value in vars(self).items() if value}
        return f"/against-lab/?{urlencode(given | more)}"


def seen_in(access: Access, model: type[Material | Lab]) -> QuerySet[Any]:
    """Only those of one's own plants' samples: a lab is often named after its plant."""
    named = {"material" if model is Material else "tested_by": OuterRef("pk")}
    return model.objects.filter(Exists(access.all(Comparison).filter(**named))).order_by("name")


def against_lab(access: Access, selection: Selection) -> Document:
    rows = selection.narrowed(access.all(Comparison))
    quantity = (
        selection.quantity
        or rows.order_by("-pk").values_list("quantity", flat=True).first()
        or PSD.name
    )
    newest = rows.filter(quantity=quantity).order_by("-captured_at", "-pk")
    study = _Study(
        selection, quantity, list(newest.values_list(*_FIELDS, named=True)[:MOST_SAMPLES])
    )
    named = [
        selection.only_plant or _("All plants"),
        selection.stream,
        selection.material,
        selection.lab,
        selection.version,
    ]
    ends = *study.rows[:1], *study.rows[-1:]
    last, first = [row.captured_at.astimezone(selection.zone) for row in ends] or (None, None)
    # Beyond the most samples, the figures start later than was asked.
    since = first if len(study.rows) == MOST_SAMPLES else selection.since or first
    if since and (until := selection.until or last):
        named.append(days_in_words(since, until))
    return Document(
        _("{quantity} against the lab").format(quantity=label_of(quantity)),
        ", ".join(str(name) for name in named if name),
        access.organisation.simulated,
        list(study.sections()) if study.rows else [],
    )


class _Study:
    def __init__(self, selection: Selection, quantity: str, rows: Sequence[Any]) -> None:
        self.selection, self.quantity, self.rows = selection, quantity, rows
        self.summary = AgreementSummary.of(quantity, rows)
        self.streams = Stream.objects.select_related("plant").in_bulk(
            {row.stream_id for row in rows}
        )

    @cached_property
    def versions(self) -> dict[int, ModelVersion]:
        return ModelVersion.objects.only("number", "stream").in_bulk(
            {r.version_id or 0 for r in self.rows}
        )

    def sections(self) -> Iterator[Section]:
        summary = self.summary
        repeats = repeatabilities(
            Sample.objects.filter(pk__in=[row.sample_id for row in self.rows])
        )
        repeats = [each for each in repeats if each.quantity == self.quantity]
        yield Section(
            _("Overall"),
            summary.sentence,
            notes=list(self._notes(repeats)),
            charts=list(self._charts()),
            tables=[validation_tables.overall(summary)] if summary.lines else [],
        )
        materials, labs = (
            dict(model.objects.values_list("pk", "name")) for model in (Material, Lab)
        )
        plants = {stream.plant_id: stream.plant.name for stream in self.streams.values()}

        def version(pk: int) -> str:
            stream = self.streams[self.versions[pk].stream_id]
            return f"{stream.plant}, {stream}, {self.versions[pk]}"

        if summary.lines:
            yield self._by(
                "plant", _("By plant"), lambda row: self.streams[row.stream_id].plant_id, plants.get
            )
            yield self._by("material", _("By material"), lambda row: row.material_id, materials.get)
            yield self._by("lab", _("By lab"), lambda row: row.tested_by_id, labs.get, repeats)
            yield self._by("version", _("By model version"), lambda row: row.version_id, version)
        yield Section(
            _("Samples"),
            tables=[
                validation_tables.samples(self.quantity, self.rows, self.streams, self.versions)
            ],
        )

    def _notes(self, repeats: Sequence[Repeatability]) -> Iterator[str]:
        yield from (each.sentence for each in repeats[:MOST_SENTENCES])
        if not repeats:
            yield _("No sample here was tested twice, so the lab's own repeatability is not known.")
        yield _(
            "No model is scored on a sample that it learnt from. "
            "The figures hold only inside the lab's range."
        )
        if unscored := len(self.rows) - self.summary.samples:
            yield _("Samples without an estimate, listed below with the reason: {count}.").format(
                count=unscored
            )
        if self.summary.samples > MOST_DRAWN or len(self.summary.numbers) > MOST_POINTS:
            yield _("The charts show the newest samples. The figures cover them all.")
        if len(self.rows) == MOST_SAMPLES:
            yield _(
                "These are the newest {count:,} samples. Choose dates to see earlier ones."
            ).format(count=MOST_SAMPLES)

    def _charts(self) -> Iterator[Chart]:
        summary, zone, unit = self.summary, self.selection.zone, QUANTITIES[self.quantity].unit
        drawn = [row for row in self.rows if row.estimate is not None][:MOST_DRAWN]
        known = [
            {
                "plant": self.streams[row.stream_id].plant.name,
                "sample": row.sample__code,
                "link": links.comparison(row.pk),
            }
            for row in drawn
        ]
        numbers = (
            summary.numbers[summary.numbers[:, 0] <= self.rows.index(drawn[-1])]
            if drawn
            else summary.numbers
        )
        places = np.unique(numbers[:, 0], return_inverse=True)[1]

        def points(chosen: Any) -> list[Spec]:
            both = numbers[chosen, 2:4].round(3).tolist()
            return [
                known[place] | {"camera": camera, "lab": lab}
                for place, (camera, lab) in zip(places[chosen].tolist(), both, strict=True)
            ]

        if not drawn:
            return
        yield errors.parity(points(slice(MOST_POINTS)), unit)
        if worst := summary.worst:
            yield errors.bland_altman(
                points(numbers[:, 1] == (worst.sieve_mm or 0)), worst, summary.unit, unit
            )
        if summary.lines[1:]:
            yield errors.by_sieve(summary)
        in_time = [
            point | {"time": clock(row.captured_at, zone), "difference": round(row.difference, 3)}
            for point, row in zip(known, drawn, strict=True)
        ]
        yield errors.differences(in_time, summary.unit, zone)

    def _by(
        self,
        key: str,
        title: str,
        id_of: Callable[[Any], int | None],
        name_of: Callable[[int], str | None],
        repeats: Sequence[Repeatability] | None = None,
    ) -> Section:
        """The group that is furthest from the lab comes first."""
        numbers = self.summary.numbers
        of_point = np.array([id_of(row) or 0 for row in self.rows])[numbers[:, 0].astype(int)]
        ids, place = np.unique(of_point, return_inverse=True)
        squares = np.bincount(place, np.square(numbers[:, 2] - numbers[:, 3])) / np.bincount(place)
        groups = [
            Group(
                (pk and name_of(pk)) or _("Not named"),
                self.selection.link(**{"quantity": self.quantity, key: pk}) if pk else "",
                self.quantity,
                numbers[of_point == pk],
            )
            for pk in ids[np.argsort(-squares, kind="stable")].tolist()
        ]
        lead, *notes = (
            f"{group.name}: {group.summary.sentence}" for group in groups[:MOST_SENTENCES]
        )
        return Section(
            title, lead, notes=notes, tables=[validation_tables.grouped(key, groups, repeats)]
        )
