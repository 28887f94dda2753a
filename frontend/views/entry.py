"""The first visit, signing in, and moving between organisations."""

from allauth.account import views as allauth
from django.conf import settings
from django.contrib.auth import login
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from filelock import FileLock

from beltlab.accounts.access import Access
from beltlab.accounts.first_visit import may_become_owner, needs_owner
from beltlab.accounts.members import add_member, set_password
from beltlab.accounts.middleware import SESSION_KEY
from beltlab.accounts.models import Organisation, Plant, Role
from beltlab.accounts.tenancy import tenant
from frontend.forms.setup import OwnerForm
from frontend.pages import page


def welcome(request: HttpRequest) -> HttpResponse:
    if not needs_owner():
        return redirect("overview")
    if not may_become_owner(request.GET.get("key", "")):
        raise PermissionDenied("To create the owner, open the link that 'beltlab serve' printed.")
    provisioned = Organisation.objects.order_by("pk").first()
    form = OwnerForm(request.POST or None, initial={"organisation": provisioned})
    if not form.is_valid():
        return render(request, "welcome.html", {"form": form})
    with FileLock(settings.HOME / "welcome.lock"), transaction.atomic():
        if not needs_owner():
            return redirect("overview")
        organisation, _ = Organisation.objects.get_or_create(name=form.cleaned_data["organisation"])
        with tenant(organisation.pk):
            owner, _ = add_member(form.cleaned_data["email"], Role.OWNER)
            set_password(owner, form.cleaned_data["password"])
            has_plants = Plant.objects.exists()
    login(request, owner)
    return redirect("overview" if has_plants else "new-plant")


def sign_in(request: HttpRequest) -> HttpResponse:
    return redirect("welcome") if needs_owner() else allauth.login(request)


@require_POST
@page
def switch(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    if pk not in [organisation.pk for organisation in access.other_organisations]:
        raise Http404
    request.session[SESSION_KEY] = pk
    return redirect("overview")
