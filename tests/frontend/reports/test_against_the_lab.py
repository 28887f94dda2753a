"""Against the lab: all sites at a glance, and statistics that their own rows bear out."""

import html
import json
import re
from datetime import UTC, datetime, timedelta
from statistics import fmean

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from beltlab.accounts.models import Plant, Role
from beltlab.alerts.models import Alert
from beltlab.lab.models import Lab, Sample
from beltlab.languages.catalogue import speaking
from beltlab.quality.agreement import sentence_of
from beltlab.quality.findings import AgreementGist, Trust
from beltlab.quality.models import Comparison, StreamStatus
from beltlab.reports.lab_summary import DRAWN_SAMPLES
from beltlab.reports.worst_samples import worst_samples
from beltlab.streams.setups import create_stream
from tests.plants import MONDAY
from tests.reporting import column_of, first_section, rows_of


def new_stream(plant_name, quantity="copper", time_zone="UTC"):
    plant = Plant.objects.create(name=plant_name, time_zone=time_zone)
    return create_stream(plant, "Camera", [quantity])


def compare(stream, camera, lab, at=MONDAY, sieves_mm=None):
    """Store a comparison as the workers would."""
    code = f"S{Comparison.objects.count()}"
    Comparison.objects.create(
        sample=Sample.objects.create(plant=stream.plant, code=code, sampled_on=at.date()),
        stream=stream,
        quantity=stream.quantities[0],
        captured_at=at,
        frames=1,
        tested_by=Lab.objects.get_or_create(name="The lab")[0],
        sieves_mm=sieves_mm,
        lab=lab,
        estimate=camera,
        difference=fmean(camera) - fmean(lab) if sieves_mm else camera - lab,
        reason="made up",
    )


def judge(stream, trust, bias):
    gist = AgreementGist(count=10, bias=bias, within=2 * bias, unit="points")
    found = {"trust": trust, "agreement": gist}
    StreamStatus.objects.update_or_create(found, stream=stream, quantity=stream.quantities[0])
    return sentence_of(gist)


def charts_in(page):
    return [json.loads(spec) for spec in re.findall(r'application/json">(.*?)</script>', page)]


def test_it_opens_with_every_quantity_and_the_least_trusted_site_first(site):
    east, west = new_stream("East"), new_stream("West")
    for hours in range(DRAWN_SAMPLES + 2):
        compare(east, 90, 90 + hours / 10, MONDAY + timedelta(hours=hours))
    compare(west, 93, 90, MONDAY - timedelta(days=90))
    compare(site.belt, 40, 41)
    close = judge(east, Trust.AGREES, bias=0.2)
    far = judge(west, Trust.DRIFTING, bias=3.0)

    page = html.unescape(site.browser(Role.VIEWER).get("/against-lab/").text)
    assert re.findall(r"<h2>(.*?)</h2>", page) == ["Mass", "Particle size", "Copper"]
    assert "1 of 4 cameras agree with the lab" in page
    assert page.index(far) < page.index(close)
    _mass, copper = charts_in(page)
    dots = copper["data"]["values"]
    assert [dot["plant"] for dot in dots] == ["East"] * DRAWN_SAMPLES + ["West"]
    assert min(dot["lab"] for dot in dots if dot["plant"] == "East") == 90.2
    assert "Give photos a sample code" in page  # Particle size has no sample.

    of_one_plant = site.browser(Role.VIEWER, east.plant).get("/against-lab/").text
    chosen = site.browser(Role.VIEWER).get(f"/against-lab/?plant={east.plant_id}").text
    for page in (of_one_plant, chosen):
        assert "East" in page
        assert "West" not in page


def test_many_sites_cost_no_more_queries_and_fold_away(site):
    browser = site.browser()
    counts = []
    for names in ("ab", "cdefgh"):
        for name in names:
            compare(new_stream(name), 90, 91)
        with CaptureQueriesContext(connection) as captured:
            page = browser.get("/against-lab/").text
        counts.append(len(captured))
    assert counts[0] == counts[1]
    assert "2 more sites, not drawn" in page
    assert len(charts_in(page)[0]["data"]["values"]) == 6


