"""Guessing a mapping, for a person to confirm. Nothing here produces a result."""
