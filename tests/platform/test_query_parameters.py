"""A query string is answered as it was meant, or refused."""

from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from beltlab.accounts.models import Plant
from beltlab.api import filters
from beltlab.estimates.models import Estimate
from beltlab.streams.setups import create_stream, name_material
from beltlab.training.models import TrainingRun
from tests.plants import drain
from tests.table_reading import read_table
from tests.weighed_frames import weigh

BERLIN_MIDNIGHT = datetime(2026, 3, 28, 23, tzinfo=UTC)
"""The start of a day of 23 hours."""


def test_every_operation_refuses_an_unknown_parameter_and_names_those_of_the_schema(site):
    api = site.api()
    paths = api.get("/api/schema/").json()["paths"]
    assert len(paths) > 40
    for path, operations in paths.items():
        for method, operation in operations.items():
            parameters = operation.get("parameters", [])
            names = [f"`{each['name']}`" for each in parameters if each["in"] == "query"]
            takes = ", ".join(sorted(names)) or "none"
            answer = api.generic(method, path.replace("{id}", "1") + "?format=csv")
            detail = f"There is no parameter `format`. This request takes {takes}."
            assert (answer.status_code, answer.json()) == (400, {"detail": detail}), path


def test_a_query_that_could_mislead_is_refused(site):
    api = site.api()
    rollups = f"streams/{site.belt.pk}/rollups/"
    words_by_query = {
        "stream=1&stream=2": "`stream` is given 2 times",
        "stream=": "`stream` is empty",
        "since": "`since` is empty",
        "since=2026-03-02&until=2026-03-01": "must end after it starts",
        "since=2026-03-02T10:00Z&until=2026-03-02T09:00Z": "must end after it starts",
        "since=02.03.2026": "Give a day such as",
        "since=2026-02-30": "Give a day such as",
        "since=2026-03-02T10:00:00+01:00": "%2B",
        "until=9999-12-31": "is no day from 1990",
        "since=2026-03-29T02:30": "skipped",
    }
    words_by_address = {
        f"{path}?{query}": words
        for path in ("estimates/", "comparisons/", "particles/", "tables/estimates.csv")
        for query, words in words_by_query.items()
    }
    words_by_address |= {
        "estimates/?page_size=0": "above 0",
        "estimates/?page_size=all": "above 0",
        "tables/rollups.csv?since=2026-03-02": "Give both",
        f"{rollups}?since=2026-03-02": "Give both",
        f"{rollups}?since=2026-03-02&starts_at=2026-03-02T00:00": "Give one of them",
        f"{rollups}?span=day&starts_at=2026-03-03T00:00&ends_at=2026-03-02T00:00": "must end",
    }
    for address, words in words_by_address.items():
        answer = api.get(f"/api/v1/{address}")
        assert answer.status_code == 400, address
        assert words in answer.text, address
    assert api.get("/api/v1/estimates/?cursor=").status_code == 200


def test_a_runs_material_is_found_whatever_its_capitals(site):
    name_material(site.belt, "Späne")
    url = f"/api/v1/streams/{site.belt.pk}/training-runs/"
    assert site.api().post(url, {"quantity": "mass", "material": "SPÄNE"}).status_code == 201
    assert TrainingRun.objects.get().material.name == "Späne"


@pytest.fixture(params=[0, filters.MOST_IDS_LISTED], ids=["many rows", "few rows"])
def any_number_of_rows(request, monkeypatch):
    monkeypatch.setattr(filters, "MOST_IDS_LISTED", request.param)


def test_a_day_goes_by_each_plants_own_clock(site, any_number_of_rows):
    lima = create_stream(Plant.objects.create(name="Lima", time_zone="America/Lima"), "B", ["mass"])
    for hours in (-0.01, 0, 6, 22.99, 23, 29.99, 30):
        weigh(site.belt, BERLIN_MIDNIGHT + timedelta(hours=hours), 100 + hours)
        weigh(lima, BERLIN_MIDNIGHT + timedelta(hours=hours), 200 + hours)
    api = site.api()

    def masses(**query):
        listed = []
        page = {"next": f"/api/v1/estimates/?page_size=2&{urlencode(query)}"}
        while page["next"]:
            page = api.get(page["next"]).json()
            listed += [estimate["value"] for estimate in page["results"]]
        in_table = list(read_table(api, "estimates", **query).value)
        assert sorted(listed) == in_table
        return in_table

    assert masses(since="2026-03-29", until="2026-03-29") == [
        *(100, 106, 122.99),
        *(206, 222.99, 223, 229.99),
    ]
    assert masses(
        since="2026-03-29T00:00", until="2026-03-29T07:00+02:00", plant=site.plant.pk
    ) == [100]
    assert masses(until="2026-03-28", stream=site.belt.pk) == [99.99]
    assert masses(since="2026-03-30", plant=lima.plant_id) == [230]
    assert masses(since="2026-04-01") == []


def test_rollups_take_days_or_the_released_times_and_a_night_shift_keeps_its_day(site):
    site.plant.shifts.create(name="Night", starts="22:00", ends="06:00")
    for hours in (1, 22, 24):
        weigh(site.belt, BERLIN_MIDNIGHT + timedelta(hours=hours), 100)
    drain()
    api = site.api()
    url = f"/api/v1/streams/{site.belt.pk}/rollups/"
    day = {"since": "2026-03-29", "until": "2026-03-29"}
    times = {"starts_at": "2026-03-29T00:00", "ends_at": "2026-03-30T00:00"}
    assert api.get(url, day).json() == api.get(url, times).json()
    assert api.get(url, day).json()["results"][0]["frames"] == 2

    (shift,) = api.get(url, day | {"span": "shift"}).json()["results"]
    assert (shift["starts_at"], shift["frames"]) == ("2026-03-29T20:00:00Z", 2)
    table = read_table(api, "rollups", span="shift", **day)
    shown = table[["shift_name", "starts_local", "frames"]].to_numpy().tolist()
    assert shown == [["Night", "2026-03-29T22:00:00.000", 2]]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="Others plan by the size of a table.")
@pytest.mark.parametrize("path", ["estimates/", "tables/estimates.csv"])
def test_dates_are_looked_up_in_the_index(site, path, any_number_of_rows):
    weigh(site.belt, BERLIN_MIDNIGHT, 100)
    api = site.api()
    with CaptureQueriesContext(connection) as queries:
        api.get(f"/api/v1/{path}?since=2026-03-29&until=2026-03-29").getvalue()
    source = f'FROM "{Estimate._meta.db_table}"'
    reads = [query["sql"] for query in queries if source in query["sql"]]
    assert len(reads) >= 2
    for sql in reads:
        plan = str(connection.cursor().execute(f"EXPLAIN QUERY PLAN {sql}").fetchall())
        seeks = ("captured_at>? AND captured_at<?", "id>? AND id<?", "rowid=?")
        assert "SCAN estimates_" not in plan, sql
        assert any(seek in plan for seek in seeks), sql
