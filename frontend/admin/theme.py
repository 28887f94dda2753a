"""The settings of django-unfold."""

from django.http import HttpRequest
from django.urls import reverse_lazy
from django.utils.translation import gettext_lazy as _

_PAGES = (
    (_("Streams"), "videocam", "streams_stream"),
    (_("Training runs"), "model_training", "training_trainingrun"),
    (_("Models"), "deployed_code", "registry_modelversion"),
    (_("Promotions"), "history", "registry_deployment"),
)
_LIGHTNESS = {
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


def _organisation(request: HttpRequest) -> list[str]:
    organisation = vars(request)["access"].organisation
    return (
        [str(_("Simulated data")), "warning"]
        if organisation.simulated
        else [organisation.name, "info"]
    )


UNFOLD = {
    "SITE_TITLE": "Beltlab",
    "SITE_HEADER": "Beltlab",
    "SITE_FAVICONS": [{"rel": "icon", "href": "/static/beltlab/icon.svg"}],
    "STYLES": ["/static/beltlab/admin.css"],
    "SCRIPTS": ["/static/beltlab/admin.js"],
    "THEME": "light",
    "SHOW_HISTORY": False,
    "ENVIRONMENT": _organisation,
    "COLORS": {
        "primary": {
            str(weight): f"oklch({light}% {min(0.13, (100 - light) / 250)} 250)"
            for weight, light in _LIGHTNESS.items()
        }
    },
    "ACCOUNT": {"navigation": [{"title": _("Your account"), "link": reverse_lazy("account")}]},
    "SIDEBAR": {
        "navigation": [
            {
                "items": [
                    {"title": title, "icon": icon, "link": reverse_lazy(f"admin:{name}_changelist")}
                    for title, icon, name in _PAGES
                ]
            },
            {
                "separator": True,
                "items": [
                    {
                        "title": _("Back to the plants"),
                        "icon": "factory",
                        "link": "/",
                        "active": False,
                    }
                ],
            },
        ]
    },
}
