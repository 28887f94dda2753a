"""The pages for signing in, running an organisation, and its alerts."""

from allauth.account import views as allauth
from allauth.account.decorators import reauthentication_required
from django.contrib.auth.decorators import login_required
from django.urls import include, path, re_path

from frontend.views import (
    account,
    alerts,
    audit_log,
    export_and_deletion,
    joining,
    language,
    people,
    signing_in,
    tokens,
    usage,
    webhooks,
)

_OIDC = {"provider_id": "oidc"}

urlpatterns = [
    # Signing in
    path("welcome/", signing_in.welcome, name="welcome"),
    path("sign-in/", signing_in.sign_in, name="account_login"),
    path("sign-in/oidc/", signing_in.to_provider, _OIDC, name="openid_connect_login"),
    path("sign-in/oidc/callback/", signing_in.from_provider, _OIDC, name="openid_connect_callback"),
    path("sign-out/", allauth.logout, name="account_logout"),
    path("reauthenticate/", allauth.reauthenticate, name="account_reauthenticate"),
    path("two-factor/", include("allauth.mfa.urls")),
    path("password/", allauth.password_change, name="account_change_password"),
    path(
        "password/set/",
        login_required(reauthentication_required(allauth.password_set)),
        name="account_set_password",
    ),
    path("password/reset/", signing_in.lost_password, name="account_reset_password"),
    path("password/reset/done/", allauth.password_reset_done, name="account_reset_password_done"),
    path(
        "password/reset/key/done/",
        allauth.password_reset_from_key_done,
        name="account_reset_password_from_key_done",
    ),
    re_path(
        r"^password/reset/key/(?P<uidb36>[0-9A-Za-z]+)-(?P<key>.+)/$",
        allauth.password_reset_from_key,
        name="account_reset_password_from_key",
    ),
    path("inactive/", allauth.account_inactive, name="account_inactive"),
    # A person's own account
    path("join/<slug:key>/", joining.join, name="join"),
    path("account/", account.account, name="account"),
    path("account/alerts/", account.choose_alerts, name="choose-alerts"),
    path("account/language/", language.choose_language, name="choose-language"),
    path("account/accept/", joining.accept_waiting, name="accept-invitation"),
    path("organisations/<int:pk>/enter/", signing_in.switch_organisation, name="switch"),
    # Running an organisation
    path("organisation/", people.people, name="people"),
    path("organisation/members/<int:pk>/", people.member, name="member"),
    path("organisation/members/<int:pk>/remove/", people.remove_member, name="remove-member"),
    path("organisation/members/<int:pk>/reset-link/", people.reset_link, name="reset-link"),
    path(
        "organisation/invitations/<int:pk>/revoke/",
        people.revoke_invitation,
        name="revoke-invitation",
    ),
    path("organisation/tokens/", tokens.tokens, name="tokens"),
    path("organisation/tokens/<int:pk>/revoke/", tokens.revoke, name="revoke-token"),
    path("organisation/audit/", audit_log.audit_log, name="audit-log"),
    path("organisation/usage/", usage.usage, name="usage"),
    path("organisation/export/", export_and_deletion.export, name="export-organisation"),
    path("organisation/delete/", export_and_deletion.delete, name="delete-organisation"),
    path("organisation/webhooks/", webhooks.webhooks, name="webhooks"),
    path("organisation/webhooks/<int:pk>/", webhooks.webhook, name="webhook"),
    path("organisation/webhooks/<int:pk>/test/", webhooks.send_test_call, name="test-webhook"),
    path("organisation/webhooks/<int:pk>/secret/", webhooks.new_secret, name="webhook-secret"),
    path("organisation/webhooks/<int:pk>/remove/", webhooks.remove, name="remove-webhook"),
    # Alerts
    path("alerts/", alerts.alerts, name="alerts"),
    path("alerts/<int:pk>/", alerts.alert, name="alert"),
    path("alerts/<int:pk>/acknowledge/", alerts.acknowledge, name="acknowledge"),
]
