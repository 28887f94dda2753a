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
from estimators.imaging.camera import IN_PIXELS
from estimators.quantities import QUANTITIES

SETUP_FIELDS = (
    "mm_per_px",
    "mm_per_px_along",
    "roi",
    "card",
    "image_size",
    "bit_depth",
    "sieves_mm",
    "belt_speed_m_s",
    "belt_direction_deg",
    "travel_time_s",
    "sample_duration_s",
    "sam",
    "camera_name",
    *attachments.FIELDS,
)
"""The fields of `SetupVersion` that a new version takes over from the one before."""
FILLED_IN_LATER = (
    "mm_per_px",
    "image_size",
    "bit_depth",
    "belt_speed_m_s",
    "belt_direction_deg",
    "travel_time_s",
    "sample_duration_s",
    "camera_name",
)
"""Those that may not be known yet when a stream takes its first frames."""


@transaction.atomic
def create_stream(
    plant: Plant,
    name: str,
    quantities: Collection[str],
    kind: str = "",
    material: str = "",
    **setup: Any,
) -> Stream:
    """Create a stream with its first set-up, which takes any of `SETUP_FIELDS`."""
    stream = Stream(
        plant=plant,
        name=name,
        kind=kind or _usual_kind(quantities),
        quantities=list(quantities),
        material=material_named(material),
    )
    stream.clean_fields(exclude=["organisation"])
    stream.save()
    _check_and_save(SetupVersion(stream=stream, **_as_stored(setup)))
    return stream


def _usual_kind(quantities: Collection[str]) -> Stream.Kind:
    if any(QUANTITIES[name].is_content for name in quantities):
        return Stream.Kind.CABINET
    return Stream.Kind.BELT


@transaction.atomic
def change_setup(
    stream: Stream, changes: dict[str, Any], whole_past: bool = False, since: datetime | None = None
) -> None:
    """Change any of `SETUP_FIELDS` from now on, or `since` an earlier time.

    With `whole_past` it is a correction: it holds for earlier frames too, which are then
    estimated again.
    """
    stream.lock()
    current = stream.current_setup
    before = stored_values(current)
    after = _changed(before, changes)
    current_holds_for_whole_past = current.valid_from is None
    if current_holds_for_whole_past and _only_fills_in(before, after):
        whole_past = True  # Earlier frames lose nothing by being given what their set-up lacked.

    reaches_further_back = whole_past and not current_holds_for_whole_past
    if after != before or reaches_further_back:
        valid_from = None if whole_past else since or timezone.now()
        _check_and_save(SetupVersion(stream=stream, valid_from=valid_from, **after))
        announce(SetupChanged(stream.pk))
    if after["outline_weights"] != before["outline_weights"]:
        announce(OutlineWeightsChanged(stream.pk))


def _changed(before: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Apply the changes. A new scale without an image size will take that of its frames."""
    after = before | _as_stored(changes)
    if "image_size" not in changes and counts_pixels_anew(before, changes):
        after["image_size"] = None
    return after


def counts_pixels_anew(before: dict[str, Any], changes: dict[str, Any]) -> bool:
    """Tell whether they change the scale or, where there is none, the region or the card."""
    after = before | _as_stored(changes)
    changed = {name for name in before if after[name] != before[name]}
    if before["mm_per_px"]:
        return bool(changed & {"mm_per_px", "mm_per_px_along"})
    if before["roi"] or before["card"]:
        # A first scale is then given for the images that these are for.
        return bool(changed & {"roi", "card"})
    return bool(changed.intersection(IN_PIXELS))


def _only_fills_in(before: dict[str, Any], after: dict[str, Any]) -> bool:
    filled_in = dict(before)
    for name in FILLED_IN_LATER:
        if not before[name]:
            filled_in[name] = after[name]
    return after == filled_in


def record_past_setup(
    stream: Stream, changes: dict[str, Any], starts_at: datetime, ends_at: datetime
) -> SetupVersion:
    """Record how the camera stood for a while, as changes to what is on record for that time."""
    values = stored_values(stream.setup_at(starts_at)) | _as_stored(changes)
    if changes.keys() & IN_PIXELS:
        values["image_size"] = None  # They are given for the frames of that time.
    version = SetupVersion(stream=stream, valid_from=starts_at, valid_until=ends_at, **values)
    _check_and_save(version)
    announce(MatchingChanged(stream.pk))
    return version


def stored_values(setup: SetupVersion) -> dict[str, Any]:
    """Read its `SETUP_FIELDS` from the database, with each file as its name."""
    return dict(SetupVersion.objects.values(*SETUP_FIELDS).get(pk=setup.pk))


@transaction.atomic
def set_mass_basis(stream: Stream, basis: str) -> None:
    if_different = Stream.objects.filter(pk=stream.pk).exclude(mass_basis=basis)
    if if_different.update(mass_basis=basis):
        announce(MatchingChanged(stream.pk))


def material_named(name: str) -> Material | None:
    """Find or create it. Capitals do not count, since sister plants find each other by it."""
    if not name:
        return None
    for material in Material.objects.all():
        if material.name.casefold() == name.casefold():
            return material
    material, _is_new = Material.objects.get_or_create(name=name)
    return material


@transaction.atomic
def name_material(stream: Stream, name: str) -> None:
    """Give the stream a material, unless it has one.

    It holds for the stream's whole past. A change of material is a batch.
    """
    if not name:
        return
    if_unnamed = Stream.objects.filter(pk=stream.pk, material=None)
    if if_unnamed.update(material=material_named(name)):
        announce(MatchingChanged(stream.pk))


@transaction.atomic
def add_quantity(stream: Stream, quantity: str) -> None:
    if quantity not in stream.quantities:
        stream.quantities.append(quantity)
        stream.save(update_fields=["quantities"])
        announce(QuantityAdded(stream.pk))


def _as_stored(values: dict[str, Any]) -> dict[str, Any]:
    """Store each file and give its name in its place. Tuples become lists, as JSON has them."""
    stored = dict(values)
    for name, value in values.items():
        if isinstance(value, Blob):
            stored[name] = attachments.store(value)
        elif isinstance(value, tuple):
            stored[name] = list(value)
    return stored


def _check_and_save(version: SetupVersion) -> None:
    _ = version.camera  # Raises for a scale that cannot be.
    version.clean_fields(exclude=["organisation", "valid_from"])
    version.save()
