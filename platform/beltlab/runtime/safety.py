"""The settings that production must not start with."""

from django.conf import settings
from django.core import checks

SHORTEST_KEY = 50
FEWEST_DIFFERENT_CHARACTERS = 10
SHORTEST_TOKEN = 24


def unsafe_settings() -> list[str]:
    """List what to change. Django's own checks come once ours, which name variables, pass."""
    demands = []
    if not settings.PUBLIC_URL.startswith("https:"):
        demands.append("Set BELTLAB_URL to the public https:// address.")
    if not settings.SECRET_KEY_IS_GIVEN or _is_weak(settings.SECRET_KEY):
        demands.append(f"Set BELTLAB_SECRET_KEY to {SHORTEST_KEY} or more random characters.")
    if "postgresql" not in settings.DATABASES["default"]["ENGINE"]:
        demands.append("Set BELTLAB_DATABASE_URL to a PostgreSQL database.")
    if not settings.BROKER_URL:
        demands.append("Set BELTLAB_BROKER_URL.")
    elif not settings.CACHE_URL:
        demands.append("Set BELTLAB_CACHE_URL, or rate limits will not hold across machines.")
    if not settings.S3_URL:
        demands.append("Set BELTLAB_S3_URL.")
    if settings.METRICS_TOKEN and len(settings.METRICS_TOKEN) < SHORTEST_TOKEN:
        demands.append(f"Give BELTLAB_METRICS_TOKEN {SHORTEST_TOKEN} or more characters, or none.")
    if demands:
        return demands
    return django_warnings([checks.Tags.security])


def _is_weak(key: str) -> bool:
    return len(key) < SHORTEST_KEY or len(set(key)) < FEWEST_DIFFERENT_CHARACTERS


def django_warnings(tags: list[str] | None = None) -> list[str]:
    """List what `django-admin check --deploy` warns of, in the checks with these tags or in all."""
    warnings = []
    for message in checks.run_checks(tags=tags, include_deployment_checks=True):
        if message.is_serious(checks.WARNING) and not message.is_silenced():
            warnings.append(f"{message.id}: {message.msg}")
    return warnings
