"""A challenger's errors on samples that it has not seen: later ones, or out of fold."""

from collections.abc import Sequence
from contextlib import suppress

from django.db.models import QuerySet

from beltlab.estimates.measuring import Needs, lacking_detail
from beltlab.lab.models import SAMPLE_BY_SCALE, Sample
from beltlab.lab.pairs import Pair
from beltlab.quality.models import Comparison
from beltlab.registry.deployments import of_material
from beltlab.registry.models import ModelVersion
from beltlab.registry.training_set import TrainingSet
from beltlab.registry.versions import outliner_of
from beltlab.training.datasets import pairs_on
from beltlab.training.examples import features_of, measure_pairs
from beltlab.training.sample_errors import Contender, error_of_guessing, score_both
from estimators.errors import Refusal
from estimators.mass.quantity import MASS
from estimators.quantities import QUANTITIES
from estimators.validation.paired_errors import MOST_COMPARED, SampleErrors


def errors_in_shadow(challenger: ModelVersion, live: ModelVersion) -> list[SampleErrors]:
    """Score both on the newest samples from after all that either learnt from.

    Pages ask for this, so it outlines nothing. `outline_for_shadow` does.
    """
    later = _later_pairs(challenger, live)
    unseen = later
    for version in (live, challenger):
        training_set = TrainingSet(version)
        unseen = [pair for pair in unseen if not training_set.has(pair)]
    if QUANTITIES[challenger.quantity].is_curve:
        stored = features_of(unseen)
        for outliner in (outliner_of(live), outliner_of(challenger)):
            unseen = [
                pair for pair in unseen if stored.of_all(pair.frames, pair.quantity, outliner)
            ]
    guessing_error = error_of_guessing(later)
    return score_both(unseen, Contender.of(live), Contender.of(challenger), guessing_error)


def errors_by_lab(challenger: ModelVersion, live: ModelVersion) -> list[SampleErrors]:
    """Score both on the lab's newest samples, if the belt scale has taught the challenger."""
    by_scale = challenger.training_samples.filter(result__sample__purpose=Sample.Purpose.BELT_SCALE)
    if not by_scale.exists():
        return []
    by_lab = _comparisons_for(challenger).exclude(SAMPLE_BY_SCALE)
    return errors_out_of_fold(_newest_pairs(challenger, by_lab), challenger, live)


def errors_out_of_fold(
    pairs: Sequence[Pair], challenger: ModelVersion, live: ModelVersion
) -> list[SampleErrors]:
    """Score each side on the same samples, by its fold model that never saw them."""
    if not pairs:
        return []
    guessing_error = error_of_guessing(pairs)
    live_set = TrainingSet(live)
    challenger_set = TrainingSet(challenger)
    errors = []
    for pair in pairs[-MOST_COMPARED:]:
        with suppress(Refusal):  # Every fold model of one side may have seen it.
            old = Contender.of(live, live_set.fold_without(pair))
            new = Contender.of(challenger, challenger_set.fold_without(pair))
            errors += score_both([pair], old, new, guessing_error)
    return errors


def outline_for_shadow(challenger: ModelVersion, live: ModelVersion) -> None:
    """Measure the shadow's samples with the outliner of each side."""
    for outliner in {outliner_of(live), outliner_of(challenger)} - {None}:
        pairs = _later_pairs(challenger, live)
        measure_pairs(pairs, Needs([challenger.quantity], outliner), features_of(pairs))


def _later_pairs(challenger: ModelVersion, live: ModelVersion) -> list[Pair]:
    learnt_until = max(each.learnt_until for each in (live, challenger) if each.learnt_until)
    later = _comparisons_for(challenger).filter(captured_at__gt=learnt_until)
    return _newest_pairs(challenger, later)


def _comparisons_for(version: ModelVersion) -> QuerySet[Comparison]:
    stream = version.stream
    of_its_material = of_material(stream, version.material_id)
    return stream.comparisons.filter(of_its_material, quantity=version.quantity)


def _newest_pairs(version: ModelVersion, comparisons: QuerySet[Comparison]) -> list[Pair]:
    """List them, but for those that wait to be measured in detail, which no page may do."""
    newest_first = comparisons.order_by("-captured_at").values_list("sample", flat=True)
    samples = Sample.objects.filter(pk__in=list(newest_first[:MOST_COMPARED]))
    pairs = pairs_on(version.stream, version.quantity, samples)
    if version.quantity != MASS.name:
        return pairs
    stored = features_of(pairs)
    return [pair for pair in pairs if not lacking_detail(pair.frames, stored)]
