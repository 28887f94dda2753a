"""Choosing a language."""

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from beltlab.accounts.models import User
from beltlab.languages.catalogue import LANGUAGES

REMEMBERED_FOR_S = 365 * 24 * 60 * 60


@require_POST
def choose_language(request: HttpRequest) -> HttpResponse:
    """Keep the choice in the account, and in a cookie for the pages before signing in.

    Without a language, the browser decides again.
    """
    language = request.POST.get("language", "")
    if language and language not in dict(LANGUAGES):
        raise Http404
    if isinstance(request.user, User):
        request.user.language = language
        request.user.save(update_fields=["language"])
    address = request.POST.get("back_to", "")
    is_own = address.startswith("/") and url_has_allowed_host_and_scheme(address, None)
    response = redirect(address if is_own else "overview")
    if language:
        response.set_cookie(
            settings.LANGUAGE_COOKIE_NAME,
            language,
            max_age=REMEMBERED_FOR_S,
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )
    else:
        response.delete_cookie(settings.LANGUAGE_COOKIE_NAME)
    return response
