"""A challenger's evidence in shadow: its errors on samples that came after it was trained."""

from beltlab.estimates.measuring import Needs
from beltlab.lab.models import Sample
from beltlab.lab.pairs import Pair
from beltlab.registry.deployments import of_material
from beltlab.registry.models import ModelVersion
from beltlab.registry.training_set import TrainingSet
from beltlab.registry.versions import outliner_of
from beltlab.training.datasets import pairs_on
from beltlab.training.examples import features_of, measure_pairs
from beltlab.training.sample_errors import Contender, error_of_guessing, score_both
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


def outline_for_shadow(challenger: ModelVersion, live: ModelVersion) -> None:
    """Measure the shadow's samples with the outliner of each side."""
    for outliner in {outliner_of(live), outliner_of(challenger)} - {None}:
        pairs = _later_pairs(challenger, live)
        measure_pairs(pairs, Needs([challenger.quantity], outliner), features_of(pairs))


def _later_pairs(challenger: ModelVersion, live: ModelVersion) -> list[Pair]:
    stream = challenger.stream
    learnt_until = max(each.learnt_until for each in (live, challenger) if each.learnt_until)
    later = stream.comparisons.filter(
        of_material(stream, challenger.material_id),
        quantity=challenger.quantity,
        captured_at__gt=learnt_until,
    )
    newest_first = later.order_by("-captured_at").values_list("sample", flat=True)
    samples = Sample.objects.filter(pk__in=list(newest_first[:MOST_COMPARED]))
    return pairs_on(stream, challenger.quantity, samples)
