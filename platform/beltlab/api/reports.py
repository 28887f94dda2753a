"""The documents that the pages show, as JSON or as files."""

import io
from typing import Any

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
from beltlab.api.tenant_view import TenantView
from beltlab.lab.models import Lab
from beltlab.registry.models import ModelVersion
from beltlab.reports import overview, overview_table, production, validation
from beltlab.reports.documents import Document
from beltlab.reports.issuing import FORMATS, as_file
from beltlab.reports.models import Report
from beltlab.streams.models import Batch, Material, Stream
from beltlab.streams.periods import FIRST_DAY, LAST_DAY
from beltlab.tables.selection import StreamFilterSerializer

_POSSIBLE_DAYS = [MinValueValidator(FIRST_DAY), MaxValueValidator(LAST_DAY)]


class DocumentFormatSerializer(serializers.Serializer[None]):
    type = serializers.ChoiceField(["json", *FORMATS], default="json")
    table = serializers.CharField(default="", help_text="For a spreadsheet: the key of one table.")


class DaysSerializer(serializers.Serializer[None]):
    since = serializers.DateField(default=None, validators=_POSSIBLE_DAYS)
    until = serializers.DateField(
        default=None, validators=_POSSIBLE_DAYS, help_text="That day included."
    )


class StepsSerializer(DaysSerializer, DocumentFormatSerializer):
    by = serializers.ChoiceField(list(production.STEPS), required=False)


class SelectionSerializer(StreamFilterSerializer, DaysSerializer, DocumentFormatSerializer):
    material = serializers.IntegerField(required=False)
    lab = serializers.IntegerField(required=False)
    version = serializers.IntegerField(required=False)


class ReportSerializer(serializers.ModelSerializer[Report]):
    class Meta:
        model = Report
        fields = ["id", "plant", "title", "subtitle", "issued_by", "issued_at"]


class DocumentView(TenantView):
    query_serializer = DocumentFormatSerializer

    def filters(self) -> dict[str, Any]:
        """Give the parameters that say what the document holds, and not how it is sent."""
        of_format = DocumentFormatSerializer._declared_fields
        return {name: value for name, value in self.query.items() if name not in of_format}

    def answer(self, document: Document) -> HttpResponseBase:
        """Give the document as JSON, or as the type of file that the query string asks for."""
        extension = self.query["type"]
        if extension == "json":
            return Response(document.as_json())
        data = io.BytesIO(as_file(document, extension, self.query["table"]))
        return FileResponse(data, as_attachment=True, filename=f"report.{extension}")


class OverviewReport(DocumentView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> HttpResponseBase:
        """Where each stream stands today, the most urgent first."""
        self.access.require_anywhere(Action.VIEW)
        rows = overview.overview_rows(self.access.all(Stream).filter(retired_at=None))
        return self.answer(overview_table.as_document(self.access.organisation, rows))


class PlantReport(DocumentView):
    query_serializer = StepsSerializer

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> HttpResponseBase:
        plant = self.access.get(Plant, pk)
        return self.answer(production.on_period(plant, None, **self.filters()))


class StreamReport(DocumentView):
    query_serializer = StepsSerializer

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> HttpResponseBase:
        stream = self.access.get(Stream, pk)
        return self.answer(production.on_period(stream.plant, stream, **self.filters()))


class BatchReport(DocumentView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> HttpResponseBase:
        batch = self.access.get(Batch, pk)
        return self.answer(production.on_batch(batch))


class AgreementReport(DocumentView):
    query_serializer = SelectionSerializer

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> HttpResponseBase:
        """Camera against lab."""
        self.access.require_anywhere(Action.VIEW)
        return self.answer(validation.against_lab(self.access, self._selection()))

    def _selection(self) -> validation.Selection:
        """Read the query string, with each id replaced by its row. A foreign one answers 404."""
        query = self.filters()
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
