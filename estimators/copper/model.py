"""A cabinet's model: what it refuses, how it corrects a face, and how sure it is of each."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from estimators.copper import colour, paper
from estimators.copper.conditions import HAZE, Conditions
from estimators.copper.curve import ColourCurve
from estimators.copper.features import CopperFeatures, ReferencePhoto
from estimators.copper.quantity import COPPER
from estimators.copper.reference import Correction, KnownPiece, correction_by
from estimators.errors import Refusal
from estimators.learning import ensemble
from estimators.learning.ensemble import Member
from estimators.learning.models import AmountModel, Method, Weights
from estimators.learning.reference import CabinetFinding, CabinetState, out_of_order
from estimators.learning.regression import Locus
from estimators.translation import gettext_noop
from estimators.values.arrays import Floats
from estimators.values.results import Amount

MOSTLY_DEFECT = 0.8
CLIPPED_FROM = 250
"""If a channel's mean is this high, the sensor has cut off its brighter pixels."""
NEARBY = 0.25
"""How far a tint may lie from every training tint, as a share of their whole range."""
LEAST_RANGE = 0.06
"""About ten points of copper, so that a model of one narrow grade does not refuse its noise."""
LIGHT_MARGIN = 0.7
"""How far the log of the light may lie outside its training range, if only the tint is read."""
LEAST_LIGHT_MARGIN = 0.08
"""The same for a model that reads the light too. It allows half its range, or at least this."""
ODD_FROM = 9
FOREIGN_FROM = 25
"""Both are squared deviations from the curve of the training faces."""
FOREIGN_LOG_DISTANCE = 0.02
"""A foreign colour is also this far off, which is more than ordinary JPEG moves it."""
PRIOR_FREEDOM = 2
"""The training faces' scatter weighs as much as this many of a face's own departures."""
COARSE_COLOUR_VARIANCE = 3
"""An image that is more compressed than those of training gets twice the interval."""
LAMP_CHANGE_AS_ERROR = 0.15
"""No camera is quite linear, so the card cancels only most of a lamp's change. One of this size,
in the logarithm, is taken to add as much error again as the model has."""


def check_frame(frame: CopperFeatures, method: Method) -> None:
    """Raise `Refusal` if no model of this method could use the frame, or its check."""
    _check_photo(frame, method)
    if frame.reference:
        try:
            _check_photo(frame.reference.face, method)
        except Refusal as cause:
            raise out_of_order(cause) from None


def _check_photo(frame: CopperFeatures, method: Method) -> None:
    if method.recipe == "paper":
        if not method.target:
            paper.check_screen(frame.luminance_deviation, frame.edge_pct)
        return
    if frame.sound_rgb.max() > CLIPPED_FROM:
        raise Refusal("the face is overexposed, or all glare: shorten the exposure")
    if not method.target and frame.defect_share > MOSTLY_DEFECT:
        raise Refusal("the face is mostly defect or glare: cut the sample again")
    if method.setup.card:
        colour.check_card(frame)


def views(
    method: Method, viewpoint: Floats | None = None, facing: float = 0
) -> ensemble.Views[CopperFeatures]:
    """Name the ways to turn a frame into a regression's inputs. Model files store the names."""
    return {
        "angle": lambda frame: paper.colour_angle(frame.mean_rgb[None], viewpoint, facing),
        "tint": partial(colour.tint, method=method),
        "colour": partial(colour.log_rgb, method=method),
    }


