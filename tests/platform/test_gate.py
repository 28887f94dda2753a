"""Challengers, promotion, and the loop that closes by itself."""

import itertools
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from beltlab.accounts.models import AuditEntry, Plant
from beltlab.alerts.models import Alert
from beltlab.estimates.models import Estimate, Rollup
from beltlab.jobs.claiming import claim_next
from beltlab.jobs.models import Job, Queue
from beltlab.jobs.scheduler import sweep
from beltlab.jobs.turns import Turns
from beltlab.lab.models import Sample
from beltlab.lab.revising import set_purpose
from beltlab.pipeline import ask_for_reviews
from beltlab.quality.comparing import compare_now
from beltlab.quality.models import Comparison, StreamStatus
from beltlab.quality.trust_wording import trust_in_words
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import ModelVersion
from beltlab.streams.models import Stream
from beltlab.streams.setups import change_setup, create_stream, material_named, name_material
from beltlab.training import from_samples
from beltlab.training.gate import gate_of, promote, roll_back
from beltlab.training.models import TrainingRun
from beltlab.training.reprocessing import start_reprocessing
from beltlab.training.runs import cancel, start_run
from estimators.errors import BadInput
from estimators.simulation.faces import FACE
from tests.pictures import face
from tests.plants import MONDAY, drain


class Cabinet:
    """A copper stream whose lab can be made to read otherwise than its model has learnt."""

    def __init__(self, site, name="Cabinet"):
        self.site, self.numbers = site, vars(site).setdefault("numbers", itertools.count())
        with site.scope():
            self.stream = create_stream(site.plant, name, ["copper"], material="Scrap", roi=FACE)

    def sample(self, count, bias=0.0, lamp=1.0, at=MONDAY):
        rows = ["sample,copper_pct"]
        for number in itertools.islice(self.numbers, count):
            # The golden ratio spreads the contents, and never gives one photo twice.
            content, code = round(80 + 15 * (number * 0.618034 % 1), 2), f"S{number}"
            rng = np.random.default_rng(number)
            image = face(content, lamp=(lamp,) * 3)
            self.site.send(image, code, at + timedelta(minutes=number), self.stream)
            rows.append(f"{code},{content + bias + rng.normal(0, 0.2):.2f}")
        self.site.lab("\n".join(rows))
        drain()

    def train(self, **options):
        run = start_run(self.stream, "copper", "the test", **options)
        drain()
        run.refresh_from_db()
        return run.version

    def wait(self):
        """Until the results have stopped coming."""
        StreamStatus.objects.exclude(news_since=None).update(news_until=MONDAY)
        ask_for_reviews()
        drain()

    @property
    def live(self):
        return DeploymentHistory(self.stream, "copper").live(self.stream.material_id)

    @property
    def trust(self):
        return trust_in_words(self.stream.statuses.get()).words


@pytest.fixture
def cabinet(site):
    return Cabinet(site)


@pytest.fixture
def shifted(cabinet):
    """Its first model is live, and since the next day the lab has read two points more."""
    cabinet.sample(20)
    cabinet.train()
    cabinet.sample(12, bias=2, at=MONDAY + timedelta(1))
    return cabinet


def test_a_challenger_gathers_evidence_in_shadow_and_is_promoted_and_rolled_back(shifted):
    first, challenger = shifted.live, shifted.train(since=(MONDAY + timedelta(1)).date())
    shifted.sample(3, bias=2, at=MONDAY + timedelta(2))
    assert gate_of(challenger).evidence[0].headline == "In shadow, not enough evidence: 3 of 10"
    shifted.sample(8, bias=2, at=MONDAY + timedelta(2))
    paired = gate_of(challenger).evidence[0].paired
    assert (paired.samples, paired.verdict) == (11, "wins") and paired.live == pytest.approx(
        2, abs=0.4
    )

    def past():
        return [
            list(model.objects.order_by("pk").values()) for model in (Estimate, Rollup, Comparison)
        ]

    before = past()
    promote(gate_of(challenger), "a scientist")
    drain()
    assert shifted.live == challenger and past() == before
    assert "the challenger wins" in challenger.deployments.last().evidence
    assert roll_back(challenger, "a scientist") == shifted.live == first
    with pytest.raises(BadInput, match="not live"):
        roll_back(challenger, "a double click")
    assert [
        entry.what.split()[0]
        for entry in AuditEntry.objects.filter(who="a scientist").order_by("pk")
    ] == ["Made", "Rolled"]


