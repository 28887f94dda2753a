"""A period's sieves, shares and shapes, when its frames differ in them."""

from datetime import timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from beltlab.estimates.columns import unpack_tally
from beltlab.estimates.models import Span
from beltlab.reports.wording import shares_in_words
from beltlab.streams.setups import change_setup, create_stream
from estimators.files.packing import pack
from tests.lumpy import answer_of, fine, lumpy, run_batch, send_and_measure
from tests.plants import MONDAY, drain
from tests.reporting import (
    batch_section,
)

DAY = {"starts_at": "2026-03-02T00:00", "ends_at": "2026-03-03T00:00"}


def day_total(site, stream):
    return site.api().get(f"/api/v1/streams/{stream.pk}/rollups/", DAY).json()["results"][0]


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


def test_shares_are_rounded_to_the_nearest_that_add_up(site):
    answer = answer_of(send_and_measure(site, fine()))
    seen = replace(answer, outlined_pct=88.5, fines_pct=4.1, unexplained_pct=7.4)
    assert shares_in_words(seen) == "89 % outlined, 4 % fines, 7 % unexplained"


def test_parts_of_two_scales_mix_their_shares_by_area_and_their_shapes_by_count(site):
    first = send_and_measure(site, fine())
    change_setup(site.crusher, {"mm_per_px": 3.0})
    second = send_and_measure(site, lumpy())
    period = {"starts_at": first.captured_at, "ends_at": second.captured_at + timedelta(seconds=1)}
    url = f"/api/v1/streams/{site.crusher.pk}/rollups/"
    (total,) = site.api().get(url, period).json()["results"]
    answers = [answer_of(first), answer_of(second)]
    loads = [answers[0].loaded_pct * 0.6**2, answers[1].loaded_pct * 3.0**2]
    outlined_pct = np.average([answer.outlined_pct for answer in answers], weights=loads)
    counted = sum(shape.particles for shape in [*answers[0].shapes, *answers[1].shapes])
    assert total["outlined_pct"] == pytest.approx(outlined_pct, abs=0.2)
    assert sum(shape["particles"] for shape in total["shapes"]) == counted
    assert total["sieves_mm"] == answers[1].sieves_mm


def test_a_belt_of_sand_has_a_curve_and_no_lump(site):
    batch = run_batch(site)
    frame = send_and_measure(site, fine())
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
    section = batch_section(site, batch)
    assert section["verdicts"] == ["In limits"]
    assert "Of the load's area: 0 % outlined, 100 % fines, 0 % unexplained." in section["notes"]
    assert "100 % fines" in site.browser().get(f"/frames/{frame.pk}/").text
