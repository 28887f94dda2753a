"""The first visit, signing in, and moving between organisations."""

import logging
from typing import Any

from allauth.account import views as allauth
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView, OAuth2LoginView
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from filelock import FileLock
from requests.exceptions import SSLError

from beltlab.accounts.access import Access
from beltlab.accounts.audit import audit
from beltlab.accounts.first_visit import may_become_owner, needs_owner
from beltlab.accounts.mail import can_mail_links
from beltlab.accounts.members import add_member, set_password
from beltlab.accounts.middleware import SESSION_KEY
from beltlab.accounts.models import Organisation, Plant, Role
from beltlab.accounts.oidc_client import OidcClient
from beltlab.accounts.tenancy import tenant
from frontend.forms.setup import OwnerForm
from frontend.pages import page

log = logging.getLogger(__name__)


def welcome(request: HttpRequest) -> HttpResponse:
    """Let the first visitor create the owner's account."""
    if not needs_owner():
        return redirect("overview")
    if not may_become_owner(request.GET.get("key", "")):
        raise PermissionDenied(
            _("To create the owner, open the link that 'beltlab serve' printed.")
        )
    provisioned = Organisation.objects.order_by("pk").first()
    form = OwnerForm(request.POST or None, initial={"organisation": provisioned})
    if not form.is_valid():
        return render(request, "welcome.html", {"form": form})
    # Of two visitors who send the form at once, only one becomes the owner.
    with FileLock(settings.HOME / "welcome.lock"), transaction.atomic():
        if not needs_owner():
            return redirect("overview")
        name = form.cleaned_data["organisation"]
        organisation, _created = Organisation.objects.get_or_create(name=name)
        with tenant(organisation.pk):
            owner, _is_new = add_member(form.cleaned_data["email"], Role.OWNER)
            audit(owner.email, "Became the first owner.")
            set_password(owner, form.cleaned_data["password"])
            has_plants = Plant.objects.exists()
    login(request, owner)
    return redirect("overview" if has_plants else "new-plant")


def sign_in(request: HttpRequest) -> HttpResponse:
    if needs_owner():
        return redirect("welcome")
    return allauth.LoginView.as_view(extra_context={"provider": settings.OIDC_NAME})(request)


def to_provider(request: HttpRequest, provider_id: str) -> HttpResponse:
    return _through_provider(OAuth2LoginView, request, provider_id)


def from_provider(request: HttpRequest, provider_id: str) -> HttpResponse:
    return _through_provider(OAuth2CallbackView, request, provider_id)


def _through_provider(view_class: Any, request: HttpRequest, provider_id: str) -> HttpResponse:
    client = OidcClient(request, provider_id)
    try:
        return view_class.adapter_view(client)(request)
    except SocialApp.DoesNotExist:
        raise Http404 from None
    except SSLError as error:
        log.warning("The OIDC provider's certificate was refused: %r", error)
        message = _("The provider's certificate is not trusted. Tell whoever runs Beltlab.")
        messages.error(request, message)
        return redirect("account_login")
    except OSError as error:  # allauth lets a failure to fetch the provider's settings through.
        log.warning("The OIDC provider did not answer: %r", error)
        messages.error(request, _("The provider does not answer. Try later, or use a password."))
        return redirect("account_login")


def lost_password(request: HttpRequest) -> HttpResponse:
    if can_mail_links():
        return allauth.password_reset(request)
    return render(request, "account/no_mail.html")


@require_POST
@page
def switch_organisation(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    if pk not in [organisation.pk for organisation in access.other_organisations]:
        raise Http404
    request.session[SESSION_KEY] = pk
    return redirect("overview")