def test_a_replay_answers_at_once_and_a_worse_model_needs_a_reason(shifted):
    shifted.sample(14, bias=2, at=MONDAY + timedelta(1))
    first, better = shifted.live, shifted.train(since=(MONDAY + timedelta(1)).date())
    shadow, replay = gate_of(better).evidence
    assert (shadow.paired.samples, replay.paired.verdict) == (0, "wins")
    promote(gate_of(better), "a scientist")
    shifted.sample(4, bias=2, at=MONDAY + timedelta(2))
    with pytest.raises(BadInput, match="why it should go live"):
        promote(gate_of(first), "a scientist", " ")
    promote(gate_of(first), "a scientist", "The lab's standard was wrong.")
    assert (shifted.live, first.deployments.last().reason) == (
        first,
        "The lab's standard was wrong.",
    )


def test_no_comparison_of_record_uses_a_model_that_learnt_from_its_sample(shifted):
    """Were a model ever scored on what it learnt, the comparison would not be out of fold."""
    promote(gate_of(shifted.train()), "the test", "test")
    shifted.sample(4, at=timezone.now() + timedelta(minutes=1))
    shifted.sample(4)
    promote(gate_of(shifted.train()), "the test", "test")
    change_setup(shifted.stream, {"travel_time_s": 5})
    drain()
    scored = Comparison.objects.exclude(estimate=None)
    assert scored.count() == 40 and scored.values("version").distinct().count() > 1
    for comparison in scored:
        training_sample = comparison.version.training_samples.filter(
            result__sample=comparison.sample
        ).first()
        assert comparison.out_of_fold == bool(training_sample)
        assert not training_sample or comparison.estimate == pytest.approx(
            training_sample.held_out[0][1], abs=1e-3
        )


def test_drift_raises_one_alert_an_episode(shifted):
    assert shifted.trust == "Drifting from the lab"
    shifted.sample(3, bias=2, at=MONDAY + timedelta(2))
    assert Alert.objects.get().kind == "drift" and Alert.objects.get().ended_at is None
    shifted.sample(16, at=MONDAY + timedelta(3))
    assert Alert.objects.get().ended_at


def test_changed_images_raise_an_alert_without_any_help_from_the_lab(cabinet):
    cabinet.sample(12)
    cabinet.train()
    for number in range(14):
        at = MONDAY + timedelta(days=1, seconds=number)
        cabinet.site.send(face(85 + number / 2, lamp=(0.75,) * 3), at=at, stream=cabinet.stream)
        drain()
    assert "changed in brightness" in Alert.objects.get(kind="images").title


def test_the_loop_closes_by_itself(cabinet):
    cabinet.sample(9)
    cabinet.wait()
    assert (
        cabinet.trust == "Not yet calibrated: 9 of 10 samples" and not TrainingRun.objects.exists()
    )
    cabinet.sample(3)
    cabinet.wait()
    assert cabinet.live.number == 1
    cabinet.sample(30, bias=2)
    cabinet.wait()
    cabinet.sample(12, bias=2)
    cabinet.wait()
    assert cabinet.live.number == 1 and ModelVersion.objects.count() == 2
    Stream.objects.update(promotes_itself=True)
    cabinet.sample(1, bias=2)
    cabinet.wait()
    assert cabinet.live.number == 2 and cabinet.live.deployments.last().deployed_by == "Beltlab"


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"roi": (50, 50, 120, 120)}, "region"),
        ({"card": (0, 0, 9, 9)}, "region"),
        ({"camera_name": "B"}, "camera"),
        ({"mm_per_px": 0.2}, "scale"),
    ],
)
def test_a_changed_set_up_puts_the_model_in_doubt(cabinet, change, part):
    change_setup(cabinet.stream, {"camera_name": "A", "mm_per_px": 0.1})
    cabinet.sample(12)
    cabinet.train()
    change_setup(cabinet.stream, change)
    drain()
    assert cabinet.trust == f"In doubt: the {part} has changed"


def test_one_sample_under_a_new_set_up_does_not_end_the_doubt(cabinet):
    change_setup(cabinet.stream, {"camera_name": "A"})
    cabinet.sample(11)
    change_setup(cabinet.stream, {"camera_name": "B"})
    cabinet.sample(1, at=timezone.now())
    cabinet.train()
    assert cabinet.trust == "In doubt: the camera has changed"


