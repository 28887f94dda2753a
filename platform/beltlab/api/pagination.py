from rest_framework.pagination import CursorPagination


class InOrderOfArrival(CursorPagination):
    """A cursor costs the same on the last page as on the first, and skips no new row."""

    ordering = "id"
    page_size = 500
    page_size_query_param = "page_size"
    max_page_size = 5000
