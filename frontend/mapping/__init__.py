"""The screen on which a person checks and mends how a lab file is read."""
