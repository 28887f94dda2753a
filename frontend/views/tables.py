"""The tidy tables, for a person who is signed in and has no token."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.translation import gettext as _

from beltlab import spreadsheets
from beltlab.accounts.access import Access
from beltlab.tables.csv_stream import table_response
from beltlab.tables.parameters import check_parameters
from beltlab.tables.rows import Table
from beltlab.tables.selection import Query
from estimators.errors import BadInput
from frontend.error_pages import error_page
from frontend.pages import page


@page
def download(request: HttpRequest, access: Access, table: Table) -> HttpResponseBase:
    """Hand out the API's table, with its texts guarded for the spreadsheet that will open it."""
    try:
        return table_response(table, access, _query_of(request, table), spreadsheets.kept_as_text)
    except BadInput as error:
        return error_page(request, _("This table cannot be made"), str(error), status=400)


def _query_of(request: HttpRequest, table: Table) -> Query:
    serializer = table.query_serializer(data=request.GET)
    check_parameters(request.GET, list(serializer.fields))
    if not serializer.is_valid():
        problems = [f"{name}: {' '.join(errors)}" for name, errors in serializer.errors.items()]
        raise BadInput(" ".join(problems))
    return dict(serializer.validated_data)
