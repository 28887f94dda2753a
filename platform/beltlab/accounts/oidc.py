"""Who gets in through the OIDC provider: members and invited people, by their verified address."""

from typing import Any, NoReturn

from allauth.account.authentication import get_authentication_records
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.contrib import messages
from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from beltlab.accounts.audit import audit_account
from beltlab.accounts.invitations import waiting_for
from beltlab.accounts.models import Membership, User


class OidcAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """No link to the provider's subject is kept, which a change of provider would make wrong."""

    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        return False

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        email = next((a.email for a in sociallogin.email_addresses if a.verified), "")
        # Some letters outside ASCII become plain ones in lower case, and so another's address.
        if not (email and email.isascii()):
            _refuse(request, _("The provider has not verified your address. Use your password."))
        email = email.lower()
        is_member = Membership.across_tenants.filter(user__email=email).exists()
        if not (is_member or waiting_for(email).exists()):
            text = _("%(email)s has not been invited. Ask an owner of your organisation.")
            _refuse(request, text % {"email": email})
        sociallogin.user = _account_of(request, email)
        sociallogin.state["process"] = "login"
        if not is_member and not sociallogin.state.get("next", "").startswith("/join/"):
            sociallogin.state["next"] = reverse("account")

    def on_authentication_error(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        _refuse(request, _("Signing in at the provider did not finish. Try again."))


@transaction.atomic
def _account_of(request: HttpRequest, email: str) -> User:
    new = {"verified": True, "password": make_password(None)}
    user = User.objects.get_or_create(new, email=email)[0]
    if not user.verified:
        # Whoever held a link that was passed on by hand chose this password, perhaps not they.
        user.verified, user.password = True, make_password(None)
        user.save()
        audit_account(user, "Proved their address through OIDC, which ended the old password.")
        messages.info(request, _("Your address is now verified. Your old password has ended."))
    return user


def _refuse(request: HttpRequest, why: str) -> NoReturn:
    messages.error(request, why)
    raise ImmediateHttpResponse(redirect("account_login"))


def signed_in_at_provider(request: HttpRequest) -> float | None:
    """When this session did, if it did."""
    records = get_authentication_records(request, request.user)
    return max((r["at"] for r in records if r["method"] == "socialaccount"), default=None)
