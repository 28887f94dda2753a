"""Lab files, results and samples."""

import io

from django.db.models import QuerySet
from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab import spreadsheets
from beltlab.accounts.access import Action
from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.api.tenant_view import TenantView
from beltlab.lab import exporting
from beltlab.lab.importing import import_file
from beltlab.lab.models import RESULT_VALUE_FIELDS, LabImport, LabResult, Sample
from beltlab.lab.plans import Changed
from beltlab.lab.revising import MAX_REASON_LENGTH, retract
from beltlab.lab.uploads import LabUpload
from beltlab.lab.windows import take_sample
from beltlab.lab_reader.answers import parse_answers
from beltlab.lab_reader.mapping import MAX_MAPPING_BYTES, parse_mapping
from beltlab.lab_reader.results import Problem, Rejected
from beltlab.streams.models import Stream


class LabUploadSerializer(serializers.Serializer[None]):
    file = serializers.FileField(allow_empty_file=True)
    lab = serializers.CharField(max_length=NAME_LENGTH, default="", allow_blank=True)
    changed = serializers.ChoiceField(Changed.choices, default="", allow_blank=True)
    reason = serializers.CharField(max_length=MAX_REASON_LENGTH, default="", allow_blank=True)
    assume = serializers.ListField(
        child=serializers.CharField(max_length=300),
        default=list,
        help_text="KEY=VALUE, as for read-lab.",
    )
    mapping = serializers.CharField(
        max_length=MAX_MAPPING_BYTES,
        default="",
        allow_blank=True,
        help_text="JSON: the proposed mapping, or a mended one. To send it is to confirm it.",
    )


class ReasonSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=MAX_REASON_LENGTH)


class ExportQuerySerializer(serializers.Serializer[None]):
    type = serializers.ChoiceField(list(spreadsheets.FORMATS), default="xlsx")


class LabImportSerializer(serializers.ModelSerializer[LabImport]):
    class Meta:
        model = LabImport
        fields = [
            "id",
            "plant",
            "name",
            "added",
            "already_known",
            "notes",
            "left_out",
            "flagged",
            "created_at",
        ]


class LabResultSerializer(serializers.ModelSerializer[LabResult]):
    sample = serializers.CharField(source="sample.code")
    plant = serializers.IntegerField(source="sample.plant_id")
    lab = serializers.CharField(source="lab.name")

    class Meta:
        model = LabResult
        fields = [
            "id",
            "plant",
            "sample",
            "kind",
            "status",
            "invalid",
            "lab",
            "source",
            *RESULT_VALUE_FIELDS,
            "workings",
            "replaces",
            "entered_by",
            "reason",
            "created_at",
        ]


class SampleSerializer(serializers.ModelSerializer[Sample]):
    class Meta:
        model = Sample
        fields = ["id", "plant", "code", "purpose", "sampled_at", "stream", "starts_at", "ends_at"]


class LabFileUpload(TenantView):
    parser_classes = [MultiPartParser]

    @extend_schema(
        request=LabUploadSerializer, responses={201: LabImportSerializer, 200: LabImportSerializer}
    )
    def post(self, request: Request, pk: int) -> Response:
        """Import a lab file: 201, or 200 for a repeat, or 400 with `problems` and no change.

        For a layout that nobody has confirmed, the 400 also has `mapping`, `unsure` and `results`.
        """
        plant = self.access.get(Plant, pk, Action.IMPORT_RESULTS)
        form = LabUploadSerializer(data=request.data)
        if not form.is_valid():
            # In the same shape as the problems of the file itself.
            texts = [f"{field}: {errors}" for field, errors in form.errors.items()]
            raise Rejected([Problem(None, None, text) for text in texts])
        sent = form.validated_data
        upload = LabUpload(
            self.access.name,
            lab=sent["lab"],
            changed=sent["changed"],
            reason=sent["reason"],
            answers=parse_answers(sent["assume"]),
            mapping=parse_mapping(sent["mapping"]) if sent["mapping"] else None,
        )
        lab_import, is_new = import_file(plant, sent["file"], upload)
        return Response(LabImportSerializer(lab_import).data, 201 if is_new else 200)


class LabResultList(TenantView, ListAPIView[LabResult]):
    """Every revision of every result of a plant."""

    serializer_class = LabResultSerializer
    queryset = LabResult.across_tenants.none()  # Tells the schema the model, without a request.

    def get_queryset(self) -> QuerySet[LabResult]:
        plant = self.access.get(Plant, self.kwargs["pk"])
        return LabResult.objects.filter(sample__plant=plant).select_related("sample", "lab")


class LabResultRetraction(TenantView):
    @extend_schema(request=ReasonSerializer, responses={201: LabResultSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Retract a result. It stays on record."""
        result = self.access.get(LabResult, pk, Action.IMPORT_RESULTS)
        reason = self.checked_body(ReasonSerializer)["reason"]
        retraction = retract(result, self.access.name, reason)
        return Response(LabResultSerializer(retraction).data, 201)


class SampleTaking(TenantView):
    @extend_schema(request=None, responses={201: SampleSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """A sample is being taken from this belt now, as an automatic sampler would say."""
        stream = self.access.get(Stream, pk, Action.IMPORT_RESULTS)
        return Response(SampleSerializer(take_sample(stream)).data, 201)


class LabResultExport(TenantView):
    query_serializer = ExportQuerySerializer

    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})
    def get(self, request: Request, pk: int) -> FileResponse:
        """The results that stand today, as a file that imports again unchanged."""
        plant = self.access.get(Plant, pk)
        extension = self.query["type"]
        tables = exporting.tables_of(plant, exporting.exportable(plant))
        file = io.BytesIO(spreadsheets.write(extension, tables))
        return FileResponse(file, as_attachment=True, filename=f"lab-results.{extension}")
