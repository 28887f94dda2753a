"""Two outline networks on one server: who measures what, and the way from one to the other."""

import base64
import itertools
import zlib
from contextlib import contextmanager
from datetime import timedelta
from functools import cache

import pytest
import safetensors.numpy
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from beltlab.accounts.models import Role
from beltlab.alerts.models import Alert
from beltlab.estimates import answering, measuring, totals
from beltlab.estimates.models import Estimate, FrameFeatures, Rollup
from beltlab.estimates.outlines import outlines_of
from beltlab.estimates.rollups import mark_stale
from beltlab.estimates.setup_preview import TRIED, try_setup
from beltlab.jobs.queueing import skip_waits
from beltlab.jobs.worker import Worker
from beltlab.lab.models import Sample
from beltlab.lab.revising import set_purpose
from beltlab.pipeline import ask_for_renewals, ask_for_reviews
from beltlab.quality.comparing import compare_now
from beltlab.quality.models import Comparison, StreamStatus
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.versions import outliner_of
from beltlab.streams.models import Stream
from beltlab.streams.outliners import Outliner
from beltlab.streams.setups import change_setup, create_stream
from beltlab.training import renewal
from beltlab.training.exchange import model_file, upload_model
from beltlab.training.gate import Evidence, Gate, gate_of, promote, roll_back
from beltlab.training.renewal_state import RenewalStage, renewal_of
from beltlab.training.reprocessing import start_reprocessing
from beltlab.training.runs import start_run
from estimators.files.disk import Blob
from estimators.imaging.camera import Setup
from estimators.imaging.measuring import measure_frame
from estimators.psd import first_network
from estimators.simulation.rubble import sieve
from tests.pictures import rubble
from tests.plants import MONDAY, drain

SIEVES_MM = (4, 8, 16, 31.5)
SAMPLES = 12
_MEASURED = {}


def stones(number):
    return rubble(number, 11 + number * 5 % 12, side=256, depth_mm=5)


@cache
def released_weights():
    """Those of network 1, a little changed, as fine-tuning would leave them."""
    tensors = safetensors.numpy.load_file(f"{first_network.__path__[0]}/weights.safetensors")
    for name, tensor in tensors.items():
        if name.endswith("bias"):
            tensors[name] = (tensor * 1.02).astype(tensor.dtype)
    return Blob(safetensors.numpy.save(tensors))


@pytest.fixture(autouse=True)
def outline_each_photo_once(monkeypatch):
    def remembered(image, camera, quantities, shown):
        key = hash(image.tobytes()), camera, tuple(quantities)
        if key not in _MEASURED:
            _MEASURED[key] = measure_frame(image, camera, quantities, shown)
        return _MEASURED[key]

    monkeypatch.setattr(measuring, "measure_frame", remembered)


@contextmanager
def before_the_upgrade():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(answering, "NEWEST_NETWORK", 1)
        patch.setattr("beltlab.training.renewal_state.NEWEST_NETWORK", 1)
        yield


def upgrade():
    ask_for_renewals()
    drain()


class Crusher:
    def __init__(self, site, name="Crusher", **setup):
        self.site = site
        self.numbers = vars(site).setdefault("numbers", itertools.count())
        self.pk = create_stream(
            site.plant, name, ["psd"], material="Rock", mm_per_px=0.6, **setup
        ).pk

    @property
    def stream(self):
        return Stream.objects.get(pk=self.pk)

    @property
    def live(self):
        return DeploymentHistory(self.stream, "psd").live(None)

    @property
    def challenger(self):
        return DeploymentHistory(self.stream, "psd").challenger(None)

    @property
    def stage(self):
        return renewal_of(self.stream, self.stream.material_id).stage

    def sample(self, count, at=MONDAY):
        rows = ["sample,sieve_mm,passing_pct"]
        for number in itertools.islice(self.numbers, count):
            photo = stones(number)
            self.site.send(photo.image, f"S{number}", at + timedelta(seconds=number), self.stream)
            passing = zip(SIEVES_MM, sieve([photo], SIEVES_MM), strict=True)
            # The lab finds fines that no network sees, so a calibration always helps.
            rows += [f"S{number},{size},{25 + 0.75 * pct:.1f}" for size, pct in passing]
        self.site.lab("\n".join(rows))
        drain()

    def train(self, **options):
        run = start_run(self.stream, "psd", "the test", **options)
        drain()
        run.refresh_from_db()
        assert run.state == "done", run.message
        return run.version

    def estimate(self, at=None):
        frame = self.site.send(stones(102).image, at=at or timezone.now(), stream=self.stream)
        drain()
        return frame.estimates.get(of_record=True)

    def lose_images(self):
        self.stream.frames.update(image="", image_gone=True)

    def promote_by_itself(self):
        Stream.objects.filter(pk=self.pk).update(promotes_itself=True)

    def heartbeat(self, **report):
        url = f"/api/v1/streams/{self.pk}/heartbeat/"
        return self.site.api().post(url, report, content_type="application/json").json()


