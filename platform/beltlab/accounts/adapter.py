"""Beltlab's choices within django-allauth."""

import time
from typing import Any

from allauth.account import app_settings
from allauth.account.adapter import DefaultAccountAdapter
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from beltlab.accounts.mail import compose_mail, send_now
from beltlab.accounts.models import User
from beltlab.accounts.oidc import signed_in_at_provider
from beltlab.accounts.resets import reset_path

HIDDEN_MESSAGES = ("account/messages/logged_in.txt", "account/messages/logged_out.txt")


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("account")

    def add_message(
        self, request: HttpRequest, level: int, message_template: str = "", *args: Any, **kw: Any
    ) -> None:
        if message_template not in HIDDEN_MESSAGES:
            super().add_message(request, level, message_template, *args, **kw)

    def get_reset_password_from_key_url(self, key: str) -> str:
        return f"{settings.PUBLIC_URL}{reset_path(key)}"

    def send_password_reset_mail(self, user: User, email: str, context: dict[str, Any]) -> None:
        """Mail the link. A failure is only logged, or a stranger would learn of the account."""
        message = compose_mail(
            user.email,
            _("Choose a new password"),
            _("Choose a new password for Beltlab here. The link works once, for a day."),
            context["password_reset_url"],
            _("If you did not ask for it, ignore this mail. Your password stays as it is."),
        )
        send_now(message)

    def is_reauthentication_required(self, *, app: str, **kwargs: Any) -> bool:
        """Let someone without a password confirm who they are by signing in again."""
        if not self.request.user.has_usable_password():
            signed_in_at = signed_in_at_provider(self.request) or 0
            since_s = time.time() - signed_in_at
            if since_s < app_settings.REAUTHENTICATION_TIMEOUT:
                return False
        return super().is_reauthentication_required(app=app, **kwargs)

    def get_reauthentication_methods(self, user: User) -> list[dict[str, str]]:
        methods = super().get_reauthentication_methods(user)
        if settings.OIDC_NAME and user.is_authenticated and not user.has_usable_password():
            url = reverse("openid_connect_login")
            methods.append({"id": "oidc", "description": settings.OIDC_NAME, "url": url})
        return methods
