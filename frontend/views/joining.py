"""Accepting an invitation."""

from allauth.account.utils import perform_login
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from beltlab.accounts import invitations
from beltlab.accounts.middleware import SESSION_KEY
from beltlab.accounts.models import Invitation, User
from beltlab.accounts.oidc import signed_in_at_provider
from estimators.errors import BadInput
from frontend.forms.people import JoinForm


@never_cache
def join(request: HttpRequest, key: str) -> HttpResponse:
    """Show an invitation, and accept it.

    The page looks the same whether or not the address has an account: the inviter may open it too.
    """
    invitation = invitations.with_key(key)
    if not invitation:
        return render(request, "account/join_ended.html", status=404)
    form = JoinForm(request.POST or None)
    user = request.user if isinstance(request.user, User) else None
    is_invited_user = user is not None and user.email == invitation.email
    asks_password = user is None or (
        is_invited_user and invitations.needs_new_password(invitation, user)
    )
    if asks_password and form.is_valid():
        try:
            return _accept_with_password(request, invitation, user, form.cleaned_data["password"])
        except BadInput as error:
            form.add_error(None, str(error))
    if user and is_invited_user and not asks_password and request.method == "POST":
        return _accept(request, invitation, user)
    context = {"invitation": invitation, "form": form, "asks_password": asks_password}
    return render(request, "account/join.html", context)


def _accept_with_password(
    request: HttpRequest, invitation: Invitation, user: User | None, password: str
) -> HttpResponse:
    if user is None:
        return perform_login(request, invitations.accept_as_new(invitation, password))
    invitations.accept(invitation, user, password)
    # The new password has ended every session. This one goes on.
    update_session_auth_hash(request, user)
    return _enter(request, invitation)


def invitations_waiting_for_visitor(request: HttpRequest) -> list[Invitation]:
    """List the invitations that can be accepted without their link.

    The OIDC provider's word for an address stands in for the link that would go to it.
    """
    if isinstance(request.user, User) and signed_in_at_provider(request):
        return list(invitations.waiting_for(request.user.email))
    return []


@require_POST
@login_required
def accept_waiting(request: HttpRequest) -> HttpResponse:
    for invitation in invitations_waiting_for_visitor(request):
        if str(invitation.pk) == request.POST.get("invitation") and isinstance(request.user, User):
            return _accept(request, invitation, request.user)
    raise Http404


def _accept(request: HttpRequest, invitation: Invitation, user: User) -> HttpResponse:
    try:
        invitations.accept(invitation, user)
    except BadInput as error:
        messages.error(request, str(error))
        return redirect("account")
    return _enter(request, invitation)


def _enter(request: HttpRequest, invitation: Invitation) -> HttpResponse:
    request.session[SESSION_KEY] = invitation.organisation_id
    messages.success(request, _("You have joined %s.") % invitation.organisation)
    return redirect("overview")