@pytest.fixture
def uncalibrated(site):
    crusher = Crusher(site)
    with before_the_upgrade():
        crusher.sample(SAMPLES)
    return crusher


@pytest.fixture
def calibrated(uncalibrated):
    with before_the_upgrade():
        uncalibrated.train()
    return uncalibrated


def history():
    return {
        "estimates": list(Estimate.objects.order_by("pk").values()),
        "comparisons": list(Comparison.objects.order_by("pk").values()),
        "roll-ups": list(Rollup.objects.order_by("span", "starts_at").values_list("summary")),
    }


def work_out_again(crusher):
    mark_stale(crusher.stream, crusher.stream.frames.values_list("captured_at", flat=True))
    compare_now(crusher.stream)
    drain()


def test_the_new_model_stands_by_and_history_stays_as_it_was(calibrated):
    first, before = calibrated.live, history()
    upgrade()
    work_out_again(calibrated)
    gate = gate_of(calibrated.challenger)
    assert history() == before
    assert calibrated.live == first
    assert outliner_of(gate.version) == Outliner(2)
    assert gate.best.way == "Out of fold"
    assert gate.best.paired.samples == SAMPLES
    assert "stands by" in Alert.objects.get(ended_at=None).title
    assert calibrated.estimate().features.extractor == 1


def test_the_gate_scores_each_side_as_its_own_training_did(calibrated):
    upgrade()
    paired = gate_of(calibrated.challenger).best.paired
    assert paired.live == pytest.approx(calibrated.live.figures["mae"], abs=0.02)
    assert paired.challenger == pytest.approx(calibrated.challenger.figures["mae"], abs=0.02)


def test_a_stream_that_promotes_by_itself_moves_on_and_says_so(calibrated):
    first = calibrated.live
    answer = calibrated.estimate(MONDAY + timedelta(hours=1)).answer
    before = history()
    calibrated.promote_by_itself()
    upgrade()
    work_out_again(calibrated)
    late = calibrated.estimate(MONDAY + timedelta(hours=2))
    assert history()["comparisons"] == before["comparisons"]
    assert outliner_of(calibrated.live) == Outliner(2)
    assert "has gone live" in Alert.objects.get().title
    assert calibrated.estimate().features.extractor == 2
    assert late.version == first
    assert late.answer == answer


@pytest.mark.parametrize(
    ("worse_by", "is_fit"), [((-0.5, -0.4), True), ((-0.5, 0.6), True), ((0.5, 0.4), False)]
)
def test_new_outlines_need_only_be_no_worse_within_noise(site, worse_by, is_fit):
    rounds = [("S", 2, 2 + more) for more in worse_by * 6]
    version = DeploymentHistory(site.crusher, "psd").shipped
    gate = Gate(version, version, [Evidence("", "", rounds)], renews_outlines=True)
    assert gate.is_fit_to_renew == is_fit
    assert gate.needs_reason != is_fit


def test_the_upgrade_trains_once_however_often_it_is_started(calibrated, monkeypatch):
    monkeypatch.setattr(renewal, "MEASURED_AT_A_TIME", 5)
    renewal.renew([calibrated.pk])  # Its worker dies before the commit.
    assert FrameFeatures.objects.filter(extractor=2).count() == 5
    worker = Worker()
    for _ in range(12):
        ask_for_renewals()
        skip_waits()
        worker.step()
    upgrade()
    assert calibrated.stream.training_runs.filter(started_by="Beltlab").count() == 1
    assert Alert.objects.count() == 1


