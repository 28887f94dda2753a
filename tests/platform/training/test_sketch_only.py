"""A mass model that reads only the sketch spares its frames the rest, until something needs it."""

from datetime import timedelta

import numpy as np
import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from beltlab.estimates.measuring import Needs, measure
from beltlab.estimates.models import FrameFeatures
from beltlab.estimates.retention import set_rule
from beltlab.estimates.setting_aside import set_aside
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.frames.models import Frame
from beltlab.jobs.models import Queue
from beltlab.jobs.queueing import skip_waits
from beltlab.jobs.worker import Worker
from beltlab.quality.image_drift import odd_trait
from beltlab.quality.models import Comparison
from beltlab.registry.versions import load_model
from beltlab.streams.setups import change_setup
from beltlab.training.gate import gate_of, promote
from beltlab.training.reprocessing import start_reprocessing
from beltlab.training.runs import start_run
from beltlab.training.scale_periods import ScalePeriod
from estimators.imaging.measuring_files import measure_file
from estimators.mass import paper
from estimators.mass.quantity import MASS
from tests.pictures import film
from tests.plants import MONDAY, drain

TUESDAY = MONDAY + timedelta(days=1)
WINDOW = "sample,sampled_at,mass_g\nWindow,2026-03-03 09:00:05,20"
"""It holds the first ten seconds of `TUESDAY`."""


@pytest.fixture
def live(site, monkeypatch):
    """The belt's first model, which reads only the sketch."""
    monkeypatch.setattr("estimators.mass.model.SKETCH_GOOD_ENOUGH", np.inf)
    monkeypatch.setattr(paper, "MODELS", {"Linear": paper.MODELS["Linear"]})  # The rest are slow.
    change_setup(site.belt, {"mm_per_px": 5, "belt_speed_m_s": 0.75}, whole_past=True)
    site.belt = site.plant.streams.get(pk=site.belt.pk)
    site.weigh(range(12))
    return site.train().version


def send(site, count, start=TUESDAY, lamp=1.0):
    """Send a frame a second, and have them estimated."""
    frames = []
    for second in range(count):
        familiar = np.fliplr(film(second % 12).image)  # Twelve samples make a choosy model.
        image = (lamp * familiar).astype(np.uint8)
        frames.append(site.send(image, at=start + timedelta(seconds=second)))
    drain()
    return frames


def count_sketched():
    return sum(row.is_only_sketch for row in FrameFeatures.objects.all())


def answer_from_all_features(version, frame):
    measured = measure_file(frame.read(), frame.setup.camera, ["mass"]).measurement
    return load_model(version).estimate([MASS.unpack(measured.features["mass"])]).as_answer()


def train_by_the_paper(site):
    """Train a version that reads the features in detail."""
    run = start_run(site.belt, "mass", "the test", recipe="paper")
    drain()
    run.refresh_from_db()
    return run.version


def drain_without_training_queue():
    while Worker().step([Queue.CPU]) or (skip_waits() and Worker().step([Queue.CPU])):
        pass


def test_only_the_sketch_is_kept_and_gives_the_same_answer_and_still_shows_a_dimmer_lamp(
    site, live
):
    frames = send(site, 12, lamp=0.7)
    coded = site.send(film(5).image, "Coded", TUESDAY + timedelta(hours=1))
    drain()
    assert count_sketched() == 12
    assert not coded.features.get().is_only_sketch
    assert all(frame.features.get().load().thumbnail for frame in frames)
    for frame in (*frames[:3], coded):
        assert frame.estimates.get().answer == answer_from_all_features(live, frame)
    assert odd_trait(live, was_odd="") in ("brightness", "shadows")


def test_a_late_workers_sketch_does_not_replace_the_detail(site):
    frame = site.send(film(1).image)
    seen_by_late_worker = StoredFeatures([frame])
    drain()
    sketch = Needs(["mass"], outliner=None, sketch_only=True)
    measure([frame], lambda frame: sketch, seen_by_late_worker)
    row = frame.features.get()
    assert not row.is_only_sketch
    assert seen_by_late_worker.find(frame, "mass", outliner=None).pk == row.pk


def test_frames_that_join_a_sample_are_compared_at_once_and_then_measured_in_detail(site, live):
    frames = send(site, 12)
    challenger = train_by_the_paper(site)
    site.lab(WINDOW)
    drain_without_training_queue()
    at_once = Comparison.objects.get(sample__code="Window").estimate
    assert at_once > 0
    assert not gate_of(challenger).evidence[0].sample_errors
    assert count_sketched() == 12

    drain()
    assert [frame.features.get().is_only_sketch for frame in frames] == [False] * 10 + [True] * 2
    assert Comparison.objects.get(sample__code="Window").estimate == at_once
    assert len(gate_of(challenger).evidence[0].sample_errors) == 1


def test_a_model_that_reads_the_detail_gets_it_for_earlier_and_later_frames(site, live):
    earlier, lost = send(site, 2)
    default_storage.delete(lost.image.name)
    day = (TUESDAY, TUESDAY + timedelta(days=1))
    by_paper = train_by_the_paper(site)
    start_reprocessing(by_paper, day, "the test")
    promote(gate_of(by_paper), "the test", "It is the published method.")
    (later,) = send(site, 1, start=timezone.now())
    for frame in (earlier, later):
        answer = frame.estimates.get(version=by_paper).answer
        assert answer.status == "ok"
        assert answer == answer_from_all_features(by_paper, frame)
    assert "only its sketch" in lost.estimates.get(version=by_paper).answer.reason
    assert lost.estimates.get(of_record=True).answer.status == "ok"


def test_a_sample_with_lost_or_damaged_images_is_still_compared_and_spoils_no_training(site, live):
    lost, damaged = send(site, 10)[4:6]
    default_storage.delete(lost.image.name)
    cut_short = ContentFile(damaged.read()[:100])
    default_storage.delete(damaged.image.name)
    default_storage.save(damaged.image.name, cut_short)
    site.lab(WINDOW)
    drain()
    assert count_sketched() == 2
    assert Comparison.objects.get(sample__code="Window").estimate > 0
    assert site.train().version.training_samples.count() == 12


def test_no_image_is_removed_before_it_has_been_measured_in_detail(site, live):
    _ordinary, aside, lost = send(site, 3)
    set_aside(aside, "the test", "A glove.")
    default_storage.delete(lost.image.name)
    Frame.including_set_aside.update(received_at=TUESDAY)
    set_rule(site.belt, keep_days=30, keep_gb=None, turnaround_days=14)
    drain_without_training_queue()
    assert not Frame.including_set_aside.filter(image_gone=True).exists()

    (under_the_rule,) = send(site, 1, start=timezone.now())
    assert Frame.including_set_aside.filter(image_gone=True).count() == 3
    assert not under_the_rule.features.get().is_only_sketch
    assert lost.features.get().is_only_sketch
    assert count_sketched() == 1


def test_the_belt_scale_measures_in_detail_only_the_frames_that_tell_an_empty_belt(site, live):
    send(site, 24)
    assert ScalePeriod(site.belt, TUESDAY).is_empty is False
    assert count_sketched() == 12
