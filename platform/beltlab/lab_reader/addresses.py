"""Columns as spreadsheets name them: A to Z, then AA."""

import string
from functools import lru_cache


def letters(column: int) -> str:
    return (letters(column // 26 - 1) if column >= 26 else "") + string.ascii_uppercase[column % 26]


@lru_cache(maxsize=1024)
def column_of(name: str) -> int:
    return sum((ord(c) - 64) * 26**power for power, c in enumerate(reversed(name.upper()))) - 1
