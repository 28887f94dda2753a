from datetime import timedelta

import pytest

from beltlab.estimates.recording import estimate_frames
from beltlab.frames.models import Frame
from beltlab.jobs.models import Job
from beltlab.lab.models import LabImport, LabResult, Sample, valid_results
from beltlab.lab_reader.results import Rejected
from beltlab.quality.models import Comparison
from estimators.simulation.rubble import sieve
from tests.lab_results import compared_lab_values, post_lab_file
from tests.pictures import film, rubble
from tests.plants import MONDAY, drain

WEEK = timedelta(days=7)


def test_a_file_is_imported_once_and_kept(site):
    first = post_lab_file(site, "sample,mass_g\nA,12\n")
    second = post_lab_file(site, "sample,mass_g\nA,12\n")
    assert first.status_code == 201
    assert second.status_code == 200
    assert first.json() == second.json()
    assert Sample.objects.get().code == "A"
    assert LabResult.objects.get().mass_g == 12
    with LabImport.objects.get().file.open() as original:
        assert original.read() == b"sample,mass_g\nA,12\n"


def test_a_growing_file_adds_only_its_new_rows(site):
    site.lab("sample,mass_g\nA,12\n")
    grown = site.lab("sample,mass_g\nA,12\nB,13\n")
    assert grown.added == 1
    assert grown.already_known == 1
    assert LabResult.objects.count() == 2


@pytest.mark.parametrize("text", ["sample,mass_g\nB,1\nC,x\n", "sample,mass_g\nB,1\nA,99\n", ""])
def test_one_problem_and_nothing_is_imported(site, text):
    site.lab("sample,mass_g\nA,12\n")
    answer = post_lab_file(site, text)
    assert answer.status_code == 400
    assert len(answer.json()["problems"]) == 1
    assert Sample.objects.count() == 1
    assert LabResult.objects.count() == 1
    assert LabImport.objects.count() == 1


@pytest.mark.parametrize("lab_first", [True, False])
def test_a_sieve_result_meets_its_frames_in_either_order(site, lab_first):
    frames = [rubble(1), rubble(2)]
    sieves = [4, 10, 20]
    truth = [round(passing, 1) for passing in sieve(frames, sieves)]
    rows = "".join(f"A,{size},{passing}\n" for size, passing in zip(sieves, truth, strict=True))
    lab_file = "sample,sieve_mm,passing_pct\n" + rows

    if lab_first:
        site.lab(lab_file)
        drain()
    for frame in frames:
        site.send(frame.image, "A", stream=site.crusher)
        drain()
    if not lab_first:
        site.lab(lab_file)
        drain()

    (comparison,) = site.api().get(f"/api/v1/comparisons/?plant={site.plant.pk}").json()["results"]
    assert comparison["sample"] == "A"
    assert comparison["quantity"] == "psd"
    assert comparison["frames"] == 2
    assert comparison["sieves_mm"] == sieves
    assert comparison["lab"] == truth
    assert comparison["estimate"] == pytest.approx(truth, abs=12)
    assert all(frame.pinned for frame in site.crusher.frames.all())


def test_a_repeat_test_is_averaged_and_a_correction_replaces(site):
    site.send(film(1).image, "A")
    site.lab("sample,mass_g\nA,100\n")
    site.lab("sample,mass_g\nA,10\n", changed="correction", reason="a zero too many")
    assert compared_lab_values() == [10]
    site.lab("sample,mass_g\nA,11\n", changed="repeat")
    assert compared_lab_values() == [10.5]
    assert LabResult.objects.get(replaces__mass_g=100).reason == "a zero too many"
    assert valid_results().count() == 2


def test_a_restarted_code_is_a_new_sample_even_while_its_frame_is_queued(site):
    site.send(film(1).image, "1")
    site.lab("sample,mass_g\n1,10\n")
    site.send(film(2).image, "1", MONDAY + WEEK)
    site.lab("sample,mass_g\n1,20\n")
    assert compared_lab_values() == [10, 20]


def test_a_sample_may_run_over_midnight(site):
    midnight = MONDAY.replace(hour=23)
    for seed, minutes in enumerate((-1, 1)):
        site.send(film(seed).image, "1", midnight + timedelta(minutes=minutes))
    drain()
    site.lab("sample,sampled_on,mass_g\n1,2026-03-03,5\n")
    assert Sample.objects.get().links.count() == 2
    assert compared_lab_values() == [5]


def test_an_ambiguous_code_needs_its_date(site):
    for seed, time in enumerate((MONDAY, MONDAY + WEEK)):
        site.send(film(seed).image, "1", time)
    with pytest.raises(Rejected, match="sampled_on"):
        site.lab("sample,mass_g\n1,20\n")
    site.lab("sample,sampled_on,mass_g\n1,2026-03-09,20\n1,2026-03-02,10\n")
    assert compared_lab_values() == [10, 20]


def test_codes_of_other_tenants_are_other_samples(site, outsider):
    outsider.send(film(1).image, "A")
    site.lab("sample,mass_g\nA,10\n")
    drain()
    assert not Comparison.across_tenants.exists()


def test_a_value_that_an_older_namesake_has_is_not_silently_dropped(site):
    site.send(film(1).image, "1")
    site.lab("sample,mass_g\n1,10\n")
    site.send(film(2).image, "1", MONDAY + WEEK)
    with pytest.raises(Rejected, match="sampled_on"):
        site.lab("sample,mass_g\n1,10.0\n")


def test_a_long_forgotten_sample_does_not_take_a_new_result(site):
    site.send(film(1).image, "1")
    drain()
    Sample.objects.update(created_at=MONDAY)
    with pytest.raises(Rejected, match="last used on 2026-03-02"):
        site.lab("sample,mass_g\n1,10\n")


def test_a_correction_can_go_back_to_an_earlier_file(site):
    site.send(film(1).image, "A")
    for mass_g in (10, 20, 10, 10):
        site.lab(f"sample,mass_g\nA,{mass_g}\n", changed="correction", reason="weighed again")
    assert compared_lab_values() == [10]
    assert LabResult.objects.count() == 3


def test_a_code_that_comes_while_its_frame_is_being_estimated_is_compared(site):
    site.lab("sample,sieve_mm,passing_pct\nA,8,20\n")
    frame = site.send(rubble(1).image, stream=site.crusher)
    commit = estimate_frames([frame.pk])
    Job.objects.all().delete()
    Frame.objects.update(sample_code="A")
    commit()
    assert compared_lab_values() == [[20]]
