"""Reads reports in their several forms, and makes the products and curves that they judge."""

import io

from pypdf import PdfReader

from beltlab.estimates.summaries import CurveSummary, PeriodSummary
from beltlab.streams.models import Product
from estimators.sieving.curve import Curve

WEEK = "since=2026-03-02&until=2026-03-08"
"""The one that starts on `MONDAY`."""


def pdf_text(response):
    pages = PdfReader(io.BytesIO(response.getvalue())).pages
    text = " ".join(page.extract_text() for page in pages)
    return " ".join(text.split())


def first_section(site, api_path):
    return site.api().get(f"/api/v1/{api_path}").json()["sections"][0]


def batch_section(site, batch):
    return first_section(site, f"batches/{batch.pk}/report/")


def rows_of(section, key_start):
    """List the rows of one of a section's tables, each by its columns' names."""
    table = next(table for table in section["tables"] if table["key"].startswith(key_start))
    return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]


def column_of(section, key_start, name):
    return [row[name] for row in rows_of(section, key_start)]


def product_of(*bands, quantity="copper", name="Birch"):
    product = Product.objects.create(name=name, quantity=quantity)
    return product.versions.create(number=1, bands=bands)


def curve_summary(sieves_mm=(2, 8, 32), interval=((5, 15), (36, 44), (99.7, 100))):
    """Make a period whose finest sieve is inferred."""
    curve = CurveSummary(
        sieves_mm=sieves_mm,
        value=[10, 40, 100],
        inferred=[True, False, False],
        interval=interval,
        spread=[],
        particles=100,
        **Curve(sieves_mm, (10, 40, 100)).d_sizes(),
    )
    return PeriodSummary(frames=1, refused=0, covered_s=0, curve=curve)
