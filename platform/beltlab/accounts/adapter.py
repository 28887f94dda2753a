"""Beltlab's choices within django-allauth."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.http import HttpRequest
from django.urls import reverse


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("overview")

    def add_message(
        self, request: HttpRequest, level: int, name: str, *args: Any, **kw: Any
    ) -> None:
        if "password" in name:
            super().add_message(request, level, name, *args, **kw)
