"""A rubble belt with a belt scale: curves weighted by tonnage, and tonnes for each size class."""

import io
from datetime import timedelta
from functools import cache

import numpy as np
import openpyxl
import pytest
from django.utils import timezone
from msgspec.structs import replace

from beltlab.estimates.models import Estimate, FrameFeatures
from beltlab.estimates.rollups import mark_stale, roll_up_batch
from beltlab.estimates.setting_aside import set_aside
from beltlab.estimates.summaries import ScaleSummary, SizeClass
from beltlab.frames.intake import new_frame
from beltlab.pipeline.timetable import ask_after_live_models
from beltlab.registry.deployments import deploy
from beltlab.registry.models import Deployment
from beltlab.registry.versions import register, store_model
from beltlab.reports.scale_tables import size_classes
from beltlab.streams.plants import change_plant
from beltlab.streams.setups import change_setup
from estimators.files.packing import pack
from estimators.psd.model import UNCALIBRATED
from estimators.values.answers import Refused
from tests.belt_signals import START, at, get, post, readings, total
from tests.damaging import damage, look_again
from tests.drawn_stones import calibration, drawn, stones
from tests.lumpy import fine, heartbeat, send_and_measure
from tests.plants import drain
from tests.reporting import WEEK, batch_section, first_section, pdf_text, rows_of


@cache
def surface(seed=0, largest_px=50, lump_px=0):
    return replace(drawn(stones(seed, largest_px), lump_px=lump_px), thumbnail=None)


def small():
    return surface(largest_px=20)


class Crusher:
    """Stores frames as a model has read them."""

    def __init__(self, site, model=UNCALIBRATED):
        self.stream = site.crusher
        self.model = model
        self.version = register(
            self.stream, store_model("psd", model), material_id=None, learnt_until=START, view={}
        )

    def show(self, seconds, features):
        """Features of None are refused."""
        setup = self.stream.current_setup
        answer = self.model.estimate([features]).as_answer() if features else Refused(reason="dark")
        for second in seconds:
            frame = new_frame(self.stream, at(second), sha256=str(second), size_bytes=1, name="")
            frame.save()
            row = FrameFeatures.objects.create(
                frame=frame,
                setup=setup,
                quantity="psd",
                extractor=small().network,
                data=pack(features) if features else b"",
                refusal="" if features else "dark",
            )
            Estimate.of(frame, "psd", self.version, setup, answer, True, row).save()
        mark_stale(self.stream, [at(second) for second in seconds])

    def passing(self, frames, sieves_mm):
        return np.array(self.model.on_sieves(sieves_mm).estimate(frames).value)


def sized_tonnes(row):
    return sum(each["tonnes"] for each in row["size_classes"])


@pytest.mark.parametrize("readings_first", [True, False])
def test_curves_count_by_tonnes_and_every_span_adds_up(site, readings_first):
    crusher = Crusher(site)

    def frames():
        crusher.show(range(5, 60, 10), small())
        crusher.show(range(65, 120, 10), surface())
        crusher.show(range(125, 150, 10), None)

    def scale():
        post(site, site.crusher, readings(0, 60, 540) + readings(60, 240, 60))

    for step in (scale, frames) if readings_first else (frames, scale):
        step()
        drain()
    whole = total(site, site.crusher, 0, 240)
    by_kind = [crusher.passing([each], whole["sieves_mm"]) for each in (small(), surface())]
    assert whole["weighting"] == "by the belt scale's tonnes"
    assert whole["value"] == pytest.approx(0.9 * by_kind[0] + 0.1 * by_kind[1], abs=0.01)
    assert (sized_tonnes(whole), whole["not_sized_tonnes"]) == pytest.approx((10, 2))
    below = np.cumsum([each["tonnes"] for each in whole["size_classes"]])
    assert 10 * below[:-1] == pytest.approx(whole["value"], abs=0.01)
    for span in ("minute", "hour", "day", "week"):
        rows = get(site, site.crusher, "rollups", 0, 240, span=span)["results"]
        assert sum(sized_tonnes(row) for row in rows) == pytest.approx(10)
        assert sum(row["not_sized_tonnes"] for row in rows) == pytest.approx(2)


