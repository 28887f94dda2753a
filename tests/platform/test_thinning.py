"""The rule for thinning: what goes, what stays, what is refused afterwards, and who is told."""

from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F
from django.urls import reverse

from beltlab.accounts.models import AuditEntry, Role
from beltlab.alerts.episodes import start_episode
from beltlab.alerts.models import Alert
from beltlab.archives.undoing import undo_archive
from beltlab.estimates.models import FrameFeatures
from beltlab.estimates.rollups import mark_stale, roll_up_batch
from beltlab.estimates.setting_aside import bring_back, redate, set_aside
from beltlab.frames.intake import receive
from beltlab.frames.models import Frame
from beltlab.lab.models import Sample
from beltlab.lab.posting import PostingWriter
from beltlab.lab.revising import match_to_window
from beltlab.lab.states import with_states
from beltlab.lab.windows import frames_of
from beltlab.pipeline.timetable import ask_for_thinning
from beltlab.reports import links
from beltlab.streams.models import Stream
from beltlab.streams.plants import change_plant
from beltlab.streams.setups import change_setup
from beltlab.streams.thinned import TimeIsThinned, closed_until, thinned_until
from beltlab.thinning import sweeping
from beltlab.thinning.rules import set_rule
from beltlab.thinning.thin_job import thin
from beltlab.training.datasets import training_pairs
from beltlab.training.reprocessing import start_reprocessing
from estimators.errors import BadInput
from tests.lab_results import use_tiny_chunks
from tests.lumpy import fine, lumpy, send_only_features
from tests.pictures import encoded, film
from tests.plants import MONDAY, drain
from tests.reporting import WEEK, product_of
from tests.table_reading import read_table

LATER = MONDAY + timedelta(days=3)


def at(second):
    return MONDAY + timedelta(seconds=second)


def age():
    """Let the workers finish, and every frame have arrived when it was taken."""
    drain()
    Frame.including_set_aside.update(received_at=F("captured_at"))


@pytest.fixture
def frames(site):
    """Ten old frames, 10 s apart, and one of days later."""
    image = film(0).image[:128, :128]
    sent = [site.send(image, at=at(second)) for second in range(0, 100, 10)]
    site.send(image, at=LATER)
    age()
    return sent


def thin_now(stream):
    set_rule(stream, 30, "the test")
    drain()


def left_of(frames):
    ids = set(Frame.including_set_aside.values_list("pk", flat=True))
    return [number for number, frame in enumerate(frames) if frame.pk in ids]


def window(site, code, start, end):
    return site.plant.samples.create(
        code=code, stream=site.belt, starts_at=at(start), ends_at=at(end)
    )


def assert_files_match_rows(site, frames):
    stored = [n for n, frame in enumerate(frames) if default_storage.exists(frame.image.name)]
    assert stored == left_of(frames)
    sizes = [frame.image.size for frame in Frame.including_set_aside.all()]
    assert Stream.objects.get(pk=site.belt.pk).stored_bytes == sum(sizes)


def test_only_an_owner_sets_the_rule_and_sees_first_what_it_deletes(site, frames):
    url = f"/streams/{site.belt.pk}/thinning/"
    rule = {"after_days": 60, "confirmed": "yes"}
    assert site.browser(Role.MANAGER).post(url, rule).status_code == 403
    owner = site.browser()
    assert "equal to 30" in owner.post(url, rule | {"after_days": 29}).text
    with pytest.raises(BadInput, match="30 days"):
        set_rule(site.belt, 29, "the test")
    assert "It deletes up to 10 frames" in owner.post(url, {"after_days": 60}).text
    ask_for_thinning()
    drain()
    assert len(left_of(frames)) == 10

    owner.post(url, rule)
    drain()
    assert left_of(frames) == [0]
    assert AuditEntry.objects.filter(what__contains="thinned after 60 days").exists()
    assert "Thinning has reached 3 Mar 2026" in owner.get(url).text
    owner.post(url, {"after_days": ""})
    assert AuditEntry.objects.filter(what__contains="Stopped thinning").exists()


def test_what_anything_refers_to_stays_whole_and_the_rest_leaves_nothing(site, frames):
    sample = window(site, "W", 15, 35)
    Sample.objects.filter(pk=sample.pk).update(purpose=Sample.Purpose.BELT_SCALE)
    site.send(film(0).image[:128, :128], "CODE", at(50))
    set_aside(frames[6], "the test", "a hand")
    start_episode(Alert.Kind.CAMERA, "x", site.plant.pk, "Dark", "", "/", frame_id=frames[7].pk)
    drain()
    thin_now(site.belt)

    assert left_of(frames) == [0, 2, 3, 5, 6, 7]
    assert frames_of(sample) == frames[2:4]
    assert FrameFeatures.objects.count() == site.belt.estimates.count() == 7
    assert_files_match_rows(site, frames)


