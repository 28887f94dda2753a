"""Runs each request inside its caller's tenant."""

import base64
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from beltlab.accounts.access import Access
from beltlab.accounts.members import access_of_user
from beltlab.accounts.models import User
from beltlab.accounts.tenancy import tenant
from beltlab.accounts.tokens import access_of_token

SESSION_KEY = "organisation"
"""Holds the organisation that someone who is in several has chosen."""

TABLES_PATH = "/api/v1/tables/"
"""Only here may a token be a Basic password. A browser sends such a password again unasked, so
nothing under this path may change anything."""

Handler = Callable[[HttpRequest], HttpResponse]


def enter_tenant(get_response: Handler) -> Handler:
    """Set `request.access`, which is None for a stranger, and answer inside its tenant."""

    def middleware(request: HttpRequest) -> HttpResponse:
        access = identify(request)
        request.access = access  # type: ignore[attr-defined]
        organisation_id = access.organisation.pk if access else None
        with tenant(organisation_id):
            return get_response(request)

    return middleware


def access_of(request: HttpRequest) -> Access | None:
    access: Access | None = getattr(request, "access", None)
    return access


def is_for_api(request: HttpRequest) -> bool:
    """Tell by the path alone, since middleware runs before the address is resolved."""
    return request.path_info.startswith("/api/")


def bearer_token(request: HttpRequest) -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return None
    return token


def _basic_password(request: HttpRequest) -> str | None:
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return None
    try:
        credentials = base64.b64decode(encoded).decode("latin-1")
    except ValueError:
        return None
    _user, _, password = credentials.partition(":")
    return password


def identify(request: HttpRequest) -> Access | None:
    # The API takes no cookies, which is why it needs no protection against forged requests.
    if is_for_api(request):
        token = bearer_token(request)
        if token is None and request.path_info.startswith(TABLES_PATH):
            token = _basic_password(request)
        if token is None:
            return None
        return access_of_token(token.strip())
    if isinstance(request.user, User):
        return access_of_user(request.user, request.session.get(SESSION_KEY))
    return None
