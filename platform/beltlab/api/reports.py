"""The documents that the pages show, as JSON or as files."""

import io

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import QuerySet
from django.http import FileResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab.accounts.access import Action
from beltlab.accounts.models import Plant
from beltlab.api.filters import StreamFilterSerializer
from beltlab.api.tenant_view import TenantView
from beltlab.lab.models import Lab
from beltlab.registry.models import ModelVersion
from beltlab.reports import overview, overview_table, production, validation
from beltlab.reports.documents import Document
from beltlab.reports.issuing import FORMATS, as_file
from beltlab.reports.models import Report
from beltlab.streams.models import Batch, Material, Stream
from beltlab.streams.periods import FIRST_DAY, LAST_DAY

_POSSIBLE_DAYS = [MinValueValidator(FIRST_DAY), MaxValueValidator(LAST_DAY)]


class DocumentFormatSerializer(serializers.Serializer[None]):
    type = serializers.ChoiceField(["json", *FORMATS], default="json")
    table = serializers.CharField(default="", help_text="For a spreadsheet: the key of one table.")


class DaysSerializer(serializers.Serializer[None]):
    since = serializers.DateField(default=None, validators=_POSSIBLE_DAYS)
    until = serializers.DateField(
        default=None, validators=_POSSIBLE_DAYS, help_text="That day included."
    )


class StepsSerializer(DaysSerializer):
    by = serializers.ChoiceField(list(production.STEPS), required=False)


class SelectionSerializer(StreamFilterSerializer, DaysSerializer):
    material = serializers.IntegerField(required=False)
    lab = serializers.IntegerField(required=False)
    version = serializers.IntegerField(required=False)


class ReportSerializer(serializers.ModelSerializer[Report]):
    class Meta:
        model = Report
        fields = ["id", "plant", "title", "subtitle", "issued_by", "issued_at"]


class DocumentView(TenantView):
    def answer(self, document: Document) -> HttpResponseBase:
        """Give the document as JSON, or as the type of file that the query string asks for."""
        query = self.checked_query(DocumentFormatSerializer)
        extension = query["type"]
        if extension == "json":
            return Response(document.as_json())
        data = io.BytesIO(as_file(document, extension, query["table"]))
        return FileResponse(data, as_attachment=True, filename=f"report.{extension}")


class OverviewReport(DocumentView):
    @extend_schema(parameters=[DocumentFormatSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> HttpResponseBase:
        """Where each stream stands today, the most urgent first."""
        self.access.require_anywhere(Action.VIEW)
        rows = overview.overview_rows(self.access.all(Stream).filter(retired_at=None))
        return self.answer(overview_table.as_document(self.access.organisation, rows))


class PlantReport(DocumentView):
    @extend_schema(
        parameters=[StepsSerializer, DocumentFormatSerializer], responses=OpenApiTypes.OBJECT
    )
    def get(self, request: Request, pk: int) -> HttpResponseBase:
        plant = self.access.get(Plant, pk)
        query = self.checked_query(StepsSerializer)
        return self.answer(production.on_period(plant, None, **query))


class StreamReport(DocumentView):
    @extend_schema(
        parameters=[StepsSerializer, DocumentFormatSerializer], responses=OpenApiTypes.OBJECT
    )
    def get(self, request: Request, pk: int) -> HttpResponseBase:
        stream = self.access.get(Stream, pk)
        query = self.checked_query(StepsSerializer)
        return self.answer(production.on_period(stream.plant, stream, **query))


class BatchReport(DocumentView):
    @extend_schema(parameters=[DocumentFormatSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> HttpResponseBase:
        batch = self.access.get(Batch, pk)
        return self.answer(production.on_batch(batch))


class AgreementReport(DocumentView):
    @extend_schema(
        parameters=[SelectionSerializer, DocumentFormatSerializer], responses=OpenApiTypes.OBJECT
    )
    def get(self, request: Request) -> HttpResponseBase:
        """Camera against lab."""
        self.access.require_anywhere(Action.VIEW)
        return self.answer(validation.against_lab(self.access, self._selection()))

    def _selection(self) -> validation.Selection:
        """Read the query string, with each id replaced by its row. A foreign one answers 404."""
        query = self.checked_query(SelectionSerializer)
        for name, model in (("plant", Plant), ("stream", Stream), ("version", ModelVersion)):
            if name in query:
                query[name] = self.access.get(model, query[name])
        # These belong to no one plant.
        for name, shared_model in (("material", Material), ("lab", Lab)):
            if name in query:
                visible = validation.seen_in(self.access, shared_model)
                query[name] = get_object_or_404(visible, pk=query[name])
        return validation.Selection(**query)


class IssuedReportList(TenantView, ListAPIView[Report]):
    serializer_class = ReportSerializer

    def get_queryset(self) -> QuerySet[Report]:
        return self.access.all(Report)


class IssuedReportFile(TenantView):
    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})
    def get(self, request: Request, pk: int, extension: str) -> FileResponse:
        report = self.access.get(Report, pk)
        file = report.file(extension).open("rb")
        return FileResponse(file, as_attachment=True, filename=f"report-{pk}.{extension}")