def test_a_rollback_brings_the_old_answers_back_and_is_not_undone(calibrated):
    first = calibrated.live
    answer = calibrated.estimate().answer
    calibrated.promote_by_itself()
    upgrade()
    roll_back(calibrated.live, "a scientist")
    calibrated.train()
    upgrade()
    assert calibrated.live == first
    assert calibrated.stage == RenewalStage.KEPT
    assert calibrated.estimate().answer == answer
    assert outliner_of(calibrated.train(keeps_outliner=True)) == Outliner(1)


def test_trials_outlines_and_reprocessing_use_each_models_own_network(calibrated):
    first = calibrated.live
    old = calibrated.estimate()
    setup = calibrated.stream.current_setup
    _, tried = try_setup(old.frame, {name: getattr(setup, name) for name in TRIED})
    upgrade()
    promote(gate_of(calibrated.challenger), "a scientist")
    new = calibrated.estimate()
    start_reprocessing(first, (new.captured_at, timezone.now()), "a scientist")
    drain()
    assert tried["psd"].particles == old.answer.particles
    assert new.answer.particles != old.answer.particles
    assert len(outlines_of(old.frame).particles) == old.answer.particles
    assert len(outlines_of(new.frame).particles) == new.answer.particles
    assert new.frame.estimates.get(version=first).answer == old.answer
    assert not Alert.objects.filter(ended_at=None).exists()


def test_the_shadow_measures_later_samples_with_both_networks(calibrated):
    upgrade()
    calibrated.sample(2, at=MONDAY + timedelta(days=1))
    StreamStatus.objects.exclude(news_since=None).update(news_until=MONDAY)
    ask_for_reviews()
    drain()
    assert gate_of(calibrated.challenger).evidence[0].paired.samples == 2


def test_an_uploaded_model_of_network_1_is_measured_for(calibrated):
    answer = calibrated.estimate().answer
    other = Crusher(calibrated.site, "Other")
    other.estimate()
    uploaded = upload_model(other.stream, model_file(calibrated.live), "a scientist")
    promote(gate_of(uploaded), "a scientist")
    assert other.estimate().answer == answer


def test_a_stream_without_calibration_moves_on_at_once_and_keeps_its_past(uncalibrated):
    before = history()
    upgrade()
    work_out_again(uncalibrated)
    assert history() == before
    change_setup(uncalibrated.stream, {"travel_time_s": 9}, whole_past=True)
    drain()
    assert history()["roll-ups"] == before["roll-ups"]
    assert uncalibrated.estimate(MONDAY + timedelta(seconds=30)).features.extractor == 2
    minute = totals.total(uncalibrated.stream, "psd", (MONDAY, MONDAY + timedelta(minutes=1)))
    answers = [e.answer for e in Estimate.objects.filter(of_record=True)]
    assert minute.curve.particles == sum(answer.particles for answer in answers)


def test_a_first_model_of_network_2_leaves_no_comparison_blank(uncalibrated):
    set_purpose(Sample.objects.get(code="S0"), Sample.Purpose.CHECK_STANDARD, "the test", "Why not")
    uncalibrated.stream.frames.filter(sample_code="S1").update(image="", image_gone=True)
    before = history()
    version = uncalibrated.train()
    work_out_again(uncalibrated)
    compared = {row.sample.code: row for row in Comparison.objects.all()}
    assert outliner_of(version) == Outliner(2)
    assert version.figures["samples"] == SAMPLES - 2
    assert {row.reason for row in compared.values()} == {""}
    assert compared["S0"].version == version
    assert compared["S1"].version.number == 0
    assert history()["roll-ups"] == before["roll-ups"]


def test_without_images_a_stream_stays_until_it_has_new_samples(calibrated):
    calibrated.lose_images()
    upgrade()
    assert calibrated.stage == RenewalStage.FEW_IMAGES
    assert "needs 10 samples" in Alert.objects.get().detail
    assert outliner_of(calibrated.train()) == Outliner(1)
    calibrated.sample(SAMPLES, at=MONDAY + timedelta(days=1))
    upgrade()
    assert outliner_of(calibrated.challenger) == Outliner(2)
    assert calibrated.challenger.figures["samples"] == SAMPLES


