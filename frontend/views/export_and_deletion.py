"""Taking an organisation's data away, and deleting the organisation."""

import logging

from allauth.account.decorators import reauthentication_required
from django.contrib import messages
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from beltlab.accounts.access import Access, Action
from beltlab.accounts.audit import audit
from beltlab.accounts.models import Organisation
from beltlab.backups.deleting import FilesRemain, delete_organisation
from beltlab.backups.exporting import export_organisation
from frontend.forms.people import DeletionForm
from frontend.pages import page

log = logging.getLogger(__name__)

WAITS_FOR_DELETION_S = 10


@never_cache
@page
def export(request: HttpRequest, access: Access) -> HttpResponseBase:
    access.require(Action.ADMINISTER)
    if request.method != "POST":
        return render(request, "organisation/export.html")
    audit(access.name, "Exported all of the organisation's data.")
    name = f"{slugify(access.organisation.name) or 'beltlab'}.zip"
    return StreamingHttpResponse(
        export_organisation(access.organisation.pk),
        content_type="application/zip",
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )


@page
def delete(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Action.ADMINISTER)
    # Only those who may delete are asked for their password again.
    return reauthentication_required(_delete)(request, access)


def _delete(request: HttpRequest, access: Access) -> HttpResponse:
    organisation = access.organisation
    form = DeletionForm(request.POST or None)
    if form.is_valid() and form.cleaned_data["name"] != organisation.name.strip():
        form.add_error("name", _("That is not the organisation's name. Nothing was deleted."))
    if not form.is_valid():
        return render(request, "organisation/delete.html", {"form": form})
    level, text = _delete_and_describe(organisation)
    # Its own audit log has gone with it.
    log.warning("User %s deleted organisation %s", request.user.pk, organisation.pk)
    if not access.other_organisations:
        logout(request)
    messages.add_message(request, level, text % organisation)
    return redirect("overview")


def _delete_and_describe(organisation: Organisation) -> tuple[int, str]:
    """Delete it, and give the level and the text of a message on how far that came."""
    try:
        is_done = delete_organisation(organisation.pk, WAITS_FOR_DELETION_S)
    except FilesRemain as error:
        log.error("%s", error)
        text = _("%s is deleted, but some of its files remain. Ask the operator to remove them.")
        return messages.WARNING, text
    if is_done:
        return messages.SUCCESS, _("%s is deleted, with all of its data.")
    text = _("%s is closed for good. Its data is being deleted, which may take hours.")
    return messages.SUCCESS, text
