"""The tidy tables: what their rows say, and how they are sent."""

import base64
import csv
import io
import re
from datetime import timedelta
from html import unescape
from pathlib import Path
from urllib.error import HTTPError

import pandas as pd
import pytest
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from beltlab.accounts.models import Organisation, Plant, Role
from beltlab.accounts.tenancy import TenancyError, current_tenant, tenant
from beltlab.accounts.tokens import issue_token
from beltlab.estimates.models import Estimate
from beltlab.frames.models import Frame
from beltlab.quality.models import Comparison
from beltlab.streams.setups import create_stream
from beltlab.tables import chunks, particles
from beltlab.tables.catalogue import TABLES
from beltlab.tables.csv_stream import _lines
from beltlab.tables.rows import Row
from tests.lumpy import fine, lumpy
from tests.pictures import rubble
from tests.plants import MONDAY, drain
from tests.table_reading import as_frame, read_table
from tests.weighed_frames import weigh

MANUAL = Path(__file__).parents[2] / "docs" / "tables.md"
ESTIMATES = "/api/v1/tables/estimates.csv"
DAY = {"since": "2026-03-02", "until": "2026-03-02"}


def after(seconds):
    return MONDAY + timedelta(seconds=seconds)


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "RECORDS_A_CHUNK", 2)


