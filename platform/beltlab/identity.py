"""The settings for signing in, mail and webhooks. docs/organisation.md lists their variables."""

from email.utils import parseaddr
from urllib.parse import unquote, urlsplit

from beltlab.deployment import env
from estimators.errors import BadInput

IDENTITY_APPS = [
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
]

_MAIL_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}
_mail_url = env.str("BELTLAB_MAIL_URL", "").strip()
MAIL_IS_SET = bool(_mail_url)
# Django's default would try a mail server on this machine.
EMAIL_BACKEND = f"django.core.mail.backends.{'smtp' if MAIL_IS_SET else 'dummy'}.EmailBackend"
EMAIL_TIMEOUT = 10
if MAIL_IS_SET:
    try:
        _mail = urlsplit(_mail_url)
        _usual_port = _MAIL_PORTS[_mail.scheme if _mail.hostname else ""]
        EMAIL_HOST, EMAIL_PORT = _mail.hostname, _mail.port or _usual_port
    except (KeyError, ValueError):
        # Without the value, which may hold a password.
        raise BadInput(
            "BELTLAB_MAIL_URL must be like smtp+tls://USER:PASSWORD@HOST:587, or begin with "
            "smtp:// or smtp+ssl://. Percent-encode the user and the password."
        ) from None
    EMAIL_HOST_USER = unquote(_mail.username or "")
    EMAIL_HOST_PASSWORD = unquote(_mail.password or "")
    EMAIL_USE_TLS, EMAIL_USE_SSL = _mail.scheme == "smtp+tls", _mail.scheme == "smtp+ssl"
    DEFAULT_FROM_EMAIL = env.str("BELTLAB_MAIL_FROM", "").strip()
    if "@" not in parseaddr(DEFAULT_FROM_EMAIL)[1]:
        raise BadInput("BELTLAB_MAIL_URL needs BELTLAB_MAIL_FROM, like beltlab@example.org.")

WEBHOOKS_PRIVATE = env.bool("BELTLAB_WEBHOOKS_PRIVATE", False)

OIDC_NAME = ""
"""What the sign-in page calls the provider. Empty where there is none."""
if _issuer := env.str("BELTLAB_OIDC_ISSUER", "").strip().rstrip("/"):
    OIDC_NAME = env.str("BELTLAB_OIDC_NAME", "") or "single sign-on"
    _client = {
        "client_id": env.str("BELTLAB_OIDC_CLIENT_ID", ""),
        "secret": env.str("BELTLAB_OIDC_CLIENT_SECRET", ""),
    }
    if not all(_client.values()):
        raise BadInput(
            "BELTLAB_OIDC_ISSUER needs BELTLAB_OIDC_CLIENT_ID and BELTLAB_OIDC_CLIENT_SECRET."
        )
    # allauth relies on TLS for the ID token, and does not check its signature.
    if not f"{_issuer}:".startswith(("https://", "http://127.0.0.1:", "http://localhost:")):
        raise BadInput("BELTLAB_OIDC_ISSUER must be an address that begins with https://.")
    _provider = {"server_url": _issuer, "oauth_pkce_enabled": True}
    SOCIALACCOUNT_PROVIDERS = {
        "openid_connect": {
            "APPS": [{"provider_id": "oidc", "name": OIDC_NAME, "settings": _provider, **_client}]
        }
    }
SOCIALACCOUNT_ADAPTER = "beltlab.accounts.oidc.OidcAdapter"
# A content security policy stops a form whose answer redirects to another site.
SOCIALACCOUNT_LOGIN_ON_GET = True

MFA_TOTP_ISSUER = "Beltlab"
MFA_TOTP_TOLERANCE = 1  # A plant without internet has a clock that drifts.
MFA_ALLOW_UNVERIFIED_EMAIL = True  # Without a mail server, nobody could verify theirs.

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
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa"]
ACCOUNT_PASSWORD_RESET_TOKEN_GENERATOR = "beltlab.accounts.resets.ResetKeys"
PASSWORD_RESET_TIMEOUT = 24 * 3600
