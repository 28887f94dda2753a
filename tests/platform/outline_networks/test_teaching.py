"""A stream teaches itself its outlines. All but the slow test stand in for SAM and the training."""

from datetime import timedelta

import pytest
from django.core.files.base import ContentFile

from beltlab.accounts.models import Role
from beltlab.estimates.corrections import save_correction
from beltlab.estimates.outlines import OutlinedFrame
from beltlab.registry.versions import outliner_of
from beltlab.streams.setups import change_setup
from beltlab.training import taught_weights
from beltlab.training.gate import gate_of, promote
from beltlab.training.models import Teaching, TrainingRun
from beltlab.training.renewal_state import RenewalStage
from beltlab.training.runs import cancel, start_run
from beltlab.training.teaching_frames import frames_for
from beltlab.training.train_job import train
from estimators.errors import BadInput
from estimators.psd.editing import Edit, Tool
from estimators.psd.outlining.learning.variants import Variant
from estimators.psd.outlining.sam import NAME as SMALL_SAM
from tests.network_upgrade import SAMPLES, Crusher, stones
from tests.plants import MONDAY, drain
from tests.taught_streams import LEARNING, Pupil, StandIns, poor_weights


@pytest.fixture
def stand_ins(monkeypatch):
    return StandIns(monkeypatch)


@pytest.fixture
def pupil(site, stand_ins):
    return Pupil(site, stand_ins)


def start(api, pk, **options):
    body = {"quantity": "segmenter", **options}
    return api.post(f"/api/v1/streams/{pk}/training-runs/", body, content_type="application/json")


def test_one_click_shows_before_and_after_and_an_uncalibrated_stream_can_go_there_and_back(
    site, pupil
):
    pupil.run_two_days()
    scientist = site.browser(Role.DATA_SCIENTIST)
    assert "Teach it its outlines" in scientist.get(f"/admin/streams/{pupil.pk}/").text
    url = scientist.post(f"/admin/streams/{pupil.pk}/teach/").url
    assert scientist.post(f"/admin/streams/{pupil.pk}/teach/").url == url
    drain()
    page = " ".join(scientist.get(url).text.split())
    assert "The new outlines are better." in page
    assert "It learnt from 8 frames of 2 Mar 2026" in page
    assert "It was checked on 3 frames of 3 Mar 2026" in page
    pictures = [scientist.get(f"{url}picture/?frame=2&of={of}") for of in ("before", "after")]
    assert pictures[0].getvalue() != pictures[1].getvalue()
    assert scientist.get(f"{url}picture/?frame=3&of=after").status_code == 404

    earlier = pupil.estimate()
    scientist.post(f"{url}use/")
    assert pupil.estimate().answer != earlier.answer
    assert "its outlines are in the set-up" in scientist.get(f"/admin/streams/{pupil.pk}/").text
    scientist.post(f"{url}roll-back/")
    assert pupil.estimate().answer == earlier.answer
    assert earlier.frame.estimates.get(of_record=True) == earlier


def test_a_calibrated_stream_moves_only_through_the_gate_and_rolls_back_with_its_model(pupil):
    pupil.run_two_days()
    run = pupil.teach()
    pupil.sample(SAMPLES)
    first = pupil.train()
    answer = pupil.estimate().answer

    taught_weights.use(run, "a scientist")
    assert pupil.estimate().answer == answer
    recalibrated = pupil.challenger
    assert outliner_of(recalibrated).weights == run.teaching.weights.name
    taught_weights.take_back(run, "a scientist")
    assert pupil.challenger is None

    taught_weights.use(run, "a scientist")
    promote(gate_of(recalibrated), "a scientist", "The pictures convince.")
    assert pupil.estimate().answer != answer
    taught_weights.take_back(run, "a scientist")
    assert pupil.estimate().answer == answer
    assert (pupil.live, pupil.stage) == (first, RenewalStage.UP_TO_DATE)


