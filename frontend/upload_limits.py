"""Refuses a request whose body is too large or was not taken in, and says what to do instead."""

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _

from beltlab.accounts.middleware import Handler, is_for_api
from beltlab.runtime.gateway.bodies import (
    MAX_REQUEST_BYTES,
    MAX_REQUEST_MB,
    REFUSAL_KEY,
    BodyRefusal,
)
from beltlab.runtime.middleware import RETRY_AFTER_S
from frontend.error_pages import bare_error_page

RETRY_AFTER = {"Retry-After": str(RETRY_AFTER_S)}


def limit_request_size(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        refusal = _refusal_of(request)
        if refusal is None:
            return get_response(request)
        if refusal == BodyRefusal.TOO_LARGE:
            return _too_large(request)
        if refusal == BodyRefusal.NOT_SIGNED_IN:
            return _not_signed_in(request)
        return _send_again(request, refusal)

    return middleware


def _refusal_of(request: HttpRequest) -> BodyRefusal | None:
    if REFUSAL_KEY in request.META:
        return request.META[REFUSAL_KEY]
    length = request.headers.get("Content-Length", "")
    if length.isdecimal() and int(length) > MAX_REQUEST_BYTES:
        return BodyRefusal.TOO_LARGE
    if not is_for_api(request) and _has_too_many_files(request):
        return BodyRefusal.TOO_LARGE
    return None


def _too_large(request: HttpRequest) -> HttpResponse:
    if is_for_api(request):
        detail = f"One request may carry {MAX_REQUEST_MB} MB. Send less at a time."
        return JsonResponse({"detail": detail}, status=413)
    advice = _(
        "Nothing was taken in. {limits} Go back, and send them in smaller lots. "
        "For a whole folder, connect the agent on the stream's set-up page."
    )
    return bare_error_page(_("Too much at once"), advice.format(limits=limits_in_words()), 413)


def _not_signed_in(request: HttpRequest) -> HttpResponse:
    if not is_for_api(request):
        return redirect_to_login(request.get_full_path())
    detail = "Unknown token. Send 'Authorization: Bearer TOKEN'."
    return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": "Bearer"})


def _send_again(request: HttpRequest, refusal: BodyRefusal) -> HttpResponse:
    if refusal == BodyRefusal.INCOMPLETE:
        status = 408
        advice = _("The upload stopped before its end. Send it again.")
    elif refusal == BodyRefusal.NO_ROOM:
        status = 507
        advice = _("The server has no room for the upload. Tell its operator.")
    else:
        status = 503
        advice = _("The server cannot take this upload just now. Send it again in a moment.")
    if is_for_api(request):
        return JsonResponse({"detail": advice}, status=status, headers=RETRY_AFTER)
    return bare_error_page(_("Nothing was taken in"), advice, status)


def limits_in_words() -> str:
    words = _("At most {files} files and {size_mb} MB can be sent at once.")
    return words.format(files=settings.DATA_UPLOAD_MAX_NUMBER_FILES, size_mb=MAX_REQUEST_MB)


def _has_too_many_files(request: HttpRequest) -> bool:
    try:
        request.FILES.keys()  # Django counts them as it reads them.
    except TooManyFilesSent:
        return True
    return False
