"""Telling a value from a text, before it is read as a number."""

import re

from beltlab.lab_reader.language.words import plain

_NUMERIC = re.compile(
    r"[<>≤]? ?[-+\u2212]?[.,]?\d[\d.,'\u2019\s]*(e[-+]?\d+)? ?(%|[a-zµ/]{1,5})?", re.IGNORECASE
)
_UNCERTAIN = re.compile(r"\d[\d.,]* ?(±|\+/-|\() ?\d")
_BELOW = re.compile(
    r"n ?d|n n|bdl|bld|bql|lod|loq|[lm]?dl|ld|lq|ng|nwg|bg|not detected|non detecte|no detectado"
    r"|nicht nachweisbar|below [a-z ]*|traces?|spuren|trazas"
)
_NOT_USED = ("", "na", "n a", "nan", "null", "none", "x", "n b")


def is_numeric(text: str) -> bool:
    """Tell whether it looks like a number, perhaps with a sign or a unit."""
    return _NUMERIC.fullmatch(text) is not None


def is_value(text: str) -> bool:
    """Tell whether it is a number, a limit, or a number with its uncertainty."""
    return is_numeric(text) or text.startswith("<") or _UNCERTAIN.match(text) is not None


def says_below_limit(text: str) -> bool:
    """Tell whether it says so without a number, as "<LOD" and "n.d." do."""
    if re.search(r"\d", text):
        return False
    return text.startswith(("<", "≤")) or _BELOW.fullmatch(plain(text)) is not None


def is_unused(text: str) -> bool:
    """Tell whether it only fills a place, as "-" and "n/a" do. An error such as #N/A does not."""
    return not text[-1:].isdigit() and not text.startswith("#") and plain(text) in _NOT_USED
