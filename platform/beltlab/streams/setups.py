"""Creating a stream, and recording changes to its camera."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

import msgspec
from django.db import transaction
from django.utils import timezone

from beltlab.accounts.models import Plant
from beltlab.events import (
    MatchingChanged,
    OutlineWeightsChanged,
    QuantityAdded,
    ScaleMoved,
    SetupChanged,
    announce,
)
from beltlab.streams import attachments
from beltlab.streams.models import Material, SetupVersion, Stream, Thinning
from beltlab.streams.thinned import closed_until
from estimators.errors import BadInput
from estimators.files.disk import Blob
from estimators.imaging.camera import IN_PIXELS, MARKS, WAYS_TO_SCALE, displacing
from estimators.quantities import QUANTITIES

SETUP_FIELDS = (
    "mm_per_px",
    "mm_per_px_along",
    "roi",
    *MARKS,
    "objects_in_view",
    "card",
    "image_size",
    "bit_depth",
    "sieves_mm",
    "belt_speed_m_s",
    "belt_direction_deg",
    "travel_time_s",
    "scale_travel_time_s",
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
    "scale_travel_time_s",
    "sample_duration_s",
    "camera_name",
)
"""Those that may not be known yet when a stream takes its first frames."""


def create_stream(
    plant: Plant,
    name: str,
    quantities: Collection[str],
    kind: str = "",
    material: str = "",
    **setup: Any,
) -> Stream:
    """Create a stream with its first set-up, which takes any of `SETUP_FIELDS`."""
    setup = as_stored(setup)
    with transaction.atomic():
        stream = Stream(
            plant=plant,
            name=name,
            kind=kind or _usual_kind(quantities),
            quantities=list(quantities),
            material=material_named(material),
        )
        _check_quantities(stream)
        stream.clean_fields(exclude=["organisation"])
        stream.save()
        check_and_save(SetupVersion(stream=stream, **setup))
    return stream


def _check_quantities(stream: Stream) -> None:
    if stream.is_hand_held and not stream.is_only_sized:
        raise BadInput("Hand-held photos of a stockpile give only particle sizes.")


def _usual_kind(quantities: Collection[str]) -> Stream.Kind:
    if any(QUANTITIES[name].is_content for name in quantities):
        return Stream.Kind.CABINET
    return Stream.Kind.BELT


def change_setup(
    stream: Stream, changes: dict[str, Any], whole_past: bool = False, since: datetime | None = None
) -> None:
    """Change any of `SETUP_FIELDS` from now on, or `since` an earlier time.

    With `whole_past` it is a correction: it holds for earlier frames too, which are then
    estimated again. Neither reaches into thinned time.

    Files are stored before the transaction. A caller that has its own calls `as_stored` first.
    """
    _add_version(stream, as_stored(changes), whole_past, since)


@transaction.atomic
def _add_version(
    stream: Stream, changes: dict[str, Any], whole_past: bool, since: datetime | None
) -> None:
    stream.lock()
    closed = closed_until(stream.pk)
    current = stream.current_setup
    before = stored_values(current)
    after = _changed(before, changes)
    current_holds_for_whole_past = current.valid_from is None or bool(
        closed and current.valid_from <= closed
    )
    if current_holds_for_whole_past and _only_fills_in(before, after):
        whole_past = True  # Earlier frames lose nothing by being given what their set-up lacked.
    if _gives_first_sizes(stream, after):
        whole_past = True  # Earlier frames have no result to lose, whatever else changes.

    reaches_further_back = whole_past and not current_holds_for_whole_past
    if after != before or reaches_further_back:
        valid_from = None if whole_past else since or timezone.now()
        scale_stood_elsewhere = _scale_travel_times_s(stream) != {after["scale_travel_time_s"] or 0}
        is_cut_short = closed is not None and (valid_from is None or valid_from < closed)
        new = SetupVersion(
            stream=stream, valid_from=closed if is_cut_short else valid_from, **after
        )
        check_and_save(new)
        is_new_optics = new.optics != current.optics and not _only_fills_in(before, after)
        if whole_past and is_cut_short and is_new_optics:
            Thinning.objects.filter(stream=stream).update(correction=new)
        announce(SetupChanged(stream.pk))
        if (whole_past or since) and scale_stood_elsewhere:
            announce(ScaleMoved(stream.pk))
    if after["outline_weights"] != before["outline_weights"]:
        announce(OutlineWeightsChanged(stream.pk))


def _scale_travel_times_s(stream: Stream) -> set[float]:
    """Collect those of the last set-up for the whole past, and of all since."""
    last_for_whole_past = stream.camera_setups.filter(valid_from=None).latest("pk")
    in_force = stream.camera_setups.filter(pk__gte=last_for_whole_past.pk)
    return {time_s or 0 for time_s in in_force.values_list("scale_travel_time_s", flat=True)}


def _changed(before: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Apply the changes. A new scale without an image size will take that of its frames."""
    changes = displacing(changes)
    after = before | changes
    if "image_size" not in changes and counts_pixels_anew(before, changes):
        after["image_size"] = None
    return after


