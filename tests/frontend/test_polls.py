"""What htmx asks for in the background never takes the place of a page."""

from django.test import Client

from tests.pictures import film
from tests.plants import drain

FROM_HTMX = {"HX-Request": "true"}


def test_no_answer_to_a_poll_is_cached(site):
    address = f"/frames/{site.send(film(1).image).pk}/"
    browser = site.browser()
    waiting = browser.get(address, headers=FROM_HTMX)
    drain()
    done = browser.get(address, headers=FROM_HTMX)
    assert (waiting.status_code, done["HX-Refresh"]) == (204, "true")
    assert waiting["Cache-Control"] == done["Cache-Control"] == "no-store"


def test_after_the_session_a_poll_reloads_its_page_and_a_preview_keeps_what_was_typed(site):
    poll = Client().get(f"/streams/{site.belt.pk}/frames/", headers=FROM_HTMX)
    assert (poll["HX-Refresh"], poll.content) == ("true", b"")
    preview = Client().post(f"/streams/{site.belt.pk}/setup/trial/", headers=FROM_HTMX)
    assert preview.status_code == 403