def test_a_slow_camera_sizes_the_minutes_between_its_frames(site):
    post(site, site.crusher, readings(0, 600, 60))
    drain()
    crusher = Crusher(site)
    for second in (90, 210, 330):
        crusher.show([second], small())
        drain()
    whole = total(site, site.crusher, 0, 600)
    assert (sized_tonnes(whole), whole["not_sized_tonnes"]) == pytest.approx((6, 4))


def test_a_scale_that_weighs_only_a_part_leaves_the_curve_to_all_frames(site):
    crusher = Crusher(site)
    crusher.show(range(5, 60, 10), small())
    crusher.show(range(65, 180, 10), surface())
    drain()
    without_scale = total(site, site.crusher, 0, 180)
    post(site, site.crusher, readings(0, 60, 60) + readings(120, 180, 0))
    drain()
    whole = total(site, site.crusher, 0, 180)
    assert whole["value"] == without_scale["value"]
    assert whole["weighting"] == "by the volume of the stones"
    assert sized_tonnes(whole) == pytest.approx(1)
    assert whole["scale_coverage_pct"] == pytest.approx(200 / 3)


def test_a_calibration_reads_a_readings_frames_as_one_sample_with_its_lump(site):
    crusher = Crusher(site, calibration())
    frames = [surface(1), surface(2), surface(3, lump_px=200), surface(4), surface(5)]
    for number, features in enumerate(frames):
        crusher.show([number + 0.5], features)
    post(site, site.crusher, readings(0, 5, 720))
    drain()
    whole = total(site, site.crusher, 0, 60)
    as_sample = crusher.model.on_sieves(whole["sieves_mm"]).estimate(frames)
    assert whole["value"] == pytest.approx(as_sample.value, abs=0.05)
    assert whole["largest_mm"] == pytest.approx(frames[2].largest_mm, rel=0.01)
    finest, *_others, coarsest = whole["size_classes"]
    assert coarsest["tonnes"] == pytest.approx(1 - as_sample.value[-1] / 100, abs=5e-4)
    assert finest["tonnes_interval"] == pytest.approx(
        np.array(as_sample.interval[0]) / 100, abs=5e-4
    )
    for each in whole["size_classes"]:
        low, high = each["tonnes_interval"]
        assert low <= each["tonnes"] <= high


def test_a_batch_is_sized_by_its_own_frames_alone_and_its_reports_show_it(site):
    crusher = Crusher(site)
    crusher.show([0, 20, 40], small())
    crusher.show([60, 80, 100], surface())
    post(site, site.crusher, readings(0, 120, 360))
    drain()
    batch = site.crusher.batches.create(name="Fine", starts_at=START, ends_at=at(60))
    roll_up_batch(batch)
    drain()
    summary = batch.rollups.get().summary
    alone = crusher.passing([small()], summary.curve.sieves_mm)
    assert summary.curve.value == pytest.approx(alone, abs=0.01)
    *classes, not_sized = rows_of(batch_section(site, batch), "classes")
    assert sum(row["Tonnes"] for row in classes) == pytest.approx(6, abs=0.02)
    assert not_sized["Tonnes"] == 0

    section = first_section(site, f"streams/{site.crusher.pk}/report/?{WEEK}")
    assert sum(row["Belt scale, t"] for row in rows_of(section, "batches")) == 12
    address = f"/streams/{site.crusher.pk}/report/?{WEEK}"
    browser = site.browser()
    assert "The belt scale covers 0.0 % of the time" in browser.get(address).text
    assert "Tonnes by size class" in pdf_text(browser.get(f"{address}&format=pdf"))
    book = openpyxl.load_workbook(io.BytesIO(browser.get(f"{address}&format=xlsx").getvalue()))
    assert any("Not sized" in row for sheet in book for row in sheet.values)


def test_a_class_lies_within_its_interval_as_both_are_printed():
    classes = [
        SizeClass(from_mm=0, to_mm=4, tonnes=15.91, tonnes_interval=(15.6, 16.2)),
        SizeClass(from_mm=4, to_mm=None, tonnes=1e-5, tonnes_interval=(0, 2e-4)),
    ]
    table = size_classes("key", ScaleSummary(tonnes=127.2, seconds=60, size_classes=classes))
    printed = [[cell.text for cell in table.row(each)[1:3]] for each in classes]
    assert printed == [["15.91", "15.60 to 16.20"], ["0.00", "0.00 to 0.00"]]


