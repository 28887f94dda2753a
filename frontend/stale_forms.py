"""Keeps a form from an older tab from undoing what has been saved since it was shown."""

import hashlib
import json

from django import forms
from django.http import HttpRequest

from frontend.forms.fields import PageForm

FINGERPRINT_FIELD = "fingerprint"


class StaleForm(Exception):
    """What the form changes is no longer as it showed it. `page` sends the user back to it."""

    def __init__(self, form_address: str) -> None:
        self.form_address = form_address


def refuse_if_stale(
    request: HttpRequest, form: PageForm, *more_shown: object, form_address: str = ""
) -> None:
    """Give the form a fingerprint of its initial values, and check the one that comes back.

    Call it both to show the form and to take it in. `more_shown` is what else it stands on,
    such as a table's rows. `form_address` is the form's page, if it is sent to another.
    """
    shown = json.dumps([_initial_values(form), more_shown], sort_keys=True, default=str)
    form.fingerprint = hashlib.sha256(shown.encode()).hexdigest()
    sent = form.data.get(FINGERPRINT_FIELD)
    if sent and sent != form.fingerprint:
        raise StaleForm(form_address or request.get_full_path())


def _initial_values(form: forms.Form) -> dict[str, object]:
    return {name: form.initial[name] for name in form.fields if name in form.initial}