def test_weights_that_are_no_better_are_not_offered(site, pupil, stand_ins):
    pupil.run_two_days()
    pupil.promote_by_itself()
    stand_ins.result = poor_weights()
    api = site.api()
    url = f"/api/v1/training-runs/{start(api, pupil.pk).json()['id']}/"
    drain()
    run = api.get(url).json()
    assert run["state"] == "done"
    assert "not clearly better" in run["message"]
    assert not run["teaching"]["is_better"]
    assert api.post(f"{url}use/").status_code == 400
    assert "Use it" not in site.browser().get(f"/admin/training-runs/{run['id']}/").text


def test_a_stream_that_promotes_by_itself_uses_them_and_is_next_checked_on_unseen_days(site, pupil):
    pupil.run_two_days()
    pupil.promote_by_itself()
    url = f"/api/v1/training-runs/{pupil.teach().pk}/"
    assert site.api().get(url).json()["teaching"]["is_in_use"]
    # The second day has now too many frames to be spared, and the first has been learnt from.
    pupil.photograph(1, range(211, 220))
    with pytest.raises(BadInput, match="never learnt from"):
        start_run(pupil.stream, "segmenter", "the test")

    assert not site.api().post(f"{url}roll-back/").json()["teaching"]["is_in_use"]
    change_setup(pupil.stream, {"outline_weights": ""})
    assert "Teach it again" in site.api().post(f"{url}use/").text


def test_it_learns_from_its_own_frames_alone_and_most_from_corrections(
    site, outsider, pupil, stand_ins
):
    Pupil(site, stand_ins, "Sister").photograph(0, [300])
    with outsider.scope():
        Pupil(outsider, stand_ins).photograph(0, [301])
    first_day, _ = pupil.run_two_days()
    square = [(20, 20), (100, 20), (100, 100), (20, 100)]
    save_correction(OutlinedFrame(first_day[0]), None, [Edit(Tool.ADD, square)], "an operator")

    assert pupil.teach().teaching.learnt_corrections == 1
    learnt = {photo.image.tobytes() for photo in stand_ins.learnt}
    assert learnt == {stones(number).image.tobytes() for number in range(200, 208)}
    corrected = [photo for photo in stand_ins.learnt if photo.corrected is not None]
    assert len(corrected) == 3
    assert len(set(corrected[0].labels[22:98, 22:98].ravel())) == 1


def test_a_day_with_corrections_teaches_and_another_checks(pupil):
    pupil.photograph(0, range(200, 208))
    newest = pupil.photograph(1, range(208, 216))[0]
    run = TrainingRun(stream=pupil.stream, quantity="segmenter")
    assert frames_for(run).held_back[0].frame == newest
    square = [(20, 20), (100, 20), (100, 100)]
    save_correction(OutlinedFrame(newest), None, [Edit(Tool.ADD, square)], "an operator")
    assert frames_for(run).learnable[0].frame == newest


def test_it_says_what_it_lacks(site, pupil, monkeypatch):
    api = site.api()
    assert "measures mass" in start(api, site.belt.pk).text
    assert "Frames here: 0; days: 0" in start(api, pupil.pk).text
    pupil.photograph(0, [200] * 12)
    assert "Frames here: 12; days: 1" in start(api, pupil.pk).text
    pupil.photograph(1, [200] * 3)
    assert "Frames here: 3; days: 1" in start(api, pupil.pk, since="2026-03-03").text
    assert not TrainingRun.objects.exists()

    of_a_standing_belt = pupil.teach()
    assert of_a_standing_belt.state == "failed"
    assert "1 of the 8 to learn from, and 0 of the 3" in of_a_standing_belt.message

    pupil.heartbeat(local=True)
    assert "agent" in start(api, pupil.pk).text
    monkeypatch.setattr("beltlab.training.teaching_frames.is_installed", lambda: False)
    refused = start(api, pupil.pk)
    assert refused.status_code == 400
    assert "SAM, is not installed" in refused.text


