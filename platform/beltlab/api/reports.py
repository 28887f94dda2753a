"""The documents that the pages show, as JSON or as files."""

import io

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import QuerySet
from django.http import FileResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from beltlab.accounts.access import Action
from beltlab.accounts.models import Plant
from beltlab.api.serializers import FilterSerializer
from beltlab.api.views import TenantView
from beltlab.lab.models import Lab
from beltlab.registry.models import ModelVersion
from beltlab.reports import overview, production, validation
from beltlab.reports.documents import Document
from beltlab.reports.issuing import FORMATS, as_file
from beltlab.reports.models import Report
from beltlab.streams.models import Batch, Material, Stream
from beltlab.streams.periods import FIRST_DAY, LAST_DAY

_DAYS = [MinValueValidator(FIRST_DAY), MaxValueValidator(LAST_DAY)]


class FormSerializer(serializers.Serializer[None]):
    type = serializers.ChoiceField(["json", *FORMATS], default="json")
    table = serializers.CharField(default="", help_text="For a spreadsheet: the key of one table.")


class DaysSerializer(serializers.Serializer[None]):
    since = serializers.DateField(default=None, validators=_DAYS)
    until = serializers.DateField(default=None, validators=_DAYS, help_text="That day included.")


class StepsSerializer(DaysSerializer):
    by = serializers.ChoiceField(list(production.STEPS), required=False)


class SelectionSerializer(FilterSerializer, DaysSerializer):
    material = serializers.IntegerField(required=False)
    lab = serializers.IntegerField(required=False)
    version = serializers.IntegerField(required=False)


class ReportSerializer(serializers.ModelSerializer[Report]):
    class Meta:
        model = Report
        fields = ["id", "plant", "title", "subtitle", "issued_by", "issued_at"]


class DocumentView(TenantView):
    def answer(self, document: Document) -> HttpResponseBase:
        extension, table = self.checked(FormSerializer, self.request.query_params).values()
        if extension == "json":
            return Response(document.as_json())
        data = io.BytesIO(as_file(document, extension, table))
        return FileResponse(data, as_attachment=True, filename=f"report.{extension}")


class Overview(DocumentView):
    @extend_schema(parameters=[FormSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> HttpResponseBase:
        """Where each stream stands today, the most urgent first."""
        self.access.require_anywhere(Action.VIEW)
        return self.answer(
            overview.as_document(
                self.access.organisation, overview.overview_rows(self.access.all(Stream))
            )
        )


class PlantReport(DocumentView):
    @extend_schema(parameters=[StepsSerializer, FormSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> HttpResponseBase:
        plant = self.access.get(Plant, pk)
        return self.answer(
            production.on_period(plant, None, **self.checked(StepsSerializer, request.query_params))
        )


class StreamReport(DocumentView):
    @extend_schema(parameters=[StepsSerializer, FormSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> HttpResponseBase:
        stream = self.access.get(Stream, pk)
        return self.answer(
            production.on_period(
                stream.plant, stream, **self.checked(StepsSerializer, request.query_params)
            )
        )


class BatchReport(DocumentView):
    @extend_schema(parameters=[FormSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> HttpResponseBase:
        return self.answer(production.on_batch(self.access.get(Batch, pk)))


class AgreementReport(DocumentView):
    @extend_schema(parameters=[SelectionSerializer, FormSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> HttpResponseBase:
        """Camera against lab."""
        self.access.require_anywhere(Action.VIEW)
        wanted = self.checked(SelectionSerializer, request.query_params)
        for name, model in (("plant", Plant), ("stream", Stream), ("version", ModelVersion)):
            if name in wanted:
                wanted[name] = self.access.get(model, wanted[name])
        for name, shared in (("material", Material), ("lab", Lab)):
            if name in wanted:
                wanted[name] = get_object_or_404(
                    validation.seen_in(self.access, shared), pk=wanted[name]
                )
        return self.answer(validation.against_lab(self.access, validation.Selection(**wanted)))


class Issued(TenantView, ListAPIView[Report]):
    serializer_class = ReportSerializer

    def get_queryset(self) -> QuerySet[Report]:
        return self.access.all(Report)


class IssuedFile(TenantView):
    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})
    def get(self, request: Request, pk: int, extension: str) -> FileResponse:
        file = self.access.get(Report, pk).file(extension).open("rb")
        return FileResponse(file, as_attachment=True, filename=f"report-{pk}.{extension}")


urlpatterns = [
    path("overview/", Overview.as_view()),
    path("plants/<int:pk>/report/", PlantReport.as_view()),
    path("streams/<int:pk>/report/", StreamReport.as_view()),
    path("batches/<int:pk>/report/", BatchReport.as_view()),
    path("agreement/", AgreementReport.as_view()),
    path("reports/", Issued.as_view()),
    *(
        path(f"reports/<int:pk>/{name}/", IssuedFile.as_view(), {"extension": name})
        for name in ("pdf", "xlsx")
    ),
]
