"""What every page behind the sign-in shares."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access
from beltlab.accounts.first_visit import needs_owner
from beltlab.accounts.middleware import access_of
from beltlab.estimates.totals import StillRegrouping
from frontend.error_pages import error_page
from frontend.stale_forms import StaleForm

View = Callable[..., HttpResponseBase]
SHOWN_STATE = "Shown-State"
"""The header by which `live.js` asks for a page's changing part, and names what it has."""
NOT_CACHED = {"Cache-Control": "no-store"}
"""A poll has its page's address, so the browser's Back could show its answer instead."""


def page(view: Callable[Concatenate[HttpRequest, Access, ...], HttpResponseBase]) -> View:
    """Hand the view its caller's `Access`, and send strangers to sign in."""

    @wraps(view)
    def guarded(request: HttpRequest, **parameters: Any) -> HttpResponseBase:
        access = access_of(request)
        if access:
            try:
                return view(request, access, **parameters)
            except StaleForm as stale:
                return _show_afresh(request, stale)
            except StillRegrouping as reason:
                return error_page(request, _("Not ready yet"), str(reason), reason.status)
        if request.user.is_authenticated:
            raise PermissionDenied(_("You belong to no organisation. Ask an owner to add you."))
        if is_from_htmx(request):
            return _answer_ended_session(request)
        if needs_owner():
            return redirect("welcome")
        return redirect_to_login(request.get_full_path())

    return guarded


def _answer_ended_session(request: HttpRequest) -> HttpResponse:
    """After a redirect, htmx would put the whole sign-in page into a part of this one."""
    if request.method == "POST":
        return HttpResponse(status=403)  # A reload would lose what has been typed.
    return _reload()


def _show_afresh(request: HttpRequest, stale: StaleForm) -> HttpResponse:
    message = _(
        "Nothing was saved, since this has changed after you opened the page. "
        "Here is how it stands now."
    )
    messages.error(request, message)
    return redirect(stale.form_address)


def is_live_poll(request: HttpRequest) -> bool:
    return SHOWN_STATE in request.headers


def is_from_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def answer_poll(request: HttpRequest, waiting: bool) -> HttpResponse | None:
    """Tell a page that shows `parts/waiting.html` whether it is worth reloading.

    Such a page polls its own address. For any other request, this returns None.
    """
    if not is_from_htmx(request):
        return None
    if waiting:
        return HttpResponse(status=204, headers=NOT_CACHED)
    return _reload()


def _reload() -> HttpResponse:
    return HttpResponse(headers={"HX-Refresh": "true", **NOT_CACHED})
