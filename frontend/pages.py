"""What every page behind the sign-in shares."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRefresh

from beltlab.accounts.access import Access
from beltlab.accounts.first_visit import needs_owner
from beltlab.accounts.middleware import access_of


def page(
    view: Callable[Concatenate[HttpRequest, Access, ...], HttpResponseBase],
) -> Callable[..., HttpResponseBase]:
    """Hands the view its caller's `Access`, and sends strangers to sign in."""

    @wraps(view)
    def guarded(request: HttpRequest, **parameters: Any) -> HttpResponseBase:
        if access := access_of(request):
            return view(request, access, **parameters)
        if request.user.is_authenticated:
            raise PermissionDenied(_("You belong to no organisation. Ask an owner to add you."))
        return redirect("welcome") if needs_owner() else redirect_to_login(request.get_full_path())

    return guarded


def answer_poll(request: HttpRequest, waiting: bool) -> HttpResponse | None:
    """A page that shows `parts/waiting.html` asks each second whether it is worth reloading."""
    if "HX-Request" not in request.headers:
        return None
    return HttpResponse(status=204) if waiting else HttpResponseClientRefresh()
