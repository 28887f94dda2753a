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

ENTRY_BY_SIGNAL = {
    auth.user_logged_out: "Signed out.",
    account.password_changed: "Changed their password.",
    account.password_set: "Set a password.",
    account.password_reset: "Set a new password through a reset link.",
    mfa.authentication_failed: "Gave a wrong two-factor code.",
}
ENTRY_BY_SIGNAL_AND_AUTHENTICATOR = {
    (mfa.authenticator_added, "totp"): "Turned two-factor sign-in on.",
    (mfa.authenticator_removed, "totp"): "Turned two-factor sign-in off.",
    (mfa.authenticator_reset, "recovery_codes"): "Made new recovery codes.",
    (mfa.authenticator_used, "recovery_codes"): "Used a recovery code.",
}


@receiver(list(ENTRY_BY_SIGNAL))
def _audit_signal(signal: Any, user: User | None, **details: Any) -> None:
    if user:
        audit_account(user, ENTRY_BY_SIGNAL[signal])


@receiver([signal for signal, _ in ENTRY_BY_SIGNAL_AND_AUTHENTICATOR])
def _audit_two_factor(signal: Any, user: User, authenticator: Any, **details: Any) -> None:
    entry = ENTRY_BY_SIGNAL_AND_AUTHENTICATOR.get((signal, authenticator.type))
    if entry:
        audit_account(user, entry)


@receiver(account.user_logged_in)
def _audit_sign_in(request: HttpRequest, user: User, **details: Any) -> None:
    how = " through OIDC" if "sociallogin" in details else ""
    address = get_adapter().get_client_ip(request)
    audit_account(user, f"Signed in{how} from {address}.")


@receiver(auth.user_login_failed)
def _audit_wrong_password(
    request: HttpRequest | None, credentials: dict[str, str], **details: Any
) -> None:
    email = credentials.get("email", "").lower()
    user = User.objects.filter(email=email).first()
    if user and request:
        address = get_adapter().get_client_ip(request)
        audit_account(user, f"A wrong password came from {address}.")
