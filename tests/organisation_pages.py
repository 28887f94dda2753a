"""Using an organisation's pages: inviting someone, and reading what they show."""

import re

from beltlab.accounts.models import AuditEntry

PASSWORD = {"password": "a long enough phrase"}


def shown_once(response):
    """Give the link or secret on a page, which no cache may keep."""
    assert "no-store" in response["Cache-Control"]
    return re.search(r'id="secret"[^>]*>([^<]+)', response.text)[1]


def invite(browser, email="new@example.org", role="lab", plant=None, **options):
    fields = {"email": email, "role": role, "plant": plant.pk if plant else ""}
    return browser.post("/organisation/", fields, **options)


def log():
    """Give the audit log as text."""
    return "\n".join(f"{entry.who}: {entry.what}" for entry in AuditEntry.objects.all())
