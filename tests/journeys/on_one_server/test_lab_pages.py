"""What only a browser shows of the lab's pages: going back, and reloading."""

from contextlib import contextmanager

from django.template.loader import render_to_string
from django.test import RequestFactory
from playwright.sync_api import expect

from tests.journeys.browsing import press


def test_forms_survive_going_back_and_a_workers_news(customer, page, check):
    made, api = customer.provision("psd")
    customer.sign_in(page, "lab")
    type_two_samples_into_one_form(page, check, f"{customer.url}/plants/{made['plant']}")
    undo_while_a_worker_finishes(page, check, customer, api, made)


def type_two_samples_into_one_form(page, check, plant_url):
    page.goto(f"{plant_url}/enter/sieve/")
    for code in ("A", "B", "B"):
        page.get_by_label("Sample code").fill(code)
        page.get_by_label("before washing").fill("1000")
        page.get_by_label("On 16 mm").fill("50")
        page.get_by_label("On 8 mm").fill("445,5")
        page.get_by_label("On 2 mm").fill("450")
        page.get_by_label("Pan, g").fill("50")
        expect(page.locator("#closure")).to_contain_text("Closure 0.45 %")
        press(page, "Save")
        if code == "A":
            expect(page.get_by_role("status")).to_contain_text("Saved for A")
            page.go_back()
    expect(page.get_by_role("alert")).to_contain_text("Nothing is saved yet")
    check("known-value")
    page.get_by_label("A repeat test").check()
    press(page, "Save")
    page.get_by_role("link", name="B", exact=True).click()
    expect(page.get_by_role("table", name="Test 2")).to_be_visible()
    check("sieved-sample")


def undo_while_a_worker_finishes(page, check, customer, api, made):
    file = b"sample,sampled_at,sieve_mm,passing_pct\nC,2026-03-02 09:00,8,20"
    source = api.post(f"plants/{made['plant']}/lab-imports/", files={"file": file}).json()
    address = f"{customer.url}/lab/imports/{source['id']}/"
    page.goto(address)
    expect(page.get_by_text("Working on it")).to_have_count(0)
    with waiting_for_a_worker(page, address):
        page.get_by_text("Undo this import").click()
        page.get_by_label("Reason").fill("wrong file")
    # A page that is told twice to reload has not done so.
    for _ in range(2):
        page.wait_for_event("response", lambda response: "hx-refresh" in response.headers)
    expect(page.get_by_label("Reason")).to_have_value("wrong file")
    press(page, "Undo")
    expect(page.get_by_text("Undone by lab@")).to_be_visible()
    expect(page.get_by_text("Working on it")).to_have_count(0)
    check("undone-import")
    page.get_by_role("link", name="C", exact=True).click()
    check("undone-sample")


@contextmanager
def waiting_for_a_worker(page, address):
    """Open the page as it is while a worker is busy, until the block ends."""
    notice = render_to_string("parts/waiting.html", {"request": RequestFactory().get(address)})

    def answer(route):
        if "hx-request" in route.request.headers:
            route.fulfill(status=204)
            return
        response = route.fetch()
        route.fulfill(
            response=response, body=response.text().replace("</main>", notice + "</main>")
        )

    page.route(address, answer)
    page.goto(address)
    yield
    page.unroute(address)
