"""The largest stone, the shares and the shapes: in periods, in verdicts and on the pages."""

import html
from datetime import timedelta

import cv2
import numpy as np
import pytest
from msgspec.structs import replace
from scipy.ndimage import find_objects

from beltlab.accounts.models import Role
from beltlab.alerts.models import Alert
from beltlab.estimates.columns import unpack_tally
from beltlab.estimates.models import Span
from beltlab.estimates.rollups import mark_stale
from beltlab.products.limits import Limit, size_as_shown
from beltlab.reports.wording import shares_in_words
from beltlab.streams.models import Product
from beltlab.streams.setups import change_setup, create_stream
from estimators.files.packing import pack
from estimators.simulation.rubble import sieve
from frontend.documents import FIRST_ROWS
from tests.lumpy import fine, lumpy, run_batch, see
from tests.pictures import rubble
from tests.plants import MONDAY, drain

DAY = {"starts_at": "2026-03-02T00:00", "ends_at": "2026-03-03T00:00"}
LAB_SIEVES_MM = [4, 8, 16, 45]


def answer_of(frame):
    return frame.estimates.get(of_record=True).answer


def day_total(site, stream):
    return site.api().get(f"/api/v1/streams/{stream.pk}/rollups/", DAY).json()["results"][0]


def report_on(site, batch):
    return site.api().get(f"/api/v1/batches/{batch.pk}/report/").json()["sections"][0]


def table(section, name):
    found = next(each for each in section["tables"] if each["key"].startswith(name))
    return [dict(zip(found["columns"], row, strict=True)) for row in found["rows"]]


def with_a_boulder():
    """A usual frame, with a stone of about 70 mm laid on it."""
    shot = rubble(1, 35, depth_mm=9)
    stone = shot.labels == np.bincount(shot.labels.ravel())[1:].argmax() + 1
    (box,) = find_objects(stone.astype(int))
    inside = cv2.resize(stone[box].astype(np.float32), (150, 150)) > 0.5
    image = rubble(5, 17).image.copy()
    image[80:230, 80:230][inside] = cv2.resize(shot.image[box], (150, 150))[inside]
    return image


@pytest.fixture
def calibrated(site):
    """Its lab finds a fifth of sand, which lies hidden under the stones."""
    rows = ["sample,sieve_mm,passing_pct"]
    for seed in range(12):
        shot = rubble(seed, 12 + seed)
        site.send(shot.image, f"S{seed}", MONDAY + timedelta(hours=seed), site.crusher)
        for size, passing in zip(LAB_SIEVES_MM, sieve([shot], LAB_SIEVES_MM), strict=True):
            rows.append(f"S{seed},{size},{20 + 0.8 * passing:.1f}")
    site.lab("\n".join(rows))
    drain()
    assert site.train(site.crusher).version.deployments.exists()
    return site


def test_a_period_extends_its_sieves_and_stays_one_part(site):
    quarry = create_stream(site.plant, "Quarry", ["psd"], mm_per_px=3.0)
    small = site.send(fine(), stream=quarry)
    large = site.send(lumpy(), at=MONDAY + timedelta(minutes=5), stream=quarry)
    drain()
    total = day_total(site, quarry)
    assert answer_of(small).sieves_mm[-1] == 125
    assert total["sieves_mm"] == answer_of(large).sieves_mm
    assert total["sieves_mm"][-1] > 180
    assert total["value"][-1] == 100
    assert total["spread"][-1] == [100, 100]
    assert total["largest_mm"] == answer_of(large).largest_mm
    assert total["largest_frame"] == large.pk
    assert len(unpack_tally(quarry.rollups.get(span=Span.DAY).tally).surfaces) == 1


def test_a_report_page_shows_the_coarsest_sieves_too(site):
    quarry = create_stream(site.plant, "Quarry", ["psd"], mm_per_px=6.0)
    batch = run_batch(site, stream=quarry)
    frame = see(site, lumpy(), stream=quarry)
    assert len(answer_of(frame).sieves_mm) > FIRST_ROWS
    assert "Show all" not in site.browser().get(f"/batches/{batch.pk}/").text