def test_a_new_plant_starts_from_its_sisters_and_never_from_another_tenant(site, outsider):
    Cabinet(outsider, "Foreign").sample(20)
    new = Cabinet(site, "New")
    new.sample(5, bias=1)
    new.wait()
    assert new.live is None
    home, site.plant = site.plant, Plant.objects.create(name="Sister")
    for name in "AB":
        Cabinet(site, name).sample(14)
    site.plant = home
    new.sample(1, bias=1)
    new.wait()
    assert new.trust == "Leans on its sister plants: 6 of 10 samples"
    assert new.live.training_samples.count() == 34 and len(new.live.figures["plants_left_out"]) == 2
    assert new.live.figures["rmse"] < 1
    page = site.browser(plant=home).get(f"/models/{new.live.pk}/").text
    assert "28 results of plants in which you have no role" in page and "Sister" not in page


def test_the_same_data_and_seed_give_the_same_file(site):
    site.weigh(range(14))
    assert site.train().version.file.name == site.train().version.file.name


def test_a_run_survives_its_worker_and_never_sits_on_the_estimates_queue(cabinet):
    cabinet.sample(12)
    run = start_run(cabinet.stream, "copper", "the test")
    assert claim_next([Queue.CPU, Queue.GPU], Turns()) is None
    assert claim_next([Queue.TRAIN], Turns())
    TrainingRun.objects.update(state="running", log="0.1 s  Fold 1 of 10")
    Job.objects.filter(state="running").update(due_at=MONDAY)
    sweep()
    Job.objects.update(due_at=MONDAY, error="")
    drain()
    run.refresh_from_db()
    assert (
        run.state == "done"
        and "Its worker stopped" in run.log
        and ModelVersion.objects.count() == 1
    )


def test_a_run_that_is_cancelled_while_it_learns_leaves_no_model(cabinet, monkeypatch):
    cabinet.sample(12)
    learn = from_samples.learn
    monkeypatch.setattr(from_samples, "learn", lambda run: cancel(run, "a scientist") or learn(run))
    assert cabinet.train() is None and not ModelVersion.objects.exists()
    assert TrainingRun.objects.get().message == "Cancelled by a scientist."


def test_reprocessing_puts_new_estimates_beside_those_of_record(shifted, monkeypatch):
    monkeypatch.setattr("beltlab.training.reprocessing.AT_A_TIME", 5)
    version = shifted.train()
    before = list(Estimate.objects.filter(of_record=True).values()), list(Rollup.objects.values())
    start_reprocessing(version, (MONDAY + timedelta(1), timezone.now()), "the test")
    drain()
    assert (
        list(Estimate.objects.filter(of_record=True).values()),
        list(Rollup.objects.values()),
    ) == before
    beside = (
        shifted.site.api().get(f"/api/v1/estimates/?model_version={version.pk}").json()["results"]
    )
    assert [estimate["of_record"] for estimate in beside] == [False] * 12


def batch(cabinet, material, day, days=1):
    start = MONDAY + timedelta(day)
    made = cabinet.stream.batches.create(
        material=material_named(material), starts_at=start, ends_at=days and start + timedelta(days)
    )
    cabinet.stream = Stream.objects.get(pk=cabinet.stream.pk)
    return made


def test_naming_the_material_later_keeps_the_model_its_past_and_its_gate(cabinet):
    Stream.objects.update(material=None)
    cabinet.stream.refresh_from_db()
    cabinet.sample(12)
    cabinet.wait()
    name_material(cabinet.stream, "Brass")
    cabinet.stream.refresh_from_db()
    drain()
    cabinet.wait()
    first = ModelVersion.objects.get()
    second = cabinet.train()
    assert cabinet.live == first and gate_of(second).live == first
    promote(gate_of(second), "a scientist")
    compare_now(cabinet.stream)
    assert set(Comparison.objects.values_list("version", flat=True)) == {first.pk}
    assert roll_back(second, "a scientist") == cabinet.live == first