def test_a_lost_image_file_costs_the_upgrade_only_its_own_sample(calibrated, monkeypatch):
    monkeypatch.setattr(renewal, "MEASURED_AT_A_TIME", 1)
    frame = calibrated.stream.frames.get(sample_code="S0")
    data = frame.read()
    default_storage.delete(frame.image.name)
    upgrade()
    assert outliner_of(calibrated.challenger) == Outliner(2)
    assert calibrated.challenger.figures["samples"] == SAMPLES - 1
    default_storage.save(frame.image.name, ContentFile(data))
    assert calibrated.train().figures["samples"] == SAMPLES


def test_a_new_stream_borrows_its_sisters_samples_on_its_own_network(calibrated):
    new = Crusher(calibrated.site, "New")
    new.sample(5)
    version = new.train()
    assert outliner_of(version) == Outliner(2)
    assert version.training_samples.filter(stream=calibrated.pk).count() == SAMPLES


def test_other_weights_change_no_answer_until_a_model_of_them_is_promoted(calibrated):
    answer = calibrated.estimate().answer
    change_setup(calibrated.stream, {"outline_weights": released_weights()})
    drain()
    weights = calibrated.stream.current_setup.outline_weights.name
    assert calibrated.estimate().answer == answer
    assert calibrated.stream.statuses.get().changed == ""
    assert outliner_of(calibrated.challenger) == Outliner(1, weights)
    promote(gate_of(calibrated.challenger), "a scientist", "They fit the rock better.")
    assert calibrated.estimate().answer != answer
    assert calibrated.stream.statuses.get().changed == ""


def test_released_weights_are_kept_until_a_scientist_moves_on(site):
    tuned = Crusher(site, outline_weights=released_weights())
    tuned.sample(SAMPLES)
    tuned.train()
    answer = tuned.estimate().answer
    upgrade()
    before = history()
    scientist = site.browser(Role.DATA_SCIENTIST)
    assert "Stop using the fine-tuned weights" in scientist.get(f"/admin/streams/{tuned.pk}/").text
    scientist.post(f"/admin/streams/{tuned.pk}/drop-weights/")
    drain()
    work_out_again(tuned)
    assert history() == before
    assert tuned.estimate().answer == answer
    assert outliner_of(tuned.challenger) == Outliner(2)


def test_a_released_local_agent_holds_its_stream_to_network_1(calibrated):
    calibrated.promote_by_itself()
    assert calibrated.heartbeat(local=True)["recipe"].endswith("-psd1")
    upgrade()
    assert "Upgrade the agent" in Alert.objects.get().detail
    assert calibrated.heartbeat(local=True, network=2)["recipe"].endswith("-psd1")
    upgrade()
    assert calibrated.heartbeat(local=True, network=2)["recipe"].endswith("-psd2")


def test_a_set_up_has_only_the_parts_that_a_released_agent_knows(site):
    given = site.api().get(f"/api/v1/setups/{site.crusher.current_setup.pk}/").json()
    assert set(given) == {
        *("mm_per_px", "mm_per_px_along", "roi", "card", "dark", "flat"),
        *("outline_weights", "particle_model", "sam", "pretrained"),
    }


def test_features_of_another_network_than_their_recipes_are_rejected(site):
    crusher = Crusher(site)
    data = measure_frame(stones(0).image, Setup(0.6, network=1), ["psd"]).features["psd"]
    frame = {
        "captured_at": timezone.now().isoformat(),
        "sha256": "0" * 64,
        "size_bytes": 1,
        "recipe": crusher.heartbeat(local=True, network=2)["recipe"],
        "features": {"psd": base64.b64encode(zlib.compress(data)).decode()},
    }
    url = f"/api/v1/streams/{crusher.pk}/features/"
    sent = site.api().post(url, {"frames": [frame]}, content_type="application/json")
    assert sent.status_code == 400
    assert "another network" in sent.text
