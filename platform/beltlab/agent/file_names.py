"""A file's name may hold bytes that are no UTF-8, which neither SQLite nor JSON takes."""


def as_valid_text(text: str) -> str:
    """Put a question mark in the place of each such byte."""
    return text.encode(errors="replace").decode()
