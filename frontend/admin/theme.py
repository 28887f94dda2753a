"""The settings of django-unfold."""

from django.http import HttpRequest
from django.templatetags.static import static
from django.urls import reverse_lazy
from django.utils.functional import lazy
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

_BLUE_HUE = 250
_MOST_CHROMA = 0.13
_LIGHTNESS_PCT_BY_SHADE = {
    50: 97,
    100: 93,
    200: 88,
    300: 80,
    400: 68,
    500: 50,
    600: 47,
    700: 41,
    800: 35,
    900: 29,
    950: 22,
}

# This module is imported by the settings, before `static` can work.
_static_lazy = lazy(static, str)

_ADMIN_LINKS = [
    {
        "title": _("Streams"),
        "icon": "videocam",
        "link": reverse_lazy("admin:streams_stream_changelist"),
    },
    {
        "title": _("Training runs"),
        "icon": "model_training",
        "link": reverse_lazy("admin:training_trainingrun_changelist"),
    },
    {
        "title": _("Models"),
        "icon": "deployed_code",
        "link": reverse_lazy("admin:registry_modelversion_changelist"),
    },
    {
        "title": _("Promotions"),
        "icon": "history",
        "link": reverse_lazy("admin:registry_deployment_changelist"),
    },
]
_LINK_BACK = {
    "title": _("Back to the plants"),
    "icon": "factory",
    "link": reverse_lazy("overview"),
    "active": False,
}


def _blue(lightness_pct: int) -> str:
    """Give a shade as a CSS colour. The lightest ones fade towards white."""
    chroma = min(_MOST_CHROMA, (100 - lightness_pct) / 250)
    return f"oklch({lightness_pct}% {chroma} {_BLUE_HUE})"


def _organisation_badge(request: HttpRequest) -> list[str]:
    """Give the text and the style of the badge in the admin's header."""
    organisation = vars(request)["access"].organisation
    if organisation.simulated:
        return [gettext("Simulated data"), "warning"]
    return [organisation.name, "info"]


UNFOLD = {
    "SITE_TITLE": "Beltlab",
    "SITE_HEADER": "Beltlab",
    "SITE_FAVICONS": [{"rel": "icon", "href": _static_lazy("beltlab/icon.svg")}],
    "STYLES": [_static_lazy("beltlab/admin.css")],
    "SCRIPTS": [_static_lazy("beltlab/admin.js")],
    "THEME": "light",
    "SHOW_HISTORY": False,
    "ENVIRONMENT": _organisation_badge,
    "COLORS": {
        "primary": {str(shade): _blue(pct) for shade, pct in _LIGHTNESS_PCT_BY_SHADE.items()},
    },
    "ACCOUNT": {"navigation": [{"title": _("Your account"), "link": reverse_lazy("account")}]},
    "SIDEBAR": {
        "navigation": [
            {"items": _ADMIN_LINKS},
            {"separator": True, "items": [_LINK_BACK]},
        ],
    },
}
