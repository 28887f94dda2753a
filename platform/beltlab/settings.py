"""Django's settings. docs/operating.md lists the environment variables that choose among them."""

from urllib.parse import urlsplit

import django_stubs_ext
import environ

from beltlab.home import home_folder, secret_key

django_stubs_ext.monkeypatch()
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

INSTALLED_APPS = [
    "frontend",
    "beltlab.accounts",
    "beltlab.jobs",
    "beltlab.streams",
    "beltlab.frames",
    "beltlab.lab",
    "beltlab.registry",
    "beltlab.estimates",
    "beltlab.quality",
    "beltlab.training",
    "allauth",
    "allauth.account",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "drf_spectacular",
    "rest_framework",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "beltlab.frames.middleware.limit_request_size",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "beltlab.accounts.middleware.enter_tenant",
]
ROOT_URLCONF = "beltlab.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["frontend.filters"],
        },
    }
]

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
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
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
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
DATA_UPLOAD_MAX_NUMBER_FILES = 500
DATA_UPLOAD_MAX_NUMBER_FIELDS = 2500
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 2**20  # Cells that are pasted.

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "overview"
ACCOUNT_ADAPTER = "beltlab.accounts.adapter.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["beltlab.api.authentication.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["beltlab.api.authentication.HasToken"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "beltlab.api.pagination.InOrderOfArrival",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "beltlab.api.errors.handle",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Beltlab",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
}

TIME_ZONE = "UTC"
LANGUAGE_CODE = "en-gb"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django": {"level": "ERROR"}},
}
