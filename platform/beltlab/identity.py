"""The settings for signing in, mail and webhooks. docs/server.md lists their variables."""

from email.utils import parseaddr
from urllib.parse import SplitResult, unquote, urlsplit

from beltlab.deployment import env
from estimators.errors import BadInput

IDENTITY_APPS = [
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
]


# Mail and webhooks

_MAIL_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}


def _parse_mail_url(url: str) -> tuple[SplitResult, int]:
    """Split the mail server's address, and give the port that it names or implies."""
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.scheme in _MAIL_PORTS:
            return parts, parts.port or _MAIL_PORTS[parts.scheme]
    except ValueError:
        pass
    # Without the value, which may hold a password.
    raise BadInput(
        "BELTLAB_MAIL_URL must be like smtp+tls://USER:PASSWORD@HOST:587, or begin with "
        "smtp:// or smtp+ssl://. Percent-encode the user and the password."
    )


_mail_url = env.str("BELTLAB_MAIL_URL", "").strip()
MAIL_IS_SET = bool(_mail_url)
EMAIL_TIMEOUT = 10
if MAIL_IS_SET:
    _mail, EMAIL_PORT = _parse_mail_url(_mail_url)
    EMAIL_BACKEND = "beltlab.accounts.mail_client.MailClient"
    EMAIL_HOST = _mail.hostname
    EMAIL_HOST_USER = unquote(_mail.username or "")
    EMAIL_HOST_PASSWORD = unquote(_mail.password or "")
    EMAIL_USE_TLS = _mail.scheme == "smtp+tls"
    EMAIL_USE_SSL = _mail.scheme == "smtp+ssl"
    DEFAULT_FROM_EMAIL = env.str("BELTLAB_MAIL_FROM", "").strip()
    _sender_name, _sender_address = parseaddr(DEFAULT_FROM_EMAIL)
    if "@" not in _sender_address:
        raise BadInput("BELTLAB_MAIL_URL needs BELTLAB_MAIL_FROM, like beltlab@example.org.")
else:
    # Django's default would try a mail server on this machine.
    EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"

WEBHOOKS_PRIVATE = env.bool("BELTLAB_WEBHOOKS_PRIVATE", False)


# Signing in through an OIDC provider


def _oidc_app(issuer: str, name: str) -> dict[str, object]:
    """Describe the provider as allauth wants it."""
    client_id = env.str("BELTLAB_OIDC_CLIENT_ID", "")
    client_secret = env.str("BELTLAB_OIDC_CLIENT_SECRET", "")
    if not client_id or not client_secret:
        raise BadInput(
            "BELTLAB_OIDC_ISSUER needs BELTLAB_OIDC_CLIENT_ID and BELTLAB_OIDC_CLIENT_SECRET."
        )
    # allauth relies on TLS for the ID token, and does not check its signature. The colon ends the
    # host's name, so that localhost.example.org is not taken for this machine.
    if not f"{issuer}:".startswith(("https://", "http://127.0.0.1:", "http://localhost:")):
        raise BadInput("BELTLAB_OIDC_ISSUER must be an address that begins with https://.")
    return {
        "provider_id": "oidc",
        "name": name,
        "settings": {"server_url": issuer, "oauth_pkce_enabled": True},
        "client_id": client_id,
        "secret": client_secret,
    }


OIDC_NAME = ""
"""What the sign-in page calls the provider. Empty where there is none."""
_issuer = env.str("BELTLAB_OIDC_ISSUER", "").strip().rstrip("/")
if _issuer:
    OIDC_NAME = env.str("BELTLAB_OIDC_NAME", "") or "single sign-on"
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_oidc_app(_issuer, OIDC_NAME)]}}
SOCIALACCOUNT_ADAPTER = "beltlab.accounts.oidc.OidcAdapter"
# A content security policy stops a form whose answer redirects to another site.
SOCIALACCOUNT_LOGIN_ON_GET = True


# Passwords and the second factor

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
