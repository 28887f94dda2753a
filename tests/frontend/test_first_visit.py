"""Creating the first owner's account."""

from beltlab.accounts.first_visit import welcome_key
from beltlab.accounts.models import User

OWNER = {"organisation": "ours", "email": "A@example.org", "password": "a long enough phrase"}


def test_the_first_visitor_becomes_the_owner_of_what_was_provisioned_and_the_second_not(
    client, site
):
    assert client.get("/").url == "/welcome/"
    assert "ours works" in client.post("/welcome/", OWNER, follow=True).text
    client.logout()
    client.post("/welcome/", OWNER | {"email": "b@example.org"})
    assert User.objects.get().email == "a@example.org"


def test_on_a_network_the_first_visit_needs_the_printed_key(client, db, settings):
    settings.LOCAL_ONLY = False
    assert client.post("/welcome/", OWNER).status_code == 403
    assert client.post(f"/welcome/?key={welcome_key()}", OWNER).url == "/plants/new/"
