"""Adding a plant, and changing its settings."""

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.accounts.audit import audit
from beltlab.accounts.models import Plant
from beltlab.streams.models import Shift
from beltlab.streams.names import is_taken
from beltlab.streams.plants import change_plant
from estimators.errors import BadInput
from frontend.forms.rows import row_formset
from frontend.forms.setup import PlantForm, PlantSettingsForm, ShiftForm
from frontend.pages import page
from frontend.stale_forms import refuse_if_stale

MOST_SHIFTS = 5


@page
def new_plant(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Action.CONFIGURE)
    form = PlantForm(request.POST or None)
    _check_name(form, Plant.objects.all())
    if form.is_valid():
        try:
            with transaction.atomic():
                plant = Plant.objects.create(**form.cleaned_data)
                audit(access.name, f"Added the plant {plant}.", plant.pk)
            return redirect("new-stream", plant.pk)
        except IntegrityError:
            form.add_error("name", _("There is a plant of this name already."))
    return render(request, "new_plant.html", {"form": form, "first": not Plant.objects.exists()})


@page
def plant_settings(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    plant = access.get(Plant, pk, Action.CONFIGURE)
    form = PlantSettingsForm(request.POST or None, initial=vars(plant))
    stored_shifts = list(plant.shifts.order_by("starts").values("name", "starts", "ends"))
    refuse_if_stale(request, form, stored_shifts)
    rows = row_formset(ShiftForm, request, stored_shifts, MOST_SHIFTS)
    _check_name(form, Plant.objects.exclude(pk=pk))
    if form.is_valid() and rows.is_valid():
        shifts = [Shift(**row) for row in rows.filled_rows]
        try:
            change_plant(plant, form.cleaned_data, shifts, access.name)
            return redirect("plant", pk)
        except IntegrityError:
            form.add_error("name", _("There is a plant of this name already."))
        except BadInput as error:
            form.add_error(None, str(error))
    retired = plant.streams.exclude(retired_at=None)
    context = {"form": form, "rows": rows, "plant": plant, "retired": retired}
    return render(request, "plant_settings.html", context)


def _check_name(form: PlantForm, others: QuerySet[Plant]) -> None:
    is_new_name = form.is_valid() and "name" in form.changed_data
    if is_new_name and is_taken(form.cleaned_data["name"], others):
        form.add_error("name", _("There is a plant of this name already."))
