"""Correcting faces by a photo of the reference piece.

An aged card, another lamp or an even tarnish multiplies each channel of every face alike. So what
the piece's logarithms have gained is taken off those of the faces that follow it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from estimators.copper.colour import tint_of
from estimators.copper.curve import ColourCurve
from estimators.copper.features import CopperFeatures, ReferencePhoto
from estimators.errors import Refusal
from estimators.translation import gettext_noop
from estimators.values.arrays import Floats

MOST_TINT_SHIFT = 0.06
MOST_LIGHT_SHIFT = 0.15
"""Of the logarithms. Beyond these something is broken, and need not act on all faces alike."""
NOISE_UP_TO = 6.25
"""Squared deviations. Nine faces in ten lie this near to their content's colour."""
NOTICEABLE_FROM = 16
"""Squared deviations from which a shift is reported as a correction."""
SLOPE_DOUBT = 0.5
"""One piece shows an offset, and no slope. The interval allows for this share of the change of
slope that would follow if the whole shift came from a paler image."""
TOO_LARGE = gettext_noop(
    "its colour has shifted too far to correct. Make sure that it is the right piece and freshly "
    "dressed, then look at the grey card, the lamp and the window"
)
WEAK = 1e-3
"""The weight of an equation that only settles what the others leave open."""


class KnownPiece(Struct, frozen=True):
    """A piece whose photos corrected training faces."""

    content_pct: float
    reading: Floats
    """How it looks in the cabinet that the model describes."""
    checks: int


class Correction(NamedTuple):
    shift: Floats
    """To be taken off a face's reading."""
    is_noticeable: bool
    noise_share: float
    """The variance that it adds, as a share of that of a face's error."""
    slope_doubt: float
    """The error that it may leave for each point between a face and the piece."""


class TrainingFace(NamedTuple):
    content_pct: float
    reading: Floats
    piece_pct: float | None = None
    piece_reading: Floats | None = None
    """These two are None if no check came before the face."""


def attach(frame: CopperFeatures, piece: CopperFeatures, content_pct: float) -> CopperFeatures:
    return replace(frame, reference=ReferencePhoto(piece, content_pct))


def correction_by(
    reading: Floats, content_pct: float, curve: ColourCurve, known: Sequence[KnownPiece]
) -> Correction | None:
    """Work out what a piece's reading corrects. None if its right colour is unknown.

    Raises `Refusal` if the shift is too large.
    """
    piece = next((piece for piece in known if piece.content_pct == content_pct), None)
    if piece is None and not curve.covers(content_pct):
        return None
    expected = piece.reading if piece else curve.reading_at(content_pct)
    shift = reading - expected
    squared_deviations = curve.squared_deviations(shift)
    is_noticeable = squared_deviations > NOTICEABLE_FROM
    if is_noticeable and _is_too_large(shift):
        raise Refusal(TOO_LARGE)

    if piece:
        # The more checks the training faces had, the more of their noise is in the interval.
        taken_share = 1.0
        noise_share = 1 / piece.checks
    else:
        # Like any face, a new piece lies a little off the curve. That is no shift of the cabinet.
        taken_share = 1 - (NOISE_UP_TO / max(squared_deviations, NOISE_UP_TO)) ** 2
        noise_share = taken_share
    shift = taken_share * shift
    saturation = max(float(np.linalg.norm(tint_of(expected))), MOST_TINT_SHIFT)
    return Correction(
        shift=shift,
        is_noticeable=is_noticeable,
        noise_share=noise_share,
        slope_doubt=SLOPE_DOUBT * float(np.linalg.norm(tint_of(shift))) / saturation,
    )


def _is_too_large(shift: Floats) -> bool:
    is_light_off = len(shift) == 3 and abs(shift.mean()) > MOST_LIGHT_SHIFT
    return bool(is_light_off or np.abs(tint_of(shift)).max() > MOST_TINT_SHIFT)


def follow_failed_checks(faces: Sequence[TrainingFace]) -> list[bool]:
    """Tell for each face whether its check lies too far from its piece's usual reading."""
    usual = {}
    for piece_pct, readings in _checks_by_piece(faces).items():
        # A reading that did occur, which a median of two states of the cabinet need not be.
        distances = np.linalg.norm(readings - np.median(readings, axis=0), axis=1)
        usual[piece_pct] = readings[int(distances.argmin())]
    failed = []
    for face in faces:
        if face.piece_pct is None or face.piece_reading is None:
            failed.append(False)
        else:
            failed.append(_is_too_large(face.piece_reading - usual[face.piece_pct]))
    return failed


def _checks_by_piece(faces: Sequence[TrainingFace]) -> dict[float, list[Floats]]:
    checks: dict[float, list[Floats]] = {}
    for face in faces:
        if face.piece_pct is not None and face.piece_reading is not None:
            checks.setdefault(face.piece_pct, []).append(face.piece_reading)
    return checks


def learn_pieces(faces: Sequence[TrainingFace]) -> list[KnownPiece]:
    """Find for each piece the reading by which its faces join all the others on one curve.

    A face's reading, less its check's, is a polynomial of its content less its piece's reading.
    That is linear in both, so least squares finds them together.
    """
    checks = _checks_by_piece(faces)
    if not checks:
        return []

    contents = np.array([face.content_pct for face in faces])
    terms = int(np.clip(len(set(contents)) // 3, 2, 4))

    def equation(content_pct: float, piece_pct: float | None) -> Floats:
        powers = ((content_pct - contents.mean()) / (contents.std() or 1)) ** np.arange(terms)
        return np.append(powers, [-float(piece_pct == each) for each in checks])

    rows = []
    sides = []
    for face in faces:
        rows.append(equation(face.content_pct, face.piece_pct))
        sides.append(face.reading - (0 if face.piece_reading is None else face.piece_reading))
    for piece_pct, readings in checks.items():
        if contents.min() <= piece_pct <= contents.max():
            rows.append(equation(piece_pct, piece_pct))  # The piece is a face too.
            sides.append(np.zeros_like(readings[0]))
        # If every face has a check, only this says which state of the cabinet is the usual one.
        rows.append(WEAK * np.append(np.zeros(terms), [piece_pct == each for each in checks]))
        sides.append(WEAK * np.median(readings, axis=0))
    piece_readings = np.linalg.lstsq(np.array(rows), np.array(sides))[0][terms:]

    pieces = []
    for (piece_pct, readings), reading in zip(checks.items(), piece_readings, strict=True):
        pieces.append(KnownPiece(piece_pct, reading, checks=len(np.unique(readings, axis=0))))
    return pieces
