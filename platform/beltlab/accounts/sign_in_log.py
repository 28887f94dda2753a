"""Writes what allauth does to an account into the audit log."""

from typing import Any

from allauth.account import signals as account
from allauth.account.adapter import get_adapter
from allauth.mfa import signals as mfa
from django.contrib.auth import signals as auth
from django.dispatch import receiver
from django.http import HttpRequest

from beltlab.accounts.audit import audit_account
from beltlab.accounts.models import User

PLAIN = {
    auth.user_logged_out: "Signed out.",
    account.password_changed: "Changed their password.",
    account.password_set: "Set a password.",
    account.password_reset: "Set a new password through a reset link.",
    mfa.authentication_failed: "Gave a wrong two-factor code.",
}
BY_AUTHENTICATOR = {
    (mfa.authenticator_added, "totp"): "Turned two-factor sign-in on.",
    (mfa.authenticator_removed, "totp"): "Turned two-factor sign-in off.",
    (mfa.authenticator_reset, "recovery_codes"): "Made new recovery codes.",
    (mfa.authenticator_used, "recovery_codes"): "Used a recovery code.",
}


@receiver(list(PLAIN))
def _plain(signal: Any, user: User | None, **details: Any) -> None:
    if user:
        audit_account(user, PLAIN[signal])


@receiver([signal for signal, _ in BY_AUTHENTICATOR])
def _two_factor(signal: Any, user: User, authenticator: Any, **details: Any) -> None:
    if what := BY_AUTHENTICATOR.get((signal, authenticator.type)):
        audit_account(user, what)


@receiver(account.user_logged_in)
def _signed_in(request: HttpRequest, user: User, **details: Any) -> None:
    how = " through OIDC" if "sociallogin" in details else ""
    audit_account(user, f"Signed in{how} from {get_adapter().get_client_ip(request)}.")


@receiver(auth.user_login_failed)
def _refused(request: HttpRequest | None, credentials: dict[str, str], **details: Any) -> None:
    user = User.objects.filter(email=credentials.get("email", "").lower()).first()
    if user and request:
        audit_account(user, f"A wrong password came from {get_adapter().get_client_ip(request)}.")
