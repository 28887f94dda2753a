"""How often one person or token may upload."""

from hashlib import sha256
from time import time

from django.core.cache import caches
from django.http import HttpRequest, HttpResponse, JsonResponse

from beltlab.accounts.access import Access
from beltlab.accounts.middleware import Handler, access_of

FRAMES_A_MINUTE = 12_000
FILES_A_MINUTE = 300
COUNT_KEPT_S = 120
FRAME_PATH_ENDINGS = ("/frames/", "/bundles/", "/features/", "/belt-readings/")
"""Middleware runs before the address is resolved, so it has only the path to go by."""


def limit_uploads(get_response: Handler) -> Handler:
    """Answer 429 to a sender who is over the limit of this minute. Strangers are not counted."""

    def middleware(request: HttpRequest) -> HttpResponse:
        access = access_of(request)
        if access is None or not _is_upload(request):
            return get_response(request)

        return _refusal(request, access, uploads=1) or get_response(request)

    return middleware


def limit_frames(request: HttpRequest, access: Access, frames: int) -> HttpResponse | None:
    """Count all the frames of a request that has several. Give the answer if they are too many."""
    return _refusal(request, access, uploads=frames - 1)  # The middleware has counted one.


def _refusal(request: HttpRequest, access: Access, uploads: int) -> HttpResponse | None:
    is_frame = _is_frame(request)
    limit = FRAMES_A_MINUTE if is_frame else FILES_A_MINUTE
    minute, second = divmod(int(time()), 60)
    count = _count(f"uploads:{_sender(request, access)}:{is_frame}:{minute}", uploads)
    if count > limit:
        return _too_many(limit, wait_s=60 - second)
    return None


def _is_frame(request: HttpRequest) -> bool:
    return request.path_info.endswith(FRAME_PATH_ENDINGS)


def _is_upload(request: HttpRequest) -> bool:
    if request.method != "POST":
        return False
    return _is_frame(request) or request.content_type == "multipart/form-data"


def _sender(request: HttpRequest, access: Access) -> str:
    """Name the person or the token. A token is hashed, to keep it out of the cache."""
    if access.user is not None:
        return str(access.user.pk)
    return sha256(request.headers.get("Authorization", "").encode()).hexdigest()


def _count(key: str, uploads: int) -> int:
    """Add to the count under that key, and return it."""
    counts = caches["rates"]
    try:
        return counts.incr(key, uploads)
    except ValueError:  # There is none yet.
        counts.add(key, uploads, COUNT_KEPT_S)
        return uploads


def _too_many(limit: int, wait_s: int) -> HttpResponse:
    detail = f"That is over {limit:,} uploads in a minute. Wait {wait_s} seconds."
    return JsonResponse({"detail": detail}, status=429, headers={"Retry-After": str(wait_s)})
