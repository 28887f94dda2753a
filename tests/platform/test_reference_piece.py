"""A cabinet's reference piece, from the furnace page and the API to estimates and training."""

from datetime import time, timedelta

import cv2
import numpy as np
import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from beltlab.accounts.models import Role
from beltlab.alerts.models import Alert
from beltlab.estimates.cabinet import cabinet_doubt
from beltlab.estimates.reference_piece import check_cabinet, name_piece
from beltlab.products.limits import Limit
from beltlab.registry.versions import load_model
from beltlab.streams.models import Shift, Stream
from beltlab.streams.plants import change_plant
from beltlab.streams.setups import change_setup, create_stream
from estimators.imaging.camera import Box
from estimators.simulation.faces import CARD, FACE, cut_face
from tests.pictures import encoded
from tests.plants import MONDAY, drain
from tests.reporting import batch_section, pdf_text, product_of

HOUR = timedelta(hours=1)
TUESDAY = MONDAY + 24 * HOUR
AGED_CARD = {"card_blue_loss": 0.03}


class Furnace:
    def __init__(self, site):
        self.site = site
        self.rng = np.random.default_rng(0)
        self.pk = create_stream(site.plant, "Cabinet", ["copper"], roi=FACE, card=CARD).pk

    @property
    def stream(self):
        return Stream.objects.get(pk=self.pk)

    def photo(self, copper_pct, **faults):
        return ContentFile(encoded(cut_face(self.rng, copper_pct, **faults)), "face.png")

    def send(self, copper_pct, at, code="", **faults):
        return self.site.send(cut_face(self.rng, copper_pct, **faults), code, at, self.stream)

    def sample(self, contents, at, **faults):
        for content in contents:
            self.send(content, at, f"S{content}", **faults)
        self.site.lab("sample,copper_pct\n" + "\n".join(f"S{c},{c}" for c in contents))
        drain()

    def check(self, at, **faults):
        return check_cabinet(self.stream, self.photo(80, **faults), "the test", at)[0]

    def post(self, browser, path, **fields):
        url = f"/streams/{self.pk}/{path}/?low=70&high=77"
        return browser.post(url, fields, follow=True).text


def answer_of(frame):
    drain()
    return frame.estimates.get(of_record=True).answer


@pytest.fixture
def furnace(site):
    furnace = Furnace(site)
    furnace.sample(range(71, 100, 2), MONDAY)
    site.train(furnace.stream)
    return furnace


@pytest.fixture
def with_piece(furnace):
    name_piece(furnace.stream, "R1", 80, "the test")
    return furnace


def test_a_shift_at_the_furnace(site, furnace):
    manager = site.browser(Role.MANAGER)
    worker = site.browser(Role.LAB)
    page = furnace.post(worker, "furnace", photo=furnace.photo(73))
    assert "No reference piece" in page
    assert "Within the limits" in page

    page = furnace.post(manager, "cabinet", name="R1", content_pct="80,0")
    assert "Check the cabinet now" in page
    page = furnace.post(worker, "furnace", photo=furnace.photo(73))
    assert "No verdict: model not trusted" in page
    assert "has not been photographed yet" in page
    assert "Within the limits" not in page

    assert "Cabinet is fine" in furnace.post(worker, "cabinet/check", reference=furnace.photo(80))
    aged = furnace.photo(80, **AGED_CARD)
    assert "Cabinet is corrected" in furnace.post(worker, "cabinet/check", reference=aged)
    page = furnace.post(worker, "furnace", photo=furnace.photo(73, **AGED_CARD))
    assert "Within the limits" in page

    frame = furnace.stream.frames.latest("pk")
    link = f"#check-{furnace.stream.checks.latest('pk').pk}"
    assert link in worker.get(f"/frames/{frame.pk}/").text
    assert link.replace("#", 'id="') in worker.get(f"/streams/{furnace.pk}/cabinet/").text
    aged.seek(0)
    assert "sent before" in furnace.post(worker, "cabinet/check", reference=aged)


