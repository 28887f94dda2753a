"""What outlines the stones in a frame: a network, with its shipped or with fine-tuned weights."""

from copy import copy
from dataclasses import dataclass
from typing import Any

from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.streams import attachments
from beltlab.streams.models import SetupVersion
from beltlab.streams.setup_parts import MeasuringMethod
from beltlab.streams.setups import stored_values
from estimators.imaging.camera import Setup
from estimators.psd.networks import network_of


@dataclass(frozen=True)
class Outliner:
    """A network with its weights. A calibration holds only for the one that it learnt from."""

    network: int
    weights: str = ""
    """The name of the stored file. Empty for the shipped weights."""

    def __str__(self) -> str:
        if self.weights:
            return _("network {number} with fine-tuned weights").format(number=self.network)
        return _("network {number}").format(number=self.network)

    @property
    def key(self) -> str:
        return f"{self.network}:{self.weights}"


def outliner_in(setup: SetupVersion, shipped_network: int) -> Outliner:
    """Give the set-up's fine-tuned weights with their own network, or else the shipped one."""
    weights = setup.outline_weights.name
    if not weights:
        return Outliner(shipped_network)
    return Outliner(network_of(Setup(outline_weights=attachments.load(weights))), weights)


def weights_in_view(view: dict[str, Any]) -> str:
    """Find the name of the outline weights in a stored `SetupVersion.view`."""
    if "measuring" not in view:
        return ""
    return MeasuringMethod(*view["measuring"]).outline_weights


def with_weights(setup: SetupVersion, outliner: Outliner | None) -> SetupVersion:
    """Copy the set-up with the outliner's weights in place of its own. The copy is not stored."""
    changed = copy(setup)
    if outliner:
        changed.outline_weights = outliner.weights
    return changed


def stored_with_weights(setup: SetupVersion, outliner: Outliner | None) -> SetupVersion:
    """Find or store a set-up with the same optics and the outliner's weights.

    Features name the set-up that they were measured under. One that is stored only for them
    holds at no time.
    """
    if outliner is None or _has_weights_of(setup, outliner):
        return setup
    # Not an archive's set-up, which is deleted if the archive is undone.
    lasting = Q(valid_until=None) | Q(valid_until=F("valid_from"))
    for known in setup.stream.setups.filter(lasting).order_by("pk"):
        if known.optics == setup.optics and _has_weights_of(known, outliner):
            return known
    values = stored_values(setup)
    values["outline_weights"] = outliner.weights
    now = timezone.now()
    return setup.stream.setups.create(valid_from=now, valid_until=now, **values)


def _has_weights_of(setup: SetupVersion, outliner: Outliner) -> bool:
    return (setup.outline_weights.name or "") == outliner.weights
