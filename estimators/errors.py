"""The two ways in which an estimate does not come about."""


class BadInput(ValueError):
    """A file or setting is wrong. The message names the thing, the cause and the way out."""


class Refusal(Exception):
    """The image is readable, but no honest number can be given for it."""
