"""Lab files, results and samples."""

import io

from django.db.models import QuerySet
from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.generics import ListAPIView
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab import spreadsheets
from beltlab.accounts.access import Action
from beltlab.accounts.models import Plant
from beltlab.api import serializers as shapes
from beltlab.api.views import TenantView
from beltlab.lab import exporting
from beltlab.lab.importing import LabUpload, import_file
from beltlab.lab.models import LabResult
from beltlab.lab.revising import retract
from beltlab.lab.windows import take_sample
from beltlab.lab_reader.asking import parse_answers
from beltlab.lab_reader.results import Problem, Rejected
from beltlab.streams.models import Stream


class Imports(TenantView):
    parser_classes = [MultiPartParser]

    @extend_schema(
        request=shapes.LabUploadSerializer,
        responses={201: shapes.LabImportSerializer, 200: shapes.LabImportSerializer},
    )
    def post(self, request: Request, pk: int) -> Response:
        """Import a lab file: 201, or 200 for a repeat, or 400 with `problems` and no change."""
        plant = self.access.get(Plant, pk, Action.IMPORT_RESULTS)
        form = shapes.LabUploadSerializer(data=request.data)
        if not form.is_valid():
            raise Rejected([Problem(None, None, f"{k}: {v}") for k, v in form.errors.items()])
        sent = dict(form.validated_data)
        file, answers = sent.pop("file"), parse_answers(sent.pop("assume"))
        source, new = import_file(plant, file, LabUpload(self.access.name, answers=answers, **sent))
        return Response(shapes.LabImportSerializer(source).data, 201 if new else 200)


class Results(TenantView, ListAPIView[LabResult]):
    """Every revision of every result of a plant."""

    serializer_class = shapes.LabResultSerializer
    queryset = LabResult.across_tenants.none()

    def get_queryset(self) -> QuerySet[LabResult]:
        plant = self.access.get(Plant, self.kwargs["pk"])
        return LabResult.objects.filter(sample__plant=plant).select_related("sample", "lab")


class Retraction(TenantView):
    @extend_schema(request=shapes.ReasonSerializer, responses={201: shapes.LabResultSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Retract a result. It stays on record."""
        result = self.access.get(LabResult, pk, Action.IMPORT_RESULTS)
        sent = self.checked(shapes.ReasonSerializer, request.data)
        return Response(
            shapes.LabResultSerializer(retract(result, self.access.name, **sent)).data, 201
        )


class Samples(TenantView):
    @extend_schema(request=None, responses={201: shapes.SampleSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """A sample is being taken from this belt now, as an automatic sampler would say."""
        sample = take_sample(self.access.get(Stream, pk, Action.IMPORT_RESULTS))
        return Response(shapes.SampleSerializer(sample).data, 201)


class Export(TenantView):
    @extend_schema(
        parameters=[shapes.ExportSerializer], responses={(200, "*/*"): OpenApiTypes.BINARY}
    )
    def get(self, request: Request, pk: int) -> FileResponse:
        """The results that stand today, as a file that imports again unchanged."""
        plant = self.access.get(Plant, pk)
        extension = self.checked(shapes.ExportSerializer, request.query_params)["type"]
        data = spreadsheets.write(
            extension, exporting.tables_of(plant, exporting.exportable(plant))
        )
        return FileResponse(
            io.BytesIO(data), as_attachment=True, filename=f"lab-results.{extension}"
        )
