"""Marks words for translation, without Django."""


def gettext_noop(words: str) -> str:
    """Mark words that pages show in their reader's language. Here they stay English."""
    return words
