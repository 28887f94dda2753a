"""The forms for lab results: what they read, and that they never say "Saved" of less."""

from datetime import timedelta
from urllib.parse import urlencode
from uuid import uuid4

import pytest
from django.http import QueryDict

from beltlab.lab import revising
from beltlab.lab.models import LabResult, Sample, valid_results
from beltlab.lab.windows import take_sample
from beltlab.streams.setups import create_stream, set_mass_basis
from frontend.forms.lab_results import ScaleForm, SieveForm, SpectroForm
from tests.lab_results import compared_lab_values
from tests.pictures import film
from tests.plants import MONDAY, drain

WEEK = timedelta(days=7)
WORKSHEET = {
    "values": "retained",
    "dry_g": "1000",
    "washed_g": "950",
    "sieve": ["8", "2", "0,063", ""],
    "amount": ["200,5", "299.5", "440", ""],
    "pan_g": "5",
}
PASSING = {"values": "passing", "sieve": ["8", "2"], "amount": ["60", "12,500"]}
SCALE = {"mass": "100", "unit": "g", "basis": "wet"}


def filled(form_class, fields):
    return form_class(QueryDict(urlencode(fields, doseq=True)))


def reading_of(form_class, fields):
    form = filled(form_class, fields)
    assert form.is_valid(), form.errors
    return form.reading


@pytest.fixture
def browser(site):
    return site.browser()


@pytest.fixture
def enter(site, browser):
    """A function that types a mass for the sample A, and gives the text of the next page."""

    def post(**fields):
        sent = {"sample": "A", "key": uuid4(), **SCALE, **fields}
        return browser.post(f"/plants/{site.plant.pk}/enter/scale/", sent, follow=True).text

    return post


def masses():
    return [result.mass_g for result in valid_results()]


def test_a_worksheet_gives_its_curve_and_keeps_its_masses():
    reading = reading_of(SieveForm, WORKSHEET)
    assert reading.curve.sieves_mm == (0.063, 2, 8)
    assert reading.curve.passing_pct == (5.5, 50, 79.95)
    assert reading.workings == {
        "retained_g": [[8, 200.5], [2, 299.5], [0.063, 440]],
        "pan_g": 5,
        "dry_g": 1000,
        "washed_g": 950,
        "closure_pct": pytest.approx(0.526, abs=0.001),
    }
    assert "closure" in reading_of(SieveForm, WORKSHEET | {"pan_g": "50"}).invalid


def test_what_cannot_be_settles_a_doubtful_mark():
    assert reading_of(SieveForm, PASSING).curve.passing_pct == (12.5, 60)
    assert reading_of(SieveForm, WORKSHEET | {"pan_g": "5,125"}).workings["pan_g"] == 5.125


def test_a_scale_takes_off_the_tare():
    reading = reading_of(ScaleForm, SCALE | {"mass": "13,75", "tare": "0.5", "unit": "kg"})
    assert reading.mass_g == 13250
    assert reading.workings == {"gross_g": 13750, "tare_g": 500}


@pytest.mark.parametrize(
    ("burns", "unit", "words", "workings"),
    [
        ("58,1", "%", "58.1 % Cu", {}),
        ("58,1, 58.3", "%", "58.2 % Cu (SD 0.14, 2 burns)", {"burns_pct": [58.1, 58.3]}),
        ("58,133", "%", "58.133 % Cu", {}),
        ("1250", "ppm", "0.125 % Cu", {}),
        ("< 0,01 <0.02", "%", "< 0.02 % Cu", {}),
        ("<LOD", "%", "Cu below the limit", {}),
    ],
)
def test_burns_are_averaged(burns, unit, words, workings):
    reading = reading_of(SpectroForm, {"burns": burns, "unit": unit})
    assert (str(reading), reading.workings) == (words, workings)


