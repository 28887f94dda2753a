"""Which language a person reads: the one that they chose, or else their browser's."""

from typing import Any

from django.contrib.auth.signals import user_logged_in
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.utils.cache import patch_vary_headers
from django.utils.translation import get_language_from_request

from beltlab import spreadsheets
from beltlab.accounts.middleware import Handler, is_for_api
from beltlab.accounts.models import User
from beltlab.languages.catalogue import ENGLISH, speaking


def speak_readers_language(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if _is_for_programs(request):
            return get_response(request)
        language = _language_for(request)
        with speaking(language):
            response = get_response(request)
        response.headers.setdefault("Content-Language", language)
        patch_vary_headers(response, ["Accept-Language"])
        return response

    return middleware


def _is_for_programs(request: HttpRequest) -> bool:
    """Tell the API and spreadsheets, whose headings and words others' programs rely on."""
    return is_for_api(request) or request.GET.get("format") in spreadsheets.FORMATS


def _language_for(request: HttpRequest) -> str:
    if isinstance(request.user, User) and request.user.language:
        return request.user.language
    # This reads the switch's cookie, and then Accept-Language.
    return get_language_from_request(request)


@receiver(user_logged_in)
def _remember_browsers_language(request: HttpRequest, user: User, **details: Any) -> None:
    """Keep it for mails, which have no browser to ask."""
    language = get_language_from_request(request)
    if language != user.browser_language:
        user.browser_language = language
        user.save(update_fields=["browser_language"])


def mail_language_of(email: str) -> str:
    user = User.objects.filter(email=email).first()
    if user is None:
        return ENGLISH
    return user.language or user.browser_language
