"""A thinned belt beside a twin that keeps every frame: whatever happens, their figures agree."""

import random
from contextlib import suppress
from datetime import time, timedelta
from functools import cache

import pytest
from django.db.models import F
from msgspec import to_builtins
from msgspec.structs import replace

from beltlab.alerts.models import Alert
from beltlab.estimates import totals
from beltlab.estimates.models import Estimate, FrameFeatures, Rollup, Span
from beltlab.estimates.rollups import mark_stale, roll_up_batch
from beltlab.estimates.setting_aside import set_aside
from beltlab.frames.intake import new_frame
from beltlab.frames.models import Frame
from beltlab.languages.messages import phrase
from beltlab.products.judging import rule_on
from beltlab.products.limits import Limit
from beltlab.products.mending_batches import BatchFacts, mend_batch
from beltlab.products.versions import write_limits
from beltlab.quality.distrust import TrustHistory
from beltlab.quality.findings import Trust
from beltlab.quality.statuses import alerts_of, start_alert, status_of
from beltlab.registry.deployments import DeploymentHistory
from beltlab.streams.models import Shift, Stream
from beltlab.streams.plants import change_plant
from beltlab.streams.setups import change_setup, create_stream
from beltlab.streams.thinned import SEAM, TimeIsThinned, thinned_until
from beltlab.thinning.rules import set_rule
from estimators.belt.waits import LONGEST_WAIT_S, NEIGHBOURS
from estimators.files.packing import pack
from estimators.psd.model import UNCALIBRATED
from estimators.psd.quantity import PSD
from estimators.values.answers import AmountAnswer, Refused
from tests.belt_signals import at, post, readings
from tests.drawn_stones import drawn, stones
from tests.furnished import owner_of
from tests.plants import drain

LINE = 36_000
"""The second at which the first day ends, in Berlin."""
CLOSED = LINE + int(SEAM.total_seconds())
BUSY = [(0, 300), (LINE - 90, LINE + 90), (CLOSED - 90, CLOSED + 90)]


@cache
def surface(kind):
    features = replace(drawn(stones(0, 20 + 15 * kind)), thumbnail=None)
    return features, UNCALIBRATED.estimate([features]).as_answer()


def show(stream, kinds_by_second):
    """Store frames as their model has read them, long ago. A kind of None is refused."""
    (quantity,) = stream.quantities
    version = DeploymentHistory(stream, quantity).shipped
    for second, kind in kinds_by_second.items():
        frame = new_frame(stream, at(second), str(second), 1, "", belt_speed_m_s=2.0)
        frame.save()
        answer, row = Refused(reason="dark"), None
        if kind is not None and quantity == "mass":
            answer = AmountAnswer(value=9 + kind, unit="g", interval=(5, 20), length_mm=500)
        elif kind is not None:
            features, answer = surface(kind)
            row = FrameFeatures.objects.create(
                frame=frame,
                setup=frame.setup,
                quantity=quantity,
                extractor=features.network,
                data=pack(features),
            )
        Estimate.of(frame, quantity, version, frame.setup, answer, True, row).save()
    stream.frames.update(received_at=F("captured_at"))
    mark_stale(stream, map(at, kinds_by_second))


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(rounded(each) for each in value)
    return pytest.approx(value, rel=1e-6, abs=1e-9) if isinstance(value, float) else value


def figures(stream, before=None):
    """Give every roll-up and verdict, or those that have ended by a time."""
    stream = Stream.objects.get(pk=stream.pk)
    rollups = Rollup.objects.filter(stream=stream).order_by("span", "starts_at")
    if before:
        rollups = rollups.filter(ends_at__lte=before)
    listed = {}
    for rollup in rollups:
        listed[f"{rollup.span} {rollup.starts_at}"] = rollup.summary
        if rollup.batch and rollup.batch.product:
            listed[f"verdict {rollup.starts_at}"] = rule_on(rollup.batch, rollup.summary).verdict
    return without_ids(to_builtins(listed, enc_hook=lambda array: array.tolist()))


def without_ids(value):
    if isinstance(value, dict):
        return {key: without_ids(each) for key, each in value.items() if key != "frame_id"}
    return value


