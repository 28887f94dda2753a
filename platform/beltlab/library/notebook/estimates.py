"""One estimate with its overlay and curve, or many with their curves and a table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from beltlab.library.notebook import markup
from beltlab.library.notebook.charts import camera_curves_picture, curve_picture
from beltlab.library.origins import Origin
from beltlab.library.output_folders import overlay_picture
from beltlab.library.wording import answer_in_a_line
from estimators.errors import BadInput, Refusal
from estimators.files.photos import KINDS
from estimators.imaging.drawing import ANNOTATED_SIDES_PX, picture
from estimators.sieving.curve import Curve
from estimators.values.answers import Answer, CurveAnswer

if TYPE_CHECKING:
    from beltlab.library.estimates import Estimate, Estimates

MOST_CURVES = 200


def estimate_html(estimate: "Estimate[Any]", answer: Answer, origin: Origin | None) -> str:
    pieces = []
    if origin:
        pieces.append(_what_was_seen(estimate.kind, origin))
    if isinstance(answer, CurveAnswer) and answer.value:
        pieces.append(curve_picture(answer))
        pieces.append(_sieve_table(answer))
    return markup.block(f"{estimate.name}: {answer_in_a_line(answer)}", pieces)


def _what_was_seen(kind: str, origin: Origin) -> str:
    draw = KINDS[kind].estimator.overlay
    try:
        image = origin.image()
        if draw:
            jpeg = overlay_picture(image, origin.setup, draw)
        else:
            jpeg = picture(image, min(ANNOTATED_SIDES_PX))
    except (BadInput, Refusal) as reason:
        return markup.paragraph(f"No picture. {reason}")
    return markup.picture(jpeg, "image/jpeg", "What the camera saw")


def _sieve_table(answer: CurveAnswer) -> str:
    """Lay the sieves out side by side."""
    rows = [["Passing, %", *(f"{passing:.1f}" for passing in answer.value or ())]]
    if answer.interval:
        ranges = [f"{low:.1f} to {high:.1f}" for low, high in answer.interval]
        rows.append(["90 % interval", *ranges])
    if any(answer.inferred):
        rows.append(["", *("inferred" if inferred else "" for inferred in answer.inferred)])
    return markup.table(["Sieve, mm", *answer.sieves_mm], rows)


def estimates_html(estimates: "Estimates", answers: Sequence[Answer]) -> str:
    curves = []
    rows = []
    for estimate, answer in zip(estimates, answers, strict=True):
        rows.append([estimate.name, answer_in_a_line(answer)])
        if isinstance(answer, CurveAnswer) and answer.value:
            curves.append((estimate.name, Curve(tuple(answer.sieves_mm), tuple(answer.value))))

    pieces = []
    if curves:
        pieces.append(camera_curves_picture(curves[:MOST_CURVES]))
        if len(curves) > MOST_CURVES:
            pieces.append(markup.paragraph(f"The first {MOST_CURVES} of {len(curves):,} curves."))
    pieces.append(markup.table(["Image or sample", "Estimate"], rows))
    return markup.block(str(estimates), pieces)
