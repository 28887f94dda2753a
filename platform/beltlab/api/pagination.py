"""How the API's lists come in pages."""

from rest_framework.exceptions import NotFound
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request

from estimators.errors import BadInput


class InOrderOfArrival(CursorPagination):
    """A cursor costs the same on the last page as on the first, and skips no new row."""

    ordering = "id"
    page_size = 500
    page_size_query_param = "page_size"
    max_page_size = 5000

    def get_page_size(self, request: Request) -> int | None:
        """Refuse a size that REST framework would quietly replace with the usual one."""
        size = request.query_params.get(self.page_size_query_param)
        if size is not None and not (size.isdecimal() and size.strip("0")):
            raise BadInput("`page_size` must be a whole number above 0.")
        return super().get_page_size(request)

    def decode_cursor(self, request: Request) -> Cursor | None:
        cursor = super().decode_cursor(request)
        # A position that is no id would make the query fail.
        if cursor and cursor.position is not None and not str(cursor.position).isdecimal():
            raise NotFound(self.invalid_cursor_message)
        return cursor
