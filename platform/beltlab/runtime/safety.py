"""The settings that production must not start with."""

from django.conf import settings
from django.core import checks

SHORTEST_KEY = 50
SHORTEST_TOKEN = 24


def unsafe_settings() -> list[str]:
    """Each says what to do. Django's own checks come once ours, which name variables, pass."""
    key, token = settings.SECRET_KEY, settings.METRICS_TOKEN
    demands = {
        "Set BELTLAB_URL to the public https:// address.": settings.PUBLIC_URL.startswith("https:"),
        f"Set BELTLAB_SECRET_KEY to {SHORTEST_KEY} or more random characters.": (
            settings.SECRET_KEY_IS_GIVEN and len(key) >= SHORTEST_KEY and len(set(key)) >= 10
        ),
        "Set BELTLAB_DATABASE_URL to a PostgreSQL database.": (
            "postgresql" in settings.DATABASES["default"]["ENGINE"]
        ),
        "Set BELTLAB_BROKER_URL.": settings.BROKER_URL,
        "Set BELTLAB_CACHE_URL, or rate limits will not hold across machines.": (
            settings.CACHE_URL or not settings.BROKER_URL
        ),
        "Set BELTLAB_S3_URL.": settings.S3_URL,
        f"Give BELTLAB_METRICS_TOKEN {SHORTEST_TOKEN} or more characters, or none.": (
            not token or len(token) >= SHORTEST_TOKEN
        ),
    }
    return [demand for demand, met in demands.items() if not met] or complaints_of_django(
        [checks.Tags.security]
    )


def complaints_of_django(tags: list[str] | None = None) -> list[str]:
    """What `django-admin check --deploy` warns of."""
    found = checks.run_checks(tags=tags, include_deployment_checks=True)
    serious = (one for one in found if one.is_serious(checks.WARNING) and not one.is_silenced())
    return [f"{one.id}: {one.msg}" for one in serious]
