"""Files that are mended, undone and sent again. `test_lab_history.py` tries any order."""

from datetime import timedelta
from importlib import import_module
from itertools import permutations

import pytest
from django.apps import apps
from django.utils import timezone

from beltlab.lab import revising
from beltlab.lab.models import LabImport, LabResult, Sample, Submission, valid_results
from beltlab.lab.windows import take_sample
from beltlab.lab_reader.results import Rejected
from beltlab.streams.setups import create_stream
from tests.lab_results import compared_lab_values
from tests.pictures import film
from tests.plants import MONDAY, drain

CORRECTION = {"changed": "correction", "reason": "mended"}
TIMED = "sample,sampled_at,mass_g\nA,2026-03-02 {},100"


def undo(source):
    revising.undo_import(source, "Ann", "wrong file")


def masses():
    return sorted(result.mass_g for result in valid_results())


def history():
    return list(Sample.objects.get(code="A").changes.order_by("pk").values_list("what", flat=True))


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_latest_import_that_is_left_stands(site, order):
    sources = [site.lab(f"sample,mass_g\nA,{n}", lab=f"Lab {n}", **CORRECTION) for n in range(3)]
    left = {0, 1, 2}
    for number in order:
        undo(sources[number])
        left.remove(number)
        expected = [(max(left), f"Lab {max(left)}")] if left else []
        assert list(valid_results().values_list("mass_g", "lab__name")) == expected


def test_an_undo_takes_back_what_the_file_said_of_its_sample_and_says_who_and_why(site):
    source = site.lab("sample,sampled_at,mass_g,purpose\nA,2026-03-02 09:00,100,standard")
    undo(source)
    sample = Sample.objects.get()
    assert (sample.purpose, sample.sampled_on, sample.stream) == ("routine", None, None)
    assert history() == [
        "Its time, 2026-03-02 09:00:00, was taken back. "
        "Its belt, ours film belt, was taken back. Its purpose became 'Routine'."
    ]
    page = site.browser().get(f"/lab/imports/{source.pk}/").text
    assert "Undone by Ann on" in page
    assert "wrong file" in page


@pytest.mark.parametrize("mended", ["09:03", "11:00"])
def test_a_mended_time_is_asked_about_corrected_and_undone(site, mended):
    site.lab(TIMED.format("09:00"))
    with pytest.raises(Rejected, match="on record as taken at 09:00") as refusal:
        site.lab(TIMED.format(mended))
    assert "correction" in refusal.value.questions[0].options
    source = site.lab(TIMED.format(mended), **CORRECTION)
    assert history() == [
        f"Its time became 2026-03-02 {mended}:00, in place of 2026-03-02 09:00:00."
    ]

    site.lab(TIMED.format("09:00") + "\nB,2026-03-02 12:00,5")
    assert len(history()) == 1
    undo(source)
    assert Sample.objects.get(code="A").sampled_at == MONDAY
    assert masses() == [5, 100]


def test_a_time_that_a_known_result_lacked_is_taken_and_compared(site):
    site.lab("sample,sieve_mm,passing_pct\nA,8,20")
    site.send(film(1).image, stream=site.crusher)
    source = site.lab("sample,sampled_at,sieve_mm,passing_pct\nA,2026-03-02 09:00,8,20")
    assert compared_lab_values() == [[20]]
    assert "purpose of 1 sample." in site.browser().get(f"/lab/imports/{source.pk}/").text
    undo(source)
    assert compared_lab_values() == []
    assert valid_results().count() == 1


def test_a_mended_status_or_basis_is_not_taken_for_known(site):
    site.lab("sample,mass_g\nA,100")
    for mended in ("sample,mass_g,status\nA,100,invalid", "sample,mass_g,basis\nA,100,dry"):
        with pytest.raises(Rejected, match="already has"):
            site.lab(mended)


def test_a_result_stays_while_a_grown_log_lists_it(site):
    first = site.lab("sample,mass_g\nA,1")
    grown = site.lab("sample,mass_g\nA,1\nB,2")
    undo(first)
    assert masses() == [1, 2]
    assert "1 of its results stays" in site.browser().get(f"/lab/imports/{first.pk}/").text
    undo(grown)
    assert masses() == []
    site.lab("sample,mass_g\nA,1\nB,2")
    assert masses() == [1, 2]
    assert Sample.objects.count() == 2


def test_an_emptied_sample_casts_no_doubt_on_its_namesake(site):
    site.lab("sample,sampled_on,mass_g\nA,2026-03-02,1")
    undo(site.lab("sample,sampled_on,mass_g\nA,2026-03-09,2"))
    assert site.lab("sample,mass_g\nA,1").already_known == 1


def test_an_undone_weighing_gives_the_sample_its_coded_frames_back(site):
    site.send(film(1).image, "A")
    drain()
    undo(site.lab("sample,starts_at,ends_at,mass_g\nA,2026-03-02 10:00,2026-03-02 11:00,5"))
    assert Sample.objects.values_list("starts_at", "ends_at").get() == (MONDAY, None)
    assert Sample.objects.get().sampled_on == MONDAY.date()


def test_the_buttons_time_and_belt_outlast_a_file_and_its_undo(site):
    second = create_stream(site.plant, "Second", ["mass"])
    sample = take_sample(second, "prompted")
    before = Sample.objects.values().get()
    time = sample.sampled_at.replace(microsecond=0).isoformat()
    text = f"sample,sampled_at,mass_g,purpose\n{sample.code},{time},5,standard"
    source = site.lab(text, answers={"stream": site.belt.name})
    assert Sample.objects.values().get() == before | {"purpose": "check-standard"}
    undo(source)
    assert Sample.objects.values().get() == before


@pytest.mark.parametrize("rows", ["3", "all"])
def test_an_overlapping_weighing_can_be_left_out(site, rows):
    text = "sample,starts_at,ends_at,mass_g"
    for code, start, end in (("A", 10, 12), ("B", 11, 13), ("C", 13, 14)):
        text += f"\n{code},2026-03-02 {start}:00,2026-03-02 {end}:00,5"
    with pytest.raises(Rejected, match="overlaps"):
        site.lab(text)
    source = site.lab(text, answers={"leave_out": rows})
    assert [problem["row"] for problem in source.left_out] == [3]
    assert sorted(Sample.objects.values_list("code", flat=True)) == ["A", "C"]


def test_what_the_first_release_imported_is_undone_alike(site):
    first = site.lab(TIMED.format("09:00") + "\nB,2026-03-02 12:00,5")
    second = site.lab("sample,mass_g\nB,6", **CORRECTION)
    before_the_undo = timezone.now()
    undo(second)
    log = "sample,mass_g\nA,100\nC,7"
    site.lab(log)
    Submission.objects.all().delete()
    LabResult.objects.update(undoes=None)
    LabImport.objects.update(undone_by="", undo_reason="")
    # That release marked an import as undone before it wrote the revisions.
    LabImport.objects.filter(pk=second.pk).update(undone_at=before_the_undo)

    migration = import_module("beltlab.lab.migrations.0003_history_of_0_1")
    migration.mark_undoing_results(apps, None)
    migration.submit_details(apps, None)
    assert LabImport.objects.get(pk=second.pk).undone_by == "Ann"
    undo(first)
    assert masses() == [7]
    assert Sample.objects.get(code="A").sampled_at is None
    assert Sample.objects.get(code="B").sampled_at == MONDAY + timedelta(hours=3)
    assert site.lab(log).added == 1
