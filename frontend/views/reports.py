"""The reports that have been issued, and those that issue themselves."""

from django.conf import settings
from django.core.paginator import Paginator
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import Plant
from beltlab.reports import schedules
from beltlab.reports.issuing import file_name
from beltlab.reports.models import Report, Schedule
from estimators.errors import BadInput
from frontend.downloads import download_stored
from frontend.forms.reports import ScheduleForm
from frontend.pages import page

REPORTS_A_PAGE = 30


@page
def reports(request: HttpRequest, access: Access) -> HttpResponse:
    plants = access.all(Plant, Action.CONFIGURE)
    form = ScheduleForm(plants, request.POST or None, initial={"recipients": access.name})
    if request.method == "POST":
        access.require_anywhere(Action.CONFIGURE)
    if form.is_valid():
        try:
            schedules.add_schedule(by=access.name, **form.cleaned_data)
            return redirect("reports")
        except BadInput as error:
            form.add_error(None, str(error))
    listed = access.all(Report).select_related("plant").order_by("-pk")
    scheduled = access.all(Schedule, Action.CONFIGURE).select_related("plant")
    context = {
        "reports": Paginator(listed, REPORTS_A_PAGE).get_page(request.GET.get("page")),
        "schedules": scheduled.order_by("plant__name", "pk"),
        "form": form if plants else None,
        "mail_is_set": settings.MAIL_IS_SET,
    }
    return render(request, "reports.html", context)


@page
def download_report(request: HttpRequest, access: Access, pk: int, extension: str) -> FileResponse:
    report = access.get(Report, pk)
    return download_stored(
        file_name(report.title, report.subtitle, extension), report.file(extension)
    )


@require_POST
@page
def remove_schedule(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    schedules.remove_schedule(access.get(Schedule, pk, Action.CONFIGURE), access.name)
    return redirect("reports")
