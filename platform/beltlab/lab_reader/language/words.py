"""What a heading means."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from beltlab.lab_reader.language import vocabulary
from beltlab.lab_reader.mapping import Role

LONGEST_HEADING = 200
LONGEST_ELEMENT_HEADING = 7
"""In words."""
LENGTH_UNITS = ("mm", "um", "cm", "in", "phi")
DESCRIBING_ROLES = {
    "sample": Role.SAMPLE,
    "sampled": Role.SAMPLED,
    "date": Role.DATE,
    "time": Role.DATE,
    "stream": Role.STREAM,
    "purpose": Role.PURPOSE,
    "status": Role.STATUS,
    "test": Role.TEST,
    "burn": Role.BURN,
    "unit": Role.UNIT,
    "moisture": Role.MOISTURE,
    "basis": Role.BASIS,
    "washed": Role.WASHED_MASS,
    "washed_out": Role.WASH_LOSS,
    "total": Role.TOTAL_MASS,
}
"""The roles of the topics that say something about a test without being its result."""

_COPPER_OXIDES = {"cu ?o": "CuO", "cu 2 o": "Cu2O"}
# An isotope's number may come first, and an X-ray line last: 63Cu, CuKa1.
_FORMULA = re.compile(r"\d{0,3} ?([A-Z][A-Za-z]??)(\d?O\d?)?(?:[KL][abAB]\d?)?(?![A-Za-z])")
_RATIO = re.compile(r"([A-Z][a-z]?) ?[/+] ?([A-Z][a-z]?)\b")
_LONG_NUMBER = re.compile("[0-9]{2,}")
_SPELT_OUT = str.maketrans(
    {
        "%": " pct ",
        "‰": " permille ",
        "±": " error ",
        "#": " no ",
        "+": " plus ",
        "\N{GREEK SMALL LETTER SIGMA}": " sigma ",
        "μ": "u",
        "φ": "phi",
    }
)


@dataclass(frozen=True, slots=True)
class Meaning:
    topic: str = ""
    """One of `vocabulary.TOPICS`, or "sample", "content" or "unit only"."""
    unit: str = ""
    rank: int = 0
    """Of a sample's heading, its place in `SAMPLE_HEADINGS`."""
    element: str = ""
    """The symbol, or the oxide's formula."""
    is_cumulative: bool = False
    basis: str = ""
    is_mean: bool = False

    @property
    def is_copper(self) -> bool:
        return self.topic == "content" and self.element in ("Cu", "CuO", "Cu2O")

    @property
    def may_be_code(self) -> bool:
        """Codes such as "B" and "Run 2" look like an element or a burn."""
        return self.topic in ("", "burn") or (self.topic == "content" and self.unit in ("", "g"))

    @property
    def names_sizes(self) -> bool:
        has_length = self.unit in LENGTH_UNITS and self.topic in ("", "unit only", "ignore")
        return has_length or (self.topic == "size" and self.unit in ("", *LENGTH_UNITS))


@lru_cache(maxsize=8192)
def plain(text: str) -> str:
    """Give lower-case words and numbers without accents, with single spaces between them."""
    text = text[:LONGEST_HEADING].replace("º", "°").replace("I.D", "ID")
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text)
    text = unicodedata.normalize("NFKD", text).casefold()
    text = text.replace("+/-", "±").translate(_SPELT_OUT)
    return " ".join(re.findall(r"[a-z]+|\d+", text.encode("ascii", "ignore").decode()))


@lru_cache(maxsize=8192)
def meaning(text: str) -> Meaning:
    # No meaning hangs on a long number's digits, so S100 to S999 need to be looked up only once.
    return _meaning(_LONG_NUMBER.sub(lambda digits: "9" * len(digits[0]), text[:LONGEST_HEADING]))


@lru_cache(maxsize=8192)
def _meaning(text: str) -> Meaning:
    if "%" in text and not re.search(r"\d", text):
        text = text.replace("<", " finer ").replace(">", " coarser ")
    words = plain(text)
    if not re.search("[a-z]", words):
        return Meaning()
    without_brackets = plain(re.sub(r"[(\[].*?[)\]]", "", text))
    for rank, pattern in enumerate(vocabulary.SAMPLE_HEADINGS):
        if pattern.fullmatch(without_brackets):
            return Meaning("sample", rank=rank)

    topics = [topic for topic, pattern in vocabulary.TOPICS if pattern.search(words)]
    topic = topics[0] if topics else ""
    unit = _unit(text, words)
    element = _element(text, words)
    is_cumulative = bool(vocabulary.CUMULATIVE.search(words))
    if element and topic in ("", "mass", "total", "mean", "value", "burn"):
        topic = "content"
        unit = "" if unit == "mg" else unit
    elif unit and _is_only_a_unit(words) and (not topic or (topic, unit) == ("mass", "pct")):
        topic = "unit only"
    elif topic in ("passing", "retained") and _heads_sizes(words, unit):
        topic = "size"
    elif not topic and is_cumulative:
        topic = "value"
    return Meaning(topic, unit, 0, element, is_cumulative, _basis(words), "mean" in topics)


def _unit(text: str, words: str) -> str:
    is_a_letter = len(text) == 1 and text.isupper()
    if is_a_letter or re.search(r"\bg (or|oder|ou|o) pct", words):
        return ""
    return next((unit for unit, pattern in vocabulary.UNITS if pattern.search(words)), "")


def _basis(words: str) -> str:
    if vocabulary.DRY.search(words):
        return "dry"
    return "wet" if vocabulary.WET.search(words) else ""


def _element(text: str, words: str) -> str:
    for spelling, formula in _COPPER_OXIDES.items():
        if re.search(rf"\b{spelling}\b", words):
            return formula
    ratio = _RATIO.match(text)
    is_ratio = ratio is not None and set(ratio.groups()) <= set(vocabulary.ELEMENTS)
    if is_ratio or len(words.split()) > LONGEST_ELEMENT_HEADING:
        return ""
    found = _FORMULA.match(text.lstrip("%[( "))
    if found and found[1].capitalize() in vocabulary.ELEMENTS:
        return found[1].capitalize() + (found[2] or "")
    for symbol, names in vocabulary.ELEMENT_NAMES.items():
        if names.search(words):
            return symbol
    return ""


def _heads_sizes(words: str, unit: str) -> bool:
    """ "Retained on, mm" heads sizes, though "Retained on 4 mm" heads a result."""
    is_sized = unit in ("mm", "um") or (not unit and "size" in words.split())
    return is_sized and not re.search(r"\d", words)


def _is_only_a_unit(words: str) -> bool:
    for _unit_name, pattern in vocabulary.UNITS:
        words = pattern.sub("", words)
    return not vocabulary.AROUND_A_UNIT.sub("", words).strip()


@lru_cache(maxsize=1024)
def names_a_total(heading: str) -> bool:
    """Tell "Cu total" from the part of the copper that is soluble, or an oxide."""
    return re.search(r"\b(tot|gesamt)", plain(heading)) is not None


def length_unit_in(text: str) -> str:
    """Find the unit of sizes in a heading that may have another too, as "% passing (mm)" does."""
    words = plain(text)
    for unit, pattern in vocabulary.UNITS:
        if unit in LENGTH_UNITS and pattern.search(words):
            return unit
    return ""
