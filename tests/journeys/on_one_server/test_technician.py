"""A lab technician's day."""

import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.journeys.browsing import upload
from tests.pictures import encoded, rubble

GRAMS = "400 1200 1400 950 900 650 600 500 850 600 500 1020".split()  # noqa: SIM905


def test_a_technicians_day(customer, page, screenshot):
    made, api = customer.provision("psd", "--mm-per-px", "0.6", "--travel-time", "30")
    customer.sign_in(page, "lab")
    code = cut_the_belt(page, screenshot, customer, api, made)
    fill_in_the_worksheet(page, screenshot, code)
    correct_the_result_and_its_match(page, screenshot)
    import_an_unknown_layout(page, screenshot)
    paste_the_next_sheets(page, screenshot)
    download_the_results_and_import_them_again(page, api, made)


def click(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()


def cut_the_belt(page, screenshot, customer, api, made):
    """Take a sample whose frames arrive late, and return its code."""
    page.goto(f"{customer.url}/streams/{made['stream']}/")
    page.add_init_script("window.print = () => document.title = 'printed'")
    click(page, "Take a sample")
    expect(page).to_have_title("printed")
    code = page.get_by_role("heading").inner_text()
    on_label = page.locator(".label p").last.inner_text()
    sampled_at = datetime.strptime(on_label, "%d %b %Y, %H:%M:%S UTC").replace(tzinfo=UTC)
    screenshot("label")
    for seconds in (60, 31, 30, 0):
        taken = {"captured_at": (sampled_at - timedelta(seconds=seconds)).isoformat()}
        files = {"image": encoded(rubble(seconds).image)}
        api.post(f"streams/{made['stream']}/frames/", data=taken, files=files)
    return code


def fill_in_the_worksheet(page, screenshot, code):
    """Type it without the mouse. The pan is mistyped at first."""
    click(page, "Lab results", "link")
    click(page, "Sieve worksheet", "link")
    expect(page.get_by_label("Sample code")).to_be_focused()
    page.wait_for_load_state()
    for text in (code, "", "10000", "9620", *GRAMS):
        page.keyboard.type(text)
        page.keyboard.press("Enter")
    page.keyboard.type("300")
    expect(page.locator("#outcome")).to_contain_text("closure is -2.60 %")
    page.keyboard.press("Backspace")
    expect(page.locator("#outcome")).to_contain_text("Closure 0.21 %")
    expect(page.locator("#closure")).to_contain_text("Closure 0.21 %")
    expect(page.locator("#closure")).to_be_in_viewport()
    expect(page.locator("#outcome .plot svg")).to_be_visible()
    screenshot("worksheet")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("4.1 % at 0.063 mm")
    click(page, code, "link")
    expect(page.get_by_text("2 frames.")).to_be_visible()
    expect(page.get_by_role("link", name="points apart")).to_be_visible()


def correct_the_result_and_its_match(page, screenshot):
    click(page, "Correct", "link")
    page.get_by_label("On 45 mm").fill("410")
    page.get_by_label("Reason").fill("misread the scale")
    click(page, "Save")
    expect(page.get_by_text("misread the scale")).to_be_visible()
    expect(page.get_by_text("Working on it")).to_have_count(0)
    click(page, "Fix the match", "link")
    page.get_by_role("checkbox").first.check()
    screenshot("match")
    page.get_by_label("Reason for choosing").fill("the cut began early")
    click(page, "Use the ticked frames")
    expect(page.get_by_role("row", name=re.compile("lab@.*Corrected.*misread"))).to_be_visible()
    expect(page.get_by_text("3 frames.")).to_be_visible()
    screenshot("sample")


def import_an_unknown_layout(page, screenshot):
    """Upload a sheet in an unknown language, without a unit, and with a bad row."""
    click(page, "Lab results", "link")
    upload(page, "Drop the results", "waga.csv", "Próbka;Waga\nB1;13,75\nB2;??\nB3;12".encode())
    click(page, "Read it")
    expect(page.get_by_text("Say which columns hold the results")).to_be_visible()
    page.get_by_label("What A holds").select_option("sample")
    page.get_by_label("What B holds").select_option("mass")
    page.get_by_label("Values without a unit").select_option("kg")
    expect(page.get_by_role("row", name=re.compile("B1 13750 g"))).to_be_visible()
    screenshot("preview")
    page.get_by_label("Leave out.").click()
    click(page, "Import")
    expect(page.get_by_text("2 results imported")).to_be_visible()


def paste_the_next_sheets(page, screenshot):
    """Paste the same layout, which needs no click now. A known code is asked about."""
    for cells, outcome in (("B4\t9", "1 result imported"), ("B4\t9,2", "'B4' already has 9000 g")):
        click(page, "Lab results", "link")
        page.get_by_label("paste cells").fill(f"Próbka\tWaga\n{cells}")
        click(page, "Read it")
        expect(page.get_by_text(outcome).first).to_be_visible()
    page.get_by_label("A repeat test").click()
    click(page, "Import")
    click(page, "Lab results", "link")
    expect(page.get_by_text("seldom differ by more than 2,600 g")).to_be_visible()
    screenshot("lab")


def download_the_results_and_import_them_again(page, api, made):
    with page.expect_download() as download:
        click(page, "Download all results")
    files = {"file": download.value.path().read_bytes()}
    again = api.post(f"plants/{made['plant']}/lab-imports/", files=files).json()
    assert again["added"] == 0
    assert again["already_known"] == 5
    click(page, "Unmatched samples", "link")
    expect(page.locator("tbody tr")).to_have_count(3)
