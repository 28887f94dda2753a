"""Sieve sizes as labs write them: 0,063 or 63 µm, No. 4 or 3/8", 4-8 mm, and the pan."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from beltlab.lab_reader.language.words import length_unit_in, meaning, plain
from estimators.files.decimals import read_ungrouped

# fmt: off
MESH_MM: dict[float, float] = {
    3.5: 5.6, 4: 4.75, 5: 4, 6: 3.35, 7: 2.8, 8: 2.36, 10: 2, 12: 1.7, 14: 1.4, 16: 1.18, 18: 1,
    20: 0.85, 25: 0.71, 30: 0.6, 35: 0.5, 40: 0.425, 45: 0.355, 50: 0.3, 60: 0.25, 70: 0.212,
    80: 0.18, 100: 0.15, 120: 0.125, 140: 0.106, 170: 0.09, 200: 0.075, 230: 0.063, 270: 0.053,
    325: 0.045, 400: 0.038, 450: 0.032, 500: 0.025, 635: 0.02,
}
TYLER_MM: dict[float, float] = {
    3: 6.7, 3.5: 5.6, 4: 4.75, 5: 4, 6: 3.35, 7: 2.8, 8: 2.36, 9: 2, 10: 1.7, 12: 1.4, 14: 1.18,
    16: 1, 20: 0.85, 24: 0.71, 28: 0.6, 32: 0.5, 35: 0.425, 42: 0.355, 48: 0.3, 60: 0.25, 65: 0.212,
    80: 0.18, 100: 0.15, 115: 0.125, 150: 0.106, 170: 0.09, 200: 0.075, 250: 0.063, 270: 0.053,
    325: 0.045, 400: 0.038,
}
INCH_MM: dict[float, float] = {
    0.25: 6.3, 0.3125: 8, 0.375: 9.5, 0.4375: 11.2, 0.5: 12.5, 0.625: 16, 0.75: 19, 0.875: 22.4,
    1: 25, 1.25: 31.5, 1.5: 37.5, 1.75: 45, 2: 50, 2.5: 63, 3: 75, 3.5: 90, 4: 100, 5: 125, 6: 150,
}
# fmt: on
"""The standard sieves, which are not quite the inches that they are named for."""

_PAN = re.compile(
    r"(pan|bottom|receiver|collector|tray|fines|rest|reste|resto|(auffang|sieb)?(schale|boden)"
    r"|pfanne|teller|fond|fondo|bandeja|base|charola|plato|finos|feinanteil|dust|undersize|passing|durchgang)\b\D*"
)
_NUMBER = r"(?:\d+(?:[.,]\d+)?(?:e[-+]\d\d?)?|[.,]\d+)"
_FRACTION = re.compile(r"(?:(\d)[ -]?)?(\d)/(2|4|8|16)")
_LABEL = re.compile(
    rf"(?P<before>[^\d]*?)(?P<first>(?:\d[ -]?)?\d/\d\d?(?![\d.,])|{_NUMBER})"
    rf"(?: ?(?:mm|[uμ]m)? ?(?:-|/|\+|\.\.+|to|bis|a|à) ?(?P<second>{_NUMBER}))?(?P<after>[^\d]*)"
)
_BESIDE_A_SIZE = re.compile(
    r"(no|n|nr|num|x|us|astm|std|at|on|a|bei|of|plus|minus|pct|g|less|than|phi|sieve|p|s|f)?"
)
_MESH = re.compile(r"\b(no|n|nr|num|number|numero|mesh|us|astm|tyler)\b")


@dataclass(frozen=True, slots=True)
class Label:
    """A size as it is written, before its unit is known."""

    numbers: tuple[str, ...]
    """None for the pan, and two for a class such as 4-8."""
    unit: str = ""
    is_below: bool = False

    @property
    def is_pan(self) -> bool:
        return not self.numbers

    @property
    def roughly(self) -> float:
        """Enough to tell a series of sieves from other numbers."""
        if self.is_pan:
            return 0
        return inch_fraction(self.numbers[0]) or read_ungrouped(self.numbers[0].split("/")[0])


def inch_fraction(number: str) -> float | None:
    """Read 3/8 or 1 1/2. A class such as 4/8 is none."""
    found = _FRACTION.fullmatch(number)
    if found is None or int(found[2]) % 2 == 0 or int(found[2]) > int(found[3]):
        return None
    return int(found[1] or 0) + int(found[2]) / int(found[3])


def inches_in_mm(inches: float) -> float:
    return float(INCH_MM.get(inches, round(25.4 * inches, 2)))


def speaks_of_mesh(text: str) -> bool:
    return bool(_MESH.search(plain(text)))


@lru_cache(maxsize=8192)
def size_label(text: str) -> Label | None:
    """Give None for anything that is no sieve, such as D50 or a depth."""
    if re.fullmatch(_NUMBER, text, re.ASCII) and len(text) < 30:
        return Label((text,))
    if not text or len(text) > 60:
        return None
    is_heading = meaning(text).topic == "passing" and meaning(text).unit == "pct"
    if not text.strip("-\u2013") or (_PAN.fullmatch(plain(text)) and not is_heading):
        return Label(())
    text = _in_one_spelling(text)
    # Of '3/8" (9.5 mm)' and '4.75 mm (No. 4)', the metric one is exact.
    both = re.fullmatch(r"(.*\S) ?[(\[](.*\d.*)[)\]]", text)
    if both is None:
        return _single_label(text)
    first = size_label(both[1])
    second = size_label(both[2])
    if not (first and second):
        return None
    return second if second.unit in ("mm", "um") and not first.is_pan else first


def _in_one_spelling(text: str) -> str:
    text = re.sub(r"(?<=\d)(?=[¼½¾⅛⅜⅝⅞])", " ", text.replace("º", "°"))
    text = unicodedata.normalize("NFKC", text).lower().replace("\u2044", "/")
    text = re.sub("[\u2010-\u2015\u2212]", "-", text)
    text = re.sub(r"(?<![\d.,])(\d\d?) (\d\d0)\b", r"\1\2", text)  # 2 000 µm
    text = re.sub(r"\b(m|ma|gew|masse)\.?-%", "%", text)
    text = re.sub(r"(?<=\d)_(?=\d)", ".", text)
    return re.sub(r"(?<=[a-z])\.", " ", text)


def _is_code(found: re.Match[str]) -> bool:
    """A1 and CM6 are codes, but tables of data name the class from 1 to 2 "F1-2"."""
    is_class = found["before"] == "f" and found["second"]
    return bool(re.fullmatch("([a-wyz]|mm|cm|in)-?", found["before"])) and not is_class


def _single_label(text: str) -> Label | None:
    found = _LABEL.fullmatch(text)
    if found is None or _is_code(found):
        return None
    around = f"{found['before']} {found['after']}"
    for word in plain(around).split():
        topics = ("size", "passing", "retained", "mass", "unit only", "value")
        if meaning(word).topic not in topics and not _BESIDE_A_SIZE.fullmatch(word):
            return None
    unit = length_unit_in(around)
    # "34 %" is a value, but "% passing 4" is a sieve.
    if meaning(around).topic == "unit only" and not unit and not re.search("[<>≤≥]", around):
        return None
    if re.search("[\"\u201d\u2033]|''|\u2032\u2032", around):
        unit = "in"
    elif not unit and speaks_of_mesh(around):
        unit = "mesh"

    numbers = tuple(number for number in (found["first"], found["second"]) if number)
    if "/" in numbers[0] and not inch_fraction(numbers[0]):
        numbers = tuple(numbers[0].split("/"))
    if not all(inch_fraction(number) or re.fullmatch(_NUMBER, number) for number in numbers):
        return None
    says_below = re.search(r"[<≤]|minus|less|^ ?-|passing|durchgang", found["before"])
    return Label(numbers, unit, len(numbers) == 1 and bool(says_below))
