"""How often one person or token may upload."""

from hashlib import sha256
from time import time

from django.core.cache import caches
from django.http import HttpRequest, HttpResponse, JsonResponse

from beltlab.accounts.middleware import Handler, access_of

FRAMES_A_MINUTE, FILES_A_MINUTE = 12_000, 300


def limit_uploads(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        is_frame = request.path_info.endswith(("/frames/", "/features/"))
        is_upload = request.method == "POST" and (
            is_frame or request.content_type == "multipart/form-data"
        )
        if is_upload and (access := access_of(request)):
            (minute, second), most = (
                divmod(int(time()), 60),
                FRAMES_A_MINUTE if is_frame else FILES_A_MINUTE,
            )
            sender = (
                sha256(request.headers.get("Authorization", "").encode()).hexdigest()
                if access.user is None
                else access.user.pk
            )
            counts, key = caches["rates"], f"uploads:{sender}:{is_frame}:{minute}"
            try:
                count = counts.incr(key)
            except ValueError:
                counts.add(key, count := 1, 120)
            if count > most:
                said = f"That is over {most:,} uploads in a minute. Wait {60 - second} seconds."
                return JsonResponse(
                    {"detail": said}, status=429, headers={"Retry-After": str(60 - second)}
                )
        return get_response(request)

    return middleware
