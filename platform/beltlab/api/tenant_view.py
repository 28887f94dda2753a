"""What all views of the API share."""

from functools import cached_property
from typing import Any, cast

from rest_framework.generics import GenericAPIView
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.serializers import Serializer

from beltlab.accounts.access import Access
from beltlab.api.pagination import InOrderOfArrival
from beltlab.tables.parameters import check_parameters

READING_METHODS = ("GET", "HEAD", "OPTIONS")


# It has no docstring, since the schema would publish that for every view without its own.
class TenantView(GenericAPIView[Any]):
    query_serializer: type[Serializer[None]] | None = None
    """Holds all the parameters of a GET, but for a list's paging. Any other is refused.

    `schema.py` publishes these same ones.
    """

    @property
    def access(self) -> Access:
        return cast(Access, self.request.auth)

    @cached_property
    def query(self) -> dict[str, Any]:
        """The query string's values. What is wrong with them answers 400."""
        assert self.query_serializer
        return _validated(self.query_serializer(data=self.request.query_params))

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        known = self._parameter_names() if request.method in READING_METHODS else []
        check_parameters(request.query_params, known)

    def checked_body(self, serializer_class: type[Serializer[None]]) -> dict[str, Any]:
        """Validate the request's body. What is wrong with it answers 400."""
        return _validated(serializer_class(data=self.request.data))

    def _parameter_names(self) -> list[str]:
        names: list[str] = []
        if self.query_serializer:
            names += self.query_serializer._declared_fields
        if isinstance(self, ListModelMixin):
            names += [InOrderOfArrival.cursor_query_param, InOrderOfArrival.page_size_query_param]
        return names


def _validated(serializer: Serializer[None]) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)
