"""The wiring of events to jobs, and jobs that overtake each other."""

import pytest

from beltlab import events
from beltlab.jobs.kinds import JOB_KINDS, TryAgain
from beltlab.jobs.names import JobName
from beltlab.lab.models import Sample
from beltlab.products.batches import end_batch, start_batch
from beltlab.products.limits import Limit
from beltlab.products.running_batch import judge_running_batch
from beltlab.products.versions import write_limits
from beltlab.quality.comparing import compare_samples
from beltlab.quality.findings import Trust
from beltlab.quality.models import Comparison
from beltlab.quality.trust import assess_trust
from beltlab.streams.setups import change_setup
from estimators.psd.quantity import PSD
from tests.furnished import owner_of
from tests.plants import drain

RELEASED_JOB_NAMES = {
    *("estimate", "estimate late", "estimate again", "outline", "outline late", "outline again"),
    *("catch up", "roll up", "roll up more", "regroup", "retain"),
    *("assess", "assess news", "watch", "match again"),
    *("compare", "compare window", "compare frame"),
    *("train", "replay", "review", "reprocess", "issue report", "mail report"),
    *("mail alert", "mail alert later", "call webhook", "call webhook later"),
}


def test_every_kind_of_job_is_defined_and_so_is_each_of_the_release():
    assert set(JOB_KINDS) == set(JobName)
    assert set(JOB_KINDS) >= RELEASED_JOB_NAMES


def test_every_event_has_its_handler():
    assert set(events._handlers) == set(events.Event.__subclasses__())


def test_a_comparison_that_was_overtaken_does_not_bring_the_old_result_back(site):
    site.weigh([1, 2])
    drain()
    slow_commit = compare_samples(list(Sample.objects.values_list("pk", flat=True)))
    site.lab("sample,mass_g\nS1,99", changed="correction", reason="a typing error")
    drain()
    Comparison.objects.filter(sample__code="S2").delete()
    slow_commit()
    assert Comparison.objects.get(sample__code="S1").lab == 99
    assert Comparison.objects.filter(sample__code="S2").exists()


def test_a_comparison_of_a_sample_that_was_deleted_meanwhile_is_dropped(site):
    sample = Sample.objects.create(plant=site.plant, code="S1")
    commit = compare_samples([sample.pk])
    sample.delete()
    commit()
    assert not Comparison.objects.exists()


def test_an_assessment_that_was_overtaken_does_not_end_a_doubt(site):
    site.weigh(range(12))
    site.train()
    slow_commit = assess_trust([site.belt.pk])
    change_setup(site.belt, {"roi": (0, 0, 100, 100)})
    drain()
    with pytest.raises(TryAgain):
        slow_commit()
    assert site.belt.statuses.get().trust == Trust.DOUBT


def test_a_verdict_is_not_kept_for_a_batch_that_has_ended_meanwhile(site):
    version = write_limits("Ballast", PSD, [Limit(8, 0, 50)], "", owner_of(site))
    batch = start_batch(site.crusher, "the test", product=version.product)
    drain()
    slow_commit = judge_running_batch([site.crusher.pk])
    end_batch(batch, "the test")
    with pytest.raises(TryAgain):
        slow_commit()
    assert site.crusher.statuses.get().verdict is None