def test_a_lump_and_the_reports_of_its_batch_stay(site):
    product = product_of(quantity="psd")
    type(product).objects.filter(pk=product.pk).update(largest_mm=30)
    batch = site.crusher.batches.create(
        name="Heap", product=product, starts_at=at(-5), ends_at=at(55)
    )
    images = [fine(), fine(), lumpy(), fine(), fine(), fine()]
    sent = [site.send(each, at=at(10 * n), stream=site.crusher) for n, each in enumerate(images)]
    send_only_features(site, fine(), LATER)
    age()
    roll_up_batch(batch)
    drain()
    api = site.api()
    paths = [f"batches/{batch.pk}/report/", f"streams/{site.crusher.pk}/report/?{WEEK}"]
    reports = [api.get(f"/api/v1/{path}").json()["sections"] for path in paths]
    thin_now(site.crusher)

    assert left_of(sent) == [0, 2, 5]
    assert site.crusher.lumps.get().frame.read() == encoded(lumpy())
    assert [api.get(f"/api/v1/{path}").json()["sections"] for path in paths] == reports
    assert "are thinned" in site.browser().get(f"/batches/{batch.pk}/").text
    send_only_features(site, fine(), at(10))
    assert site.crusher.frames.count() == 4
    assert "are thinned" in api.get("/api/v1/particles/").json()["detail"]
    with pytest.raises(TimeIsThinned):
        start_reprocessing(site.crusher.versions.get(), (at(0), LATER), "the test")


def test_a_job_that_is_killed_at_any_step_leaves_no_spare_file(site, frames, monkeypatch):
    monkeypatch.setattr(sweeping, "FRAMES_AT_A_TIME", 4)
    set_rule(site.belt, 30, "the test")
    for _step in range(4):
        with transaction.atomic():
            thin([site.belt.pk])()
            transaction.set_rollback(True)
        assert all(frame.read() for frame in site.belt.frames.all())
        thin([site.belt.pk])()
    # The last commit's files are still there, and go even if the rule is switched off.
    set_rule(site.belt, None, "the test")
    drain()
    assert left_of(frames) == [0]
    assert_files_match_rows(site, frames)


def test_a_frame_that_is_claimed_while_the_job_is_at_work_stays(site, frames):
    set_rule(site.belt, 30, "the test")
    thin([site.belt.pk])()
    commit = thin([site.belt.pk])
    Frame.objects.filter(pk=frames[4].pk).update(pinned=True)
    commit()
    drain()
    assert left_of(frames) == [0, 4]
    assert_files_match_rows(site, frames)


def test_time_that_is_still_changing_or_has_just_arrived_waits(site, frames):
    set_rule(site.belt, 30, "the test")
    mark_stale(site.belt, [at(0)])
    thin([site.belt.pk])()
    assert thinned_until(site.belt.pk) is None
    site.send(film(1).image, at=at(5))
    drain()
    assert thinned_until(site.belt.pk) is None
    age()
    ask_for_thinning()
    drain()
    assert left_of(frames) == [0]


def test_thinning_waits_for_a_new_time_zone_and_for_reprocessing(site):
    for time in (at(0), LATER):
        send_only_features(site, fine(), time)
    age()
    set_rule(site.crusher, 30, "the test")
    for start_work in (
        lambda: change_plant(site.plant, {"time_zone": "Asia/Kathmandu"}, [], "the test"),
        lambda: start_reprocessing(site.crusher.versions.get(), (at(0), LATER), "the test"),
    ):
        with transaction.atomic():
            start_work()
            thin([site.crusher.pk])()
            assert thinned_until(site.crusher.pk) is None
            transaction.set_rollback(True)
    drain()
    assert thinned_until(site.crusher.pk)


