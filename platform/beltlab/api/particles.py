"""The particles of a period's frames."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.generics import ListAPIView

from beltlab.accounts.access import Action
from beltlab.api.frames import ParticleSerializer
from beltlab.api.pagination import InOrderOfArrival
from beltlab.api.tenant_view import TenantView
from beltlab.frames.models import Frame
from beltlab.tables.particles import ParticleFilterSerializer, particles_of, selected_frames


class FewFramesAPage(InOrderOfArrival):
    """Each frame is outlined while its page is waited for."""

    page_size = 10
    max_page_size = 20


class FrameParticlesSerializer(serializers.Serializer[Any]):
    frame = serializers.IntegerField(source="frame.pk")
    image = serializers.CharField(source="frame.name")
    stream = serializers.IntegerField(source="frame.stream_id")
    captured_at = serializers.DateTimeField(source="frame.captured_at")
    sample = serializers.CharField(source="frame.sample_code")
    simulated = serializers.BooleanField(source="frame.stream.organisation.simulated")
    status = serializers.CharField(help_text="One of ok, empty, refused, missing.")
    reason = serializers.CharField()
    particles = ParticleSerializer(many=True)

    def to_representation(self, instance: Frame) -> dict[str, Any]:
        return super().to_representation({"frame": instance, **particles_of(instance)._asdict()})


class ParticleList(TenantView, ListAPIView[Frame]):
    """Each frame with its particles, or with the reason why it gives none."""

    serializer_class = FrameParticlesSerializer
    query_serializer = ParticleFilterSerializer
    pagination_class = FewFramesAPage
    queryset = Frame.across_tenants.none()  # Tells the schema the model, without a request.

    def get_queryset(self) -> QuerySet[Frame]:
        self.access.require_anywhere(Action.VIEW)
        return selected_frames(self.access, self.query)
