"""How views are described in the OpenAPI schema."""

from typing import Any

from drf_spectacular.openapi import AutoSchema


class WithQueryParameters(AutoSchema):
    def get_override_parameters(self) -> list[Any]:
        """Publish the parameters that `TenantView` lets through."""
        query_serializer = getattr(self.view, "query_serializer", None)
        if query_serializer and self.method == "GET":
            return [query_serializer]
        return []
