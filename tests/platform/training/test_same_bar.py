"""Every model must clear the same bar, wherever it learnt."""

from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from beltlab.jobs.models import Queue
from beltlab.jobs.worker import Worker
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.versions import outliner_of
from beltlab.streams.outliners import Outliner
from beltlab.streams.setups import create_stream
from beltlab.training.exchange import model_file, upload_model
from beltlab.training.gate import gate_of, promote
from beltlab.training.models import TrainingRun
from beltlab.training.runs import start_run
from estimators.errors import BadInput
from estimators.psd.model import UNCALIBRATED
from estimators.psd.outlining.learning.finetuning import STEPS
from tests.admin_runs import add_run, zipped
from tests.network_upgrade import SAMPLES, SIEVES_MM, Crusher, before_the_upgrade, stones, upgrade
from tests.pictures import encoded, film
from tests.plants import MONDAY, drain
from tests.sampled_streams import Cabinet


def sieve_as_the_camera_sees(crusher):
    """Send samples whose lab differs from network 2's uncalibrated curve only by its noise."""
    judge = Crusher(crusher.site, "Judge").stream
    frames = [crusher.site.send(stones(number).image, stream=judge) for number in range(SAMPLES)]
    drain()
    rng = np.random.default_rng(0)
    rows = ["sample,sieve_mm,passing_pct"]
    for number, frame in enumerate(frames):
        seen = UNCALIBRATED.on_sieves(SIEVES_MM).estimate([frame.features.get().load()]).value
        lab_pct = np.sort(np.clip(seen + rng.normal(0, 1, len(SIEVES_MM)), 0, 100))
        rows += [
            f"S{number},{size},{pct:.1f}" for size, pct in zip(SIEVES_MM, lab_pct, strict=True)
        ]
    return "\n".join(rows)


def send_samples(crusher, lab_file):
    for number in range(SAMPLES):
        taken_at = MONDAY + timedelta(seconds=number)
        crusher.site.send(stones(number).image, f"S{number}", taken_at, crusher.stream)
    crusher.site.lab(lab_file)
    drain()


def test_a_correction_that_is_worse_than_none_gives_way_to_the_plain_curve_with_intervals(site):
    crusher = Crusher(site)
    send_samples(crusher, sieve_as_the_camera_sees(crusher))
    version = crusher.train()
    estimate = crusher.estimate()
    plain = UNCALIBRATED.on_sieves(SIEVES_MM).estimate([estimate.features.load()])
    assert crusher.live == version
    assert "only gains intervals" in version.run.message
    assert version.figures["rmse"] == version.figures["baseline_rmse"]
    assert estimate.answer.value == pytest.approx(plain.value, abs=0.05)
    assert len(estimate.answer.interval) == len(SIEVES_MM)


def test_a_stream_moves_to_outlines_that_need_no_correction(site):
    crusher = Crusher(site)
    lab_file = sieve_as_the_camera_sees(crusher)
    with before_the_upgrade():
        send_samples(crusher, lab_file)
        crusher.train()
    crusher.promote_by_itself()
    upgrade()
    assert outliner_of(crusher.live) == Outliner(2)
    assert crusher.live.figures["is_uncorrected"]


def film_set(masses_g):
    files = {f"{seed}.png": encoded(film(seed).image) for seed in masses_g}
    rows = [f"{seed}.png,{mass_g:.2f}" for seed, mass_g in masses_g.items()]
    return zipped(files | {"labels.csv": "\n".join(["image,mass_g", *rows])})


@pytest.mark.parametrize(
    ("masses_g", "cause"),
    [
        ({seed: film(seed).mass_g for seed in (31, 35, 38, 41)}, "from 4 samples, and needs 10"),
        ({seed: 10 + seed * 7 % 4 for seed in range(16)}, "for guessing the mean. Version"),
        ({seed: 3 * film(seed).mass_g for seed in range(14)}, "On the stream's latest 12 samples"),
    ],
)
def test_an_upload_that_does_not_pass_leaves_the_challenger_in_its_place(site, masses_g, cause):
    site.weigh(range(12))
    site.train()
    challenger = site.train().version
    browser = site.browser()
    _, run = add_run(browser, site.belt, "mass", upload=film_set(masses_g))
    assert cause in run.message
    assert DeploymentHistory(site.belt, "mass").challenger(None) == challenger
    assert "Did not pass" in browser.get(f"/admin/models/{run.version_id}/").text
    with pytest.raises(BadInput, match="why it should go live"):
        promote(gate_of(run.version), "a scientist")


def test_an_upload_that_passes_becomes_the_challenger(site):
    site.weigh(range(12))
    upload = film_set({seed: film(seed).mass_g for seed in range(20, 36)})
    _, run = add_run(site.browser(), site.belt, "mass", upload=upload)
    assert DeploymentHistory(site.belt, "mass").challenger(None) == run.version


def test_a_model_file_that_refuses_the_latest_frames_is_neither_taken_nor_promoted(site):
    crusher = Crusher(site)
    crusher.sample(SAMPLES)
    file = model_file(crusher.train())
    other_scale = create_stream(site.plant, "Far away", ["psd"], mm_per_px=2.0)
    before_any_frame = upload_model(other_scale, file, "a scientist")
    for number in range(3):
        site.send(stones(number).image, at=timezone.now(), stream=other_scale)

    refusal = "refuses 3 of the stream's latest 3 frames: the image has another scale"
    with pytest.raises(BadInput, match=refusal):
        upload_model(other_scale, file, "a scientist")
    with pytest.raises(BadInput, match=refusal):
        promote(gate_of(before_any_frame), "a scientist")


def test_a_model_file_that_misses_the_streams_samples_is_not_taken(site, cabinet):
    cabinet.sample(12)
    other = Cabinet(site, "Other")
    other.sample(12, bias=-20)
    with pytest.raises(BadInput, match="for guessing the mean"):
        upload_model(cabinet.stream, model_file(other.train()), "a scientist")


def test_a_run_just_after_a_lab_import_is_followed_by_no_other(site, cabinet):
    site.weigh(range(12))
    run = start_run(site.belt, "mass", "the test")
    Worker().step([Queue.TRAIN])
    drain()
    cabinet.review()
    assert TrainingRun.objects.get() == run
    assert TrainingRun.objects.get().offered == 12


def test_the_form_names_the_usual_number_of_steps():
    assert f"Empty for {STEPS}." in str(TrainingRun._meta.get_field("steps").help_text)
