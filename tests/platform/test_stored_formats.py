"""What Beltlab 0.1 stored still opens, and what is stored now says its format."""

import base64
import json
import zlib
from datetime import date, timedelta
from pathlib import Path

import pytest
from django.db.models.fields.json import KT
from django.utils import timezone

from beltlab.backups.tables import as_line
from beltlab.estimates import tallies, totals
from beltlab.estimates.columns import pack_tally, unpack_tally
from beltlab.estimates.models import Estimate, Rollup, Span
from beltlab.estimates.summarising import summarise
from beltlab.products.verdict_values import LabCheck, LimitState, Verdict
from beltlab.products.verdict_wording import verdict_in_words
from beltlab.quality.agreement import sentence_of
from beltlab.quality.models import StreamStatus
from beltlab.registry.deployments import DeploymentHistory
from estimators.quantities import QUANTITIES
from tests.pictures import film
from tests.plants import MONDAY, drain

FORMAT_1 = Path(__file__).parents[1] / "format1"
ROWS = json.loads((FORMAT_1 / "rows.json").read_text())
DAY = MONDAY, MONDAY + timedelta(days=1)


def assert_contains(fields, expected):
    assert {name: fields[name] for name in expected} == expected


def old_tally(name):
    return (FORMAT_1 / f"{name}.tally").read_bytes()


def assert_has_the_figures(total, stored):
    """Compare a total's JSON with a summary in format 1."""
    figures = json.loads(json.dumps(total, default=str))
    for name, value in stored.items():
        if name == "tonnes_interval":
            # Student's t now widens it, for so few frames.
            low, high = figures[name]
            assert low <= value[0] < value[1] <= high
        elif isinstance(value, float):
            assert figures[name] == pytest.approx(value), name
        else:
            assert figures[name] == value, name


@pytest.mark.parametrize("name", ROWS)
def test_an_old_answer_comes_out_of_the_api_as_it_went_in(site, name):
    site.send(film(1).image)
    drain()
    Estimate.objects.update(answer=ROWS[name]["answer"])
    (estimate,) = site.api().get("/api/v1/estimates/").json()["results"]
    assert_contains(estimate, ROWS[name]["answer"])
    assert "format" not in estimate


@pytest.mark.parametrize("name", ROWS)
def test_an_old_summary_comes_out_of_the_api_as_it_went_in(site, name):
    site.belt.rollups.create(
        quantity="mass",
        span=Span.DAY,
        starts_at=DAY[0],
        ends_at=DAY[1],
        tally=old_tally(name),
        summary=ROWS[name]["summary"],
    )
    query = {"starts_at": "2026-03-01T00:00", "ends_at": "2026-03-05T00:00", "span": "day"}
    (day,) = site.api().get(f"/api/v1/streams/{site.belt.pk}/rollups/", query).json()["results"]
    assert_contains(day, ROWS[name]["summary"])


@pytest.mark.parametrize("name", ROWS)
def test_an_old_tally_gives_its_old_summary_also_once_it_is_stored_anew(site, name):
    versions = {1: DeploymentHistory(site.crusher, "psd").shipped}
    old = unpack_tally(old_tally(name))
    for tally in (old, unpack_tally(pack_tally(old))):
        total = totals.shown(summarise(tally, versions), site.belt, *DAY)
        assert_has_the_figures(total.as_json(), ROWS[name]["summary"])


def test_an_old_tally_adds_to_one_that_is_stored_anew(site):
    old = unpack_tally(old_tally("psd"))
    both = tallies.added([old, unpack_tally(pack_tally(old))])
    curve = summarise(both, {1: DeploymentHistory(site.crusher, "psd").shipped}).curve
    assert len(both.surfaces) == 1
    assert curve.particles == 2 * ROWS["psd"]["summary"]["particles"]
    assert curve.value == pytest.approx(ROWS["psd"]["summary"]["value"], abs=0.01)


