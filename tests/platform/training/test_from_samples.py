"""Training on a stream's own samples, and what its first models answer."""

from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from beltlab.estimates.models import Estimate
from beltlab.frames.models import Frame
from beltlab.jobs.worker import Worker
from beltlab.lab.models import Sample
from beltlab.quality.models import Comparison
from beltlab.registry.deployments import deploy
from beltlab.registry.models import Deployment, TrainingSample
from beltlab.streams.models import Batch, Material
from estimators.mass import recipes
from estimators.simulation.rubble import sieve
from tests.pictures import film, rubble
from tests.plants import MONDAY, drain


def comparison(code):
    drain()
    return Comparison.objects.get(sample__code=code)


def test_a_first_model_is_live_with_its_comparisons_by_the_time_the_run_is_done(site):
    site.weigh(range(20))
    api = site.api()
    url = f"/api/v1/streams/{site.belt.pk}/training-runs/"
    started = api.post(url, {"quantity": "mass"}, content_type="application/json")
    assert started.status_code == 201
    assert started.json()["state"] == "queued"
    run = started.json()
    while run["state"] != "done" and Worker().step():
        run = api.get(f"/api/v1/training-runs/{run['id']}/").json()
    compared = api.get(f"/api/v1/comparisons/?plant={site.plant.pk}").json()["results"]
    errors = [row["estimate"] - row["lab"] for row in compared]
    assert run["state"] == "done"
    assert run["message"].endswith("Version 1 is live.")
    assert len(compared) == 20
    assert all(row["out_of_fold"] for row in compared)
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(run["figures"]["rmse"], rel=1e-3)


def test_no_comparison_comes_from_a_model_that_saw_the_sample(site):
    """A wild lab value drags every model that learns from it, so it must not drag its own."""
    site.weigh(range(20))
    first = site.train().version
    before = comparison("S7").estimate
    site.lab("sample,mass_g\nS7,60\n", changed="correction", reason="test")
    second = site.train().version
    Deployment.objects.filter(version=first).delete()
    deploy(second, Deployment.Role.LIVE, "the test")
    site.lab("sample,mass_g\nS7,61\n", changed="repeat")
    assert comparison("S7").version == second
    assert comparison("S7").estimate == before


def test_earlier_frames_get_estimates_and_keep_one_of_record(site):
    site.weigh(range(12))
    drain()
    site.train()
    of_record = Estimate.objects.filter(of_record=True)
    assert [estimate.answer.status for estimate in of_record] == ["ok"] * 12
    assert Estimate.objects.count() == 24


