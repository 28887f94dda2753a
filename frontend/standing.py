"""Where each stream stands: its latest estimate, its model, and how far the lab bears it out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count, F, OuterRef, QuerySet, Subquery, Window
from django.db.models.functions import RowNumber

from beltlab.estimates.models import Estimate
from beltlab.quality.models import Comparison
from beltlab.quality.summaries import Summary, points_of, summarise
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.streams.models import QuantityName, Stream
from estimators.validation.intervals import MIN_SAMPLES

RECENT_SAMPLES = 10
LEAST_JUDGED = 5
LEAST_INSIDE = 0.6
"""Of ten 90 % intervals, fewer than six hold the lab's value by chance once in 600 times."""


@dataclass(frozen=True)
class Standing:
    stream: Stream
    quantity: str
    latest: Estimate | None
    live: ModelVersion | None
    samples: int
    recent: Sequence[Comparison]

    @property
    def summary(self) -> Summary:
        return summarise(self.quantity, self.recent)

    @property
    def verdict(self) -> tuple[str, str]:
        """A style, and the words."""
        if self.live is None and self.samples < MIN_SAMPLES:
            return "open", f"Not yet calibrated: {self.samples} of {MIN_SAMPLES} samples"
        if self.live is None:
            return "open", f"Ready to train on {self.samples} samples"
        if 2 * sum(bool(c.reason) for c in self.recent) > max(len(self.recent), LEAST_JUDGED):
            return "bad", "Refuses most samples"
        judged = [comparison for comparison in self.recent if comparison.interval]
        if len(judged) < LEAST_JUDGED:
            return "open", f"Calibrated; {len(judged)} of {LEAST_JUDGED} samples checked since"
        inside = [point.inside for comparison in judged for point in points_of(comparison)]
        if sum(inside) < LEAST_INSIDE * len(inside):
            return "bad", "Disagrees with the lab"
        return "good", "Agrees with the lab"


def standings(streams: QuerySet[Stream]) -> list[Standing]:
    """In five queries, however many streams there are."""
    newest = Estimate.objects.filter(stream=OuterRef("pk"), of_record=True).order_by("-captured_at")
    found = streams.select_related("plant").annotate(
        **{q: Subquery(newest.filter(quantity=q).values("pk")[:1]) for q in QuantityName.values}
    )
    latest = Estimate.objects.select_related("stream__plant").in_bulk(
        [getattr(s, q) or 0 for s in found for q in s.quantities]
    )
    deployed = Deployment.objects.filter(stream__in=streams, role=Deployment.Role.LIVE)
    live = {
        (d.stream_id, d.quantity): d.version
        for d in deployed.select_related("version").order_by("starts_at")
    }
    comparisons = Comparison.objects.filter(stream__in=streams)
    counted = comparisons.values_list("stream", "quantity").annotate(Count("pk"))
    counts = {(stream_id, quantity): count for stream_id, quantity, count in counted}
    age = Window(RowNumber(), [F("stream"), F("quantity")], "-captured_at")
    recent = defaultdict(list)
    for c in comparisons.exclude(version=None).annotate(age=age).filter(age__lte=RECENT_SAMPLES):
        recent[c.stream_id, c.quantity].append(c)
    return [
        Standing(
            stream,
            quantity,
            latest.get(getattr(stream, quantity)),
            live.get(key := (stream.pk, quantity)),
            counts.get(key, 0),
            recent[key],
        )
        for stream in found
        for quantity in stream.quantities
    ]
