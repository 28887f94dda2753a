"""What a correction of the whole past does to frames whose images are gone."""

from importlib import import_module

import pytest
from django.apps import apps

from beltlab.estimates.stored_features import OTHER_OPTICS, StoredFeatures
from beltlab.frames.models import Frame
from beltlab.jobs.models import Job
from beltlab.streams.models import Stream
from beltlab.streams.setups import change_setup, create_stream
from estimators.imaging.camera import Box
from tests.lumpy import answer_of, fine, send_only_features
from tests.pictures import film, rubble
from tests.plants import MONDAY, drain

REGION = Box(10, 10, 160, 120)


def correct(stream, **changes):
    change_setup(stream, changes, whole_past=True)
    drain()


def features_behind(frame):
    estimate = Frame.objects.get(pk=frame.pk).estimates.get(of_record=True)
    return StoredFeatures([estimate.frame]).behind(estimate).load()


@pytest.mark.parametrize("mm_per_px", [0.3, 1.2])
def test_a_corrected_scale_gives_the_curve_that_the_image_would(site, mm_per_px):
    image = rubble(1).image
    always_right = create_stream(site.plant, "Always right", ["psd"], mm_per_px=mm_per_px)
    reference = site.send(image, stream=always_right)
    send_only_features(site, image, MONDAY)
    frame = site.crusher.frames.get()

    correct(site.crusher, mm_per_px=5)
    correct(site.crusher, mm_per_px=mm_per_px)

    right = answer_of(reference)
    assert answer_of(frame).value == pytest.approx(right.value, abs=0.01)
    assert answer_of(frame).d50_mm == right.d50_mm
    assert answer_of(frame).largest_mm == right.largest_mm
    assert site.crusher.rollups.get(span="day").summary.largest.size_mm == right.largest_mm
    assert "The scale was corrected" in site.browser().get(f"/frames/{frame.pk}/").text


@pytest.mark.parametrize("before", [None, 2.0])
def test_mass_features_get_the_length_of_belt_that_the_image_would_give(site, before):
    scale = {"mm_per_px": 3.0, "mm_per_px_along": 4.0}
    always_right = create_stream(site.plant, "Right", ["mass"], roi=REGION, **scale)
    corrected = create_stream(site.plant, "Corrected", ["mass"], roi=REGION, mm_per_px=before)
    reference = site.send(film(1).image, stream=always_right)
    frame = site.send(film(1).image, stream=corrected)
    drain()
    corrected.frames.update(image="")
    correct(corrected, **scale)
    assert features_behind(frame).length_mm == pytest.approx(features_behind(reference).length_mm)
    assert features_behind(frame).side_mm == pytest.approx(features_behind(reference).side_mm)


@pytest.mark.parametrize("change", [{"roi": REGION}, {"mm_per_px_along": 0.9}])
def test_other_optics_take_the_frame_off_the_record_until_its_image_arrives(site, change):
    send_only_features(site, fine(), MONDAY)
    frame = site.crusher.frames.get()
    correct(site.crusher, **change)
    assert answer_of(frame).reason == OTHER_OPTICS
    assert site.crusher.rollups.get(span="day").summary.refused == 1
    assert "has since been corrected" in site.browser().get(f"/frames/{frame.pk}/").text

    site.send(fine(), stream=Stream.objects.get(pk=site.crusher.pk))
    drain()
    assert answer_of(frame).d50_mm
    assert site.crusher.rollups.get(span="day").summary.refused == 0


def test_a_correction_that_is_taken_back_restores_the_estimate(site):
    send_only_features(site, fine(), MONDAY)
    frame = site.crusher.frames.get()
    before = answer_of(frame)
    correct(site.crusher, roi=REGION)
    correct(site.crusher, roi=None)
    assert answer_of(frame) == before


def test_the_upgrade_rescales_what_an_earlier_correction_passed_over(site):
    send_only_features(site, fine(), MONDAY)
    frame = site.crusher.frames.get()
    before = answer_of(frame)
    change_setup(site.crusher, {"mm_per_px": 1.2}, whole_past=True)
    Job.objects.all().delete()
    migration = import_module("beltlab.estimates.migrations.0005_right_the_record")
    migration.catch_up_with_corrections(apps, None)
    drain()
    assert answer_of(frame).largest_mm == pytest.approx(2 * before.largest_mm, rel=0.01)
