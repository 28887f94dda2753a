"""The settings that depend on where Beltlab runs. docs/operating.md lists their variables."""

from importlib.util import find_spec
from typing import Any
from urllib.parse import SplitResult, urlsplit

import environ

from beltlab.home import home_folder, secret_key
from estimators.errors import BadInput

env = environ.Env()


def _address(name: str, *schemes: str) -> str:
    """The message never repeats the value, which may hold a password."""
    value = env.str(name, "").strip()
    try:
        parts = urlsplit(value)
        if not value or (parts.scheme in schemes and parts.port != 0):
            return value
    except ValueError:
        pass
    raise BadInput(f"{name} must be an address that begins with {schemes[0]}://.")


def _choice(name: str, *choices: str) -> str:
    """The first is the default."""
    if (value := env.str(name, "").lower() or choices[0]) not in choices:
        raise BadInput(f"{name} must be one of {', '.join(choices)}.")
    return value


def _need(module: str, extra: str) -> None:
    if not find_spec(module):
        raise BadInput(f"These settings need an extra: pip install 'beltlab[{extra}]'.")


HOME = home_folder()
PRODUCTION = _choice("BELTLAB_PRODUCTION", "false", "true", "0", "1") in ("true", "1")
SECRET_KEY_IS_GIVEN = bool(env.str("BELTLAB_SECRET_KEY", ""))
SECRET_KEY = env.str("BELTLAB_SECRET_KEY", "") or secret_key(HOME)
METRICS_TOKEN = env.str("BELTLAB_METRICS_TOKEN", "")
DEBUG = False

PUBLIC_URL = _address("BELTLAB_URL", "https", "http").rstrip("/")
_LOOPBACK = ["127.0.0.1", "localhost", "[::1]"]
LOCAL_ONLY = not PUBLIC_URL and env.str("BELTLAB_HOST", "127.0.0.1") in (*_LOOPBACK, "::1")
if PUBLIC_URL:
    ALLOWED_HOSTS = [*_LOOPBACK, urlsplit(PUBLIC_URL).hostname]
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
else:
    ALLOWED_HOSTS = [*_LOOPBACK] if LOCAL_ONLY else ["*"]
if PUBLIC_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    ALLAUTH_TRUSTED_PROXY_COUNT = 1
    if PRODUCTION:
        SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
        # Under the year that browsers' preload lists ask for, so nobody can enter the host there.
        SECURE_HSTS_SECONDS = 180 * 86400

if _database_url := _address("BELTLAB_DATABASE_URL", "postgres", "postgresql"):
    _need("psycopg", "postgres")
    _database = env.db_url_config(_database_url)
    # Without these, a server that vanishes without a word would be waited for for hours.
    _database["OPTIONS"] = {
        "connect_timeout": 5,
        "keepalives_idle": 15,
        "keepalives_interval": 5,
        "keepalives_count": 3,
        "tcp_user_timeout": 30_000,
        **_database.get("OPTIONS", {}),
    }
else:
    _database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": HOME / "beltlab.sqlite3",
        "OPTIONS": {
            # A transaction that reads first and writes later would fail instead of waiting.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            # FULL, because an acknowledged upload must survive a power cut.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }
DATABASES = {"default": {**_database, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}

BROKER_URL = _address("BELTLAB_BROKER_URL", "redis", "rediss", "amqp", "amqps")
CACHE_URL = _address("BELTLAB_CACHE_URL", "redis", "rediss") or (
    BROKER_URL if BROKER_URL.startswith("redis") else ""
)
_cache: dict[str, Any]
if CACHE_URL:
    _need("redis", "redis")
    _cache = {
        "BACKEND": "beltlab.runtime.cache.SharedCache",
        "LOCATION": [CACHE_URL],
        "OPTIONS": {"socket_connect_timeout": 1, "socket_timeout": 2},
    }
else:
    _cache = {
        "BACKEND": "django.core.cache.backends.filebased.FileBasedCache",
        "LOCATION": HOME / "cache",
        "OPTIONS": {"MAX_ENTRIES": 5000},
    }
# A count for each upload would be too slow in files. Without Valkey, each process counts alone.
_in_memory = {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}
CACHES = {"default": _cache, "rates": _cache if CACHE_URL else _in_memory}

_lease = env.str("BELTLAB_LEASE_S", "") or "30"
if not (_lease.isdecimal() and 3 <= int(_lease) <= 3600):
    raise BadInput("BELTLAB_LEASE_S must be a whole number of seconds from 3 to 3600.")
LEASE_S = int(_lease)
PRETRAINED = env.bool("BELTLAB_PRETRAINED", True)


def _bucket(address: SplitResult) -> dict[str, Any]:
    _need("storages", "s3")
    bucket, _, prefix = address.path.strip("/").partition("/")
    if not (bucket and address.hostname) or "@" in address.netloc:
        raise BadInput("BELTLAB_S3_URL must be like https://s3.example.org/BUCKET.")
    keys = {
        name: env.str(f"BELTLAB_S3_{name.upper()}", "") for name in ("access_key", "secret_key")
    }
    if not all(keys.values()):
        # Given none, boto3 would go looking for keys, on the network too.
        raise BadInput("BELTLAB_S3_URL needs BELTLAB_S3_ACCESS_KEY and BELTLAB_S3_SECRET_KEY.")
    options = {
        "endpoint_url": f"{address.scheme}://{address.netloc}",
        "bucket_name": bucket,
        "location": prefix,
        "region_name": env.str("BELTLAB_S3_REGION", "") or "us-east-1",
    }
    return {"BACKEND": "beltlab.runtime.bucket.BucketStorage", "OPTIONS": options | keys}


S3_URL = _address("BELTLAB_S3_URL", "https", "http")
MEDIA_ROOT = HOME / "files"
STORAGES = {
    "default": (
        _bucket(urlsplit(S3_URL))
        if S3_URL
        else {"BACKEND": "beltlab.frames.storage.DurableStorage"}
    ),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

_formats = ("json", "text") if PRODUCTION else ("text", "json")
_levels = ("info", "warning") if PRODUCTION else ("warning", "info")
_formatter = {"json": "JsonLines", "text": "PlainLines"}[_choice("BELTLAB_LOG_FORMAT", *_formats)]
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"lines": {"()": f"beltlab.runtime.logs.{_formatter}"}},
    "filters": {"outages": {"()": "beltlab.runtime.logs.BriefOutages"}},
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": "lines", "filters": ["outages"]}
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        # No handlers of its own: Django's would mail a traceback that nothing has cleaned.
        "django": {"level": "ERROR", "handlers": []},
        "beltlab": {"level": _choice("BELTLAB_LOG_LEVEL", *_levels, "error").upper()},
    },
}
