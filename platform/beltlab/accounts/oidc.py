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
from requests import Session

from beltlab.accounts.audit import audit_account
from beltlab.accounts.invitations import waiting_for
from beltlab.accounts.models import Membership, User
from beltlab.accounts.oidc_client import SystemTrust


class OidcAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """Sign-in by address alone. A link to the provider's subject would not survive a new one."""

    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        return False

    def get_requests_session(self) -> Session:
        session = super().get_requests_session()
        session.mount("https://", SystemTrust())
        return session

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """Choose the account that allauth is about to sign in, or refuse."""
        email = _verified_email(sociallogin)
        # Some letters outside ASCII become plain ones in lower case, and so another's address.
        if not email or not email.isascii():
            _refuse(request, _("The provider has not verified your address. Use your password."))
        email = email.lower()
        is_member = Membership.across_tenants.filter(user__email=email).exists()
        if not is_member and not waiting_for(email).exists():
            text = _("%(email)s has not been invited. Ask an owner of your organisation.")
            _refuse(request, text % {"email": email})
        sociallogin.user = _account_of(request, email)
        sociallogin.state["process"] = "login"
        if not is_member and not _is_invitation_link(sociallogin.state.get("next", "")):
            # Their account's page lists the invitations that wait for them.
            sociallogin.state["next"] = reverse("account")

    def on_authentication_error(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        _refuse(request, _("Signing in at the provider did not finish. Try again."))


def _verified_email(sociallogin: Any) -> str:
    for address in sociallogin.email_addresses:
        if address.verified:
            return address.email
    return _email_verified_by_entra(sociallogin.account.extra_data)


def _email_verified_by_entra(answers: dict[str, Any]) -> str:
    """Give the address for which Microsoft Entra ID vouches. It never sends `email_verified`.

    Its optional claim `xms_edov` says that the owner of the address's domain is verified. That
    holds only for the address in the same ID token, and allauth reads the user info instead.
    """
    token = answers.get("id_token", {})
    if "email_verified" in token or "email_verified" in answers.get("userinfo", {}):
        return ""
    if str(token.get("xms_edov")).lower() not in ("true", "1"):
        return ""
    return str(token.get("email") or "")


def _is_invitation_link(path: str) -> bool:
    before_key = reverse("join", args=["KEY"]).removesuffix("KEY/")
    return path.startswith(before_key)


@transaction.atomic
def _account_of(request: HttpRequest, email: str) -> User:
    """Find or make the account of an address that the provider has verified."""
    no_password = make_password(None)
    user, _is_new = User.objects.get_or_create(
        email=email, defaults={"verified": True, "password": no_password}
    )
    if not user.verified:
        # Whoever held a link that was passed on by hand chose this password, perhaps not they.
        user.password = no_password
        user.verified = True
        user.save()
        audit_account(user, "Proved their address through OIDC, which ended the old password.")
        messages.info(request, _("Your address is now verified. Your old password has ended."))
    return user


def _refuse(request: HttpRequest, reason: str) -> NoReturn:
    messages.error(request, reason)
    raise ImmediateHttpResponse(redirect("account_login"))


def signed_in_at_provider(request: HttpRequest) -> float | None:
    """Give the Unix time at which this session last signed in at the provider, if it did."""
    records = get_authentication_records(request, request.user)
    times = [record["at"] for record in records if record["method"] == "socialaccount"]
    return max(times, default=None)