def test_the_features_of_an_old_agent_are_taken_and_read(site):
    data = (FORMAT_1 / "mass.features").read_bytes()
    frame = {
        "captured_at": timezone.now().isoformat(),
        "sha256": "0" * 64,
        "size_bytes": 1,
        "recipe": f"{site.belt.current_setup.pk}-mass1",
        "features": {"mass": base64.b64encode(zlib.compress(data)).decode()},
    }
    url = f"/api/v1/streams/{site.belt.pk}/features/"
    sent = site.api().post(url, {"frames": [frame]}, content_type="application/json")
    drain()
    stored = site.belt.frames.get(pk=sent.json()["frames"][0]["id"])
    assert stored.features.get().load().length_mm == QUANTITIES["mass"].unpack(data).length_mm
    assert "no model yet" in stored.estimates.get().answer.reason


PARTLY_IN = "In limits on the measured sieves"


@pytest.mark.parametrize(
    ("stored", "outcome", "words", "note"),
    [
        ({"state": "none", "at": None}, "none", "Nothing to judge yet", ""),
        ({"state": "in"}, "in", "In limits", ""),
        ({"state": "out", "sieves_mm": [8, 31.5]}, "out", "Out of limits", "At 8, 31.5 mm."),
        ({"state": "close", "sieves_mm": []}, "close", "Too close to call: sample now", ""),
        ({"state": "in", "others": []}, "in", PARTLY_IN, "The lab has not confirmed the others."),
        (
            {"state": "in", "others": [True, "3 Mar 2026"]},
            "in",
            PARTLY_IN,
            "The lab last confirmed the others on 3 Mar 2026.",
        ),
        (
            {"state": "in", "others": [False, "3 Mar 2026"]},
            "out",
            "Out of limits",
            "Found by the lab on 3 Mar 2026, on a sieve that the camera does not measure.",
        ),
    ],
)
def test_an_old_verdict_says_what_it_said(site, stored, outcome, words, note):
    site.crusher.statuses.create(quantity="psd", verdict=stored)
    verdict = StreamStatus.objects.get().verdict
    assert verdict.outcome == outcome
    assert verdict_in_words(verdict).words == words
    assert verdict_in_words(verdict).note == note


def test_an_old_status_keeps_its_time_and_its_agreement(site):
    site.crusher.statuses.create(
        quantity="psd",
        verdict={"state": "in", "at": "2026-03-02T08:00:00+00:00"},
        agreement={"count": 9, "bias": -1.5, "within": 4, "unit": "points", "sieve_mm": 8},
    )
    status = StreamStatus.objects.get()
    assert status.verdict.at == MONDAY
    sentence = sentence_of(status.agreement)
    assert sentence.startswith("Reads 1.5 points low on average")
    assert "at 8 mm" in sentence


def test_a_verdict_comes_back_as_it_was_stored_and_is_exported_as_json(site):
    lab = LabCheck(met=False, day=date(2026, 3, 3))
    verdict = Verdict(state=LimitState.IN, is_partial=True, lab=lab, at=MONDAY)
    site.crusher.statuses.create(quantity="psd", verdict=verdict)
    assert StreamStatus.objects.get().verdict == verdict
    assert json.loads(as_line(verdict))["lab"] == {"met": False, "day": "2026-03-03"}


def test_what_is_stored_now_says_its_format(site):
    site.send(film(1).image)
    drain()
    answer_format = Estimate.objects.values_list(KT("answer__format"), flat=True).get()
    summary_format = Rollup.objects.values_list(KT("summary__format"), flat=True).first()
    assert int(answer_format) == 2
    assert int(summary_format) == 2


def test_a_later_format_is_not_misread(site):
    site.crusher.statuses.create(quantity="psd", verdict={"format": 3, "state": "in"})
    with pytest.raises(ValueError, match="newer Beltlab"):
        StreamStatus.objects.get()
