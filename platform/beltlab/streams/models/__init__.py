"""Streams, and what changes on them over time: set-ups, batches and their products, and shifts."""

from beltlab.streams.models.batch import Batch
from beltlab.streams.models.material import Material
from beltlab.streams.models.old_calendar import OldCalendar
from beltlab.streams.models.product import Product, ProductVersion
from beltlab.streams.models.reference import CabinetCheck, ReferencePiece
from beltlab.streams.models.setup_version import MAX_SPEED_M_S, SetupVersion
from beltlab.streams.models.shift import Shift
from beltlab.streams.models.stream import Basis, Stream
from beltlab.streams.models.thinning import KeptPeriod, MinutePart, Thinning

__all__ = [
    "MAX_SPEED_M_S",
    "Basis",
    "Batch",
    "CabinetCheck",
    "KeptPeriod",
    "Material",
    "MinutePart",
    "OldCalendar",
    "Product",
    "ProductVersion",
    "ReferencePiece",
    "SetupVersion",
    "Shift",
    "Stream",
    "Thinning",
]
