"""Forms for running an organisation. Each offers only what its user may give."""

from typing import Any

from django import forms
from django.contrib.auth.password_validation import validate_password
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import NAME_LENGTH, Plant, Role
from beltlab.alerts.subscriptions import kinds_to_choose
from frontend.forms.fields import PageForm


def _plant_field(access: Access, action: Action) -> "forms.ModelChoiceField[Plant]":
    """Offer the plants where the action is allowed, and "All plants" if it is everywhere."""
    everywhere = access.may(action)
    return forms.ModelChoiceField(
        access.all(Plant, action),
        label=_("Plant"),
        required=not everywhere,
        empty_label=_("All plants") if everywhere else None,
    )


class RoleForm(PageForm):
    OFFERS_DEVICE_ROLE = False

    def __init__(self, access: Access, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        roles = [(role.value, role.label) for role in Role if self._offers(role, access)]
        self.fields["role"] = forms.TypedChoiceField(
            label=_("Role"), choices=roles, coerce=Role, initial=Role.VIEWER
        )
        self.fields["plant"] = _plant_field(access, Action.MANAGE_PEOPLE)

    def _offers(self, role: Role, access: Access) -> bool:
        if role == Role.DEVICE and not self.OFFERS_DEVICE_ROLE:
            return False
        return any(access.may_grant(role, grant.plant_id) for grant in access.grants)


class InvitationForm(RoleForm):
    email = forms.EmailField(label=_("E-mail address"), max_length=254)


class TokenForm(RoleForm):
    OFFERS_DEVICE_ROLE = True

    name = forms.CharField(
        label=_("Name"), max_length=NAME_LENGTH, help_text=_("What will use it, like 'LIMS'.")
    )


class JoinForm(PageForm):
    password = forms.CharField(
        label=_("Choose a password"),
        strip=False,
        validators=[validate_password],
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
        help_text=_("At least 10 characters."),
    )


class WebhookForm(PageForm):
    url = forms.CharField(label=_("Address"), max_length=2000, widget=forms.URLInput)

    def __init__(self, access: Access, *args: Any) -> None:
        super().__init__(*args)
        self.fields["plant"] = _plant_field(access, Action.ADMINISTER)


class SubscriptionForm(PageForm):
    kinds = forms.MultipleChoiceField(
        label=_("Mail me about"),
        choices=kinds_to_choose,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )


class DeletionForm(PageForm):
    name = forms.CharField(
        label=_("Type the organisation's name"),
        widget=forms.TextInput(attrs={"autocomplete": "off"}),
    )
