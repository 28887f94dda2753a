"""Translates a sentence that was finished in English, by finding its pattern in the catalogue.

Refusals and `BadInput` come from code that knows no Django, are stored, and reach programs too.
So they stay English until a person is shown them.
"""

import re
from functools import cache, lru_cache
from string import Formatter
from typing import NamedTuple

from beltlab.languages.catalogue import ENGLISH, active_language, catalogue_of
from beltlab.languages.numbers import with_local_marks

BRACE_FORMAT = "python-brace-format"
"""The flag of a catalogue's entry whose placeholders are in braces."""
LEAST_OWN_WORDS = 2
"""A shorter pattern, such as "{low} to {high}", would match sentences that are not its own."""
LEAST_WORDS_OF_A_REASON = 3
"""A placeholder may hold a reason of its own. A shorter value is more likely a user's name."""
LONGEST_TEXT = 1000
_SENTENCE_END = re.compile(r"(?<=[.?]) ")
_NUMBER = r"[-+\N{MINUS SIGN}]?\d[\d.,e+%-]*"


class _Pattern(NamedTuple):
    own_parts: list[str]
    """The English between the placeholders."""
    regex: str
    number_names: set[str]
    translation: str


def translated(text: str) -> str:
    """Give the text in the active language. What the catalogue does not know stays as it is."""
    language = active_language()
    if language == ENGLISH or len(text) > LONGEST_TEXT:
        return text
    return _in_runs_of_sentences(text, language)


@lru_cache(maxsize=1000)
def _in_runs_of_sentences(text: str, language: str) -> str:
    """Translate the longest known run of sentences at the start, and then the rest."""
    sentences = _SENTENCE_END.split(text)
    start = sentences[0]
    length = 1
    for count in range(len(sentences), 0, -1):
        found = _translation_of(" ".join(sentences[:count]), language)
        if found:
            start, length = found, count
            break
    rest = " ".join(sentences[length:])
    if not rest:
        return start
    return f"{start} {_in_runs_of_sentences(rest, language)}"


def _translation_of(text: str, language: str) -> str | None:
    fixed = _fixed_translations(language)
    if text in fixed:
        return fixed[text]
    for pattern in _patterns(language):
        if not all(part in text for part in pattern.own_parts):
            continue
        match = re.fullmatch(pattern.regex, text, re.DOTALL)
        if match:
            return _filled(pattern, match.groupdict())
    return None


def _filled(pattern: _Pattern, values: dict[str, str]) -> str:
    parts = []
    for own_part, name, _spec, _conversion in Formatter().parse(pattern.translation):
        parts.append(own_part)
        if not name:
            continue
        value = values[name]
        if name in pattern.number_names:
            value = with_local_marks(value)
        elif len(value.split()) >= LEAST_WORDS_OF_A_REASON:
            value = translated(value)
        parts.append(value)
    return "".join(parts)


@cache
def _fixed_translations(language: str) -> dict[str, str]:
    entries = catalogue_of(language).translated_entries()
    return {entry.msgid: entry.msgstr for entry in entries if not entry.msgctxt}


@cache
def _patterns(language: str) -> list[_Pattern]:
    """List the entries that have placeholders, those with the most words of their own first."""
    patterns = []
    for entry in catalogue_of(language).translated_entries():
        if BRACE_FORMAT not in entry.flags or entry.msgid_plural:
            continue
        pattern = _pattern_of(entry.msgid, entry.msgstr)
        if len(re.findall(r"[^\W\d]+", " ".join(pattern.own_parts))) >= LEAST_OWN_WORDS:
            patterns.append(pattern)
    return sorted(patterns, key=lambda pattern: -len("".join(pattern.own_parts)))


def _pattern_of(english: str, translation: str) -> _Pattern:
    own_parts = []
    regex = ""
    names = set()
    number_names = set()
    for own_part, name, spec, _conversion in Formatter().parse(english):
        own_parts.append(own_part)
        regex += re.escape(own_part)
        if not name:
            continue
        if name in names:
            regex += f"(?P={name})"
        elif spec and not spec.startswith("%"):
            regex += f"(?P<{name}>{_NUMBER})"
            number_names.add(name)
        else:
            regex += f"(?P<{name}>.*?)"
        names.add(name)
    return _Pattern(own_parts, regex, number_names, translation)
