"""A frame that is set aside leaves every figure, stays in view, and can come back."""

from datetime import timedelta

from beltlab.accounts.models import AuditEntry
from beltlab.alerts.models import Alert
from beltlab.archives.undoing import undo_archive
from beltlab.estimates.models import Lump
from beltlab.estimates.setting_aside import bring_back, set_aside
from beltlab.frames.models import Frame
from beltlab.lab.pairs import pairs_of
from beltlab.quality.models import Comparison
from beltlab.streams.setups import change_setup
from tests.api_steps import listed
from tests.lumpy import answer_of, fine, lumpy, run_batch, send_and_measure
from tests.pictures import film
from tests.plants import MONDAY, drain

SECOND = timedelta(seconds=1)


def frames_to_learn_from(site):
    return [frame for pair in pairs_of(site.plant.samples.all()) for frame in pair.frames]


def test_by_api_a_frame_leaves_the_record_and_its_sample_and_comes_back(site):
    good = site.send(film(1).image, "A")
    wrong = site.send(film(2).image, "A", MONDAY + SECOND)
    site.lab("sample,mass_g\nA,5")
    drain()
    api = site.api("manager")
    url = f"/api/v1/frames/{wrong.pk}"

    assert api.post(f"{url}/set-aside/", {"reason": " "}).status_code == 400
    assert api.post(f"{url}/set-aside/", {"reason": "A glove"}).status_code == 200
    drain()
    assert [each["frame"] for each in listed(api, "/api/v1/estimates")] == [good.pk]
    assert site.belt.rollups.get(span="day").summary.frames == 1
    assert Comparison.objects.get().frames == 1
    assert frames_to_learn_from(site) == [good]
    (aside,) = listed(api, f"/api/v1/streams/{site.belt.pk}/set-aside-frames")
    assert aside["set_aside_reason"] == "A glove"
    assert AuditEntry.objects.latest("pk").what.endswith(": A glove")

    assert api.post(f"{url}/bring-back/").json()["set_aside_at"] is None
    drain()
    assert site.belt.rollups.get(span="day").summary.frames == 2
    assert Comparison.objects.get().frames == 2
    assert frames_to_learn_from(site) == [good, wrong]
    assert "Brought back" in AuditEntry.objects.latest("pk").what


def test_on_its_page_a_frame_is_set_aside_stays_in_view_and_comes_back(site):
    frame = send_and_measure(site, fine())
    before = answer_of(frame)
    browser = site.browser("manager")
    url = f"/frames/{frame.pk}/"
    assert "Set it aside" in browser.get(url).text
    assert "Set it aside" not in site.browser("viewer").get(url).text

    page = browser.post(f"{url}set-aside/", {"reason": "A shovel"}, follow=True)
    drain()
    assert "A shovel" in page.text
    assert browser.get(f"{url}preview.jpg").status_code == 200
    assert "Frames set aside" in browser.get(f"/streams/{site.crusher.pk}/frames/").text
    assert "A shovel" in browser.get(f"/streams/{site.crusher.pk}/set-aside-frames/").text
    assert not site.crusher.rollups.exists()

    browser.post(f"{url}bring-back/")
    drain()
    assert answer_of(frame) == before


def test_a_window_loses_the_frame(site):
    good = site.send(film(1).image)
    wrong = site.send(film(2).image, at=MONDAY + SECOND)
    site.lab(f"sample,sampled_at,mass_g\nB,{MONDAY.isoformat()},5")
    drain()
    set_aside(wrong, "the test", "A glove")
    drain()
    assert Comparison.objects.get().frames == 1
    assert frames_to_learn_from(site) == [good]


def test_a_lump_leaves_its_batch_and_its_alert_ends(site):
    batch = run_batch(site)
    send_and_measure(site, fine(), ago=SECOND)
    helmet = send_and_measure(site, lumpy())
    assert site.crusher.statuses.get().verdict.lump
    set_aside(helmet, "the test", "A helmet")
    drain()
    assert not Lump.objects.exists()
    assert site.crusher.statuses.get().verdict.lump is None
    assert Alert.objects.get().ended_at
    assert site.browser().get(f"/alerts/{Alert.objects.get().pk}/").status_code == 200
    assert site.browser().get(f"/batches/{batch.pk}/").status_code == 200

    bring_back(helmet, "the test")
    drain()
    assert site.crusher.statuses.get().verdict.lump


def test_no_queued_job_repeat_or_correction_brings_it_back(site):
    frame = site.send(film(1).image, "A")
    set_aside(frame, "the test", "A glove")
    assert site.send(film(1).image, "A") == frame
    change_setup(site.belt, {"mm_per_px": 2}, whole_past=True)
    drain()
    assert not site.belt.estimates.exists()
    assert not site.plant.samples.exists()


def test_a_photo_with_a_wrong_code_can_be_dropped_in_again(site):
    mislabelled = site.send(film(1).image, "A", at=None)
    set_aside(mislabelled, "the test", "It is of B")
    assert site.send(film(1).image, "B", at=None).sample_code == "B"


def test_undoing_an_archive_deletes_it_too(site):
    archive = site.belt.archives.create(folder="old")
    frame = site.send(film(1).image)
    Frame.objects.update(archive=archive)
    drain()
    set_aside(frame, "the test", "A glove")
    assert undo_archive(archive, "the test") == 1
    assert not Frame.including_set_aside.exists()
