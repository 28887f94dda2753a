"""The languages, and their translations.

A language's .po file is read when it is first spoken, so nothing is compiled or installed.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from gettext import GNUTranslations
from pathlib import Path

import polib
from django.apps import apps
from django.utils import translation
from django.utils.translation import trans_real

ENGLISH = "en-gb"
"""The language of the source, and of all that programs read."""
LANGUAGES = [(ENGLISH, "English"), ("de", "Deutsch")]
"""Each with its own name for itself."""
TRANSLATED = [code for code, _name in LANGUAGES if code != ENGLISH]
CODE_LENGTH = 10

_spoken = ContextVar("language", default=ENGLISH)
"""Django's own record of it takes longer to ask than a number takes to write."""


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Write all text in that language meanwhile. An unknown one is English."""
    if language in TRANSLATED:
        _hand_to_django(language)
    else:
        language = ENGLISH
    token = _spoken.set(language)
    try:
        with translation.override(language):
            yield
    finally:
        _spoken.reset(token)


def gettext_anywhere(text: str) -> str:
    """Translate as Django does. Without a site, as in a notebook, the text stays English."""
    if not apps.ready:
        return text
    return translation.gettext(text)


def active_language() -> str:
    return _spoken.get()


def machine_translation_note() -> str:
    """Give what a page, a PDF or a mail says of its translation. In English that is nothing."""
    if active_language() == ENGLISH:
        return ""
    return translation.gettext("Machine-translated. In doubt, the English text holds.")


def path_of(language: str) -> Path:
    return Path(__file__).with_name(f"{language}.po")


@cache
def catalogue_of(language: str) -> polib.POFile:
    return polib.pofile(str(path_of(language)))


@cache
def _hand_to_django(language: str) -> None:
    """Lay the catalogue over those of Django and the other apps."""
    compiled = GNUTranslations(io.BytesIO(catalogue_of(language).to_binary()))
    trans_real.translation(language).merge(compiled)
