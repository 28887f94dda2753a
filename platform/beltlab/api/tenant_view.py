"""What all views of the API share."""

from typing import Any, cast

from rest_framework.generics import GenericAPIView
from rest_framework.serializers import Serializer

from beltlab.accounts.access import Access


# It has no docstring, since the schema would publish that for every view without its own.
class TenantView(GenericAPIView[Any]):
    @property
    def access(self) -> Access:
        return cast(Access, self.request.auth)

    def checked_body(self, serializer_class: type[Serializer[None]]) -> dict[str, Any]:
        """Validate the request's body. What is wrong with it answers 400."""
        return _validated(serializer_class(data=self.request.data))

    def checked_query(self, serializer_class: type[Serializer[None]]) -> dict[str, Any]:
        """Validate the query string. What is wrong with it answers 400."""
        return _validated(serializer_class(data=self.request.query_params))


def _validated(serializer: Serializer[None]) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)