def counts_pixels_anew(before: dict[str, Any], changes: dict[str, Any]) -> bool:
    """Tell whether they change the scale or, where there is none, the region or the card."""
    after = before | _as_json(changes)
    changed = {name for name in before if after[name] != before[name]}
    if _has_scale(before):
        return bool(changed & {*WAYS_TO_SCALE, "mm_per_px_along"})
    if before["roi"] or before["polygon"] or before["card"]:
        # A first scale is then given for the images that these are for.
        return bool(changed & {"roi", "polygon", "card"})
    return bool(changed.intersection(IN_PIXELS))


def _has_scale(values: dict[str, Any]) -> bool:
    return any(values[name] for name in WAYS_TO_SCALE)


def _gives_first_sizes(stream: Stream, after: dict[str, Any]) -> bool:
    """Tell whether it is the first scale of a stream that can say nothing without one."""
    if not stream.is_only_sized or not _has_scale(after):
        return False
    earlier = stream.setups.filter(valid_until=None).values(*WAYS_TO_SCALE)
    return not any(_has_scale(dict(values)) for values in earlier)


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
    values = stored_values(stream.setup_at(starts_at)) | as_stored(displacing(changes))
    if changes.keys() & IN_PIXELS:
        values["image_size"] = None  # They are given for the frames of that time.
    version = SetupVersion(stream=stream, valid_from=starts_at, valid_until=ends_at, **values)
    check_and_save(version)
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


def find_material(name: str) -> Material | None:
    """Find it by its name. Capitals do not count, since sister plants find each other by it."""
    for material in Material.objects.all():
        if material.name.casefold() == name.casefold():
            return material
    return None


def material_named(name: str) -> Material | None:
    """Find or create it. An empty name gives None."""
    if not name:
        return None
    material = find_material(name)
    if material is None:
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
        _check_quantities(stream)
        stream.save(update_fields=["quantities"])
        announce(QuantityAdded(stream.pk))


def as_stored(values: dict[str, Any]) -> dict[str, Any]:
    """Store each file and give its name in its place. The rest is as the database has it."""
    stored = _as_json(values)
    for name, value in values.items():
        if isinstance(value, Blob):
            stored[name] = attachments.store(value)
    return stored


def _as_json(values: dict[str, Any]) -> dict[str, Any]:
    """Turn tuples into lists, and structs into dictionaries."""
    plain = dict(values)
    for name, value in values.items():
        if isinstance(value, tuple | list | msgspec.Struct):
            plain[name] = msgspec.json.decode(msgspec.json.encode(value, enc_hook=float))
    return plain


def check_and_save(version: SetupVersion) -> None:
    """Store it, or raise `BadInput` for a scale, a region or a perspective that cannot be."""
    camera = version.camera_without_files
    if camera.image_size:
        camera.check_geometry(camera.image_size)
    if version.stream.is_hand_held and camera.counts_pixels and not version.objects_in_view:
        raise BadInput("A stockpile's photos each have their own scale and region. Give it none.")
    version.clean_fields(exclude=["organisation", "valid_from"])
    version.save()
