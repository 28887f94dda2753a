"""The settings that depend on where Beltlab runs. docs/server.md lists their variables."""

from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

import environ

from beltlab.broker_tls import amqp_options, with_certificate_checks
from beltlab.home import home_folder, secret_key
from estimators.errors import BadInput

env = environ.Env()


def _read_address(name: str, *schemes: str) -> str:
    """Read a variable that is empty, or an address with one of these schemes."""
    value = env.str(name, "").strip()
    if value and not _is_address(value, schemes):
        # Without the value, which may hold a password.
        raise BadInput(f"{name} must be an address that begins with {schemes[0]}://.")
    return value


def _is_address(value: str, schemes: tuple[str, ...]) -> bool:
    try:
        parts = urlsplit(value)
        return parts.scheme in schemes and parts.port != 0
    except ValueError:  # Also for a port that is no number, or too large.
        return False


def _read_choice(name: str, *choices: str) -> str:
    """Read a variable that is one of the choices. The first is the default."""
    value = env.str(name, "").lower() or choices[0]
    if value not in choices:
        raise BadInput(f"{name} must be one of {', '.join(choices)}.")
    return value


def _require_extra(extra: str, module: str) -> None:
    if not find_spec(module):
        raise BadInput(f"These settings need an extra: pip install 'beltlab[{extra}]'.")


HOME = home_folder()
PRODUCTION = _read_choice("BELTLAB_PRODUCTION", "false", "true", "0", "1") in ("true", "1")
SECRET_KEY_IS_GIVEN = bool(env.str("BELTLAB_SECRET_KEY", ""))
SECRET_KEY = env.str("BELTLAB_SECRET_KEY", "") or secret_key(HOME)
METRICS_TOKEN = env.str("BELTLAB_METRICS_TOKEN", "")
DEBUG = False


# The site's own address

PUBLIC_URL = _read_address("BELTLAB_URL", "https", "http").rstrip("/")
_LOOPBACK = ["127.0.0.1", "localhost", "[::1]"]
_listens_on_loopback = env.str("BELTLAB_HOST", "127.0.0.1") in (*_LOOPBACK, "::1")
LOCAL_ONLY = _listens_on_loopback and not PUBLIC_URL

if PUBLIC_URL:
    ALLOWED_HOSTS = [*_LOOPBACK, urlsplit(PUBLIC_URL).hostname]
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
elif LOCAL_ONLY:
    ALLOWED_HOSTS = [*_LOOPBACK]
else:
    ALLOWED_HOSTS = ["*"]

if PUBLIC_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = True
    CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    ALLAUTH_TRUSTED_PROXY_COUNT = 1
    if PRODUCTION:
        SECURE_SSL_REDIRECT = True
        SECURE_HSTS_INCLUDE_SUBDOMAINS = True
        SECURE_HSTS_PRELOAD = True
        # Under the year that browsers' preload lists ask for, so nobody can enter the host there.
        SECURE_HSTS_SECONDS = 180 * 86400


# The database


def _postgres_database(url: str) -> dict[str, Any]:
    _require_extra("postgres", module="psycopg")
    database = env.db_url_config(url, engine="beltlab.databases.postgresql")
    # Without these, a server that vanishes without a word would be waited for for hours.
    timeouts = {
        "connect_timeout": 5,
        "keepalives_idle": 15,
        "keepalives_interval": 5,
        "keepalives_count": 3,
        "tcp_user_timeout": 30_000,
    }
    database["OPTIONS"] = timeouts | database.get("OPTIONS", {})
    return database


def _sqlite_database() -> dict[str, Any]:
    pragmas = (
        # For a new database. One frame's features would leave a page of 4 kB half empty.
        "page_size=1024",
        "journal_mode=WAL",
        "synchronous=FULL",  # An acknowledged upload must survive a power cut.
    )
    return {
        "ENGINE": "beltlab.databases.sqlite",
        "NAME": HOME / "beltlab.sqlite3",
        "OPTIONS": {
            # A transaction that reads first and writes later would fail instead of waiting.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "; ".join(f"PRAGMA {pragma}" for pragma in pragmas),
        },
    }


