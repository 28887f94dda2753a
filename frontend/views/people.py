"""An organisation's people: inviting them, and changing and removing their roles."""

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from beltlab.accounts import invitations, roles
from beltlab.accounts.access import Access, Action
from beltlab.accounts.mail import can_mail_links
from beltlab.accounts.members import access_of_user
from beltlab.accounts.models import Invitation, Membership, Token
from beltlab.accounts.resets import reset_path_to_pass_on
from estimators.errors import BadInput
from frontend.forms.people import InvitationForm, RoleForm
from frontend.grants import listed_grants
from frontend.pages import page
from frontend.stale_forms import refuse_if_stale


@never_cache
@page
def people(request: HttpRequest, access: Access) -> HttpResponse:
    access.require_anywhere(Action.MANAGE_PEOPLE)
    form = InvitationForm(access, request.POST or None)
    if form.is_valid():
        email = form.cleaned_data["email"]
        try:
            # There is a path only if the invitation could not be mailed.
            path = invitations.invite(access, **form.cleaned_data)
            if path:
                return _link_to_pass_on(request, "organisation/invitation_link.html", email, path)
            messages.success(request, _("The invitation is mailed to %s.") % email)
            return redirect("people")
        except BadInput as error:
            form.add_error(None, str(error))
    authenticators = Authenticator.objects.filter(
        user=OuterRef("user"), type=Authenticator.Type.TOTP
    )
    members = access.all(Membership, Action.MANAGE_PEOPLE).select_related("user", "plant")
    members = members.annotate(two_factor=Exists(authenticators)).order_by("user__email", "pk")
    invited = invitations.still_open(access.all(Invitation, Action.MANAGE_PEOPLE))
    context = {
        "form": form,
        "members": listed_grants(access, members),
        "invitations": listed_grants(access, invited),
        "can_mail": can_mail_links(),
    }
    return render(request, "organisation/people.html", context)


@page
def member(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    membership = access.get(Membership, pk, Action.MANAGE_PEOPLE)
    access.require_grant(membership.role, membership.plant_id)
    initial = {"role": membership.role, "plant": membership.plant_id}
    form = RoleForm(access, request.POST or None, initial=initial)
    refuse_if_stale(request, form)
    if form.is_valid():
        try:
            if "keep_present_role" in request.POST:
                roles.set_role(access, membership.user, **form.cleaned_data)
            else:
                roles.change(access, membership, **form.cleaned_data)
            messages.success(request, _("The role is saved."))
            return _redirect_after_role_change(access)
        except BadInput as error:
            form.add_error(None, str(error))
    tokens = access.all(Token, Action.MANAGE_PEOPLE).filter(created_by=membership.user.email)
    context = {
        "form": form,
        "membership": membership,
        "tokens": listed_grants(access, tokens.select_related("plant").order_by("pk")),
        "can_mail": can_mail_links(),
    }
    return render(request, "organisation/member.html", context)


@require_POST
@page
def remove_member(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    try:
        roles.remove(access, access.get(Membership, pk, Action.MANAGE_PEOPLE))
    except BadInput as error:
        messages.error(request, str(error))
        return redirect("member", pk)
    messages.success(request, _("The role is removed."))
    return _redirect_after_role_change(access)


@require_POST
@never_cache
@page
def reset_link(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    user = access.get(Membership, pk, Action.ADMINISTER).user
    try:
        path = reset_path_to_pass_on(access, user)
    except BadInput as error:
        messages.error(request, str(error))
        return redirect("member", pk)
    return _link_to_pass_on(request, "organisation/reset_link.html", user.email, path)


@require_POST
@page
def revoke_invitation(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    invitations.revoke(access, access.get(Invitation, pk, Action.MANAGE_PEOPLE))
    messages.success(request, _("The invitation's link no longer works."))
    return redirect("people")


def _link_to_pass_on(request: HttpRequest, template: str, email: str, path: str) -> HttpResponse:
    context = {"email": email, "secret": _absolute_url(request, path), "can_mail": can_mail_links()}
    return render(request, template, context)


def _absolute_url(request: HttpRequest, path: str) -> str:
    if settings.PUBLIC_URL:
        return settings.PUBLIC_URL + path
    # The Host header will do here, since only its sender sees the link.
    return request.build_absolute_uri(path)


def _redirect_after_role_change(before: Access) -> HttpResponse:
    """Go back to the list of people, unless the caller has just given up the right to see it."""
    if before.user:
        now = access_of_user(before.user, before.organisation.pk)
        if now and now.may_anywhere(Action.MANAGE_PEOPLE):
            return redirect("people")
    return redirect("account")
