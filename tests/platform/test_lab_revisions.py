"""Corrections, retractions and undone imports, and which results count."""

from datetime import timedelta

import pytest

from beltlab.lab import revising
from beltlab.lab.models import LabResult, Sample, valid_results
from beltlab.quality.models import Comparison
from beltlab.registry.training_set import outdated_training_samples
from beltlab.streams.setups import set_mass_basis
from beltlab.training.datasets import training_pairs
from estimators.errors import BadInput
from tests.lab_results import codes_flagged, compared_lab_values
from tests.lab_texts import sheet_of
from tests.pictures import film
from tests.plants import MONDAY


def test_below_the_limit_withdrawn_and_entered_again_loses_its_sign(site):
    site.lab("sample,copper_pct\nA,<5")
    revising.retract(LabResult.objects.get(), "Ann", "wrong sample")
    site.lab("sample,copper_pct\nA,8")
    site.lab("sample,copper_pct\nA,<5\nB,1")
    assert [str(result) for result in valid_results().filter(sample__code="A")] == ["8 % Cu"]


def test_only_valid_routine_results_are_learnt_from_and_a_change_flags_the_model(site):
    site.weigh(range(14))
    version = site.train().version
    assert not outdated_training_samples().exists()
    first, second, third = LabResult.objects.order_by("pk")[:3]
    revising.retract(first, "Ann", "spilt")
    (reading,) = sheet_of(b"sample,mass_g\nx,99").results
    revising.correct(second, reading, "Ann", "misread")
    revising.set_purpose(third.sample, "check-standard", "Ann", "it was")
    site.send(film(20).image, "X")
    site.lab("sample,mass_g,status\nX,5,invalid")
    assert compared_lab_values()[0] == 99
    assert Comparison.objects.count() == 13
    outdated = outdated_training_samples().filter(version=version)
    assert {training_sample.result for training_sample in outdated} == {first, second, third}
    learnable = {pair.sample.code for pair in training_pairs(site.belt, "mass", None)}
    assert learnable == {f"S{n}" for n in (1, *range(3, 14))}
    assert codes_flagged("invalid") == ["X"]
    page = site.browser().get(f"/streams/{site.belt.pk}/frames/")
    assert "Learnt from a result that has changed" in page.text


def test_undoing_an_import_puts_back_what_it_replaced_and_lets_the_file_in_again(site):
    site.lab("sample,mass_g\nA,10")
    text = "sample,mass_g\nA,20\nB,5"
    mistake = site.lab(text, changed="correction", reason="r")
    revising.undo_import(mistake, "Ann", "wrong unit")
    assert [result.mass_g for result in valid_results()] == [10]
    assert site.lab(text, changed="repeat").added == 2


def test_a_mass_is_compared_only_on_the_streams_basis(site):
    for code in "AB":
        site.send(film(ord(code)).image, code)
    site.lab("sample,dry mass g,moisture %\nA,80,20\nB,80,")
    assert compared_lab_values() == [100]
    set_mass_basis(site.belt, "dry")
    assert compared_lab_values() == [80, 80]


def test_a_mistyped_code_is_mended_by_taking_the_other_samples_frames(site):
    frame = site.send(film(1).image, "Al")
    site.lab("sample,mass_g\nA1,10")
    assert codes_flagged("unmatched") == ["A1"]
    assert codes_flagged("untested") == ["Al"]
    revising.match_to_frames(Sample.objects.get(code="A1"), [frame], "Ann", "l for 1")
    assert compared_lab_values() == [10]
    assert codes_flagged("unmatched") == []
    assert codes_flagged("untested") == []


def test_a_match_must_be_on_a_stream_that_measures_what_was_tested(site):
    frame = site.send(film(1).image, stream=site.crusher)
    site.lab("sample,mass_g\nA,10")
    sample = Sample.objects.get()
    with pytest.raises(BadInput, match="does not measure"):
        revising.match_to_frames(sample, [frame], "Ann", "this one")
    with pytest.raises(BadInput, match="does not measure"):
        span = (MONDAY, MONDAY + timedelta(seconds=10))
        revising.match_to_window(sample, site.crusher, span, "Ann", "this one")
    assert site.crusher.name not in site.browser().get(f"/samples/{sample.pk}/match/").text


def test_close_repeats_are_not_said_to_agree_within_nothing(site):
    site.lab("sample,copper_pct\nA,58.133")
    site.lab("sample,copper_pct\nA,58.15", changed="repeat")
    assert (
        "by more than 0.3 points" in site.browser().get(f"/samples/{Sample.objects.get().pk}/").text
    )
