"""The largest stone: on the pages, in reports and in verdicts."""

from datetime import timedelta

from django.utils.html import strip_tags
from msgspec.structs import replace

from beltlab.accounts.models import Role
from beltlab.alerts.models import Alert
from beltlab.estimates.rollups import mark_stale
from beltlab.products.limits import Limit, size_as_shown
from beltlab.streams.setups import change_setup
from estimators.files.packing import pack
from tests.lumpy import answer_of, fine, lumpy, run_batch, send_and_measure
from tests.pictures import rubble
from tests.plants import drain
from tests.reporting import (
    batch_section,
    first_section,
    rows_of,
)


def test_pages_reports_and_the_api_show_the_same_largest_stone(site):
    batch = run_batch(site, largest_mm=100)
    frame = send_and_measure(site, lumpy())
    largest_mm = answer_of(frame).largest_mm
    stream = f"streams/{site.crusher.pk}"
    browser = site.browser(Role.VIEWER)
    for path in (f"frames/{frame.pk}", stream, f"batches/{batch.pk}"):
        page = " ".join(strip_tags(browser.get(f"/{path}/").text).split())
        assert f"{largest_mm:.2g} mm" in page, path
        assert "% unexplained" in page, path
    api = site.api()
    section = batch_section(site, batch)
    outlines = api.get(f"/api/v1/frames/{frame.pk}/outlines/").json()["particles"]
    assert rows_of(section, "periods")[0]["Largest, mm"] == size_as_shown(largest_mm)
    assert rows_of(section, "shapes")[-1]["Elongation"] >= 1
    assert api.get("/api/v1/estimates/").json()["results"][0]["largest_mm"] == largest_mm
    assert api.get(f"/api/v1/{stream}/batches/").json()["results"][0]["largest_mm"] == largest_mm
    assert all(stone["length_mm"] >= stone["width_mm"] for stone in outlines)


def test_a_lump_puts_an_uncalibrated_batch_out_of_limits_for_good(site):
    batch = run_batch(site, [Limit(8, 0, 100)])
    send_and_measure(site, fine(), ago=timedelta(hours=2))
    assert batch_section(site, batch)["verdicts"] == ["No verdict: not calibrated"]
    frame = send_and_measure(site, lumpy(), ago=timedelta(hours=1))
    send_and_measure(site, fine())
    note = f"A lump of {answer_of(frame).largest_mm:.2g} mm, where 30 mm is allowed."
    browser = site.browser()
    listed = first_section(site, f"streams/{site.crusher.pk}/report/")
    assert batch_section(site, batch)["verdicts"] == ["Out of limits"]
    assert f'<a href="/frames/{frame.pk}/">{note}</a>' in browser.get(f"/batches/{batch.pk}/").text
    assert note in browser.get("/").text
    assert rows_of(listed, "batches")[0]["Verdict"] == "Out of limits"
    assert [alert.kind for alert in Alert.objects.all()] == ["lump"]


def test_a_lump_counts_in_a_frame_that_the_calibration_refuses(calibrated):
    batch = run_batch(calibrated, [Limit(8, 0, 100)], largest_mm=63)
    change_setup(calibrated.crusher, {"mm_per_px": 3.0})
    frame = send_and_measure(calibrated, lumpy())
    assert answer_of(frame).status == "refused"
    assert batch_section(calibrated, batch)["verdicts"] == ["Out of limits"]
    assert calibrated.crusher.statuses.get().verdict.lump.frame_id == frame.pk
    assert Alert.objects.get(kind="lump").frame == frame
    assert "Above 63 mm" in calibrated.browser().get(f"/frames/{frame.pk}/").text


def test_a_largest_size_that_nothing_measures_is_not_reported_as_met(calibrated):
    batch = run_batch(calibrated, [Limit(8, 0, 100)], largest_mm=63)
    frame = send_and_measure(calibrated, rubble(5, 17).image)
    assert batch_section(calibrated, batch)["verdicts"] == ["In limits"]
    as_released = replace(frame.features.get().load(), largest_mm=None)
    frame.features.update(data=pack(as_released))
    mark_stale(calibrated.crusher, [frame.captured_at])
    drain()
    section = batch_section(calibrated, batch)
    listed = first_section(calibrated, f"streams/{calibrated.crusher.pk}/report/")
    assert section["verdicts"] == ["In limits on the measured sieves"]
    assert rows_of(listed, "batches")[0]["Verdict"] == section["verdicts"][0]
    assert "The largest size is not checked" in calibrated.browser().get("/").text
