"""A content other than copper shows under its own label."""

from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from beltlab.estimates.summaries import AmountSummary, Total
from beltlab.languages.catalogue import speaking
from beltlab.products.verdicts import judge
from beltlab.quality.models import StreamStatus
from beltlab.reports.batch_verdict import limits_table
from beltlab.reports.output import Output
from beltlab.reports.overview import OverviewRow
from beltlab.reports.overview_table import as_document
from estimators.copper.quantity import COPPER
from estimators.quantities import QUANTITIES
from tests.plants import MONDAY
from tests.reporting import (
    column_of,
    product_of,
    rows_of,
)

ZINC = replace(COPPER, name="zinc", label="Zinc", unit="% Zn")
DAY_OF_ZINC = Total(
    frames=1,
    refused=0,
    covered_s=0,
    amount=AmountSummary(value=38.2, interval=(38, 39), deviation=0),
    starts_at=MONDAY,
    ends_at=MONDAY + timedelta(days=1),
    coverage_pct=None,
)


@pytest.fixture
def zinc(monkeypatch):
    monkeypatch.setitem(QUANTITIES, ZINC.name, ZINC)


def test_the_overview_has_a_column_for_each_unit(site):
    table = as_document(site.organisation, []).table("streams")
    assert [column.name for column in table.columns if column.name.startswith("Today")] == [
        "Today, tonnes",
        "Today, g a frame",
        "Today, D50 in mm",
        "Today, copper in %",
    ]


def test_the_overview_is_dated_in_the_readers_language(site, monkeypatch):
    monkeypatch.setattr(timezone, "now", lambda: MONDAY)
    assert as_document(site.organisation, []).subtitle.endswith(", 2 Mar 2026, 08:00 UTC")
    with speaking("de"):
        assert as_document(site.organisation, []).subtitle.endswith(", 2. Mär 2026, 08:00 UTC")


def test_the_overview_gives_a_further_content_its_own_column(site, zinc):
    status = StreamStatus(stream=site.belt, quantity="zinc")
    row = OverviewRow(
        site.belt, "zinc", status, last_at=None, latest=None, today=DAY_OF_ZINC, yesterday=None
    )
    (section,) = as_document(site.organisation, [row]).as_json()["sections"]
    (shown,) = rows_of(section, "streams")
    assert shown["Today, zinc in %"] == 38.2
    assert shown["Today, copper in %"] is None
    assert shown["Yesterday, zinc in %"] is None


def test_a_limit_names_the_content_that_it_is_for(site, zinc):
    period = (DAY_OF_ZINC.starts_at, DAY_OF_ZINC.ends_at)
    output = Output(site.belt, ZINC, period, DAY_OF_ZINC, parts=[], batches=[], samples=[])
    product = product_of([None, 35, 40], quantity="zinc")
    table = limits_table(output, product, judge(product.limits, DAY_OF_ZINC), samples=[])
    assert column_of({"tables": [table.as_json()]}, "limits", "Element") == ["Zinc"]
