"""Tokens for the API."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import Token
from beltlab.accounts.tokens import make_token, revoke_token
from estimators.errors import BadInput
from frontend.forms.people import TokenForm
from frontend.grants import listed_grants
from frontend.pages import page


@never_cache
@page
def tokens(request: HttpRequest, access: Access) -> HttpResponse:
    access.require_anywhere(Action.MANAGE_PEOPLE)
    form = TokenForm(access, request.POST or None)
    if form.is_valid():
        try:
            secret = make_token(access, **form.cleaned_data)
        except BadInput as error:
            form.add_error("plant", str(error))
        else:
            made = {"secret": secret, "name": form.cleaned_data["name"]}
            return render(request, "organisation/token_made.html", made)
    listed = access.all(Token, Action.MANAGE_PEOPLE).select_related("plant").order_by("-pk")
    context = {"form": form, "tokens": listed_grants(access, listed)}
    return render(request, "organisation/tokens.html", context)


@page
def revoke(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Revoke a token, but ask first: a camera stops sending at once."""
    token = access.get(Token, pk, Action.MANAGE_PEOPLE)
    access.require_grant(token.role, token.plant_id)
    if request.method != "POST":
        return render(request, "organisation/revoke_token.html", {"token": token})
    revoke_token(access, token)
    messages.success(request, _("The token '%s' is revoked.") % token.name)
    return redirect("tokens")