def test_it_shows_progress_and_a_cancelled_run_leaves_nothing(pupil, stand_ins, monkeypatch):
    monkeypatch.setattr("beltlab.training.progress.WRITE_EVERY_S", 0)
    pupil.run_two_days()
    progress_pcts = []

    class CancellingTruths(dict):
        def __getitem__(self, key):
            run = TrainingRun.objects.get()
            progress_pcts.append(run.progress_pct)
            if len(progress_pcts) == 3:
                cancel(run, "a scientist")
            return super().__getitem__(key)

    stand_ins.truths = CancellingTruths(stand_ins.truths)
    assert pupil.teach().state == "cancelled"
    first, second, third = progress_pcts
    assert 0 < first < second < third
    assert not Teaching.objects.exists()


def test_the_variant_that_fits_the_lessons_best_is_kept(pupil, monkeypatch):
    untrained, trained = Variant(0, strictness=0), Variant(1, strictness=0)
    monkeypatch.setattr(f"{LEARNING}.teaching.VARIANTS", [untrained, trained])
    pupil.run_two_days()
    assert pupil.teach().teaching.is_better


def test_images_that_go_or_break_while_it_learns_are_passed_over(pupil, stand_ins, monkeypatch):
    learnt = pupil.photograph(0, range(200, 210))
    checked = pupil.photograph(1, range(210, 214))
    drain()

    def lose_two(_progress):
        storage = learnt[0].image.storage
        storage.delete(learnt[0].image.name)
        storage.delete(learnt[1].image.name)
        storage.save(learnt[1].image.name, ContentFile(b"no image"))

    def lose_one(*_arguments):
        checked[0].image.storage.delete(checked[0].image.name)
        return stand_ins.result

    monkeypatch.setattr(f"{LEARNING}.teaching.load_teacher", lose_two)
    monkeypatch.setattr(f"{LEARNING}.teaching.fine_tune", lose_one)
    run = pupil.teach()
    assert "Passed over 2 of 14: the image is gone" in run.log
    assert (run.teaching.figures["photos"], run.teaching.figures["tested"]) == (11, 3)
    first_shown = run.teaching.checked_frames.order_by("pk").first()
    assert first_shown.captured_at == checked[1].captured_at


def test_the_form_starts_no_second_teaching_and_none_with_sisters(site, pupil, stand_ins):
    sister = Pupil(site, stand_ins, "Sister")
    pupil.run_two_days()
    form = {"stream": pupil.pk, "quantity": "segmenter", "recipe": "auto", "seed": 0}
    scientist = site.browser(Role.DATA_SCIENTIST)
    url = "/admin/training-runs/add/"
    assert "without sisters" in scientist.post(url, {**form, "sisters": sister.pk}).text
    assert scientist.post(url, form).status_code == 302
    assert "is being taught" in scientist.post(url, form).text
    assert TrainingRun.objects.count() == 1


def test_a_run_whose_worker_dies_in_the_training_begins_again(pupil, stand_ins, monkeypatch):
    def die(*_arguments):
        raise SystemExit

    pupil.run_two_days()
    run = start_run(pupil.stream, "segmenter", "the test")
    with monkeypatch.context() as patches, pytest.raises(SystemExit):
        patches.setattr(f"{LEARNING}.teaching.fine_tune", die)
        train([run.pk])
    assert not Teaching.objects.exists()
    assert pupil.teach() == run
    run.refresh_from_db()
    assert "Its worker stopped. Starting again." in run.log
    assert run.teaching.is_better


@pytest.mark.usefixtures("pretrained")
@pytest.mark.slow
def test_sam_and_the_training_repair_poor_weights(site, monkeypatch):
    monkeypatch.setattr("estimators.psd.outlining.learning.teacher.GRIDS", ())
    monkeypatch.setattr("estimators.psd.outlining.learning.teacher.NAME", SMALL_SAM)
    crusher = Crusher(site, outline_weights=poor_weights())
    for number in range(11):
        at = MONDAY + timedelta(days=number // 8, minutes=number)
        site.send(stones(200 + number).image, at=at, stream=crusher.stream)
    run = start_run(crusher.stream, "segmenter", "the test", steps=20)
    drain()
    run.refresh_from_db()
    assert run.teaching.is_better, run.message
