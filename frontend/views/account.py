"""A person's own account."""

from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access
from beltlab.accounts.middleware import access_of
from beltlab.accounts.models import Membership
from beltlab.alerts.subscriptions import choose_kinds, kinds_of
from frontend.forms.people import SubscriptionForm
from frontend.pages import page
from frontend.views.joining import invitations_waiting_for_visitor


@login_required
def account(request: HttpRequest) -> HttpResponse:
    """Show the account. This is no `page`, since it also serves who has no organisation."""
    context = {
        "two_factor": is_mfa_enabled(request.user),
        "invitations": invitations_waiting_for_visitor(request),
        "mail_is_set": settings.MAIL_IS_SET,
    }
    access = access_of(request)
    if access and access.user:
        context |= {
            "roles": Membership.objects.filter(user=access.user).select_related("plant"),
            "form": SubscriptionForm(initial={"kinds": kinds_of(access.user, access.grants)}),
        }
    return render(request, "account/home.html", context)


@require_POST
@page
def choose_alerts(request: HttpRequest, access: Access) -> HttpResponse:
    form = SubscriptionForm(request.POST)
    if form.is_valid() and access.user:
        choose_kinds(access.user, form.cleaned_data["kinds"])
        messages.success(request, _("Your choice of alerts is saved."))
    return redirect("account")
