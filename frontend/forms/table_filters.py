"""The filters of the lists that can also be downloaded: alerts, the audit log and usage."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import Plant
from beltlab.spreadsheets import FORMATS
from frontend.forms.fields import PageForm


class TableFilter(PageForm):
    """A form that lives in the URL. With `format`, the page answers with a file."""

    format = forms.ChoiceField(choices=list(FORMATS.items()), required=False)


class PlantFilter(TableFilter):
    def __init__(self, access: Access, action: Action, *args: Any) -> None:
        super().__init__(*args)
        self.fields["plant"] = forms.ModelChoiceField(
            access.all(Plant, action), label=_("Plant"), required=False, empty_label=_("All plants")
        )


class AlertFilter(PlantFilter):
    state = forms.ChoiceField(
        label=_("State"),
        required=False,
        choices=[
            ("", _("All, open ones first")),
            ("open", _("Open")),
            ("unacknowledged", _("Open, not acknowledged")),
            ("past", _("Past")),
        ],
    )


class AuditFilter(PlantFilter):
    q = forms.CharField(label=_("Person or words"), required=False)


class UsageFilter(TableFilter):
    month = forms.RegexField(r"^2[0-9]{3}-(0[1-9]|1[0-2])\Z", required=False)
