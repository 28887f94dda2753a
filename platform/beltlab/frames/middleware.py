"""Refuses an oversized request before any of it is read."""

from django.http import HttpRequest, HttpResponse, JsonResponse

from beltlab.accounts.middleware import Handler

MAX_REQUEST_BYTES = 300 * 2**20


def limit_request_size(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        length = request.headers.get("Content-Length", "")
        if length.isdecimal() and int(length) > MAX_REQUEST_BYTES:
            detail = f"One request may carry {MAX_REQUEST_BYTES // 2**20} MB. Send less at a time."
            return JsonResponse({"detail": detail}, status=413)
        return get_response(request)

    return middleware
