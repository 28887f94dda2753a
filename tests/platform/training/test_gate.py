"""Challengers: their evidence, their promotion, and the way back."""

from datetime import timedelta

import pytest
from django.utils import timezone

from beltlab.accounts.models import AuditEntry
from beltlab.estimates.models import Estimate, Rollup
from beltlab.quality.models import Comparison
from beltlab.streams.setups import change_setup
from beltlab.training.gate import gate_of, promote, roll_back
from estimators.errors import BadInput
from estimators.validation.paired_errors import ChallengerVerdict
from tests.plants import MONDAY, drain


def test_a_challenger_gathers_evidence_in_shadow_and_is_promoted_and_rolled_back(shifted):
    first = shifted.live
    challenger = shifted.train(since=(MONDAY + timedelta(1)).date())
    shifted.sample(3, bias=2, at=MONDAY + timedelta(2))
    assert gate_of(challenger).evidence[0].headline == "In shadow, not enough evidence: 3 of 10"
    shifted.sample(8, bias=2, at=MONDAY + timedelta(2))
    paired = gate_of(challenger).evidence[0].paired
    assert paired.samples == 11
    assert paired.verdict == ChallengerVerdict.WINS
    assert paired.live == pytest.approx(2, abs=0.4)

    def past():
        return [
            list(model.objects.order_by("pk").values()) for model in (Estimate, Rollup, Comparison)
        ]

    before = past()
    promote(gate_of(challenger), "a scientist")
    drain()
    assert shifted.live == challenger
    assert past() == before
    assert "the challenger wins" in challenger.deployments.last().evidence
    assert roll_back(challenger, "a scientist", "It reads low") == first
    assert shifted.live == first
    with pytest.raises(BadInput, match="not live"):
        roll_back(challenger, "a double click")
    entries = AuditEntry.objects.filter(who="a scientist").order_by("pk")
    assert [entry.what.split()[0] for entry in entries] == ["Made", "Rolled"]
    assert entries.last().what.endswith("Reason: It reads low")


def test_a_replay_answers_at_once_and_a_worse_model_needs_a_reason(shifted):
    shifted.sample(14, bias=2, at=MONDAY + timedelta(1))
    first = shifted.live
    better = shifted.train(since=(MONDAY + timedelta(1)).date())
    shadow, replay = gate_of(better).evidence
    assert shadow.paired.samples == 0
    assert replay.paired.verdict == ChallengerVerdict.WINS
    promote(gate_of(better), "a scientist")
    shifted.sample(4, bias=2, at=MONDAY + timedelta(2))
    with pytest.raises(BadInput, match="why it should go live"):
        promote(gate_of(first), "a scientist", " ")
    promote(gate_of(first), "a scientist", "The lab's standard was wrong.")
    assert shifted.live == first
    assert first.deployments.last().reason == "The lab's standard was wrong."


def test_no_comparison_of_record_uses_a_model_that_learnt_from_its_sample(shifted):
    """Were a model ever scored on what it learnt, the comparison would not be out of fold."""
    promote(gate_of(shifted.train()), "the test", "test")
    shifted.sample(4, at=timezone.now() + timedelta(minutes=1))
    shifted.sample(4)
    promote(gate_of(shifted.train()), "the test", "test")
    change_setup(shifted.stream, {"travel_time_s": 5})
    drain()
    scored = Comparison.objects.exclude(estimate=None)
    assert scored.count() == 40
    assert scored.values("version").distinct().count() > 1
    for comparison in scored:
        learnt = comparison.version.training_samples.filter(result__sample=comparison.sample)
        training_sample = learnt.first()
        assert comparison.out_of_fold == bool(training_sample)
        if training_sample:
            _, held_out_estimate = training_sample.held_out[0]
            assert comparison.estimate == pytest.approx(held_out_estimate, abs=1e-3)
