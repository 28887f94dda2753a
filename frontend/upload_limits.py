"""Refuses a request that carries too much, and says what to do instead."""

from django.conf import settings
from django.core.exceptions import TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _

from beltlab.accounts.middleware import Handler, is_for_api
from frontend.error_pages import error_page

MAX_REQUEST_MB = 300
MAX_REQUEST_BYTES = MAX_REQUEST_MB * 2**20


def limit_request_size(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        length = request.headers.get("Content-Length", "")
        is_too_large = length.isdecimal() and int(length) > MAX_REQUEST_BYTES
        if is_for_api(request):
            if is_too_large:
                detail = f"One request may carry {MAX_REQUEST_MB} MB. Send less at a time."
                return JsonResponse({"detail": detail}, status=413)
        elif is_too_large or _has_too_many_files(request):
            advice = _(
                "Nothing was taken in. {limits} Go back, and send them in smaller lots. "
                "For a whole folder, connect the agent on the stream's set-up page."
            )
            return error_page(_("Too much at once"), advice.format(limits=limits_in_words()), 413)
        return get_response(request)

    return middleware


def limits_in_words() -> str:
    words = _("At most {files} files and {size_mb} MB can be sent at once.")
    return words.format(files=settings.DATA_UPLOAD_MAX_NUMBER_FILES, size_mb=MAX_REQUEST_MB)


def _has_too_many_files(request: HttpRequest) -> bool:
    try:
        request.FILES.keys()  # Django counts them as it reads them.
    except TooManyFilesSent:
        return True
    return False
