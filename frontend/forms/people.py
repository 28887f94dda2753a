"""Forms for running an organisation. Each offers only what its user may give."""

from typing import Any

from django import forms
from django.contrib.auth.password_validation import validate_password
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import NAME_LENGTH, Plant, Role
from beltlab.alerts.models import Alert
from beltlab.spreadsheets import FORMATS
from frontend.forms.fields import Form


def _place(access: Access, action: Action) -> "forms.ModelChoiceField[Plant]":
    everywhere = access.may(action)
    return forms.ModelChoiceField(
        access.all(Plant, action),
        label=_("Plant"),
        required=not everywhere,
        empty_label=_("All plants") if everywhere else None,
    )


class RoleForm(Form):
    FOR_DEVICES = False

    def __init__(self, access: Access, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        places = {grant.plant_id for grant in access.grants}
        roles = [
            (role.value, role.label)
            for role in Role
            if (self.FOR_DEVICES or role != Role.DEVICE)
            and any(access.may_grant(role, place) for place in places)
        ]
        self.fields["role"] = forms.TypedChoiceField(
            label=_("Role"), choices=roles, coerce=Role, initial=Role.VIEWER
        )
        self.fields["plant"] = _place(access, Action.MANAGE_PEOPLE)


class InvitationForm(RoleForm):
    email = forms.EmailField(label=_("E-mail address"), max_length=254)


class TokenForm(RoleForm):
    FOR_DEVICES = True

    name = forms.CharField(
        label=_("Name"), max_length=NAME_LENGTH, help_text=_("What will use it, like 'LIMS'.")
    )


class JoinForm(Form):
    password = forms.CharField(
        label=_("Choose a password"),
        strip=False,
        validators=[validate_password],
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
        help_text=_("At least 10 characters."),
    )


class WebhookForm(Form):
    url = forms.CharField(label=_("Address"), max_length=2000, widget=forms.URLInput)

    def __init__(self, access: Access, *args: Any) -> None:
        super().__init__(*args)
        self.fields["plant"] = _place(access, Action.ADMINISTER)


class SubscriptionForm(Form):
    kinds = forms.MultipleChoiceField(
        label=_("Mail me about"),
        choices=Alert.Kind.choices,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )


class DeletionForm(Form):
    name = forms.CharField(
        label=_("Type the organisation's name"),
        widget=forms.TextInput(attrs={"autocomplete": "off"}),
    )


class TableFilter(Form):
    """Lives in the URL. With `format`, the page answers with a file."""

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
    month = forms.RegexField(r"^2[0-9]{3}-(0[1-9]|1[0-2])$", required=False)
