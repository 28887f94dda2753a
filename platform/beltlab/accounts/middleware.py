"""Runs each request inside its caller's tenant."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from beltlab.accounts.access import Access
from beltlab.accounts.members import access_of_user
from beltlab.accounts.models import User
from beltlab.accounts.tenancy import tenant
from beltlab.accounts.tokens import access_of_token

SESSION_KEY = "organisation"
Handler = Callable[[HttpRequest], HttpResponse]


def enter_tenant(get_response: Handler) -> Handler:
    """Sets `request.access`, which is None for a stranger."""

    def middleware(request: HttpRequest) -> HttpResponse:
        access = vars(request)["access"] = _identify(request)
        with tenant(access.organisation.pk if access else None):
            return get_response(request)

    return middleware


def access_of(request: HttpRequest) -> Access | None:
    access: Access | None = getattr(request, "access", None)
    return access


def _identify(request: HttpRequest) -> Access | None:
    # The API takes no cookies, which is why it needs no protection against forged requests.
    if request.path_info.startswith("/api/"):
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        return access_of_token(secret.strip()) if scheme.lower() == "bearer" else None
    if isinstance(request.user, User):
        return access_of_user(request.user, request.session.get(SESSION_KEY))
    return None
