"""A frame's rows are stored short, and read as if they were not."""

import json
import math

import pytest
from django.db.models import TextField
from django.db.models.functions import Cast
from hypothesis import given
from hypothesis import strategies as st

from beltlab.backups.schema import applied_migrations, tables_after
from beltlab.backups.tables import as_line, columns, erase, insert, read_rows, rows_of
from beltlab.estimates.models import Estimate, FrameFeatures
from beltlab.estimates.short_answers import expanded, shortened
from estimators.files.compressed_features import is_compressed
from estimators.sieving.fits import RosinRammler, Swebrec
from estimators.values.answers import AmountAnswer, CurveAnswer, ShapeClass, answer_from_json
from tests.pictures import film
from tests.plants import drain
from tests.platform.test_stored_formats import FORMAT_1, ROWS

NUMBER = st.floats(allow_nan=False, allow_infinity=False)
MAYBE = st.none() | NUMBER
COUNT = st.integers(0, 2**53)
INTERVAL = st.tuples(NUMBER, NUMBER)
AMOUNTS = st.builds(
    AmountAnswer,
    value=NUMBER,
    unit=st.text(),
    interval=st.none() | INTERVAL,
    length_mm=MAYBE,
    retained_on_mm=MAYBE,
)
CURVES = st.builds(
    CurveAnswer,
    sieves_mm=st.lists(NUMBER),
    value=st.none() | st.lists(NUMBER),
    unit=st.text(),
    interval=st.none() | st.lists(INTERVAL),
    inferred=st.lists(st.booleans()),
    rosin_rammler=st.none() | st.builds(RosinRammler, NUMBER, NUMBER, NUMBER),
    swebrec=st.none() | st.builds(Swebrec, NUMBER, NUMBER, NUMBER, NUMBER),
    particles=COUNT,
    shapes=st.lists(st.builds(ShapeClass, NUMBER, NUMBER, COUNT, NUMBER, NUMBER, NUMBER)),
    **{name: MAYBE for name, kind in CurveAnswer.__annotations__.items() if kind == float | None},
)
SHORT = json.loads((FORMAT_1.parent / "compressed" / "answers.json").read_text())


@given(AMOUNTS | CURVES)
def test_any_answer_comes_back_with_every_digit(answer):
    assert repr(expanded(shortened(answer))) == repr(answer)


@pytest.mark.parametrize("name", SHORT)
def test_what_was_shortened_once_still_opens(name):
    assert expanded(SHORT[name]) == answer_from_json(ROWS[name]["answer"])


def test_a_later_format_is_not_misread():
    with pytest.raises(ValueError, match="newer Beltlab"):
        expanded("3" + SHORT["mass"][1:])


@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_an_answer_that_would_not_open_again_is_not_stored(value):
    with pytest.raises(ValueError, match="value"):
        shortened(AmountAnswer(value=value, unit="g", interval=None))


@pytest.mark.parametrize("name", SHORT)
def test_an_answer_is_stored_short_but_served_and_exported_whole(site, name):
    whole = ROWS[name]["answer"]
    site.send(film(1).image)
    drain()
    Estimate.objects.update(answer=answer_from_json(whole))

    stored = Estimate.objects.values_list(Cast("answer", TextField()), flat=True).get()
    (served,) = site.api().get("/api/v1/estimates/").json()["results"]
    exported = json.loads(as_line(Estimate.objects.get().answer))
    assert len(stored) < 0.7 * len(json.dumps(whole))
    assert {key: served[key] for key in whole} == whole
    assert exported == {"format": 2, **whole}
    assert not Estimate.objects.filter(answer__reason="too dark").exists()


def test_a_worker_stores_features_compressed(site):
    site.send(film(1).image)
    drain()
    row = FrameFeatures.objects.get()
    assert is_compressed(bytes(row.data))
    assert row.load().is_sound()


def test_a_backup_gives_a_short_answer_back_short(site):
    answer = answer_from_json(ROWS["psd"]["answer"])
    site.send(film(1).image)
    drain()
    Estimate.objects.update(answer=answer)
    tables = tables_after(applied_migrations(), "The database")
    (table,) = [each for each in tables if each._meta.label == Estimate._meta.label]
    (line,) = [as_line(row) for row in read_rows(rows_of(table), columns(table))]

    erase(rows_of(table))
    insert(table, [field.attname for field in columns(table)], [json.loads(line)])
    assert Estimate.objects.get().answer == answer
    assert rows_of(table).get().answer == shortened(answer)
