"""The settings that depend on where Beltlab runs. docs/operating.md lists their variables."""

from urllib.parse import urlsplit

import environ

from beltlab.home import home_folder, secret_key

env = environ.Env()

HOME = home_folder()
SECRET_KEY = env.str("BELTLAB_SECRET_KEY", "") or secret_key(HOME)
DEBUG = False

PUBLIC_URL = env.str("BELTLAB_URL", "").rstrip("/")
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

if database_url := env.str("BELTLAB_DATABASE_URL", ""):
    _database = env.db_url_config(database_url)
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
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.filebased.FileBasedCache",
        "LOCATION": HOME / "cache",
        "OPTIONS": {"MAX_ENTRIES": 5000},
    }
}
BROKER_URL = env.str("BELTLAB_BROKER_URL", "")
PRETRAINED = env.bool("BELTLAB_PRETRAINED", True)

MEDIA_ROOT = HOME / "files"
STORAGES = {
    "default": {"BACKEND": "beltlab.frames.storage.DurableStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django": {"level": "ERROR"}},
}
