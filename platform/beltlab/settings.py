"""Django's settings that are the same wherever Beltlab runs.

Those that follow the environment come from `deployment.py`, and those of signing in from
`identity.py`.
"""

import django_stubs_ext

from beltlab.deployment import *  # noqa: F403
from beltlab.identity import *  # noqa: F403
from beltlab.identity import IDENTITY_APPS
from beltlab.languages import catalogue

# Lets Django's classes take type arguments at run time, as in `ModelChoiceField[Plant]`.
django_stubs_ext.monkeypatch()

INSTALLED_APPS = [
    "frontend",  # First, so that its templates replace those of allauth.
    "beltlab.accounts",
    "beltlab.jobs",
    "beltlab.alerts",
    "beltlab.streams",
    "beltlab.frames",
    "beltlab.lab",
    "beltlab.registry",
    "beltlab.estimates",
    "beltlab.quality",
    "beltlab.training",
    "beltlab.reports",
    "beltlab.runtime",
    *IDENTITY_APPS,
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "csp",
    "django_htmx",
    "drf_spectacular",
    "rest_framework",
]
MIDDLEWARE = [
    "beltlab.runtime.middleware.observe",
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "frontend.upload_limits.limit_request_size",
    "frontend.repeats.answer_repeats",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "beltlab.accounts.language.speak_readers_language",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "beltlab.accounts.middleware.enter_tenant",
    "beltlab.runtime.rates.limit_uploads",
]
ROOT_URLCONF = "beltlab.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["frontend.filters", "django.templatetags.i18n"],
        },
    }
]

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
        "img-src": ["'self'", "data:"],
    }
}

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
DATA_UPLOAD_MAX_NUMBER_FILES = 500
DATA_UPLOAD_MAX_NUMBER_FIELDS = 2500
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 2**20  # Cells that are pasted.

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["beltlab.api.authentication.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["beltlab.api.authentication.HasToken"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "beltlab.api.pagination.InOrderOfArrival",
    "DEFAULT_SCHEMA_CLASS": "beltlab.api.schema.WithQueryParameters",
    "EXCEPTION_HANDLER": "beltlab.api.errors.handle",
    "URL_FORMAT_OVERRIDE": None,  # So that `format` is refused like any unknown parameter.
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Beltlab",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    # Both are the choices of fields called `quantity`, so the schema cannot name them by itself.
    "ENUM_NAME_OVERRIDES": {
        "Quantity": "beltlab.streams.quantities.quantity_choices",
        "Learnable": "beltlab.training.models.learnable_choices",
    },
}

TIME_ZONE = "UTC"
LANGUAGE_CODE = catalogue.ENGLISH
LANGUAGES = catalogue.LANGUAGES
FORMAT_MODULE_PATH = "beltlab.languages.formats"
