"""Which version answers for which frame."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from beltlab.accounts.audit import audit
from beltlab.events import VersionDeployed, announce
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.registry.versions import shipped_version
from beltlab.streams.models import Stream


def of_material(stream: Stream, material_id: int | None) -> Q:
    """Rows from before the stream's material was named are of that material too."""
    if material_id in (None, stream.material_id):
        return Q(material=stream.material_id) | Q(material=None)
    return Q(material=material_id)


@transaction.atomic
def deploy(version: ModelVersion, role: Deployment.Role, deployed_by: str, **why: Any) -> None:
    version.stream.lock()
    why.setdefault("material_id", version.material_id or version.stream.material_id)
    Deployment.objects.create(
        stream=version.stream,
        quantity=version.quantity,
        version=version,
        role=role,
        starts_at=timezone.now(),
        deployed_by=deployed_by,
        **why,
    )
    if role == Deployment.Role.LIVE:
        verb = "Rolled back to" if why.get("rolls_back") else "Made live"
        audit(
            deployed_by,
            f"{verb} {version} for {version.quantity} on {version.stream}.",
            version.stream.plant_id,
        )
    announce(VersionDeployed(version.stream_id, is_live=role == Deployment.Role.LIVE))


class DeploymentHistory:
    """The live versions of one quantity on one stream.

    A version of no named material stands in for each material until that has one of its own.
    """

    def __init__(
        self, stream: Stream, quantity: str, known: Iterable[Deployment] | None = None
    ) -> None:
        """`known` are the stream's live deployments, if the caller has fetched them."""
        self.stream, self.quantity = stream, quantity
        if known is None:
            known = stream.deployments.filter(role=Deployment.Role.LIVE).select_related("version")
        own = (deployment for deployment in known if deployment.quantity == quantity)
        self._deployments = sorted(
            own, key=lambda deployment: (deployment.starts_at, deployment.pk)
        )

    def live(self, material_id: int | None) -> ModelVersion | None:
        return next(reversed(self._standing_on(material_id)), None)

    def before(self, version: ModelVersion) -> ModelVersion | None:
        """Where a rollback leads, if the version is live. A second one leads further back."""
        stack = self._standing_on(version.material_id)
        return stack[-2] if stack[1:] and stack[-1] == version else None

    def challenger(self, material_id: int | None) -> ModelVersion | None:
        """It stops being one when any version goes live."""
        own = self.stream.deployments.filter(of_material(self.stream, material_id))
        last = own.filter(quantity=self.quantity).select_related("version").order_by("pk").last()
        return last.version if last and last.role == Deployment.Role.CHALLENGER else None

    @property
    def materials(self) -> set[int | None]:
        """Those for which a version was made live."""
        return {d.material_id or self.stream.material_id for d in self._deployments}

    def _standing_on(self, material_id: int | None) -> list[ModelVersion]:
        stack: list[ModelVersion] = []
        for deployment in self.deployments_of(material_id):
            stack = stack[:-1] if deployment.rolls_back else [*stack, deployment.version]
        return stack

    def trained_at(self, time: datetime) -> ModelVersion | None:
        """The version that was live then. The first one also answers for the time before it."""
        return next(iter(self.trained_up_to(time)), None)

    def trained_up_to(self, time: datetime) -> list[ModelVersion]:
        """List the version of that time, and then those before it, the latest first."""
        deployments = self.deployments_of(self.stream.material_id_at(time))
        started = [d for d in deployments if d.starts_at <= time] or deployments[:1]
        return [deployment.version for deployment in reversed(started)]

    def version_at(self, time: datetime) -> ModelVersion | None:
        return self.trained_at(time) or self.shipped

    def versions_during(self, start: datetime, end: datetime) -> list[ModelVersion]:
        batches = self.stream.batches.filter(starts_at__gt=start, starts_at__lt=end).exclude(
            material=None
        )
        times = [start, *(d.starts_at for d in self._deployments if start < d.starts_at < end)]
        times += [
            time
            for pair in batches.values_list("starts_at", "ends_at")
            for time in pair
            if time and time < end
        ]
        return sorted(
            {v for time in times if (v := self.version_at(time))},
            key=lambda version: version.number,
        )

    def deployments_of(self, material_id: int | None) -> list[Deployment]:
        """List those that made a version live for the material, the oldest first."""
        material_id, found = material_id or self.stream.material_id, list[Deployment]()
        for deployment in self._deployments:
            has_own = bool(found and found[-1].material_id)
            if deployment.material_id == material_id or not (deployment.material_id or has_own):
                found.append(deployment)
        return found

    @cached_property
    def shipped(self) -> ModelVersion | None:
        return shipped_version(self.stream, self.quantity)