def test_each_material_has_its_own_loop_even_after_its_batch_has_ended(cabinet):
    cabinet.sample(6)
    for day in range(1, 5):
        bronze = batch(cabinet, "Bronze", day).material
        cabinet.sample(5, at=MONDAY + timedelta(day))
    cabinet.wait()
    version = ModelVersion.objects.get()
    assert (version.material, version.training_samples.count()) == (bronze, 20)
    assert cabinet.trust == "Not yet calibrated: 6 of 10 samples"

    cabinet.sample(5)
    cabinet.wait()
    assert [v.training_samples.count() for v in ModelVersion.objects.order_by("pk")] == [20, 11]
    browser = cabinet.site.browser()
    assert "Copper, Bronze" in browser.get(f"/admin/streams/{cabinet.stream.pk}/").text
    assert browser.get("/admin/models/").text.count(">Live<") == 2

    batch(cabinet, "Bronze", 5)
    cabinet.sample(10, bias=2, at=MONDAY + timedelta(5))
    assert "drifts from the lab on Bronze" in Alert.objects.get(kind="drift").title
    start_reprocessing(version, (MONDAY, timezone.now()), "the test")
    drain()
    assert version.reprocessings.get().frames == 30

    url, api = f"/api/v1/streams/{cabinet.stream.pk}/training-runs/", cabinet.site.api()
    for name, status in (("bronze", 201), ("Tin", 400)):
        sent = {"quantity": "copper", "material": name}
        assert api.post(url, sent, content_type="application/json").status_code == status
    assert TrainingRun.objects.latest("pk").material == bronze


def test_another_materials_images_are_no_change(cabinet):
    cabinet.sample(12)
    cabinet.train()
    batch(cabinet, "Bronze", 1)
    cabinet.sample(12, lamp=0.75, at=MONDAY + timedelta(1))
    assert not Alert.objects.exists()


def test_one_long_batch_is_validated_day_by_day(cabinet):
    batch(cabinet, "", 0, days=None)
    for day in range(4):
        cabinet.sample(3, at=MONDAY + timedelta(day))
    cabinet.wait()
    assert len(set(cabinet.live.training_samples.values_list("captured_at__date", "fold"))) == 4


def test_correcting_the_result_that_spoilt_the_first_model_trains_again_once(cabinet):
    cabinet.sample(11)
    cabinet.sample(1, bias=-70)
    cabinet.wait()
    assert cabinet.live is None
    cabinet.site.lab("sample,copper_pct\nS11,92\n", changed="correction", reason="A typo.")
    for _ in range(3):
        drain()
        cabinet.wait()
    assert cabinet.live.number == TrainingRun.objects.count() == 2


def test_check_standards_do_not_count_towards_a_model(cabinet):
    cabinet.sample(10)
    set_purpose(Sample.objects.first(), Sample.Purpose.CHECK_STANDARD, "the lab", "It is one.")
    drain()
    cabinet.wait()
    assert "9 of 10" in cabinet.trust and not TrainingRun.objects.exists()


def test_results_that_come_during_a_run_are_reviewed_after_it(cabinet):
    cabinet.sample(12)
    running = {"material": cabinet.stream.material, "state": "running", "offered": 10}
    cabinet.stream.training_runs.create(quantity="copper", **running)
    cabinet.wait()
    TrainingRun.objects.update(state="failed")
    cabinet.wait()
    assert cabinet.live.training_samples.count() == 12


def test_a_challenger_that_refuses_as_much_as_the_live_model_is_not_frozen_for_ever(
    cabinet, monkeypatch
):
    monkeypatch.setattr("beltlab.training.automation.LONGEST_SHADOW", 6)
    cabinet.sample(12)
    _, challenger = cabinet.train(), cabinet.train()
    cabinet.sample(6, lamp=0.4)
    cabinet.wait()
    assert not gate_of(challenger).evidence[0].rounds and TrainingRun.objects.count() == 3


def test_a_challenger_does_not_keep_a_plant_leaning_on_its_sisters(cabinet):
    Cabinet(cabinet.site, "Sister").sample(14)
    cabinet.sample(6)
    first, second = cabinet.train(), cabinet.train()
    assert cabinet.live == first and second.is_provisional
    cabinet.sample(4)
    cabinet.wait()
    assert not cabinet.live.is_provisional
    roll_back(cabinet.live, "a scientist")
    cabinet.sample(1)
    cabinet.wait()
    assert cabinet.live == first and cabinet.stream.versions.count() == 4