def test_the_api_checks_a_cabinet_and_counts_the_photo_nowhere(site, furnace):
    api = site.api()
    base = f"/api/v1/streams/{furnace.pk}"
    frames = furnace.stream.frames.count()
    assert api.post(f"{base}/cabinet-checks/", {"image": furnace.photo(80)}).status_code == 400
    for content, status in (("nan", 400), ("101", 400), ("80", 201)):
        piece = {"name": "R1", "content_pct": content}
        assert api.post(f"{base}/reference-piece/", piece, "application/json").status_code == status
    ahead = {"image": furnace.photo(80), "captured_at": (timezone.now() + HOUR).isoformat()}
    assert api.post(f"{base}/cabinet-checks/", ahead).status_code == 400

    check = api.post(f"{base}/cabinet-checks/", {"image": furnace.photo(80, tarnish=1)}).json()
    assert check["state"] == "corrected"
    drain()
    assert furnace.stream.frames.count() == frames
    assert furnace.stream.estimates.filter(of_record=True).count() == frames
    assert api.get(f"{base}/cabinet/").json()["last_check"] == check

    furnace.send(73, timezone.now(), tarnish=1)
    drain()
    estimate = api.get(f"/api/v1/estimates/?stream={furnace.pk}").json()["results"][-1]
    low, high = estimate["interval"]
    assert 70 < low < 73 < high < 77
    assert estimate["cabinet_check"] == check["id"]


def test_a_failed_check_refuses_and_alerts_until_one_passes(with_piece):
    with_piece.check(TUESDAY, card_blue_loss=0.12)
    alerts = Alert.objects.filter(title__contains="out of order", ended_at=None)
    assert alerts.count() == 1
    assert "too far to correct" in cabinet_doubt(with_piece.stream, TUESDAY + HOUR)
    assert "too far to correct" in answer_of(with_piece.send(90, TUESDAY + HOUR)).reason

    with_piece.check(TUESDAY + 2 * HOUR)
    assert alerts.count() == 0
    assert cabinet_doubt(with_piece.stream, TUESDAY + 3 * HOUR) == ""
    assert answer_of(with_piece.send(90, TUESDAY + 3 * HOUR)).value == pytest.approx(90, abs=1)


def test_a_dark_photo_of_the_piece_is_a_failed_check(with_piece):
    with_piece.check(TUESDAY, lamp=(0.01, 0.01, 0.01))
    assert "too dark" in cabinet_doubt(with_piece.stream, TUESDAY + HOUR)


def test_a_photo_of_the_piece_is_decoded_and_sized_as_a_frame_is(with_piece):
    image = cut_face(with_piece.rng, 80)
    twelve_bits = cv2.imencode(".png", 16 * image.astype(np.uint16))[1].tobytes()
    enlarged = encoded(cv2.resize(image, None, fx=1.1, fy=1.1))
    for data, cause in ((twelve_bits, "bit depth"), (enlarged, "image size")):
        check, _ = check_cabinet(with_piece.stream, ContentFile(data, "face.png"), "the test")
        assert cause in check.refusal


def test_a_check_holds_for_its_shift_or_twelve_hours(site, with_piece):
    with_piece.check(TUESDAY)
    assert cabinet_doubt(with_piece.stream, MONDAY) == ""
    assert cabinet_doubt(with_piece.stream, TUESDAY + 11 * HOUR) == ""
    assert "overdue" in cabinet_doubt(with_piece.stream, TUESDAY + 13 * HOUR)
    site.plant.shifts.create(name="Early", starts=time(6), ends=time(14))
    assert cabinet_doubt(with_piece.stream, TUESDAY + 7 * HOUR) == ""
    assert "overdue" in cabinet_doubt(with_piece.stream, TUESDAY + 9 * HOUR)
    page = site.browser().get(f"/streams/{with_piece.pk}/furnace/").text
    assert "overdue: photograph the reference piece" in page


