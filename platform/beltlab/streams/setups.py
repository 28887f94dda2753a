"""Creating a stream, and recording changes to its camera."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from beltlab.accounts.models import Plant
from beltlab.events import (
    MatchingChanged,
    OutlineWeightsChanged,
    QuantityAdded,
    SetupChanged,
    announce,
)
from beltlab.streams import attachments
from beltlab.streams.models import Material, SetupVersion, Stream
from estimators.files.disk import Blob
from estimators.quantities import QUANTITIES

SETUP_FIELDS = (
    "mm_per_px",
    "mm_per_px_along",
    "roi",
    "card",
    "sieves_mm",
    "belt_speed_m_s",
    "travel_time_s",
    "sample_duration_s",
    "sam",
    "camera_name",
    *attachments.FIELDS,
)
FILLED_IN_LATER = (
    "mm_per_px",
    "belt_speed_m_s",
    "travel_time_s",
    "sample_duration_s",
    "camera_name",
)


@transaction.atomic
def create_stream(
    plant: Plant,
    name: str,
    quantities: Collection[str],
    kind: str = "",
    material: str = "",
    **setup: Any,
) -> Stream:
    usual = Stream.Kind.BELT
    if any(QUANTITIES[name].is_content for name in quantities):
        usual = Stream.Kind.CABINET
    stream = Stream(plant=plant, name=name, kind=kind or usual, quantities=list(quantities))
    stream.material = material_named(material)
    stream.clean_fields(exclude=["organisation"])
    stream.save()
    _save(SetupVersion(stream=stream, **_as_stored(setup)))
    return stream


@transaction.atomic
def change_setup(stream: Stream, changes: dict[str, Any], whole_past: bool = False) -> None:
    """From now on or, with `whole_past`, for earlier frames too, which are then estimated again."""
    stream.lock()
    current = stream.current_setup
    before = dict(stream.setups.values(*SETUP_FIELDS).get(pk=current.pk))
    after = before | _as_stored(changes)
    # Earlier frames lose nothing by being given what their set-up lacked.
    whole_past |= current.valid_from is None and after == before | {
        name: before[name] or after[name] for name in FILLED_IN_LATER
    }
    if after != before or (whole_past and current.valid_from):
        _save(
            SetupVersion(stream=stream, valid_from=None if whole_past else timezone.now(), **after)
        )
        announce(SetupChanged(stream.pk))
    if after["outline_weights"] != before["outline_weights"]:
        announce(OutlineWeightsChanged(stream.pk))


def record_past_setup(
    stream: Stream, changes: dict[str, Any], starts_at: datetime, ends_at: datetime
) -> SetupVersion:
    """How the camera stood for a while, as it differed from what is on record for that time."""
    before = stream.setups.values(*SETUP_FIELDS).get(pk=stream.setup_at(starts_at).pk)
    values = dict(before) | _as_stored(changes)
    _save(
        version := SetupVersion(stream=stream, valid_from=starts_at, valid_until=ends_at, **values)
    )
    announce(MatchingChanged(stream.pk))
    return version


@transaction.atomic
def set_mass_basis(stream: Stream, basis: str) -> None:
    if Stream.objects.filter(pk=stream.pk).exclude(mass_basis=basis).update(mass_basis=basis):
        announce(MatchingChanged(stream.pk))


def material_named(name: str) -> Material | None:
    """However it is capitalised, since sister plants find each other by it."""
    if not name:
        return None
    known = (each for each in Material.objects.all() if each.name.casefold() == name.casefold())
    return next(known, None) or Material.objects.get_or_create(name=name)[0]


@transaction.atomic
def name_material(stream: Stream, name: str) -> None:
    """Only once, since it holds for the stream's whole past. A change of material is a batch."""
    if name and Stream.objects.filter(pk=stream.pk, material=None).update(
        material=material_named(name)
    ):
        announce(MatchingChanged(stream.pk))


@transaction.atomic
def add_quantity(stream: Stream, quantity: str) -> None:
    if quantity not in stream.quantities:
        stream.quantities.append(quantity)
        stream.save(update_fields=["quantities"])
        announce(QuantityAdded(stream.pk))


def _as_stored(values: dict[str, Any]) -> dict[str, Any]:
    def stored(value: Any) -> Any:
        if isinstance(value, Blob):
            return attachments.store(value)
        return list(value) if isinstance(value, tuple) else value

    return {name: stored(value) for name, value in values.items()}


def _save(version: SetupVersion) -> None:
    _ = version.camera  # Raises for a scale that cannot be.
    version.clean_fields(exclude=["organisation", "valid_from"])
    version.save()
