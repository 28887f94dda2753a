"""Sample codes, spelt one way whether a camera or a lab sends them."""

import unicodedata

CODE_LENGTH = 100


def tidy_code(text: str) -> str:
    """Remove the differences that nobody sees: kinds of space, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", text).split())