@pytest.mark.parametrize(
    ("form_class", "fields", "complaint"),
    [
        (ScaleForm, SCALE | {"mass": "1,250"}, "Type 1250 or 1.25"),
        (ScaleForm, SCALE | {"mass": "1,250", "tare": "0.5"}, "Type 1250 or 1.25"),
        (ScaleForm, SCALE | {"tare": "101"}, "no possible mass"),
        (ScaleForm, SCALE | {"moisture": "100"}, "no possible moisture"),
        (ScaleForm, SCALE | {"moisture": "5", "basis": ""}, "wet or dry"),
        (SpectroForm, {"burns": "1,250", "unit": "ppm"}, "Type 1250 or 1.25"),
        (SpectroForm, {"burns": "58 5.8", "unit": "%"}, "too far"),
        (SpectroForm, {"burns": "0.1 <0.1", "unit": "%"}, "some are not"),
        (SpectroForm, {"burns": "580", "unit": "%"}, "between 0 and 100"),
        (SpectroForm, {"burns": ";", "unit": "%"}, "Enter the result"),
        (SieveForm, WORKSHEET | {"dry_g": "5000", "amount": ["1,250"]}, "Sieve 8: '1,250' can"),
        (SieveForm, WORKSHEET | {"sieve": ["8", "8", "2"]}, "there twice"),
        (SieveForm, WORKSHEET | {"amount": ["-1"]}, "no possible mass"),
        (SieveForm, WORKSHEET | {"amount": ["1", "1", "1", "1"]}, "beside no sieve"),
        (SieveForm, WORKSHEET | {"pan_g": ""}, "even if it is 0"),
        (SieveForm, WORKSHEET | {"washed_g": "0"}, "cannot be 0"),
        (SieveForm, PASSING | {"amount": ["10", "60"]}, "not retained"),
        (SieveForm, PASSING | {"pan_g": "5"}, "do not go with percent"),
    ],
)
def test_nothing_is_guessed_or_dropped(form_class, fields, complaint):
    form = filled(form_class, fields)
    assert not form.is_valid()
    assert complaint in " ".join(form.complaints)


def test_a_label_that_is_typed_in_leaves_its_sample_on_its_belt(site, enter):
    second = create_stream(site.plant, "Second", ["mass"])
    sample = take_sample(second)
    time = f"{sample.sampled_at.astimezone(site.plant.zone):%Y-%m-%dT%H:%M:%S}"
    assert "Saved" in enter(sample=sample.code, sampled_at=time, stream="")
    assert Sample.objects.values_list("stream", "sampled_at").get() == (
        second.pk,
        sample.sampled_at,
    )
    assert not sample.changes.exists()


def test_no_belt_is_offered_first_and_a_new_time_needs_one(site, browser, enter):
    create_stream(site.plant, "Second", ["mass"])
    page = browser.get(f"/plants/{site.plant.pk}/enter/scale/").text
    assert '<option value="" selected>As on record' in page
    assert "Say which belt" in enter(sampled_at="2026-03-02T09:00")
    assert "A belt needs the time" in enter(stream="Second")
    assert masses() == []


def test_another_belt_is_a_correction_with_its_line(site, enter):
    sample = take_sample(create_stream(site.plant, "Second", ["mass"]))
    moved = {"sample": sample.code, "stream": site.belt.name}
    assert "on record as taken at" in enter(**moved)
    corrected = moved | {f"answer:changed:{sample.code}": "correction"}
    assert "needs its reason" in enter(**corrected)
    assert "Saved" in enter(**corrected, reason="wrong button")
    assert Sample.objects.get().stream == site.belt
    line = sample.changes.get()
    assert line.what == "Its belt became ours film belt, in place of Second."
    assert line.reason == "wrong button"


@pytest.mark.parametrize(
    "more", [{}, {"sampled_at": "2026-03-02T09:00"}, {"lab": "Acme"}, {"check_standard": "on"}]
)
def test_a_known_value_is_asked_about_and_then_saved_whole(enter, more):
    enter()
    asked = enter(**more)
    assert "Saved" not in asked
    assert "already has this very result" in asked
    assert "Saved" in enter(**more, **{"answer:changed:A": "correction"}, reason="incomplete")
    result = valid_results().get()
    assert bool(result.sample.sampled_at) == ("sampled_at" in more)
    assert (result.lab.name == "Acme") == ("lab" in more)
    assert (result.sample.purpose == "check-standard") == ("check_standard" in more)


