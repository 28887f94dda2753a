"""Entering a product's limits and its largest size."""

import html
import re

import pytest

from beltlab.accounts.models import Plant, Role
from beltlab.products.limits import checked
from beltlab.products.presets import PRESETS
from beltlab.streams.models import Product
from beltlab.streams.setups import create_stream
from tests.lumpy import run_batch


def filled_in_fields(page):
    inputs = re.findall(r'<input type="text" name="([^"]*)" value="([^"]*)"', page)
    return {field: html.unescape(value) for field, value in inputs}


def test_every_preset_can_be_saved_as_it_is_offered(site):
    manager = site.browser(Role.MANAGER)
    for name, (limits, _source) in PRESETS.items():
        page = manager.get("/products/new/", {"preset": name}).text
        manager.post("/products/new/", filled_in_fields(page), query_params={"preset": name})
        assert Product.objects.get(name=name).versions.get().limits == checked(limits)


def test_a_largest_size_is_saved_listed_and_versioned(site):
    manager = site.browser(Role.MANAGER)
    manager.post("/products/new/", {"name": "Feed", "largest_mm": "300,5"})
    address = f"/products/{Product.objects.get().pk}/"
    assert 'value="300.5"' in manager.get(address).text
    manager.post(address, {"largest_mm": "250"})
    (product,) = site.api().get("/api/v1/products/").json()["results"]
    assert [version["largest_mm"] for version in product["versions"]] == [300.5, 250]
    assert "No stone above 250 mm." in manager.get("/products/").text
    assert b"300.5" in manager.get("/products/?format=csv").getvalue()


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({}, "Give at least one limit."),
        ({"largest_mm": "0"}, "must be above 0"),
        ({"largest_mm": "9000"}, "at most 5000 mm"),
        ({"largest_mm": "nan"}, "Enter a number"),
        ({"largest_mm": "40", "0-sieve_mm": "45", "0-high_pct": "99"}, "no stone may be above 40"),
    ],
)
def test_a_largest_size_that_cannot_be_is_refused(site, fields, complaint):
    page = site.browser().post("/products/new/", {"name": "Feed", **fields}).text
    assert complaint in html.unescape(page)
    assert not Product.objects.exists()


def test_a_product_that_only_other_plants_make_is_seen_nowhere(site):
    product = run_batch(site).product.product
    elsewhere = Plant.objects.create(name="Elsewhere")
    stream = create_stream(elsewhere, "Crusher", ["psd"])
    manager = site.browser(Role.MANAGER, elsewhere)
    api = site.api(Role.MANAGER, elsewhere)
    manager.post("/products/new/", {"name": "Never made", "largest_mm": "300"})

    for address in ("/products/", f"/streams/{stream.pk}/"):
        assert re.findall("Ballast|Never made", manager.get(address).text)[0] == "Never made"
        assert "Ballast" not in manager.get(address).text
    assert "Ballast" not in api.get("/api/v1/products/").text
    assert manager.get(f"/products/{product.pk}/").status_code == 404
    start = f"/api/v1/streams/{stream.pk}/batches/"
    assert api.post(start, {"product": product.pk}, "application/json").status_code == 404

    assert site.api().post(start, {"product": product.pk}, "application/json").status_code == 201
    assert "Ballast" in manager.get("/products/").text


def test_stored_limits_come_back_exactly_and_without_a_question(site):
    manager = site.browser(Role.MANAGER)
    typed = {"name": "Sand", "largest_mm": "3,1750", "0-sieve_mm": "1,1250"}
    manager.post("/products/new/", typed | {"0-low_pct": "33,33333"})
    address = f"/products/{Product.objects.get().pk}/"
    manager.post(address, filled_in_fields(manager.get(address).text) | {"source": "The lab"})
    first, second = Product.objects.get().versions.order_by("number")
    assert (second.limits, second.largest_mm) == (first.limits, 3.175)
