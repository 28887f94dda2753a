"""The screen on which a lab file's layout is confirmed."""

import re

import pytest
from playwright.sync_api import expect

from tests.journeys.browsing import follow, press, upload


def send(page, name, text):
    follow(page, "Lab results")
    upload(page, "Drop the results", name, text.replace("|", "\n").encode())
    press(page, "Read it")


def choose(page, label, option):
    page.get_by_label(label, exact=True).select_option(label=option)
    expect(page.locator("[aria-busy]")).to_have_count(0)


def expect_result(page, pattern):
    expect(page.locator("#results tbody")).to_contain_text(re.compile(pattern))


def import_with_one_click(page, count):
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text(re.compile(f"{count} results? imported"))).to_be_visible()


@pytest.fixture
def lab(customer, page):
    customer.provision("psd", "--mm-per-px", "0.6")
    customer.sign_in(page, "lab")


def test_layouts_are_confirmed_mended_and_mapped_from_nothing(lab, page, check):
    # A proposal with an assumption, and an answer that is ticked already.
    send(page, "a.csv", "Sieve mm,Standardprobe,Standarprobe|16,100,100|8,70,80|2,30,40")
    expect(page.get_by_text("does not say what its numbers are")).to_be_visible()
    expect(page.locator(".plot svg")).to_be_visible()
    check("mapping across")
    import_with_one_click(page, 2)

    # A form in an unknown language.
    form = "Raport;|Próbka;{}|Naważka;200|Sito;Pozostałość|8;60|2;80|Denko;60|Razem;200"
    send(page, "b.csv", form.format("P1"))
    choose(page, "What 4 is", "Headings")
    choose(page, "What A holds", "Sieve size")
    choose(page, "What B holds", "Mass retained")
    choose(page, "Sizes without a unit are in", "Millimetres")
    choose(page, "What 7 is", "The pan")
    choose(page, "What 8 is", "Not used")
    choose(page, "Sample code", "B2: P1")
    choose(page, "Dry mass before washing", "B3: 200")
    expect_result(page, r"P1\s+D50 4 mm")
    check("mapping form")
    import_with_one_click(page, 1)
    send(page, "c.csv", form.format("P2"))
    expect(page.get_by_text("1 result imported")).to_be_visible()

    # A code that is typed, and a correction whose reason is forgotten at first.
    send(page, "d.csv", "Size (µm),% passing|250,20|500,60|1000,100")
    page.get_by_label("What is its code?").press_sequentially("P1")
    page.get_by_label("A correction").check()
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("A correction needs its reason")).to_be_visible()
    expect(page.get_by_label("A correction")).to_be_checked()
    page.get_by_label("Reason for the correction").fill("The wrong sieves")
    import_with_one_click(page, 1)

    # Choices in quick succession outlast a reload, and the keyboard keeps its place.
    send(page, "e.csv", "Nimi;Paino|<b>K1;5|K2;?")
    page.get_by_label("What A holds").select_option(label="Sample code")
    choose(page, "What B holds", "Net mass")
    choose(page, "Values without a unit are in", "Grams")
    page.get_by_label("Leave out.").press("Space")
    expect(page.get_by_label("Left out.")).to_be_focused()
    page.reload()
    expect(page.get_by_label("Left out.")).to_be_checked()
    expect_result(page, r"<b>K1\s+5 g")
    import_with_one_click(page, 1)
