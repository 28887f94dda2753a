"""What a stream's set-up asks, in which order, and how far it has got."""

from collections.abc import Collection
from dataclasses import dataclass

from django.utils.translation import gettext as _

from beltlab.streams import attachments
from beltlab.streams.models import SetupVersion, Stream
from estimators.imaging.camera import IN_PIXELS

RARE = "rare"
_ON_A_FIXED_CAMERA = (*IN_PIXELS, "mm_per_px_along")


@dataclass(frozen=True)
class SetupStep:
    key: str
    """In the page's address, and of its template in `setup_steps/`."""
    title: str
    fields: tuple[str, ...]
    is_done: bool
    is_offered: bool = True
    demand: str = ""
    """What to do, if the stream gives no number or a poor one without this step."""


def setup_steps(stream: Stream, setup: SetupVersion) -> list[SetupStep]:
    """List the steps that suit the stream, and any other that it has been given a value for."""
    return [step for step in _all_steps(stream, setup) if step.is_offered or step.is_done]


def first_missing_step(stream: Stream, setup: SetupVersion) -> SetupStep | None:
    missing = (step for step in setup_steps(stream, setup) if step.demand and not step.is_done)
    return next(missing, None)


def _all_steps(stream: Stream, setup: SetupVersion) -> list[SetupStep]:
    is_fixed = not stream.is_hand_held
    has_content = stream.content is not None
    needs_scale = is_fixed and (stream.has_outlines or (stream.is_belt and _has_mass(stream)))
    return [
        SetupStep(
            "region",
            _("Region"),
            ("roi", "polygon"),
            is_done=bool(setup.roi or setup.polygon),
            is_offered=is_fixed,
            demand=_("Mark the face") if has_content else "",
        ),
        SetupStep(
            "scale",
            _("Scale"),
            ("mm_per_px", "mm_per_px_along", "rectangle", "known_objects"),
            is_done=bool(setup.mm_per_px or setup.rectangle or setup.known_objects),
            is_offered=needs_scale,
            demand=_("Set the scale") if needs_scale else "",
        ),
        SetupStep("card", _("Grey card"), ("card",), bool(setup.card), is_offered=has_content),
        SetupStep(
            "belt",
            _("Belt"),
            (
                "belt_speed_m_s",
                "travel_time_s",
                "scale_travel_time_s",
                "sample_duration_s",
                "belt_direction_deg",
            ),
            is_done=setup.belt_speed_m_s is not None or setup.travel_time_s is not None,
            is_offered=stream.is_belt,
        ),
        SetupStep(
            "material",
            _("Material"),
            ("material", "sieves_mm", "mass_basis"),
            is_done=stream.material_id is not None,
        ),
    ]


def unasked_fields(stream: Stream, setup: SetupVersion, sent: Collection[str]) -> set[str]:
    """Name the fields that the form leaves out. One that a program has `sent` is still taken."""
    shown = setup_steps(stream, setup)
    unasked = {
        name for step in _all_steps(stream, setup) if step not in shown for name in step.fields
    }
    if not stream.has_outlines:
        unasked |= {"sieves_mm", "model"}
    if not _has_mass(stream):
        unasked.add("mass_basis")
    if not files_in_use(setup):
        unasked.add("drop_files")
    unasked.difference_update(sent)
    if stream.is_hand_held:
        unasked.update(_ON_A_FIXED_CAMERA)
    return unasked


def _has_mass(stream: Stream) -> bool:
    return any(quantity.is_mass for quantity in stream.measured)


def files_in_use(setup: SetupVersion) -> list[str]:
    """Name the kinds of file that a set-up has, such as "particle model"."""
    names = {
        "dark": _("dark frame"),
        "flat": _("flat field"),
        "outline_weights": _("outline weights"),
        "particle_model": _("particle model"),
    }
    return [names[field] for field in attachments.FIELDS if getattr(setup, field)]
