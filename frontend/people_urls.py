"""The pages for signing in, running an organisation, and its alerts."""

from allauth.account import views as allauth
from django.urls import path

from frontend.views import entry

urlpatterns = [
    path("welcome/", entry.welcome, name="welcome"),
    path("sign-in/", entry.sign_in, name="account_login"),
    path("sign-out/", allauth.logout, name="account_logout"),
    path("password/", allauth.password_change, name="account_change_password"),
    path("inactive/", allauth.account_inactive, name="account_inactive"),
    path("organisations/<int:pk>/enter/", entry.switch, name="switch"),
]