def test_a_correction_without_its_reason_keeps_the_choices(enter):
    enter()
    page = " ".join(enter(mass="120", **{"answer:changed:A": "correction"}).split())
    assert "needs its reason" in page
    assert 'value="correction" checked' in page
    assert 'value="repeat" >' in page
    assert masses() == [100]


def test_a_restored_form_saves_its_next_sample_and_a_double_click_saves_once(enter):
    key = uuid4()
    for code in "AAB":
        assert "Saved" in enter(sample=code, key=key)
    assert masses() == [100, 100]
    revising.retract(valid_results().last(), "Ann", "spilt")
    enter(sample="B", key=key)
    assert masses() == [100, 100]


def test_a_code_of_two_days_is_settled_by_the_samples_page_or_by_a_question(site, browser, enter):
    for seed, time in enumerate((MONDAY, MONDAY + WEEK)):
        site.send(film(seed).image, "A", time)
    drain()
    first, second = Sample.objects.order_by("pk")
    asked = enter()
    assert "That of 2026-03-09, with no result yet" in asked
    assert "Add a column" not in asked

    address = f"/plants/{site.plant.pk}/enter/scale/?sample=A&id={second.pk}"
    assert address.replace("&", "&amp;") in browser.get(f"/samples/{second.pk}/").text
    assert f'name="answer:which:A" value="{second.pk}"' in browser.get(address).text
    enter(**{"answer:which:A": second.pk})
    assert valid_results().get().sample == second
    enter(**{"answer:which:A": "new"})
    assert valid_results().last().sample not in (first, second)


def test_going_back_to_a_correction_saves_the_next_value(site, browser):
    site.lab("sample,mass_g\nA,10")
    address = f"/lab/results/{LabResult.objects.get().pk}/correct/"
    for mass in ("100", "100", "120"):
        browser.post(address, SCALE | {"mass": mass, "reason": "misread"})
    assert masses() == [120]
    assert LabResult.objects.count() == 3
    other = site.browser("lab").post(address, SCALE | {"reason": "misread"})
    assert "changed this result meanwhile" in other.text
    assert masses() == [120]


def test_a_corrected_mass_stays_on_its_streams_basis(site, browser):
    set_mass_basis(site.belt, "dry")
    site.send(film(1).image, "A")
    site.lab("sample,mass_g\nA,1.125")
    address = f"/lab/results/{LabResult.objects.get().pk}/correct/"
    page = browser.get(address).text
    assert '<option value="" selected>As the stream' in page
    assert 'value="1.1250"' in page
    browser.post(address, SCALE | {"basis": "", "reason": "misread"})
    assert compared_lab_values() == [100]


def test_the_worksheet_starts_with_typed_sieves_only(site, browser):
    address = f"/plants/{site.plant.pk}/enter/sieve/"
    browser.post(address, WORKSHEET | {"sample": "A", "key": uuid4()})
    site.lab("sample,sieve_mm,passing_pct\nB,0.37,20")
    revising.retract(LabResult.objects.get(sample__code="B"), "Ann", "spilt")
    sizes = [row.size for row in browser.get(address).context["form"].sieves]
    assert sizes == ["8", "2", "0.063", "", ""]


def test_a_samples_page_has_the_sieves_as_a_table_with_sizes_and_closure(site, browser):
    browser.post(
        f"/plants/{site.plant.pk}/enter/sieve/", WORKSHEET | {"sample": "A", "key": uuid4()}
    )
    page = " ".join(browser.get(f"/samples/{Sample.objects.get().pk}/").text.split())
    assert "D10 0.089" in page
    assert "Closure 0.53 %" in page
    assert "<th>2</th> <td>299.5</td> <td>50.0</td>" in page


def test_a_sample_of_the_belt_scale_is_not_given_another_purpose(browser, enter):
    enter()
    address = f"/samples/{Sample.objects.get().pk}/"
    assert "Change its purpose" in browser.get(address).text
    Sample.objects.update(purpose=Sample.Purpose.BELT_SCALE)
    assert "Change its purpose" not in browser.get(address).text
    refused = browser.post(address, {"purpose": "routine", "reason": "a trial"}, follow=True)
    assert "A sample of the belt scale stays one" in refused.text