def test_edges_inside_readings_drift_and_a_moved_scale_lose_no_tonne(site):
    crusher = Crusher(site)
    crusher.show(range(3, 200, 10), small())
    post(site, site.crusher, readings(7, 247, 360, every=60) + readings(247, 307, -36, every=30))
    drain()
    batches = []
    for start, end in [(-100, 95), (95, 400)]:
        batches.append(
            site.crusher.batches.create(name=str(start), starts_at=at(start), ends_at=at(end))
        )
        roll_up_batch(batches[-1])
    for travel_s in (0, 45, -45, 0):
        change_setup(site.crusher, {"scale_travel_time_s": travel_s}, whole_past=True)
        drain()
        first, second = (batch.rollups.get().summary.scale for batch in batches)
        assert first.tonnes == pytest.approx((88 + travel_s) / 10)
        assert first.tonnes + second.tonnes == pytest.approx(23.4)
        whole = total(site, site.crusher, -3600, 3600)
        assert sized_tonnes(whole) + whole["not_sized_tonnes"] == pytest.approx(23.4)
        assert first.not_sized_tonnes + second.not_sized_tonnes == pytest.approx(
            whole["not_sized_tonnes"]
        )


def test_frames_set_aside_size_nothing_and_another_time_zone_keeps_the_tonnes(site):
    Crusher(site).show(range(5, 120, 10), small())
    post(site, site.crusher, readings(0, 120, 360))
    drain()
    for frame in site.crusher.frames.filter(captured_at__gt=at(60)):
        set_aside(frame, "someone", "A hand is in view.")
    drain()
    change_plant(site.plant, {"time_zone": "America/Anchorage"}, shifts=[], by="the test")
    drain()
    (day,) = get(site, site.crusher, "rollups", 0, 120, span="day")["results"]
    assert (sized_tonnes(day), day["not_sized_tonnes"]) == pytest.approx((6, 6))


@pytest.mark.parametrize("t_per_h", [400, -2])
def test_readings_without_any_frame_show_tonnes_and_no_camera(site, t_per_h):
    now_s = int((timezone.now() - START) / timedelta(seconds=1))
    browser = site.browser()
    for stream in (site.crusher, site.belt):
        batch = stream.batches.create(name="Blind", starts_at=at(now_s - 100))
        post(site, stream, readings(now_s - 180, now_s, t_per_h, running=t_per_h > 0))
        drain()
        assert "No frame yet" in browser.get(f"/streams/{stream.pk}/").text
        for address in (f"/streams/{stream.pk}/report/", f"/batches/{batch.pk}/"):
            assert "Belt scale" in browser.get(address).text
    assert browser.get(f"/plants/{site.plant.pk}/").text.count("No frame yet") >= 2


def test_the_rate_shows_on_the_card_the_stream_and_in_the_control_room(site):
    now_s = int((timezone.now() - START) / timedelta(seconds=1))
    send_and_measure(site, fine())
    post(site, site.crusher, readings(now_s - 900, now_s - 600, 100))
    assert "t_per_h" not in heartbeat(site)["values"]["psd"]
    post(site, site.crusher, readings(now_s - 60, now_s, 412))
    drain()
    assert heartbeat(site)["values"]["psd"]["t_per_h"] == pytest.approx(412)
    browser = site.browser()
    assert "412.0 t/h" in browser.get(f"/plants/{site.plant.pk}/").text
    assert "412.0" in browser.get(f"/streams/{site.crusher.pk}/").text


def test_what_is_rolled_up_while_the_model_is_damaged_gets_its_curve_once_that_is_restored(site):
    crusher = Crusher(site)
    deploy(crusher.version, Deployment.Role.LIVE, "the test")
    crusher.show(range(5, 120, 10), small())
    crusher.show(range(3605, 3720, 10), surface())
    post(site, site.crusher, readings(0, 120, 60))
    drain()
    restore = damage(crusher.version)
    ask_after_live_models()
    post(site, site.crusher, readings(3600, 3720, 60))
    change_plant(site.plant, {"time_zone": "Asia/Kathmandu"}, [], "the test")
    drain()
    assert total(site, site.crusher, 0, 120)["value"] is None

    restore()
    look_again()
    rollups = site.crusher.rollups.filter(summary__frames__gt=0)
    assert {rollup.span for rollup in rollups} == {"minute", "hour", "day", "week"}
    assert all(rollup.summary.curve and rollup.summary.curve.particles for rollup in rollups)
    assert sized_tonnes(total(site, site.crusher, 0, 3720)) == pytest.approx(4)
