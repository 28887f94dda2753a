"""Which version answers for which frame."""

from datetime import datetime
from functools import cached_property

from django.db import transaction
from django.utils import timezone

from beltlab.jobs.kinds import enqueue
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.registry.versions import shipped_version
from beltlab.streams.models import Stream


@transaction.atomic
def deploy(version: ModelVersion, role: Deployment.Role, deployed_by: str) -> None:
    version.stream.lock()
    Deployment.objects.create(
        stream=version.stream,
        quantity=version.quantity,
        material_id=version.material_id,
        version=version,
        role=role,
        starts_at=timezone.now(),
        deployed_by=deployed_by,
    )
    if role == Deployment.Role.LIVE:
        enqueue("catch up", [version.stream_id])


class History:
    """The live versions of one quantity on one stream."""

    def __init__(self, stream: Stream, quantity: str) -> None:
        self.stream, self.quantity = stream, quantity
        live = stream.deployments.filter(quantity=quantity, role=Deployment.Role.LIVE)
        self._deployments = list(live.select_related("version").order_by("starts_at", "pk"))

    def has_model_for(self, material_id: int | None) -> bool:
        return bool(self._of(material_id))

    def trained_at(self, time: datetime) -> ModelVersion | None:
        """The version that was live then. The first one also answers for the time before it."""
        deployments = self._of(self.stream.material_id_at(time)) or self._of(None)
        started = [d for d in deployments if d.starts_at <= time] or deployments[:1]
        return started[-1].version if started else None

    def version_at(self, time: datetime) -> ModelVersion | None:
        return self.trained_at(time) or self._shipped

    def _of(self, material_id: int | None) -> list[Deployment]:
        return [d for d in self._deployments if d.material_id == material_id]

    @cached_property
    def _shipped(self) -> ModelVersion | None:
        return shipped_version(self.stream, self.quantity)
