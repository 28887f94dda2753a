"""A frame's outlines, computed on demand: a row for each particle would be billions a year."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

from django.core.cache import cache
from django.http import Http404

from beltlab.estimates.answering import Answering
from beltlab.estimates.measuring import Needs
from beltlab.estimates.models import Estimate
from beltlab.estimates.stored_features import StoredFeatures, outliner_behind
from beltlab.frames.image_sizes import sized_setup
from beltlab.frames.models import Frame
from beltlab.registry.models import ModelVersion
from beltlab.streams.models import SetupVersion
from beltlab.streams.outliners import Outliner
from estimators.errors import BadInput
from estimators.imaging.placement import Placement
from estimators.psd.cells import Cells
from estimators.psd.editing import EditedCells
from estimators.psd.quantity import PSD
from estimators.values.arrays import Image

if TYPE_CHECKING:
    from estimators.psd.polygons import Outlines

CACHED_FOR_S = 3600

# One frame takes all the cores and up to a gigabyte, so requests take turns.
one_at_a_time = threading.Lock()


class OutlinedFrame:
    """A frame as it was measured. Its image and its outlines are read when they are first used."""

    def __init__(self, frame: Frame) -> None:
        """Raise `Http404` for a frame that cannot be outlined."""
        if not frame.image or not frame.stream.has_outlines:
            raise Http404("This frame has no outlines.")
        self.frame = frame
        self.setup = sized_setup(frame)
        outliner = _outliner_on_record(frame)
        self.camera = Needs([PSD.name], outliner).camera(self.setup)
        self.key = f"{frame.sha256}:{self.setup.pk}:{outliner.key}"
        """Names all that decides its outlines."""

    def fits(self, setup: SetupVersion) -> bool:
        """Tell whether what was made under that set-up has the frame's region and scale of now."""
        return setup.optics == self.setup.optics

    @cached_property
    def image(self) -> Image:
        return self.frame.pixels()

    @cached_property
    def region(self) -> Image:
        try:
            return self.camera.region(self.camera.corrected(self.image))
        except BadInput as error:
            raise Http404(str(error)) from None

    @property
    def placement(self) -> Placement | None:
        try:
            return self.camera.placement
        except BadInput as error:
            raise Http404(str(error)) from None

    @cached_property
    def cells(self) -> Cells:
        """The camera's own outlines, made again or taken from the cache."""
        from estimators.psd.estimator import outline_region

        key = f"cells:{self.key}"
        # The cache is asked inside the lock, since the request before may have been for this frame.
        with one_at_a_time:
            packed = cache.get(key)
            if packed is None:
                packed = EditedCells.untouched(outline_region(self.region, self.camera)).packed()
                cache.set(key, packed, CACHED_FOR_S)
        return EditedCells.unpacked(packed).cells

    @cached_property
    def on_record(self) -> Estimate | None:
        """Its estimate of record, unless that is about to be replaced under another set-up."""
        estimate = self.frame.estimates.filter(quantity=PSD.name, of_record=True).first()
        return estimate if estimate and self.fits(estimate.setup) else None

    @property
    def version(self) -> ModelVersion | None:
        return self.on_record.version if self.on_record else None


def outlines_of(frame: Frame) -> "Outlines":
    """Give the camera's outlines as polygons. Raises `Http404` if there are none."""
    from estimators.psd.polygons import Outlines

    outlined = OutlinedFrame(frame)

    def trace() -> Outlines:
        return Outlines.trace(outlined.image, outlined.camera, outlined.cells)

    outlines = cache.get_or_set(f"outlines:{outlined.key}", trace, CACHED_FOR_S)
    assert outlines
    return outlines


def _outliner_on_record(frame: Frame) -> Outliner:
    """Find the outliner of the frame's estimate, so that the page shows what was counted."""
    stored = StoredFeatures([frame])
    estimate = frame.estimates.filter(quantity=PSD.name, of_record=True).first()
    if estimate and estimate.version_id:
        row = stored.behind(estimate)
        if row:
            return outliner_behind(row, frame)
    outliner = Answering(frame.stream).needs(frame, stored).outliner
    assert outliner
    return outliner
