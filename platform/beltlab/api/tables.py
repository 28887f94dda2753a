"""The tidy tables, as CSV files that a program reads from their address."""

from typing import Any

from django.http import StreamingHttpResponse
from django.urls import URLPattern, path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from beltlab import spreadsheets
from beltlab.api.authentication import BasicToken, BearerToken
from beltlab.api.tenant_view import TenantView
from beltlab.tables.csv_stream import table_response
from beltlab.tables.rows import Table


def table_path(table: Table) -> URLPattern:
    """Make a table's view, at its address."""
    columns = ", ".join(table.row.__struct_fields__)

    class TableView(TenantView):
        authentication_classes = [BasicToken, BearerToken]
        query_serializer = table.query_serializer

        @extend_schema(
            description=f"{table.description}\n\nColumns: {columns}.",
            responses={(200, "text/csv"): OpenApiTypes.STR},
        )
        def get(self, request: Request) -> StreamingHttpResponse:
            return table_response(table, self.access, self.query, spreadsheets.without_formula)

        def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
            """Let `Accept: text/csv` through, although errors are in JSON."""
            return super().perform_content_negotiation(request, force=True)

    return path(f"tables/{table.name}.csv", TableView.as_view(), name=f"table-{table.name}")