def test_shares_are_rounded_to_the_nearest_that_add_up(site):
    answer = answer_of(see(site, fine()))
    seen = replace(answer, outlined_pct=88.5, fines_pct=4.1, unexplained_pct=7.4)
    assert shares_in_words(seen) == "89 % outlined, 4 % fines, 7 % unexplained"


def test_parts_of_two_scales_mix_their_shares_by_area_and_their_shapes_by_count(site):
    first = see(site, fine())
    change_setup(site.crusher, {"mm_per_px": 3.0})
    second = see(site, lumpy())
    period = {"starts_at": first.captured_at, "ends_at": second.captured_at + timedelta(seconds=1)}
    url = f"/api/v1/streams/{site.crusher.pk}/rollups/"
    (total,) = site.api().get(url, period).json()["results"]
    answers = [answer_of(first), answer_of(second)]
    loads = [answers[0].loaded_pct * 0.6**2, answers[1].loaded_pct * 3.0**2]
    outlined_pct = np.average([answer.outlined_pct for answer in answers], weights=loads)
    counted = sum(shape.particles for answer in answers for shape in answer.shapes)
    assert total["outlined_pct"] == pytest.approx(outlined_pct, abs=0.2)
    assert sum(shape["particles"] for shape in total["shapes"]) == counted
    assert total["sieves_mm"] == answers[1].sieves_mm


def test_a_belt_of_sand_has_a_curve_and_no_lump(site):
    batch = run_batch(site)
    frame = see(site, fine())
    sand = replace(
        frame.features.get().load(),
        particles=0,
        area_mm2=np.zeros(120),
        volume_mm3=np.zeros(120),
        fines_mm2=30_000.0,
        unexplained_mm2=0.0,
        largest_mm=None,
        shape_sums=None,
    )
    frame.features.update(data=pack(sand))
    change_setup(site.crusher, {"travel_time_s": 9}, whole_past=True)
    drain()
    section = report_on(site, batch)
    assert section["verdicts"] == ["In limits"]
    assert "Of the load's area: 0 % outlined, 100 % fines, 0 % unexplained." in section["notes"]
    assert "100 % fines" in site.browser().get(f"/frames/{frame.pk}/").text


def test_pages_reports_and_the_api_show_the_same_largest_stone(site):
    batch = run_batch(site, largest_mm=100)
    frame = see(site, lumpy())
    largest_mm = answer_of(frame).largest_mm
    stream = f"streams/{site.crusher.pk}"
    browser = site.browser(Role.VIEWER)
    for path in (f"frames/{frame.pk}", stream, f"{stream}/live", f"batches/{batch.pk}"):
        page = browser.get(f"/{path}/").text
        assert f"{largest_mm:.2g} mm" in page, path
        assert "% unexplained" in page, path
    api = site.api()
    section = report_on(site, batch)
    outlines = api.get(f"/api/v1/frames/{frame.pk}/outlines/").json()["particles"]
    assert table(section, "periods")[0]["Largest, mm"] == size_as_shown(largest_mm)
    assert table(section, "shapes")[-1]["Elongation"] >= 1
    assert api.get("/api/v1/estimates/").json()["results"][0]["largest_mm"] == largest_mm
    assert api.get(f"/api/v1/{stream}/batches/").json()["results"][0]["largest_mm"] == largest_mm
    assert all(stone["length_mm"] >= stone["width_mm"] for stone in outlines)


def test_a_lump_puts_an_uncalibrated_batch_out_of_limits_for_good(site):
    batch = run_batch(site, [Limit(8, 0, 100)])
    see(site, fine(), ago=timedelta(hours=2))
    assert report_on(site, batch)["verdicts"] == ["No verdict: not calibrated"]
    frame = see(site, lumpy(), ago=timedelta(hours=1))
    see(site, fine())
    note = f"A lump of {answer_of(frame).largest_mm:.2g} mm, where 30 mm is allowed."
    browser = site.browser()
    listed = site.api().get(f"/api/v1/streams/{site.crusher.pk}/report/").json()["sections"][0]
    assert report_on(site, batch)["verdicts"] == ["Out of limits"]
    assert f'<a href="/frames/{frame.pk}/">{note}</a>' in browser.get(f"/batches/{batch.pk}/").text
    assert note in browser.get("/").text
    assert table(listed, "batches")[0]["Verdict"] == "Out of limits"
    assert [alert.kind for alert in Alert.objects.all()] == ["lump"]


