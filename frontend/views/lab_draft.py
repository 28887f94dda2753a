"""The screen of a lab file that waits: its mapping, what that makes of it, and Import."""

from dataclasses import replace

from django.contrib import messages
from django.core.files.base import ContentFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.lab import previewing
from beltlab.lab.importing import import_file
from beltlab.lab.models import LabDraft
from beltlab.lab.uploads import LabUpload
from beltlab.lab_reader.collector import only_young_collections
from beltlab.lab_reader.grids import read_grids
from beltlab.lab_reader.results import Rejected
from frontend.forms.fields import reason_in
from frontend.forms.lab import answers_in
from frontend.mapping.editing import edited, first_state
from frontend.mapping.outcome import fingerprint_of, outcome_context
from frontend.mapping.sheet import sheet_context
from frontend.pages import page
from frontend.views.lab_files import redirect_to_import


@page
@only_young_collections()
def draft(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    draft = access.get(LabDraft, pk, Action.IMPORT_RESULTS)
    data = bytes(draft.data)
    grids = read_grids(data)
    posted = request.POST
    upload = LabUpload(access.name, draft.lab, reason=reason_in(posted), answers=answers_in(posted))
    if "mapping" in posted:
        state = edited(posted, grids)
    else:
        state = first_state(previewing.read_cells(draft.plant, grids, upload).mapping, grids)
    upload = replace(upload, mapping=state.mapping)
    previewed = previewing.read_cells(draft.plant, grids, upload)
    previewing.add_plan(draft.plant, previewed)

    fingerprint = fingerprint_of(previewed)
    if "confirm" in posted and posted["confirm"] != fingerprint:
        # Only what was on the screen is imported, not what a last change has made of it.
        messages.warning(request, _("The results have changed. Check them before you import."))
    elif "confirm" in posted:
        file = ContentFile(data, draft.name)
        try:
            source, is_new = import_file(draft.plant, file, upload, seen=previewed)
        except Rejected as error:
            messages.error(request, str(error))
        else:
            return redirect_to_import(request, source, is_new)

    context = {"draft": draft, "reason": upload.reason, "fingerprint": fingerprint}
    context |= outcome_context(previewed, posted.get("asked", "[]"))
    context |= sheet_context(state, previewed, posted.get("further", ""))
    return render(request, "lab/preview.html", context)