def test_thinned_time_refuses_what_would_change_it(site, frames):
    archive = site.belt.archives.create(folder="old")
    Frame.objects.filter(pk__in=[frames[3].pk, frames[4].pk]).update(archive=archive)
    set_aside(frames[6], "the test", "a hand")
    drain()
    again = ContentFile(frames[1].read(), "f.png")
    thin_now(site.belt)
    newest = site.belt.frames.latest("captured_at")

    for change in (
        lambda: receive(site.belt, again, at(10)),
        lambda: set_aside(frames[0], "the test", "wrong"),
        lambda: bring_back(frames[6], "the test"),
        lambda: redate(newest, at(15), "the test"),
        lambda: undo_archive(archive, "the test"),
    ):
        with pytest.raises(TimeIsThinned, match="thinned to their totals"):
            change()
    assert receive(site.belt, ContentFile(frames[0].read()), at(0)) == (frames[0], False)
    assert_files_match_rows(site, frames)


def test_a_late_sample_is_not_compared_with_the_few_frames_that_are_left(site, frames):
    early = window(site, "A", 15, 35)
    thin_now(site.belt)
    late = window(site, "B", 15, 65)
    Sample.objects.update(sampled_on=MONDAY.date(), by_hand=True)
    source = site.lab("sample,date,mass_g\nA,2026-03-02,10\nB,2026-03-02,20")
    drain()

    assert [each.sample for each in site.belt.comparisons.all()] == [early]
    assert list(with_states(Sample.objects.all()).filter(unmatched=True)) == [late]
    browser = site.browser()
    assert "were thinned before" in browser.get(f"/samples/{late.pk}/").text
    assert "thinned" not in browser.get(f"/samples/{early.pk}/").text
    assert browser.get("/samples/").text.count("Frames thinned") == 1
    imported = browser.get(reverse("lab-import", args=[source.pk])).text
    assert imported.count("Its frames were thinned") == 1
    with pytest.raises(TimeIsThinned):
        match_to_window(early, site.belt, (at(0), at(35)), "the test", "moved")


def test_a_correction_stops_at_thinned_time_whose_samples_then_train_nothing(site, frames):
    change_setup(site.belt, {"mm_per_px": 1.0}, whole_past=True)
    site.send(film(0).image[:128, :128], "A", at(50))
    site.lab("sample,mass_g\nA,10")
    drain()
    thin_now(site.belt)
    assert len(training_pairs(site.belt, "mass", None)) == 1
    change_setup(site.belt, {"mm_per_px": 2.0}, whole_past=True)
    drain()

    stream = Stream.objects.get(pk=site.belt.pk)
    assert stream.current_setup.valid_from == closed_until(stream.pk)
    estimates = stream.estimates.filter(of_record=True).order_by("captured_at")
    assert [each.setup.mm_per_px for each in estimates] == [1.0, 1.0, 2.0]
    assert training_pairs(stream, "mass", None) == []
    assert "train no further model" in site.browser().get(f"/streams/{stream.pk}/setup/").text

    change_setup(stream, {"mm_per_px": 1.0}, whole_past=True)
    assert len(training_pairs(Stream.objects.get(pk=stream.pk), "mass", None)) == 1


def test_pages_lists_and_tables_say_that_a_period_is_thinned(site, frames):
    thin_now(site.belt)
    api, browser = site.api(), site.browser()

    listed = api.get("/api/v1/estimates/").json()
    assert listed["thinned"] == [{"stream": site.belt.pk, "until": "2026-03-02T23:00:00Z"}]
    assert "thinned" not in api.get("/api/v1/estimates/?since=2026-03-03").json()
    assert list(read_table(api, "estimates").status) == ["thinned", "refused", "refused"]
    assert list(read_table(api, "estimates", since="2026-03-03").status) == ["refused"]
    for path in (
        f"/streams/{site.belt.pk}/frames/",
        links.evidence(site.belt.pk, "mass", at(0), at(120)),
        links.evidence(site.belt.pk, "mass", at(5), at(120)),
        links.frame(frames[4].pk),
    ):
        assert "thinned" in browser.get(path).text


def test_thinning_waits_for_the_samples_of_an_import_under_way(site, frames, monkeypatch):
    use_tiny_chunks(monkeypatch, rows=2)
    set_rule(site.belt, 30, "the test")
    publish = PostingWriter.publish

    def thin_and_publish(writer, last_step):
        drain()
        publish(writer, last_step)

    monkeypatch.setattr(PostingWriter, "publish", thin_and_publish)
    site.lab("sample,mass_kg,from,until\nW,5,2026-03-02 09:00:15,2026-03-02 09:00:35")
    ask_for_thinning()
    drain()
    assert left_of(frames) == [0, 2, 3]
    assert frames_of(Sample.objects.get()) == frames[2:4]
