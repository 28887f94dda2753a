"""Who may become the first owner of a new installation."""

from django.conf import settings
from django.utils.crypto import constant_time_compare, salted_hmac

from beltlab.accounts.models import User


def needs_owner() -> bool:
    return not User.objects.exists()


def welcome_key() -> str:
    """Derive the key that `serve` prints, so that only someone who runs the machine has it."""
    return salted_hmac("first visit", "", algorithm="sha256").hexdigest()[:32]


def may_become_owner(key: str) -> bool:
    return settings.LOCAL_ONLY or constant_time_compare(key, welcome_key())
