"""Finds the messages in a checkout's code and templates, and brings a catalogue up to date."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polib
from django.utils.translation.template import templatize

from beltlab.languages.recognising import BRACE_FORMAT

FOLDERS = ("estimators", "frontend", "platform")
ARGUMENTS_BY_FUNCTION = {
    "_": ("text",),
    "gettext": ("text",),
    "gettext_lazy": ("text",),
    "gettext_noop": ("text",),
    "ngettext": ("text", "plural"),
    "ngettext_lazy": ("text", "plural"),
    "pgettext": ("context", "text"),
    "pgettext_lazy": ("context", "text"),
    "npgettext": ("context", "text", "plural"),
    "phrase": ("text",),
    "Refusal": ("text",),
}
"""The calls that mark a message, and what their first arguments are."""
SENTENCES_ARE_SHOWN_FROM = (
    "estimators/files/*.py",
    "estimators/imaging/*.py",
    "estimators/psd/*.py",
    "estimators/sieving/*.py",
    "frontend/**/*.py",
    "platform/beltlab/accounts/*.py",
    "platform/beltlab/alerts/*.py",
    "platform/beltlab/estimates/*.py",
    "platform/beltlab/frames/*.py",
    "platform/beltlab/lab/*.py",
    "platform/beltlab/lab_reader/**/*.py",
    "platform/beltlab/products/*.py",
    "platform/beltlab/registry/*.py",
    "platform/beltlab/reports/*.py",
    "platform/beltlab/streams/*.py",
    "platform/beltlab/training/*.py",
)
"""Here each whole sentence is a message without a mark, be it in an f-string: that of a
`BadInput`, a lab file's problem or an audit entry. `recognising.py` translates them."""
_SENTENCE = re.compile(r"[^\s|]+( [^\s|]+)+[.?]")
"""A text with a bar in it is a regular expression."""
_STRING = r"""u?'(?:[^'\\]|\\.)*'|u?"(?:[^"\\]|\\.)*\""""
_TEMPLATE_CALL = re.compile(rf"\b(n?p?gettext|_)\(((?:(?:{_STRING})(?:, )?)+)")
_IN_BRACES = re.compile(r"\{\w*(?::[^{}]*)?\}")
_AFTER_PERCENT = re.compile(r"%\(\w+\)[sd]|%[sd]\b|%%")


class SourceMessage(NamedTuple):
    text: str
    plural: str = ""
    context: str | None = None


def messages_in(root: Path) -> dict[SourceMessage, list[str]]:
    """Collect the checkout's messages, each with the files that it is in."""
    with_sentences = {path for pattern in SENTENCES_ARE_SHOWN_FROM for path in root.glob(pattern)}
    files_by_message: dict[SourceMessage, list[str]] = {}
    for path in sorted(path for folder in FOLDERS for path in (root / folder).rglob("*")):
        if "migrations" in path.parts:
            continue
        if path.suffix == ".py":
            found = messages_in_python(path.read_text("utf-8"), path in with_sentences)
        elif "templates" in path.parts and path.is_file():
            found = messages_in_template(path.read_text("utf-8"))
        else:
            continue
        for message in dict.fromkeys(found):
            files_by_message.setdefault(message, []).append(path.relative_to(root).as_posix())
    return files_by_message


def messages_in_template(source: str) -> Iterator[SourceMessage]:
    """Let Django turn the template's tags into calls, and read those."""
    for function, arguments in _TEMPLATE_CALL.findall(templatize(source)):
        texts = [ast.literal_eval(string) for string in re.findall(_STRING, arguments)]
        yield SourceMessage(**dict(zip(ARGUMENTS_BY_FUNCTION[function], texts, strict=True)))


def messages_in_python(source: str, with_sentences: bool) -> Iterator[SourceMessage]:
    return _messages_under(ast.parse(source), with_sentences)


def _messages_under(node: ast.AST, with_sentences: bool) -> Iterator[SourceMessage]:
    if _is_for_programmers(node):
        with_sentences = False
    marked = _marked_by(node) if isinstance(node, ast.Call) else None
    text = _text_of(node)
    if marked:
        yield marked
        with_sentences = False
    elif text is not None:
        if with_sentences and _SENTENCE.fullmatch(text) and _has_own_words(text):
            yield SourceMessage(text)
        with_sentences = False
    for child in ast.iter_child_nodes(node):
        yield from _messages_under(child, with_sentences)


def _is_for_programmers(node: ast.AST) -> bool:
    """Tell a docstring, a column's description, a line of the log and a programming error."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    if isinstance(node, ast.keyword):
        return node.arg == "help_text"
    if isinstance(node, ast.Call):
        name = ast.unparse(node.func)
        return name.startswith("log.") or name in ("RuntimeError", "TypeError", "ValueError")
    return False


def _marked_by(call: ast.Call) -> SourceMessage | None:
    function = ast.unparse(call.func).rpartition(".")[2]
    roles = ARGUMENTS_BY_FUNCTION.get(function, ())
    texts = [text for argument in call.args[: len(roles)] if (text := _text_of(argument))]
    if not roles or len(texts) < len(roles):
        return None
    return SourceMessage(**dict(zip(roles, texts, strict=True)))


def _text_of(node: ast.AST) -> str | None:
    """Read a string. In an f-string, each expression becomes a named placeholder."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    if not isinstance(node, ast.JoinedStr):
        return None
    text = ""
    names: list[str] = []
    for part in node.values:
        if isinstance(part, ast.FormattedValue):
            names.append(_name_for(part.value, names))
            text += "{" + names[-1] + _number_format_of(part) + "}"
        else:
            text += (_text_of(part) or "").replace("{", "{{").replace("}", "}}")
    return text


def _name_for(expression: ast.expr, taken: list[str]) -> str:
    """Name a placeholder after the last word of its expression."""
    words = re.findall(r"[a-z][a-z0-9_]*", ast.unparse(expression).lower())
    name = words[-1] if words else "value"
    return f"{name}_{len(taken) + 1}" if name in taken else name


def _number_format_of(value: ast.FormattedValue) -> str:
    spec = _text_of(value.format_spec) if value.format_spec else ""
    if spec and re.fullmatch(r"[+z,.\d]*[fgd%]?", spec):
        return f":{spec}"
    return ""


def _has_own_words(text: str) -> bool:
    return bool(re.search(r"[a-z]{2}", _IN_BRACES.sub("", text)))


def placeholders_of(text: str) -> list[str]:
    """List what a translation must keep, in an order that does not depend on the sentence's."""
    return sorted(_IN_BRACES.findall(text) + _AFTER_PERCENT.findall(text))


def update(catalogue: polib.POFile, messages: dict[SourceMessage, list[str]]) -> None:
    """Give the catalogue exactly these messages, each with the translation that it had."""
    known = {_message_of(entry): entry for entry in catalogue}
    catalogue.clear()
    for message, files in messages.items():
        entry = known.get(message) or _untranslated(message)
        entry.occurrences = [(file, "") for file in files]
        entry.flags = [BRACE_FORMAT] if _IN_BRACES.search(message.text) else []
        catalogue.append(entry)


def _message_of(entry: polib.POEntry) -> SourceMessage:
    return SourceMessage(entry.msgid, entry.msgid_plural, entry.msgctxt)


def _untranslated(message: SourceMessage) -> polib.POEntry:
    return polib.POEntry(
        msgid=message.text,
        msgctxt=message.context,
        msgid_plural=message.plural,
        msgstr_plural={0: "", 1: ""} if message.plural else {},
    )