class CopperModel(AmountModel, frozen=True, kw_only=True, dict=True):
    UNIT = COPPER.unit
    EXTENSIVE = False

    members: list[Member]
    tints: Floats
    """(examples, 2): the tint of each training face."""
    brightness: tuple[float, float]
    """The least and the most mean `log_rgb` among them."""
    viewpoint: Floats
    facing: float
    """These two are from `paper.fit_viewpoint`."""
    conditions: Conditions | None = None
    """With these, it reads `balanced` frames. None without a card, and in Beltlab 0.1."""
    pieces: list[KnownPiece] = []
    widens_for_odd_faces: bool = False
    """False for the published method, and in Beltlab 0.1."""

    @property
    def limits(self) -> tuple[float, float]:
        if self.method.target:
            return -math.inf, math.inf
        return 0, 100

    def predict(self, frame: CopperFeatures) -> float:
        check_frame(frame, self.method)
        face = self._corrected(frame)
        self._check_cabinet(frame, face)
        self._check_tint(face)
        self._check_light(face)
        self._check_curve(face)
        return self._read(face)

    def estimate(self, frames: Sequence[CopperFeatures], weights: Weights = None) -> Amount:
        amount = super().estimate(frames, weights)
        if amount.interval is None:
            return amount
        low, high = amount.interval
        usual = max(amount.value - low, high - amount.value)
        half_width = max(self._half_width(frame, amount.value, usual) for frame in frames)
        least, most = self.limits
        interval = max(amount.value - half_width, least), min(amount.value + half_width, most)
        return replace(amount, interval=interval)

    def judge(self, piece: CopperFeatures, content_pct: float) -> CabinetFinding:
        """Say what a photo of the reference piece shows of the cabinet."""
        try:
            _check_photo(piece, self.method)
            correction = self._correction_by(ReferencePhoto(piece, content_pct))
        except Refusal as cause:
            return CabinetFinding(CabinetState.OUT_OF_ORDER, str(out_of_order(cause)))
        if correction is None:
            reason = gettext_noop(
                f"the model does not know the colour of {content_pct:g} {self.UNIT}: choose a "
                "piece like the melts, or train again once samples have followed a check"
            )
            return CabinetFinding(CabinetState.UNJUDGED, reason)

        reading_pct = None
        if self._curve and self._curve.covers(content_pct):
            reading_pct = self._read(self._balanced(piece)) + self.adjustment.offset
        state = CabinetState.CORRECTED if correction.is_noticeable else CabinetState.FINE
        return CabinetFinding(state, reading_pct=reading_pct)

    @cached_property
    def _curve(self) -> ColourCurve | None:
        """The curve of `colour.reading_of`. Beltlab 0.1 fitted none for the published method."""
        view = "colour" if colour.reads_light(self.method) else "tint"
        for member in self.members:
            if member.view == view and isinstance(member.regression, Locus):
                return ColourCurve(member.regression)
        return None

    def _read(self, face: CopperFeatures) -> float:
        own_views = views(self.method, self.viewpoint, self.facing)
        return float(ensemble.predict(self.members, own_views, [face])[0])

    def _balanced(self, frame: CopperFeatures) -> CopperFeatures:
        return colour.balanced(frame) if self.conditions else frame

    def _corrected(self, frame: CopperFeatures) -> CopperFeatures:
        """Give the face as the cabinet would have shown it in training."""
        try:
            correction = self._correction_by(frame.reference)
        except Refusal as cause:
            raise out_of_order(cause) from None
        face = self._balanced(frame)
        if correction is None:
            return face
        return colour.without_shift(face, correction.shift)

    def _correction_by(self, photo: ReferencePhoto | None) -> Correction | None:
        if photo is None or self._curve is None:
            return None
        piece = self._balanced(photo.face)
        self._check_cabinet(photo.face, piece)
        reading = colour.reading_of(piece, self.method)
        if any(known.content_pct == photo.content_pct for known in self.pieces):
            return correction_by(reading, photo.content_pct, self._curve, self.pieces)
        # The curve gives contents before the adjustment.
        return correction_by(reading, photo.content_pct - self.adjustment.offset, self._curve, [])

    def _check_cabinet(self, frame: CopperFeatures, face: CopperFeatures) -> None:
        """Refuse an uneven card or haze. `face` is the frame as the model reads it."""
        if self.conditions is None:
            return
        self.conditions.check_card(frame)
        if self.conditions.looks_veiled(frame) and self._squared_deviations(face) > ODD_FROM:
            raise Refusal(HAZE)

    def _check_tint(self, face: CopperFeatures) -> None:
        whole_range = max(float(np.linalg.norm(np.ptp(self.tints, axis=0))), LEAST_RANGE)
        allowed = NEARBY * whole_range
        if self.method.target:
            allowed *= 2
        nearest = np.linalg.norm(self.tints - colour.tint(face, self.method), axis=1).min()
        if nearest > allowed:
            raise Refusal("the colour is outside the range that the model was calibrated on")

    def _check_light(self, face: CopperFeatures) -> None:
        dimmest, brightest = self.brightness
        margin = LIGHT_MARGIN
        if any(member.view == "colour" for member in self.members):
            margin = max(0.5 * (brightest - dimmest), LEAST_LIGHT_MARGIN)
        light = colour.log_rgb(face, self.method).mean()
        if not dimmest - margin <= light <= brightest + margin:
            raise Refusal("darker or brighter than the faces that the model learnt from")

    def _check_curve(self, face: CopperFeatures) -> None:
        # Without a card, a lamp's ordinary drift leaves the curve as well.
        if self._curve is None or not colour.uses_card(self.method):
            return
        departure = self._curve.departure(colour.reading_of(face, self.method))
        is_far = departure.log_distance > FOREIGN_LOG_DISTANCE
        if is_far and departure.squared_deviations > FOREIGN_FROM:
            raise Refusal(
                "no content gives this colour: look for glare or tarnish on the face, and then "
                "check the cabinet with the reference piece"
            )

    def _squared_deviations(self, face: CopperFeatures) -> float:
        assert self._curve
        return self._curve.departure(colour.reading_of(face, self.method)).squared_deviations

    def _half_width(self, frame: CopperFeatures, value: float, usual: float) -> float:
        """Widen the usual half-width by all that makes this frame less sure than others."""
        variance_ratio = 1.0
        if self.widens_for_odd_faces:
            # What has moved a face off the curve has moved it along the curve too, as likely.
            face = self._corrected(frame)
            ways_off = len(colour.reading_of(face, self.method)) - 1
            oddness = (PRIOR_FREEDOM + self._squared_deviations(face)) / (PRIOR_FREEDOM + ways_off)
            variance_ratio = max(oddness, 1)
        if self.conditions:
            variance_ratio += (self.conditions.lamp_change(frame) / LAMP_CHANGE_AS_ERROR) ** 2
            if self.conditions.has_coarser_colours(frame):
                variance_ratio += COARSE_COLOUR_VARIANCE

        correction = self._correction_by(frame.reference)
        if correction is None or frame.reference is None:
            return usual * math.sqrt(variance_ratio)
        noise = usual * math.sqrt(variance_ratio + correction.noise_share)
        return math.hypot(noise, correction.slope_doubt * (value - frame.reference.content_pct))
