"""Makes every form safe to send twice, as a double click, a reload or the Back button does.

Django masks the CSRF token anew for each page, so the same fields from the same session are a
repeat. If the first sending changed the database, the repeat gets that one's answer and does
nothing. The answer may hold a new secret, so it is kept encrypted by a key that only the repeat
can give.
"""

import base64
import hashlib
import pickle
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from cryptography.fernet import Fernet
from django.conf import settings
from django.contrib import messages
from django.contrib.messages.storage.cookie import CookieStorage
from django.core.cache import cache
from django.db import connection, transaction
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from beltlab.accounts.middleware import Handler, is_for_api
from frontend.error_pages import bare_error_page
from frontend.pages import is_from_htmx

KEPT_FOR_S = 24 * 3600
MOST_KEPT_BYTES = 2 * 2**20
UNDER_WAY = b"under way"
UNDER_WAY_AT_MOST_S = 300
"""After this long the first sending's process is taken to have died."""
WAIT_AT_MOST_S = 30
LOOK_EVERY_S = 0.05
DOUBLE_CLICK_WITHIN_S = 5
WRITING_STATEMENTS = ("INSERT", "UPDATE", "DELETE")


class Sending(NamedTuple):
    cache_key: str
    cipher: Fernet


class WriteWatch:
    """Notes whether a change was committed. It wraps each statement of a connection."""

    def __init__(self) -> None:
        self.has_written = False

    def __call__(self, execute: Callable[..., Any], sql: str, *details: Any) -> Any:
        result = execute(sql, *details)
        if sql.startswith(WRITING_STATEMENTS):
            transaction.on_commit(self._note)
        return result

    def _note(self) -> None:
        self.has_written = True


def answer_repeats(get_response: Handler) -> Handler:
    """Make the middleware. It must wrap those that set cookies, which belong to the answer."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not _is_form_of_a_page(request):
            return get_response(request)
        sending = _sending_of(request)
        give_up_at = time.monotonic() + WAIT_AT_MOST_S
        while time.monotonic() < give_up_at:
            if cache.add(sending.cache_key, UNDER_WAY, UNDER_WAY_AT_MOST_S):
                return _answer_and_keep(get_response, request, sending)
            kept = cache.get(sending.cache_key, UNDER_WAY)
            if kept != UNDER_WAY:
                return _answer_again(request, sending, kept)
            time.sleep(LOOK_EVERY_S)
        advice = _("This form was sent before, and Beltlab is still at it. Reload in a moment.")
        return bare_error_page(_("Still at work"), advice, status=409)

    return middleware


def _is_form_of_a_page(request: HttpRequest) -> bool:
    if request.method != "POST" or is_for_api(request):
        return False
    # A form's preview sends the very fields that saving it does, and must not get that answer.
    if is_from_htmx(request):
        return False
    # A program that sends the shorter, unmasked token sends the same one every time.
    return len(request.POST.get("csrfmiddlewaretoken", "")) == CSRF_TOKEN_LENGTH


def _sending_of(request: HttpRequest) -> Sending:
    files = []
    for field, uploads in request.FILES.lists():
        for upload in uploads:
            digest = hashlib.sha256()
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
            files.append((field, upload.name, digest.hexdigest()))
    session = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
    browser = request.COOKIES.get(settings.CSRF_COOKIE_NAME)
    whole = repr((request.get_full_path(), session, browser, list(request.POST.lists()), files))
    name = salted_hmac("the name of a sending", whole, algorithm="sha256").hexdigest()
    key = salted_hmac("the key of a sending", whole, algorithm="sha256").digest()
    return Sending(f"sending-{name}", Fernet(base64.urlsafe_b64encode(key)))


def _answer_and_keep(get_response: Handler, request: HttpRequest, sending: Sending) -> HttpResponse:
    watch = WriteWatch()
    with connection.execute_wrapper(watch):
        response = get_response(request)
    if watch.has_written and _can_be_kept(response):
        cache.set(sending.cache_key, sending.cipher.encrypt(pickle.dumps(response)), KEPT_FOR_S)
    else:
        cache.delete(sending.cache_key)
    return response


def _can_be_kept(response: HttpResponse) -> bool:
    """Tell whether it is an answer to give again. A download or a failure is made afresh."""
    if response.streaming or response.status_code >= 400:
        return False
    return len(response.content) <= MOST_KEPT_BYTES


def _answer_again(request: HttpRequest, sending: Sending, kept: bytes) -> HttpResponse:
    response: HttpResponse = pickle.loads(sending.cipher.decrypt(kept))
    age_s = time.time() - sending.cipher.extract_timestamp(kept)
    if age_s > DOUBLE_CLICK_WITHIN_S and "Location" in response:
        notices = CookieStorage(request)
        notices.add(messages.INFO, _("This form was sent before, so nothing was done again."))
        notices.update(response)
    return response