@pytest.fixture
def server_url(live_server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    return live_server.url


def test_the_manuals_line_loads_tonnes_by_size_class_that_add_up_to_the_shifts(server_url, site):
    site.plant.shifts.create(name="Early", starts="06:00", ends="14:00")
    site.plant.shifts.create(name="Late", starts="14:00", ends="22:00")
    for second in range(3):
        site.send(rubble(second).image, at=after(10 * second), stream=site.crusher)
    # The camera sees nothing of the late shift.
    readings = [
        {"starts_at": after(start), "ends_at": after(start + 20), "mass_kg": mass_kg}
        for start, mass_kg in ((0, 2000), (3600, 500), (8 * 3600, 700))
    ]
    url = f"/api/v1/streams/{site.crusher.pk}/belt-readings/"
    assert site.api().post(url, {"readings": readings}, "application/json").status_code == 201
    drain()

    (example,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    names = {"SERVER": server_url, "TOKEN": issue_token("notebook", Role.VIEWER)}
    exec(example, names)
    classes = names["classes"]

    by_shift = classes.groupby("shift_name").tonnes.sum().to_dict()
    assert by_shift == pytest.approx({"Early": 2.5, "Late": 0.7})
    sized = classes[classes.size_class != "not sized"]
    assert set(sized.shift_name) == {"Early"}
    assert sized.tonnes.sum() == pytest.approx(2)
    assert sized.share_pct.sum() == pytest.approx(100)
    assert list(sized.from_mm) == [0, *sized.to_mm.dropna()]
    rollups = read_table(site.api(), "rollups", span="shift", **DAY)
    assert list(rollups.scale_tonnes) == pytest.approx([2.5, 0.7])
    assert read_table(site.api(), "size-classes", **DAY).tonnes.sum() == pytest.approx(3.2)


@pytest.mark.django_db
def test_a_table_by_shift_says_when_there_are_no_shifts(site):
    answer = site.api().get("/api/v1/tables/size-classes.csv", {"span": "shift"})
    assert answer.status_code == 400
    assert "No shifts have been entered" in answer.content.decode()


def test_pandas_fails_on_a_table_that_breaks_off_or_is_refused(
    server_url, site, small_chunks, monkeypatch
):
    with transaction.atomic():
        for second in range(5):
            weigh(site.belt, after(second), 100 + second)
    headers = {"Authorization": f"Bearer {issue_token('notebook', Role.VIEWER)}"}
    assert len(pd.read_csv(server_url + ESTIMATES, storage_options=headers)) == 5

    # The last row cannot be read. This server ends a broken answer as it ends a whole one.
    Estimate.objects.filter(captured_at=after(4)).update(answer={"format": 99})
    with pytest.raises(pd.errors.ParserError):
        pd.read_csv(server_url + ESTIMATES, storage_options=headers)

    monkeypatch.setattr(chunks, "MOST_RECORDS", 4)
    with pytest.raises(HTTPError) as refusal:
        pd.read_csv(server_url + ESTIMATES, storage_options=headers)
    assert b"That is over 4 estimates." in refusal.value.read()


def test_an_empty_table_has_all_its_columns(site):
    api = site.api(Role.VIEWER)
    for table in TABLES:
        read = read_table(api, table.name, plant=Plant.objects.create(name=table.name).pk, **DAY)
        assert read.empty
        assert tuple(read.columns) == table.row.__struct_fields__


def test_estimates_and_rollups_say_what_the_json_says(site):
    Organisation.objects.update(simulated=True)
    weigh(site.belt, after(0), 120.5)
    weigh(site.belt, after(0.25), None)
    weigh(site.belt, after(1), 80)
    site.send(fine(), stream=site.crusher)
    drain()
    api = site.api(Role.VIEWER)

    table = read_table(api, "estimates")
    assert table.simulated.all()
    assert set(table.plant_name) == {"ours works"}
    masses = table[table.quantity == "mass"]
    assert list(pd.to_datetime(masses.captured_at)) == [after(0), after(0.25), after(1)]
    assert list(masses.status) == ["ok", "refused", "ok"]
    assert masses.reason[1] == "too dark"
    assert pd.isna(masses.value[1])
    first = masses.loc[0, ["captured_local", "value", "unit", "interval_low", "interval_high"]]
    assert list(first) == ["2026-03-02T09:00:00.000", 120.5, "g", 0, 241]
    sieves = table[table.quantity == "psd"]
    (curve,) = api.get("/api/v1/estimates/?quantity=psd").json()["results"]
    assert list(sieves.sieve_mm) == curve["sieves_mm"]
    assert list(sieves.value) == curve["value"]
    assert list(sieves.inferred) == curve["inferred"]
    assert set(sieves.d50_mm) == {curve["d50_mm"]}

    rollups = read_table(api, "rollups", span="hour")
    for stream, row in zip((site.belt, site.crusher), rollups.to_dict("records"), strict=True):
        (total,) = api.get(f"/api/v1/streams/{stream.pk}/rollups/?span=hour").json()["results"]
        numbers = {name: value for name, value in total.items() if isinstance(value, int | float)}
        shared = numbers.keys() & row.keys()
        assert len(shared) > 10
        assert {name: row[name] for name in shared} == pytest.approx(
            {name: numbers[name] for name in shared}
        )
    classes = read_table(api, "size-classes", span="hour")
    assert list(classes.passing_pct.dropna()) == total["value"]
    assert classes.share_pct.sum() == pytest.approx(100)
    assert classes.tonnes.isna().all()


def test_comparisons_keep_refusals_and_negative_numbers(site):
    site.weigh(range(2))
    site.send(fine(), "R1", stream=site.crusher)
    site.lab("sample,sieve_mm,passing_pct\nR1,4,20\nR1,8,60\nR1,16,100")
    drain()
    weighed = Comparison.objects.filter(sample__code="S1")
    weighed.update(lab=10.3, estimate=10.1, interval=[9, 11], reason="")
    sieved = Comparison.objects.filter(sample__code="R1")
    sieved.update(estimate=None, interval=None, inferred=None, reason="out of focus")
    api = site.api(Role.VIEWER)

    table = read_table(api, "comparisons", **DAY)
    assert list(table["sample"]) == ["S0", "S1", "R1", "R1", "R1"]
    assert list(table.status) == ["refused", "ok", "refused", "refused", "refused"]
    assert list(table.loc[1, ["estimate", "lab", "difference", "interval_low"]]) == [
        *(10.1, 10.3, -0.2, 9)
    ]
    assert table[["sieve_mm", "lab"]][2:].to_numpy().tolist() == [[4, 20], [8, 60], [16, 100]]

    sieved.update(estimate=[25, 55, 100], interval=[[20, 30], [50, 60], [99, 100]], reason="")
    table = read_table(api, "comparisons", quantity="psd")
    assert list(table.difference) == [5, -5, 0]
    assert list(table.interval_high) == [30, 60, 100]
    assert len(api.get("/api/v1/comparisons/", DAY).json()["results"]) == 2
    assert api.get("/api/v1/comparisons/?since=2026-03-03").json()["results"] == []


def test_each_frame_has_its_particles_or_a_row_that_says_why_not(site, monkeypatch):
    images = [lumpy(0), lumpy(1), lumpy(2), 0 * fine()]
    whole, removed, lost, dark = [
        site.send(image, f"P{second}", after(second), site.crusher)
        for second, image in enumerate(images)
    ]
    drain()
    Frame.objects.filter(pk=removed.pk).update(image="", image_gone=True)
    default_storage.delete(lost.image.name)
    waiting = site.send(fine(), at=after(9), stream=site.crusher)
    api = site.api(Role.VIEWER)

    table = read_table(api, "particles", **DAY)
    statuses = {
        whole.pk: "ok",
        removed.pk: "missing",
        lost.pk: "missing",
        dark.pk: "refused",
        waiting.pk: "missing",
    }
    assert dict(zip(table.frame, table.status, strict=True)) == statuses
    assert table[table.status != "ok"].reason.nunique() == 4
    outlines = api.get(f"/api/v1/frames/{whole.pk}/outlines/").json()["particles"]
    assert list(table.size_mm.dropna()) == [particle["size_mm"] for particle in outlines]
    listed = api.get("/api/v1/particles/", DAY).json()["results"]
    assert {each["frame"]: each["status"] for each in listed} == statuses
    assert listed[0]["particles"] == outlines

    monkeypatch.setattr(particles, "MOST_FRAMES", 4)
    assert "over 4 frames" in api.get("/api/v1/tables/particles.csv").json()["detail"]
    assert set(read_table(api, "particles", sample="P0").frame) == {whole.pk}


def test_chunks_lose_and_repeat_nothing_and_cost_one_query_each(site, small_chunks):
    # Five share one time, and they arrive out of order.
    for number, second in enumerate([300, 0, 60, 60, 60, 60, 60, 120, 180]):
        weigh(site.belt, after(second), 100 + number)
    drain()
    api = site.api()
    response = api.get(ESTIMATES, {"stream": site.belt.pk})
    with CaptureQueriesContext(connection) as queries:
        assert list(as_frame(response).value) == [*range(101, 109), 100]
    # And one more asks whether the stream is thinned.
    assert len(queries) == 5 + 1
    assert list(read_table(api, "rollups", span="minute").frames) == [1, 5, 1, 1, 1]


def test_a_table_stays_in_its_tenant_and_plant_after_its_request_has_ended(site, outsider):
    elsewhere = create_stream(Plant.objects.create(name="Elsewhere"), "Belt", ["mass"])
    weigh(site.belt, MONDAY, 1)
    weigh(elsewhere, MONDAY, 2)
    with outsider.scope():
        weigh(outsider.belt, MONDAY, 3)
    api = site.api(Role.VIEWER, site.plant)

    response = api.get(ESTIMATES)
    with outsider.scope():
        assert list(as_frame(response).value) == [1]
    with tenant(None):
        for _part in api.get(ESTIMATES).streaming_content:
            with pytest.raises(TenancyError):
                current_tenant()
    for stream in (elsewhere, outsider.belt):
        assert api.get(ESTIMATES, {"stream": stream.pk}).status_code == 404


def test_a_token_is_a_basic_password_for_the_tables_alone(site):
    def client_with(password):
        credentials = base64.b64encode(f"anyone:{password}".encode()).decode()
        return Client(headers={"Authorization": f"Basic {credentials}", "Accept": "text/csv"})

    client = client_with(issue_token("Power BI", Role.OWNER))
    assert client.get(ESTIMATES).status_code == 200
    assert client.post(ESTIMATES).status_code == 405
    anything = {"Accept": "*/*"}
    assert client.get("/api/v1/estimates/", headers=anything).status_code == 401
    batches = f"/api/v1/streams/{site.belt.pk}/batches/"
    assert client.post(batches, headers=anything).status_code == 401
    for stranger in (Client(), client_with("wrong"), Client(headers={"Authorization": "Basic ä"})):
        answer = stranger.get(ESTIMATES)
        assert answer.status_code == 401
        assert answer["WWW-Authenticate"].startswith("Basic realm=")


class NumberRow(Row, frozen=True, kw_only=True):
    number: float | None


@given(
    st.lists(
        st.tuples(
            st.text('a,;"\r\n\t[]ä\\') | st.just("null"),
            st.none() | st.floats(allow_nan=False, allow_infinity=False),
        )
    )
)
def test_any_text_and_number_is_read_back_unchanged(cells):
    place = {"plant": 1, "stream": 2, "stream_name": "", "simulated": True}
    rows = [NumberRow(**place, plant_name=text, number=number) for text, number in cells]
    written = _lines(rows, [False, True, False, True, False, False], guard=str)
    read = csv.reader(io.StringIO(written.decode(), newline=""))
    assert [(row[1], float(row[5]) if row[5] else None) for row in read] == cells


def test_users_text_never_becomes_a_formula(site):
    stream = create_stream(site.plant, '=SUM(1,"2")', ["mass"])
    weigh(stream, MONDAY, 1)
    Frame.objects.update(name="Größe,\n1.jpg", sample_code="007")
    texts = ["stream_name", "image", "sample"]
    for_programs = read_table(site.api(), "estimates")
    assert list(for_programs.loc[0, texts]) == ['\'=SUM(1,"2")', "Größe,\n1.jpg", "007"]
    for_excel = as_frame(site.browser().get("/tables/estimates.csv"))
    assert list(for_excel.loc[0, texts]) == ['\'=SUM(1,"2")', "Größe,\n1.jpg", '="007"']


def test_pages_offer_the_tables_of_what_they_show(site):
    site.send(fine(), stream=site.crusher)
    site.send(lumpy(), at=MONDAY + timedelta(days=1), stream=site.crusher)
    drain()
    browser = site.browser(Role.VIEWER)
    api = site.api(Role.VIEWER)

    def offered(url, query):
        page = browser.get(url, query).text
        downloads = re.findall(r'href="(/tables/([\w-]+)\.csv[^"]*)"', page)
        addresses = re.findall(r'<code id="address-[\w-]+">([^<]*)', page)
        tables = {}
        for (download, name), address in zip(downloads, addresses, strict=True):
            tables[name] = as_frame(browser.get(unescape(download)))
            assert tables[name].equals(as_frame(api.get(unescape(address))))
        return tables

    tables = offered(f"/streams/{site.crusher.pk}/report/", DAY)
    assert tables.keys() == {table.name for table in TABLES}
    assert tables["estimates"].frame.nunique() == 1
    assert list(tables["rollups"].span) == ["hour"]
    assert offered("/against-lab/", {}).keys() == {"comparisons"}
    assert offered("/against-lab/", DAY | {"quantity": "psd"}).keys() == {"comparisons"}
    refusal = browser.get("/tables/estimates.csv?since=soon")
    assert refusal.status_code == 400
    assert "Give a day such as" in refusal.text
