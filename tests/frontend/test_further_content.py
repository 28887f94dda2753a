"""A content other than copper gets its own words on the pages, and its own products."""

import sys
from dataclasses import replace

import pytest
from django.core.files.base import ContentFile

from beltlab.products.batches import start_batch
from beltlab.streams.models import Product
from beltlab.streams.setups import create_stream
from estimators.copper import estimator as copper_estimator
from estimators.copper.quantity import COPPER
from estimators.quantities import QUANTITIES
from estimators.simulation.faces import FACE
from estimators.values.answers import AmountAnswer
from tests.pictures import encoded, face

ZINC = replace(COPPER, name="zinc", position=4, label="Zinc", unit="% Zn", lab_element="Zn")


@pytest.fixture
def zinc(monkeypatch):
    """Zinc, measured as copper is."""
    monkeypatch.setitem(QUANTITIES, "zinc", ZINC)
    monkeypatch.setitem(sys.modules, "estimators.zinc.estimator", copper_estimator)


def write_product(browser, quantity):
    fields = {"name": "Brass", "0-low_pct": "37", "0-high_pct": "41"}
    return browser.post(f"/products/new/?quantity={quantity}", fields, follow=True).text


def furnace_page_at_39_pct(site, browser, quantities):
    """Photograph a melt of the one product, and give the page with its estimate."""
    stream = create_stream(site.plant, "Cabinet", quantities, roi=FACE)
    start_batch(stream, "the test", "Melt", Product.objects.get())
    photo = ContentFile(encoded(face(90)), "face.png")
    url = browser.post(f"/streams/{stream.pk}/furnace/", {"photo": photo}).url
    answer = AmountAnswer(value=39, unit=stream.content.unit, interval=(38, 40))
    stream.estimates.update(answer=answer, refused=False)
    return browser.get(url).text


def test_a_product_can_be_written_for_zinc(site, zinc):
    browser = site.browser()
    assert "Add a zinc grade" in browser.get("/products/").text
    assert "Zinc content" in browser.get("/products/new/?quantity=zinc").text
    page = write_product(browser, "zinc")
    assert Product.objects.get().quantity == "zinc"
    assert "Zinc" in page
    assert "Copper" not in page


def test_the_furnace_page_judges_zinc_in_its_own_unit_and_without_coppers_grades(site, zinc):
    browser = site.browser()
    write_product(browser, "zinc")
    page = furnace_page_at_39_pct(site, browser, ["zinc"])
    assert "Within Brass" in page
    assert "The target is 37 to 41 % Zn." in page
    assert "At least, % Zn" in page
    assert "% Cu" not in page
    assert "CW614N" not in page


def test_a_grade_of_another_content_is_no_target(site, zinc):
    browser = site.browser()
    write_product(browser, "zinc")
    page = furnace_page_at_39_pct(site, browser, ["copper", "zinc"])
    assert "The target is" not in page
    assert "At least, % Cu" in page
    assert "CW614N" in page
