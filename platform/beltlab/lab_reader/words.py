"""What a heading means."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from beltlab.lab_reader.vocabulary import (
    AROUND_A_UNIT,
    CUMULATIVE,
    DRY,
    ELEMENT_NAMES,
    ELEMENTS,
    ROLES,
    SAMPLE_HEADINGS,
    UNITS,
    WET,
    any_of,
)

LONGEST_HEADING = 200

_COPPER_OXIDES = {"cu ?o": "CuO", "cu 2 o": "Cu2O"}
_FORMULA = re.compile(r"\d{0,3} ?([A-Z][A-Za-z]?)(\d?O\d?)?(?![A-Za-z])")
_LONG_NUMBER = re.compile("[0-9]{2,}")
_RATIO = re.compile(r"([A-Z][a-z]?) ?[/+] ?([A-Z][a-z]?)\b")
_SIGNS = {
    **{"%": " pct ", "‰": " permille ", "±": " error ", "#": " no ", "+": " plus "},
    **{"\N{GREEK SMALL LETTER SIGMA}": " sigma ", "μ": "u", "φ": "phi"},
}
_SPELT_OUT = str.maketrans(_SIGNS)
_ELEMENT_NAMES = {symbol: any_of(names) for symbol, names in ELEMENT_NAMES.items()}


@dataclass(frozen=True, slots=True)
class Meaning:
    role: str = ""
    unit: str = ""
    rank: int = 0
    """Of a sample's heading, its place in `SAMPLE_HEADINGS`."""
    element: str = ""
    """The symbol or the oxide's formula, where the role is `content`."""
    cumulative: bool = False
    basis: str = ""
    mean: bool = False


NOTHING = Meaning()


@lru_cache(maxsize=8192)
def plain(text: str) -> str:
    """Lower-case words and numbers without accents, with single spaces between them."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text[:LONGEST_HEADING].replace("º", "°"))
    text = unicodedata.normalize("NFKD", text).casefold()
    text = text.replace("+/-", "±").translate(_SPELT_OUT)
    return " ".join(re.findall(r"[a-z]+|\d+", text.encode("ascii", "ignore").decode()))


@lru_cache(maxsize=8192)
def meaning(text: str) -> Meaning:
    # No meaning hangs on a long number's digits, so S100 to S999 need to be looked up only once.
    return _meaning(_LONG_NUMBER.sub(lambda digits: "9" * len(digits[0]), text[:LONGEST_HEADING]))


@lru_cache(maxsize=8192)
def _meaning(text: str) -> Meaning:
    words = plain(text)
    if not re.search("[a-z]", words):
        return NOTHING
    unit = next((unit for unit, pattern in UNITS if pattern.search(words)), "")
    if (len(text) == 1 and text.isupper()) or re.search(r"\bg (or|oder|ou|o) pct", words):
        unit = ""
    bare = plain(re.sub(r"[(\[].*?[)\]]", "", text))
    for rank, pattern in enumerate(SAMPLE_HEADINGS):
        if pattern.fullmatch(bare):
            return Meaning("sample", rank=rank)
    roles = [role for role, pattern in ROLES if pattern.search(words)]
    role, element = next(iter(roles), ""), _element(text, words)
    if element and role in ("", "mass", "total", "mean", "value", "burn"):
        role, unit = "content", "" if unit == "mg" else unit
    elif unit and role in ("", "mass") and _is_only_a_unit(words):
        role = "unit only" if role == "" or unit == "pct" else role
    elif role in ("passing", "retained") and _names_sizes(words, unit):
        role = "size"
    elif role == "" and CUMULATIVE.search(words):
        role = "value"
    basis = "dry" if DRY.search(words) else "wet" if WET.search(words) else ""
    return Meaning(role, unit, 0, element, bool(CUMULATIVE.search(words)), basis, "mean" in roles)


def _element(text: str, words: str) -> str:
    for spelling, formula in _COPPER_OXIDES.items():
        if re.search(rf"\b{spelling}\b", words):
            return formula
    if len(words.split()) > 7:
        return ""
    if (ratio := _RATIO.match(text)) and set(ratio.groups()) <= set(ELEMENTS):
        return ""
    if found := _FORMULA.match(text.lstrip("%[( ")):
        symbol = found[1].capitalize()
        if symbol in ELEMENTS:
            return symbol + (found[2] or "")
    return next((s for s, names in _ELEMENT_NAMES.items() if names.search(words)), "")


def _names_sizes(words: str, unit: str) -> bool:
    """'Retained on, mm' heads sizes, though 'Retained on 4 mm' heads a result."""
    sized = unit in ("mm", "um") or (not unit and "size" in words.split())
    return sized and not re.search(r"\d", words)


def _is_only_a_unit(words: str) -> bool:
    for _, pattern in UNITS:
        words = pattern.sub("", words)
    return not AROUND_A_UNIT.sub("", words).strip()


def is_copper(found: Meaning) -> bool:
    return found.role == "content" and found.element in ("Cu", "CuO", "Cu2O")
