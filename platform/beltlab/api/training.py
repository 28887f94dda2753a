"""Training runs."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab.accounts.access import Action
from beltlab.api.tenant_view import TenantView
from beltlab.streams.models import Material, Stream
from beltlab.streams.quantities import quantity_choices
from beltlab.streams.setups import find_material
from beltlab.training import taught_weights
from beltlab.training.models import MOST_STEPS, Teaching, TrainingRun
from beltlab.training.runs import MOST_SEED, cancel, start_run
from estimators.errors import BadInput
from estimators.learning.request import SEGMENTER
from estimators.quantity import RECIPES


class TrainingStartSerializer(serializers.Serializer[None]):
    quantity = serializers.ChoiceField(
        [*quantity_choices(), (SEGMENTER, "Outlines")],
        help_text="With `segmenter`, the stream teaches itself its outlines, from its frames.",
    )
    recipe = serializers.ChoiceField(RECIPES, default="auto")
    seed = serializers.IntegerField(min_value=0, max_value=MOST_SEED, default=0)
    steps = serializers.IntegerField(
        min_value=1, max_value=MOST_STEPS, default=None, help_text="For `segmenter`."
    )
    since = serializers.DateField(default=None, help_text="The first day of samples or frames.")
    until = serializers.DateField(default=None, help_text="The last day of samples or frames.")
    material = serializers.CharField(
        default="", help_text="Its name. By default, the one on the stream now."
    )


class TeachingSerializer(serializers.ModelSerializer[Teaching]):
    is_better = serializers.BooleanField()
    is_in_use = serializers.BooleanField()

    class Meta:
        model = Teaching
        fields = [
            "is_better",
            "is_in_use",
            "figures",
            "learnt_days",
            "checked_days",
            "learnt_corrections",
        ]


class TrainingRunSerializer(serializers.ModelSerializer[TrainingRun]):
    model_version = serializers.IntegerField(source="version_id", allow_null=True)
    figures = serializers.JSONField(source="version.figures", allow_null=True)
    teaching = TeachingSerializer(allow_null=True)

    class Meta:
        model = TrainingRun
        fields = [
            "id",
            "stream",
            "quantity",
            "recipe",
            "seed",
            "state",
            "progress_pct",
            "message",
            "model_version",
            "figures",
            "teaching",
            "created_at",
        ]


class TrainingRunStart(TenantView):
    @extend_schema(request=TrainingStartSerializer, responses={201: TrainingRunSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Train a model from the stream's samples. A first model that passes goes live."""
        stream = self.access.get(Stream, pk, Action.TRAIN)
        options = self.checked_body(TrainingStartSerializer)
        material_name = options.pop("material")
        if material_name:
            options["material_id"] = _material_named(material_name).pk
        run = start_run(stream, started_by=self.access.name, **options)
        return Response(TrainingRunSerializer(run).data, 201)


def _material_named(name: str) -> Material:
    material = find_material(name)
    if material is None:
        raise BadInput(f"No stream or batch carries the material '{name}'. Check its name.")
    return material


class TrainingRunDetail(TenantView):
    serializer_class = TrainingRunSerializer

    def get(self, request: Request, pk: int) -> Response:
        run = self.access.get(TrainingRun, pk)
        return Response(TrainingRunSerializer(run).data)


class TrainingRunCancellation(TenantView):
    @extend_schema(request=None, responses=TrainingRunSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """A run that has ended stays as it is."""
        run = self.access.get(TrainingRun, pk, Action.TRAIN)
        cancel(run, self.access.name)
        run.refresh_from_db()
        return Response(TrainingRunSerializer(run).data)


class TaughtOutlinesUse(TenantView):
    @extend_schema(request=None, responses=TrainingRunSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Put better outlines into the set-up. A calibration keeps its own until it is replaced."""
        run = self.access.get(TrainingRun, pk, Action.TRAIN)
        taught_weights.use(run, self.access.name)
        return Response(TrainingRunSerializer(run).data)


class TaughtOutlinesRollBack(TenantView):
    @extend_schema(request=None, responses=TrainingRunSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Go back to the outlines before this run's, and to their calibration."""
        run = self.access.get(TrainingRun, pk, Action.TRAIN)
        taught_weights.take_back(run, self.access.name)
        return Response(TrainingRunSerializer(run).data)