class Twins:
    def __init__(self, site, quantity, chance):
        self.site = site
        self.chance = chance
        setup = {"mm_per_px": 0.6, "scale_travel_time_s": 2}
        self.ids = [create_stream(site.plant, name, [quantity], **setup).pk for name in "ab"]
        seconds = {LINE + 105_000}  # A camera's last day is never thinned.
        for start, end in BUSY:
            seconds.update(chance.sample(range(start, end), (end - start) // 12))
        kinds = {second: chance.choice([0, 0, 1, 1, None]) for second in sorted(seconds)}
        cuts = sorted(chance.uniform(0, 300) for _cut in range(4))
        self.edges = [*cuts, LINE + chance.uniform(-50, 50), CLOSED + 200.5]
        product = None
        if quantity == "psd":
            limits = [Limit(sieve_mm=16, low_pct=1, high_pct=99)]
            product = write_limits("Ballast", PSD, limits, "", owner_of(site), None)
        for stream in self.streams:
            show(stream, kinds)
            for start, end in BUSY:
                post(site, stream, readings(start, end - 30, 360))
            for start, end in zip(self.edges, self.edges[1:], strict=False):
                batch = stream.batches.create(starts_at=at(start), ends_at=at(end), product=product)
                roll_up_batch(batch)
        drain()

    @property
    def streams(self):
        return [Stream.objects.get(pk=pk) for pk in self.ids]

    def to_both(self, change):
        """Let it happen to the twin as well, unless the thinned one refuses it."""
        with suppress(TimeIsThinned):
            for stream in self.streams:
                change(stream)

    def late_frame(self):
        second = self.chance.uniform(CLOSED, CLOSED + 90)
        self.to_both(lambda stream: show(stream, {second: 1}))

    def frame_past_the_refusal(self):
        """The figures hold even where no check has turned a change away."""
        thinned, _twin = self.streams
        show(thinned, {self.chance.uniform(0, 300): 1})

    def late_readings(self):
        for _start, end in BUSY:
            sent = readings(end - 30, end, 720)
            thinned, twin = self.streams
            answer = post(self.site, thinned, sent)
            if end < CLOSED:
                assert "are thinned" in answer.json()["detail"]
            else:
                post(self.site, twin, sent)

    def other_calendar(self):
        zone = self.chance.choice(["Asia/Kathmandu", "America/St_Johns"])
        shifts = [Shift(name="Day", starts=time(9, 32), ends=time(18, 47))]
        change_plant(self.site.plant, {"time_zone": zone}, shifts, "the test")

    def batch_moved(self):
        number = self.chance.choice([0, 2, 4, 4])
        moved = {self.chance.choice(["starts_at", "ends_at"]): self.chance.uniform(-1, 0)}

        def mend(stream):
            batch = stream.batches.order_by("starts_at")[number]
            facts = BatchFacts.of(batch)
            times = {name: getattr(facts, name) + timedelta(0, by) for name, by in moved.items()}
            mend_batch(batch, facts._replace(**times), "the test")

        self.to_both(mend)

    def scale_corrected(self):
        thinned, twin = self.streams
        changes = {"scale_travel_time_s": self.chance.randint(5, 40)}
        change_setup(thinned, changes, whole_past=True)
        change_setup(twin, changes, since=at(CLOSED))

    def frames_set_aside(self):
        times = list(self.streams[0].frames.values_list("captured_at", flat=True))
        for moment in self.chance.sample(times, 6):
            self.to_both(lambda stream, at=moment: set_aside_at(stream, at))

    def all_rolled_up_again(self):
        for stream in self.streams:
            mark_stale(stream, [at(second) for busy in BUSY for second in range(*busy, 30)])


def note_odd_images(stream, moment):
    """Let the image watch have signalled for a minute."""
    status = status_of(stream, stream.quantities[0])
    start_alert(status, Alert.Kind.IMAGES, phrase("odd"), phrase("odd"), "/")
    drain()
    episodes = alerts_of(status, Alert.Kind.IMAGES)
    episodes.update(started_at=moment, ended_at=moment + timedelta(minutes=1))


def distrusts_by_batch(stream):
    """Give the part of each verdict that is read from single frames."""
    history = TrustHistory(stream, stream.quantities[0])
    batches = stream.batches.order_by("starts_at")
    return [history.distrust_during(batch.starts_at, batch.ends_at) for batch in batches]


def set_aside_at(stream, moment):
    set_aside(Frame.objects.get(stream=stream, captured_at=moment), "the test", "wrong")


@pytest.mark.parametrize(("seed", "quantity"), [(1, "psd"), (2, "mass")])
def test_a_thinned_belt_keeps_the_figures_of_a_twin_whatever_happens_later(site, seed, quantity):
    chance = random.Random(seed)
    twins = Twins(site, quantity, chance)
    thinned, twin = twins.streams
    as_it_was = figures(thinned, before=at(LINE))
    note_odd_images(thinned, at(chance.uniform(100, 200)))
    distrusts = distrusts_by_batch(thinned)
    assert set(distrusts) == {None, Trust.ODD}

    set_rule(thinned, 30, "the test")
    drain()
    assert thinned_until(thinned.pk) == at(LINE)
    assert thinned.frames.count() < twin.frames.count() - 8
    assert figures(thinned, before=at(LINE)) == as_it_was
    assert distrusts_by_batch(thinned) == distrusts

    events = [
        twins.late_frame,
        twins.frame_past_the_refusal,
        twins.late_readings,
        twins.other_calendar,
        twins.batch_moved,
        twins.batch_moved,
        twins.scale_corrected,
        twins.frames_set_aside,
        twins.all_rolled_up_again,
    ]
    chance.shuffle(events)
    for event in events:
        event()
        drain()

    thinned, twin = twins.streams
    assert figures(thinned) == rounded(figures(twin))
    now = figures(thinned, before=at(LINE))
    for key, was in as_it_was.items():
        if key.startswith(Span.MINUTE):
            assert now[key] == was

    ends = [0, 60, 240, LINE - 60, LINE + 7.5, CLOSED + 11.25, *twins.edges[:4]]
    for _period in range(12):
        period = tuple(map(at, sorted(chance.sample(ends, 2))))
        ours, theirs = (totals.total(each, quantity, period).as_json() for each in twins.streams)
        for total in (ours, theirs):
            total.pop("largest_frame", None)
        assert ours == rounded(theirs)
    with pytest.raises(TimeIsThinned, match="whole minute"):
        totals.total(thinned, quantity, (at(30.25), at(240)))


def test_the_seam_is_wider_than_any_frame_reaches():
    assert SEAM.total_seconds() > NEIGHBOURS * LONGEST_WAIT_S + 120
