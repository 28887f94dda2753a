"""Sieve sizes as labs write them: 0,063 or 63 µm, No. 4 or 3/8", 4-8 mm, and the pan."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from beltlab.lab_reader.vocabulary import UNITS
from beltlab.lab_reader.words import meaning, plain
from estimators.files.decimals import read_ungrouped

MESH_MM: dict[float, float] = {
    **{3.5: 5.6, 4: 4.75, 5: 4, 6: 3.35, 7: 2.8, 8: 2.36, 10: 2, 12: 1.7, 14: 1.4, 16: 1.18},
    **{18: 1, 20: 0.85, 25: 0.71, 30: 0.6, 35: 0.5, 40: 0.425, 45: 0.355, 50: 0.3, 60: 0.25},
    **{70: 0.212, 80: 0.18, 100: 0.15, 120: 0.125, 140: 0.106, 170: 0.09, 200: 0.075, 230: 0.063},
    **{270: 0.053, 325: 0.045, 400: 0.038, 450: 0.032, 500: 0.025, 635: 0.02},
}
TYLER_MM: dict[float, float] = {
    **{3: 6.7, 3.5: 5.6, 4: 4.75, 5: 4, 6: 3.35, 7: 2.8, 8: 2.36, 9: 2, 10: 1.7, 12: 1.4, 14: 1.18},
    **{16: 1, 20: 0.85, 24: 0.71, 28: 0.6, 32: 0.5, 35: 0.425, 42: 0.355, 48: 0.3, 60: 0.25},
    **{65: 0.212, 80: 0.18, 100: 0.15, 115: 0.125, 150: 0.106, 170: 0.09, 200: 0.075, 250: 0.063},
    **{270: 0.053, 325: 0.045, 400: 0.038},
}
INCH_MM = {
    **{0.25: 6.3, 0.3125: 8, 0.375: 9.5, 0.4375: 11.2, 0.5: 12.5, 0.625: 16, 0.75: 19, 0.875: 22.4},
    **{
        1: 25,
        1.25: 31.5,
        1.5: 37.5,
        1.75: 45,
        2: 50,
        2.5: 63,
        3: 75,
        3.5: 90,
        4: 100,
        5: 125,
        6: 150,
    },
}
"""The standard sieves, which are not quite the inches that they are named for."""
USUAL_DIGITS = re.compile(
    "1|106|112|118|12|125|127|132|14|149|15|16|17|18|19|191|2|212|22|224|236|238|25|254|265|28|297|3"
    "|31|315|32|335|35|355|375|38|381|4|42|425|45|475|476|5|53|56|59|6|62|63|635|67|7|71|74|75|8|84"
    "|85|9|95"
)
"""The leading digits of the sieves in ISO, ASTM and older series."""

_PAN = re.compile(
    r"(pan|base|bottom|receiver|collector|tray|fines|rest|reste|resto|(auffang|sieb)?(schale|boden)"
    r"|pfanne|teller|fond|fondo|bandeja|base|charola|plato|finos|feinanteil|dust|undersize)\b.*"
)
_NUMBER = r"(?:\d+(?:[.,]\d+)?(?:e[-+]\d\d?)?|[.,]\d+)"
_GROUPED = re.compile(r"[1-9]\d?[.,]\d\d0")
_FRACTION = re.compile(r"(?:(\d)[ -]?)?(\d)/(2|4|8|16)")
_LABEL = re.compile(
    rf"(?P<before>[^\d]*?)(?P<first>(?:\d[ -]?)?\d/\d\d?(?![\d.,])|{_NUMBER})"
    rf"(?: ?(?:mm|[uμ]m)? ?(?:-|/|\+|\.\.+|to|bis|a|à) ?(?P<second>{_NUMBER}))?(?P<after>[^\d]*)"
)
_BESIDE_A_SIZE = re.compile(
    r"(no|n|nr|num|x|us|astm|std|at|on|a|bei|of|plus|minus|pct|g|less|than)?"
)
_MESH = re.compile(r"\b(no|n|nr|num|number|numero|mesh|us|astm|tyler)\b")


@dataclass(frozen=True, slots=True)
class Label:
    """A size as it is written, before its unit is known."""

    numbers: tuple[str, ...]
    """None for the pan, and two for a class such as 4-8."""
    unit: str = ""
    below: bool = False

    @property
    def roughly(self) -> float:
        """Enough to tell a series of sieves from other numbers."""
        return inches(self.numbers[0]) or read_ungrouped(self.numbers[0].split("/")[0])


PAN = Label(())


def inches(number: str) -> float | None:
    found = _FRACTION.fullmatch(number)
    if found is None or int(found[2]) % 2 == 0 or int(found[2]) > int(found[3]):
        return None
    return int(found[1] or 0) + int(found[2]) / int(found[3])


def is_mesh_heading(text: str) -> bool:
    return bool(_MESH.search(plain(text)))


@lru_cache(maxsize=8192)
def size_label(text: str) -> Label | None:
    """None for anything that is no sieve, such as D50 or a depth."""
    if not text or len(text) > 60:
        return None
    if _PAN.fullmatch(plain(text)):
        return PAN
    text = unicodedata.normalize(
        "NFKC", re.sub(r"(?<=\d)(?=[¼½¾⅛⅜⅝⅞])", " ", text.replace("º", "°"))
    )
    text = re.sub("[\u2010-\u2015\u2212]", "-", text).replace("\u2044", "/").lower()
    text = re.sub(r"(?<![\d.,])(\d\d?) (\d\d0)\b", r"\1\2", text)  # 2 000 µm
    text = re.sub(r"\b(m|ma|gew|masse)\.?-%", "%", text)
    text = re.sub(r"(?<=[a-z])\.", " ", re.sub(r"(?<=\d)_(?=\d)", ".", text))
    # Of '3/8" (9.5 mm)' and '4.75 mm (No. 4)', the metric one is exact.
    if both := re.fullmatch(r"(.*\d.*?) ?[(\[](.*\d.*)[)\]]", text):
        labels = [size_label(part) for part in both.groups()]
        if labels[0] and labels[1]:
            return labels[1] if labels[1].unit in ("mm", "um") else labels[0]
        return None
    if (found := _LABEL.fullmatch(text)) is None:
        return None
    around = f"{found['before']} {found['after']}"
    words, unit = plain(around), meaning(around).unit
    if re.fullmatch("[a-wyz]-?", found["before"]):
        return None  # A code such as A1.
    for word in words.split():
        known = meaning(word).role in ("size", "passing", "retained", "mass", "unit only", "value")
        if not (known or _BESIDE_A_SIZE.fullmatch(word)):
            return None
    if unit in ("pct", "g"):
        # '34 %' is a value, but '% passing 4' is a sieve.
        if meaning(around).role == "unit only" and not re.search("[<>≤≥]|m", around):
            return None
        unit = next((name for name, pattern in UNITS[-5:] if pattern.search(words)), "")
    if re.search("[\"\u201d\u2033]|''|\u2032\u2032", around):
        unit = "in"
    elif not unit and _MESH.search(words):
        unit = "mesh"
    numbers = tuple(number for number in (found["first"], found["second"]) if number)
    if "/" in numbers[0] and not inches(numbers[0]):
        numbers = tuple(numbers[0].split("/"))
    if not all(inches(n) or re.fullmatch(_NUMBER, n) for n in numbers):
        return None
    below = len(numbers) == 1 and bool(re.search(r"[<≤]|minus|^ ?-", found["before"]))
    return Label(numbers, unit, below)


def look_like_sieves(labels: Sequence[Label]) -> bool:
    """Whether numbers without a heading are a series of sieves, and not results or row numbers."""
    sized = [label for label in labels if label.numbers]
    if len(sized) >= 2 and 2 * sum(bool(label.unit) for label in sized) > len(sized):
        return True
    fine = any(label.roughly >= 200 for label in sized)  # Beside 250 µm, a 2,000 is no 2.
    values = [
        label.roughly * (1000 if fine and _GROUPED.fullmatch(label.numbers[0]) else 1)
        for label in sized
        if label.roughly
    ]
    values = list(dict.fromkeys(values))  # '< 0.063' follows '0.063'.
    if len(values) < 3 or values not in (sorted(set(values)), sorted(set(values), reverse=True)):
        return False
    steps = [more / less for less, more in pairwise(sorted(values))]
    if len(values) > 15 and max(steps) < 1.2 * min(steps) and min(steps) > 1.04:
        return True  # The classes of a laser instrument.
    usual = sum(bool(USUAL_DIGITS.fullmatch(re.sub(r"\.|0*e.*", "", f"{v:e}"))) for v in values)
    counting = all(more - less == 1 for less, more in pairwise(sorted(values)))
    return usual >= (0.5 if len(values) > 20 else 0.75) * len(values) and not counting
