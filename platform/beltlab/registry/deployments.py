"""Which version answers for which frame."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from beltlab.accounts.audit import audit
from beltlab.events import VersionDeployed, announce
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.registry.versions import shipped_version
from beltlab.streams.models import Stream


def of_material(stream: Stream, material_id: int | None) -> Q:
    """Select a material's rows. Rows without a material count as the stream's usual one."""
    if material_id in (None, stream.material_id):
        return Q(material=stream.material_id) | Q(material=None)
    return Q(material=material_id)


@transaction.atomic
def deploy(
    version: ModelVersion,
    role: Deployment.Role,
    deployed_by: str,
    *,
    material_id: int | None = None,
    rolls_back: bool = False,
    evidence: str = "",
    reason: str = "",
) -> None:
    """Give the version that role from now on, by default for its own material."""
    stream = version.stream
    stream.lock()
    Deployment.objects.create(
        stream=stream,
        quantity=version.quantity,
        material_id=material_id or version.material_id or stream.material_id,
        version=version,
        role=role,
        starts_at=timezone.now(),
        deployed_by=deployed_by,
        rolls_back=rolls_back,
        evidence=evidence,
        reason=reason,
    )
    is_live = role == Deployment.Role.LIVE
    if is_live:
        verb = "Rolled back to" if rolls_back else "Made live"
        what = f"{verb} {version} for {version.quantity} on {stream}."
        if reason:
            what += f" Reason: {reason}"
        audit(deployed_by, what, stream.plant_id)
    announce(VersionDeployed(version.stream_id, is_live=is_live))


class DeploymentHistory:
    """The live versions of one quantity on one stream.

    A version of no named material stands in for each material until that has one of its own.
    """

    def __init__(
        self, stream: Stream, quantity: str, known: Iterable[Deployment] | None = None
    ) -> None:
        """`known` are the stream's live deployments, if the caller has fetched them."""
        self.stream = stream
        self.quantity = quantity
        if known is None:
            known = stream.deployments.filter(role=Deployment.Role.LIVE).select_related("version")
        self._deployments = [deployment for deployment in known if deployment.quantity == quantity]
        self._deployments.sort(key=lambda deployment: (deployment.starts_at, deployment.pk))

    @cached_property
    def shipped(self) -> ModelVersion | None:
        """Version 0, for a quantity that has a model before any lab result."""
        return shipped_version(self.stream, self.quantity)

    @property
    def materials(self) -> set[int | None]:
        """The ids of those for which a version was made live."""
        usual_id = self.stream.material_id
        return {deployment.material_id or usual_id for deployment in self._deployments}

    def live(self, material_id: int | None) -> ModelVersion | None:
        stack = self.rollback_stack(material_id)
        return stack[-1] if stack else None

    def before(self, version: ModelVersion) -> ModelVersion | None:
        """Give the version that a rollback leads to, if this one is live."""
        stack = self.rollback_stack(version.material_id)
        if len(stack) < 2 or stack[-1] != version:
            return None
        return stack[-2]

    def challenger(self, material_id: int | None) -> ModelVersion | None:
        """Give the version that stands by. It stops doing so when any version goes live."""
        deployments = self.stream.deployments.filter(
            of_material(self.stream, material_id), quantity=self.quantity
        )
        last = deployments.select_related("version").order_by("pk").last()
        if last is None or last.role != Deployment.Role.CHALLENGER:
            return None
        return last.version

    def trained_version_at(self, time: datetime) -> ModelVersion | None:
        """Give the version that was live then. The first also answers for the time before it."""
        versions = self.trained_up_to(time)
        return versions[0] if versions else None

    def trained_up_to(self, time: datetime) -> list[ModelVersion]:
        """List the version of that time, and then those before it, the latest first."""
        deployments = self.deployments_of(self.stream.material_id_at(time))
        started = [deployment for deployment in deployments if deployment.starts_at <= time]
        if not started:
            started = deployments[:1]
        return [deployment.version for deployment in reversed(started)]

    def trained_after(self, time: datetime) -> list[ModelVersion]:
        """List those that went live after that time, for its material, the earliest first."""
        deployments = self.deployments_of(self.stream.material_id_at(time))
        return [deployment.version for deployment in deployments if deployment.starts_at > time]

    def version_at(self, time: datetime) -> ModelVersion | None:
        """Give the trained version of that time, or else the shipped one."""
        return self.trained_version_at(time) or self.shipped

    def versions_during(self, start: datetime, end: datetime) -> list[ModelVersion]:
        """List those that answer for some part of the period, by number."""
        versions = set()
        for time in [start, *self._times_of_change(start, end)]:
            version = self.version_at(time)
            if version:
                versions.add(version)
        return sorted(versions, key=lambda version: version.number)

    def deployments_of(self, material_id: int | None) -> list[Deployment]:
        """List those that made a version live for the material, the oldest first."""
        material_id = material_id or self.stream.material_id
        deployments = []
        has_its_own = False
        for deployment in self._deployments:
            if deployment.material_id is None:
                if not has_its_own:
                    deployments.append(deployment)
            elif deployment.material_id == material_id:
                deployments.append(deployment)
                has_its_own = True
        return deployments

    def rollback_stack(self, material_id: int | None) -> list[ModelVersion]:
        """List the versions that went live and were not rolled back. The last is live."""
        stack: list[ModelVersion] = []
        for deployment in self.deployments_of(material_id):
            if not deployment.rolls_back:
                stack.append(deployment.version)
            elif stack:
                stack.pop()
        return stack

    def _times_of_change(self, start: datetime, end: datetime) -> list[datetime]:
        """List when, within the period, a version went live or the material changed."""
        times = [deployment.starts_at for deployment in self._deployments]
        times = [time for time in times if start < time < end]
        batches = self.stream.batches.filter(starts_at__gt=start, starts_at__lt=end)
        of_a_material = batches.exclude(material=None)
        for starts_at, ends_at in of_a_material.values_list("starts_at", "ends_at"):
            times.append(starts_at)
            if ends_at and ends_at < end:
                times.append(ends_at)
        return times