def test_a_lump_counts_in_a_frame_that_the_calibration_refuses(calibrated):
    batch = run_batch(calibrated, [Limit(8, 0, 100)], largest_mm=63)
    change_setup(calibrated.crusher, {"mm_per_px": 3.0})
    frame = see(calibrated, lumpy())
    assert answer_of(frame).status == "refused"
    assert report_on(calibrated, batch)["verdicts"] == ["Out of limits"]
    assert calibrated.crusher.statuses.get().verdict.lump.frame_id == frame.pk
    assert Alert.objects.get(kind="lump").frame == frame
    assert "Above 63 mm" in calibrated.browser().get(f"/frames/{frame.pk}/").text


def test_a_largest_size_that_nothing_measures_is_not_reported_as_met(calibrated):
    batch = run_batch(calibrated, [Limit(8, 0, 100)], largest_mm=63)
    frame = see(calibrated, rubble(5, 17).image)
    assert report_on(calibrated, batch)["verdicts"] == ["In limits"]
    as_released = replace(frame.features.get().load(), largest_mm=None)
    frame.features.update(data=pack(as_released))
    mark_stale(calibrated.crusher, [frame.captured_at])
    drain()
    section = report_on(calibrated, batch)
    listed = calibrated.api().get(f"/api/v1/streams/{calibrated.crusher.pk}/report/").json()
    assert section["verdicts"] == ["In limits on the measured sieves"]
    assert table(listed["sections"][0], "batches")[0]["Verdict"] == section["verdicts"][0]
    assert "The largest size is not checked" in calibrated.browser().get("/").text


def test_limits_above_the_labs_sieves_are_judged(calibrated):
    batch = run_batch(calibrated, [Limit(56, 100, 100), Limit(150, 100, 100)], largest_mm=None)
    see(calibrated, with_a_boulder())
    judged = table(report_on(calibrated, batch), "limits")
    assert [row["Verdict"] for row in judged] == ["Out of limits", "In limits"]
    assert calibrated.crusher.statuses.get().verdict.sieves_mm == (56,)


@pytest.mark.parametrize(
    ("size_mm", "largest_mm", "shown_mm"),
    [(213, None, 210), (213, 63, 210), (63.4, 63, 63.4), (136, 137, 136)],
)
def test_a_size_has_two_digits_unless_they_would_mislead(size_mm, largest_mm, shown_mm):
    assert size_as_shown(size_mm, largest_mm) == shown_mm


def test_a_largest_size_is_saved_listed_and_versioned(site):
    manager = site.browser(Role.MANAGER)
    manager.post("/products/new/", {"name": "Feed", "largest_mm": "300,5"})
    address = f"/products/{Product.objects.get().pk}/"
    assert 'value="300.5"' in manager.get(address).text
    manager.post(address, {"largest_mm": "250"})
    (product,) = site.api().get("/api/v1/products/").json()["results"]
    assert [version["largest_mm"] for version in product["versions"]] == [300.5, 250]
    assert "No stone above 250 mm." in manager.get("/products/").text
    assert b"300.5" in manager.get("/products/?format=csv").getvalue()


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({}, "Give at least one limit."),
        ({"largest_mm": "0"}, "must be above 0"),
        ({"largest_mm": "9000"}, "at most 5000 mm"),
        ({"largest_mm": "nan"}, "Enter a number"),
        ({"largest_mm": "40", "0-sieve_mm": "45", "0-high_pct": "99"}, "no stone may be above 40"),
    ],
)
def test_a_largest_size_that_cannot_be_is_refused(site, fields, complaint):
    page = site.browser().post("/products/new/", {"name": "Feed", **fields}).text
    assert complaint in html.unescape(page)
    assert not Product.objects.exists()