_database_url = _read_address("BELTLAB_DATABASE_URL", "postgres", "postgresql")
_database = _postgres_database(_database_url) if _database_url else _sqlite_database()
DATABASES = {"default": {**_database, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}


# The broker, the caches and the workers

BROKER_URL = _read_address("BELTLAB_BROKER_URL", "redis", "rediss", "amqp", "amqps")
BROKER_URL = with_certificate_checks("BELTLAB_BROKER_URL", BROKER_URL)
BROKER_TLS = amqp_options(BROKER_URL)
CACHE_URL = _read_address("BELTLAB_CACHE_URL", "redis", "rediss")
CACHE_URL = with_certificate_checks("BELTLAB_CACHE_URL", CACHE_URL)
if not CACHE_URL and BROKER_URL.startswith("redis"):
    CACHE_URL = BROKER_URL

CACHES: dict[str, dict[str, Any]]
if CACHE_URL:
    _require_extra("redis", module="redis")
    _shared_cache = {
        "BACKEND": "beltlab.runtime.cache.SharedCache",
        "LOCATION": [CACHE_URL],
        "OPTIONS": {"socket_connect_timeout": 1, "socket_timeout": 2},
    }
    CACHES = {"default": _shared_cache, "rates": _shared_cache}
else:
    CACHES = {
        "default": {
            "BACKEND": "beltlab.runtime.file_cache.FileCache",
            "LOCATION": HOME / "cache",
            "OPTIONS": {"MAX_ENTRIES": 5000},
        },
        # A count for each upload would be too slow in files, so each process counts alone.
        "rates": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"},
    }

_lease = env.str("BELTLAB_LEASE_S", "") or "30"
if not (_lease.isdecimal() and 3 <= int(_lease) <= 3600):
    raise BadInput("BELTLAB_LEASE_S must be a whole number of seconds from 3 to 3600.")
LEASE_S = int(_lease)
PRETRAINED = env.bool("BELTLAB_PRETRAINED", True)


# Stored files


def _bucket_storage(url: str) -> dict[str, Any]:
    _require_extra("s3", module="storages")
    address = urlsplit(url)
    bucket, _, prefix = address.path.strip("/").partition("/")
    if not bucket or not address.hostname or "@" in address.netloc:
        raise BadInput("BELTLAB_S3_URL must be like https://s3.example.org/BUCKET.")
    s3_access_key = env.str("BELTLAB_S3_ACCESS_KEY", "")
    s3_secret_key = env.str("BELTLAB_S3_SECRET_KEY", "")
    if not s3_access_key or not s3_secret_key:
        # Given none, boto3 would go looking for keys, on the network too.
        raise BadInput("BELTLAB_S3_URL needs BELTLAB_S3_ACCESS_KEY and BELTLAB_S3_SECRET_KEY.")
    return {
        "BACKEND": "beltlab.runtime.bucket.BucketStorage",
        "OPTIONS": {
            "endpoint_url": f"{address.scheme}://{address.netloc}",
            "bucket_name": bucket,
            "location": prefix,
            "region_name": env.str("BELTLAB_S3_REGION", "") or "us-east-1",
            "access_key": s3_access_key,
            "secret_key": s3_secret_key,
        },
    }


S3_URL = _read_address("BELTLAB_S3_URL", "https", "http")
MEDIA_ROOT = HOME / "files"
_folder_storage = {"BACKEND": "beltlab.frames.storage.DurableStorage"}
STORAGES = {
    "default": _bucket_storage(S3_URL) if S3_URL else _folder_storage,
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}


# Logs

if PRODUCTION:
    _log_format = _read_choice("BELTLAB_LOG_FORMAT", "json", "text")
    _log_level = _read_choice("BELTLAB_LOG_LEVEL", "info", "warning", "error")
else:
    _log_format = _read_choice("BELTLAB_LOG_FORMAT", "text", "json")
    _log_level = _read_choice("BELTLAB_LOG_LEVEL", "warning", "info", "error")
_FORMATTERS = {"json": "beltlab.runtime.logs.JsonLines", "text": "beltlab.runtime.logs.PlainLines"}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"lines": {"()": _FORMATTERS[_log_format]}},
    "filters": {"outages": {"()": "beltlab.runtime.logs.BriefOutages"}},
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": "lines", "filters": ["outages"]}
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        # No handlers of its own: Django's would mail a traceback that nothing has cleaned.
        "django": {"level": "ERROR", "handlers": []},
        "beltlab": {"level": _log_level.upper()},
    },
}