def test_a_later_sample_adds_up_its_frames_and_has_an_interval(site):
    site.weigh(range(12))
    site.train()
    frames = [site.send(film(seed).image, "N") for seed in (50, 51)]
    site.lab("sample,mass_g\nN,40\n")
    compared = comparison("N")
    parts = [frame.estimates.get().answer.value for frame in frames]
    assert compared.estimate == pytest.approx(sum(parts), rel=1e-4)
    assert not compared.out_of_fold
    assert compared.interval[0] < compared.estimate < compared.interval[1]

    site.send(film(52).image // 30, "N")
    assert comparison("N").estimate is None
    assert "1 of its 3 frames" in comparison("N").reason


def test_a_second_model_waits_and_then_answers_only_for_later_frames(site):
    site.weigh(range(12))
    first = site.train().version
    second = site.train().version
    assert second.deployments.get().role == Deployment.Role.CHALLENGER
    deploy(second, Deployment.Role.LIVE, "the test")
    late = site.send(film(50).image, at=MONDAY)
    new = site.send(film(50).image, at=timezone.now())
    drain()
    assert late.estimates.get().version == first
    assert new.estimates.get().version == second
    assert Estimate.objects.filter(version=second).count() == 1


def test_too_few_samples_fail_with_the_count(site):
    site.weigh(range(4))
    run = site.train()
    assert run.state == "failed"
    assert "4 of 10 samples" in run.message


def test_a_model_no_better_than_the_mean_stays_off(site):
    for seed in range(16):
        site.send(film(seed).image, f"S{seed}", MONDAY + timedelta(minutes=seed))
    site.lab("sample,mass_g\n" + "\n".join(f"S{seed},{10 + seed * 7 % 4}" for seed in range(16)))
    assert "not live" in site.train().message
    assert not Deployment.objects.exists()


def test_it_learns_from_features_alone_without_check_standards_and_with_batches_together(site):
    site.weigh(range(16))
    drain()
    Frame.objects.update(image="")
    Sample.objects.filter(code="S15").update(purpose=Sample.Purpose.CHECK_STANDARD)
    Batch.objects.create(stream=site.belt, starts_at=MONDAY, ends_at=MONDAY + timedelta(minutes=4))
    site.train()
    folds = dict(TrainingSample.objects.values_list("result__sample__code", "fold"))
    assert len(folds) == 15
    assert "S15" not in folds
    assert len({folds[f"S{seed}"] for seed in range(4)}) == 1


def test_a_model_of_one_material_does_not_answer_for_another(site):
    site.belt.material = Material.objects.create(name="Film")
    site.belt.save()
    site.weigh(range(12))
    site.train()
    then = MONDAY + timedelta(days=1)
    paper = Material.objects.create(name="Paper")
    Batch.objects.create(
        stream=site.belt, material=paper, starts_at=then, ends_at=then + timedelta(1)
    )
    frame = site.send(film(50).image, at=then)
    drain()
    assert "no model yet" in frame.estimates.get().answer.reason


def test_a_stream_calibrates_its_curve_to_its_sieve_results(site):
    rows = ["sample,sieve_mm,passing_pct"]
    for seed in range(12):
        frame = rubble(seed, 12 + seed)
        site.send(frame.image, f"S{seed}", stream=site.crusher)
        passing = 20 + 0.8 * np.array(sieve([frame], [1, 8, 16]))
        rows += [f"S{seed},{size},{pct:.1f}" for size, pct in zip([1, 8, 16], passing, strict=True)]
    site.lab("\n".join(rows))
    drain()
    page = site.browser().get(f"/admin/streams/{site.crusher.pk}/").text
    assert "The drift chart needs 9 more samples." in page
    assert site.train(site.crusher).message.endswith("is live.")
    assert comparison("S3").out_of_fold
    assert comparison("S3").estimate[0] == pytest.approx(20, abs=2)
    new = site.send(rubble(77).image, stream=site.crusher)
    drain()
    assert len(new.estimates.get().answer.interval) == 3


@pytest.mark.usefixtures("pretrained")
def test_a_model_with_pretrained_features_gets_them_for_earlier_and_later_frames(
    site, settings, monkeypatch
):
    settings.PRETRAINED = True
    monkeypatch.setattr(recipes, "TIERS", [(recipes.LEARNT_ELSEWHERE, 1.0)])
    earlier = site.send(film(50).image)
    site.weigh(range(24))
    assert "pretrained" in site.train().version.summary
    later = site.send(film(51).image)
    drain()
    assert earlier.estimates.get(of_record=True).answer.status == "ok"
    assert later.estimates.get(of_record=True).answer.status == "ok"


def test_one_photo_under_many_codes_is_one_sample(site):
    for n in range(16):
        site.send(film(n % 4).image, f"S{n}", MONDAY + timedelta(minutes=n))
    site.lab("sample,mass_g\n" + "\n".join(f"S{n},{film(n % 4).mass_g:.2f}" for n in range(16)))
    assert "4 of 10 samples" in site.train().message


def test_the_overview_warns_once_most_samples_are_refused(site):
    site.weigh(range(12))
    site.train()
    for n in range(6):
        site.send(film(n).image // 30, f"D{n}", MONDAY + timedelta(hours=1))
    site.lab("sample,mass_g\n" + "\n".join(f"D{n},5" for n in range(6)))
    drain()
    browser = site.browser()
    # A card has one state, and the camera's trouble is the cause.
    assert "Check the camera" in browser.get("/").text
    assert "Refuses most samples" in browser.get(f"/streams/{site.belt.pk}/").text
