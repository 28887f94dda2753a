"""Columns as spreadsheets name them: A to Z, then AA. Column A is 0."""

import string
from functools import lru_cache


def letters(column: int) -> str:
    rounds, last = divmod(column, 26)
    start = letters(rounds - 1) if rounds > 0 else ""
    return start + string.ascii_uppercase[last]


@lru_cache(maxsize=1024)
def column_of(name: str) -> int:
    number = 0
    for letter in name.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1
