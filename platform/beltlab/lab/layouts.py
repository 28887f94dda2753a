"""The layouts that a lab has confirmed. One lasts as long as the import that taught it."""

import msgspec
from django.db.models import QuerySet

from beltlab.accounts.models import Plant
from beltlab.lab.models import LabImport, LabLayout
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.layouts import Layout
from beltlab.lab_reader.proposing.proposal import Proposal


def standing(layouts: QuerySet[LabLayout]) -> list[LabLayout]:
    """List the latest of each lab's layouts with one header, the newest first."""
    not_undone = layouts.filter(taught_by__undone_at=None)
    latest: dict[tuple[int, int, str], LabLayout] = {}
    for each in not_undone.select_related("plant", "lab", "taught_by").order_by("-pk"):
        latest.setdefault((each.plant_id, each.lab_id, each.key), each)
    return list(latest.values())


def layout_for(
    plant: Plant, lab_name: str, grids: list[Grid], proposal: Proposal
) -> LabLayout | None:
    for each in standing(plant.lab_layouts.filter(lab__name=lab_name)):
        if each.layout.fits(grids, proposal):
            return each
    return None


def remember(layout: Layout, source: LabImport) -> None:
    """Keep it, unless it stands already: a program may send its mapping with every file."""
    alike = source.plant.lab_layouts.filter(lab=source.lab, key=layout.key)
    if not any(each.layout == layout for each in standing(alike)):
        stored = msgspec.to_builtins(layout)
        source.plant.lab_layouts.create(
            lab=source.lab, key=layout.key, stored=stored, taught_by=source
        )


def forget(stored: LabLayout) -> None:
    """Forget it together with the earlier ones that it stands in for."""
    stored.plant.lab_layouts.filter(lab=stored.lab, key=stored.key).delete()