def test_the_figures_of_the_overview_and_of_an_alert_are_on_their_page_with_their_periods(site):
    site.weigh(range(14))
    site.train()
    status = StreamStatus.objects.get(stream=site.belt)
    path = f"/against-lab/?quantity=mass&stream={site.belt.pk}"
    Alert.objects.create(
        plant=site.plant,
        kind=Alert.Kind.DRIFT,
        subject=f"{site.belt.pk} mass",
        detail="Reads 1.9 g high.",
        started_at=MONDAY,
    )
    page = html.unescape(site.browser().get(path).text)
    shown_in_order = [
        "The last 10 samples, 2 Mar 2026",
        sentence_of(status.agreement),
        "The alert of 2 Mar 2026, 09:00 CET, on the last 10 samples at that time",
        "Reads 1.9 g high.",
        "All 14 samples, 2 Mar 2026",
        first_section(site, "agreement/")["lead"],
    ]
    assert re.search(".*".join(map(re.escape, shown_in_order)), page, re.S)


def test_for_sizes_the_rows_give_the_figures_their_signs_and_their_order(site):
    # One is a little off on every sieve, and the other more on a single one.
    for name, errors in (("Even", (3, 3, 3)), ("Peaked", (0, 4, 0))):
        stream = new_stream(name, "psd")
        for shift in range(3):
            lab = [20 + shift, 45 + shift, 80 + shift]
            camera = [each + error for each, error in zip(lab, errors, strict=True)]
            compare(stream, camera, lab, sieves_mm=[4, 8, 16])
    overall, by_plant, *_others, samples = site.api().get("/api/v1/agreement/").json()["sections"]

    assert column_of(by_plant, "by-plant", "Name") == ["Peaked", "Even"]
    assert column_of(by_plant, "by-plant", "RMSE") == [4, 3]
    points = rows_of(samples, "sample-sieves")
    for figures in rows_of(overall, "figures"):
        on_sieve = [row for row in points if row["Sieve, mm"] == figures["Sieve, mm"]]
        differences = [row["Camera, % passing"] - row["Lab, % passing"] for row in on_sieve]
        assert fmean(differences) == figures["Bias"]
    for row in rows_of(samples, "samples"):
        difference_mm = row["Camera, D50 mm"] - row["Lab, D50 mm"]
        assert row["Difference in D50, mm"] == pytest.approx(difference_mm, abs=0.06)
        assert row["Mean difference, points"] > 0 > difference_mm
    assert "Mean difference" not in site.browser().get("/against-lab/?quantity=psd").text


def test_the_worst_samples_have_their_unit_in_the_readers_language(cabinet):
    with speaking("de"):
        assert {each.unit for each in worst_samples(cabinet.versions.get())} == {"Punkte"}


def test_days_are_cut_by_each_plants_own_clock(site):
    for name, time_zone in (("East", "Asia/Shanghai"), ("West", "America/Chicago")):
        stream = new_stream(name, time_zone=time_zone)
        for day, hour in ((1, 20), (2, 20), (3, 2)):
            compare(stream, 90, 91, datetime(2026, 3, day, hour, tzinfo=UTC))
    report = site.api().get("/api/v1/agreement/?since=2026-03-02&until=2026-03-02").json()
    taken = column_of(report["sections"][-1], "samples", "Taken")
    assert [time[:10] for time in taken] == ["2026-03-02"] * 3
    assert report["subtitle"] == "All plants, 2 Mar 2026"


def test_choosing_another_plant_or_quantity_ends_the_filter_of_a_link(site):
    east, west = new_stream("East"), new_stream("West")
    compare(east, 90, 91)
    compare(west, 90, 91)
    compare(site.belt, 40, 41)
    browser = site.browser()

    def plants_listed(query):
        page = browser.get(f"/against-lab/?stream={east.pk}&{query}").text
        return {dot["plant"] for dot in charts_in(page)[0]["data"]["values"]}

    assert plants_listed(f"quantity=copper&plant={east.plant_id}") == {"East"}
    assert plants_listed("quantity=copper&plant=") == {"East"}
    assert plants_listed(f"quantity=copper&plant={west.plant_id}") == {"West"}
    assert plants_listed("quantity=mass&plant=") == {site.plant.name}
