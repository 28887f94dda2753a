"""All plants at a glance, and one plant."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from beltlab.accounts.access import Access
from beltlab.accounts.models import Plant
from beltlab.lab.states import with_states
from beltlab.streams.models import Stream
from frontend.pages import page
from frontend.standing import standings

LISTED_SAMPLES = 20


@page
def all_plants(request: HttpRequest, access: Access) -> HttpResponse:
    found = standings(access.all(Stream))
    plants = [(p, [s for s in found if s.stream.plant_id == p.pk]) for p in access.all(Plant)]
    plants.sort(key=lambda entry: all(standing.verdict[0] != "bad" for standing in entry[1]))
    return render(request, "overview.html", {"plants": plants})


@page
def one_plant(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    plant = access.get(Plant, pk)
    samples = with_states(plant.samples.order_by("-pk"))
    context = {
        "plant": plant,
        "standings": standings(plant.streams.all()),
        "without_result": samples.filter(untested=True)[:LISTED_SAMPLES],
        "without_frames": samples.filter(unmatched=True)[:LISTED_SAMPLES],
    }
    return render(request, "plant.html", context)