def test_a_melt_has_one_verdict_as_its_check_falls_overdue_and_a_late_one_arrives(site, with_piece):
    with_piece.check(TUESDAY)
    batch = with_piece.stream.batches.create(
        name="Melt",
        product=product_of(list(Limit(None, 70, 77))),
        starts_at=TUESDAY + 8 * HOUR,
        ends_at=TUESDAY + 10 * HOUR,
    )
    frame = with_piece.send(73, TUESDAY + 9 * HOUR)
    api = site.api()
    base = f"/api/v1/streams/{with_piece.pk}"
    browser = site.browser()

    def assert_everywhere(words, quality):
        drain()
        assert batch_section(site, batch)["verdicts"] == [words]
        assert api.get(f"{base}/batches/").json()["results"][0]["verdict"]["words"] == words
        values = api.post(f"{base}/heartbeat/", {}, "application/json").json()["values"]
        assert values["copper"]["quality"] == quality
        furnace = browser.get(f"/streams/{with_piece.pk}/furnace/?frame={frame.pk}").text
        assert (f"Within {batch.product.product.name}" in furnace) == (quality == "good")

    assert_everywhere("In limits", "good")
    early = Shift(name="Early", starts=time(6), ends=time(14))
    change_plant(site.plant, {"time_zone": site.plant.time_zone}, [early], "the test")
    assert_everywhere("No verdict: model not trusted", "uncertain")
    report = browser.get(f"/plants/{site.plant.pk}/?since=2026-03-03&until=2026-03-03&format=pdf")
    assert "No verdict" in pdf_text(report)
    with_piece.check(TUESDAY + 8 * HOUR)
    assert_everywhere("In limits", "good")


def test_a_check_from_a_clock_that_is_a_little_ahead_holds_at_once(with_piece):
    with_piece.check(timezone.now() + timedelta(seconds=90))
    assert cabinet_doubt(with_piece.stream, timezone.now()) == ""


def test_a_late_check_corrects_estimates_comparisons_and_training(site, with_piece):
    with_piece.sample(range(72, 99, 4), TUESDAY + HOUR, **AGED_CARD)
    with_piece.check(TUESDAY, **AGED_CARD)
    drain()
    comparisons = with_piece.stream.comparisons.filter(captured_at__gt=TUESDAY)
    assert [each.difference for each in comparisons] == pytest.approx([0] * 7, abs=1.2)
    frame = with_piece.stream.frames.get(sample_code="S76")
    assert answer_of(frame).value == comparisons.get(sample__code="S76").estimate

    model = load_model(site.train(with_piece.stream).version)
    assert [piece.content_pct for piece in model.pieces] == [80]
    assert model.spread.factor < 1.2


def test_a_corrected_content_corrects_the_frames_since(furnace):
    name_piece(furnace.stream, "R1", 83, "the test")
    furnace.check(TUESDAY)
    frame = furnace.send(75, TUESDAY + HOUR)
    assert answer_of(frame).value > 77
    name_piece(furnace.stream, "R1", 80, "the test")
    assert answer_of(frame).value == pytest.approx(75, abs=1)


def test_a_check_is_measured_again_when_the_past_set_up_is_corrected(with_piece):
    check = with_piece.check(TUESDAY, **AGED_CARD)
    frame = with_piece.send(73, TUESDAY + HOUR, **AGED_CARD)
    change_setup(with_piece.stream, {"roi": Box(70, 60, 120, 120)}, whole_past=True)
    assert answer_of(frame).value == pytest.approx(73, abs=2.5)  # Uncorrected, it reads about 79.
    check.refresh_from_db()
    assert check.setup == with_piece.stream.current_setup


def test_the_overview_shows_a_cabinet_that_is_due_or_out_of_order(site, with_piece):
    def overview():
        drain()
        return site.browser().get("/?find=cabinet").text

    assert "Cabinet check is due" in overview()
    with_piece.check(timezone.now() - 13 * HOUR)
    assert "Cabinet check is due" in overview()
    with_piece.check(timezone.now() - HOUR)
    assert "Cabinet check is due" not in overview()
    dark = ContentFile(encoded(np.zeros_like(cut_face(with_piece.rng, 80))), "dark.png")
    check_cabinet(with_piece.stream, dark, "the test")
    assert "Cabinet is out of order" in overview()
