"""Pages for requests that never reach a view."""

from django.http import HttpResponse
from django.template.loader import render_to_string


def error_page(title: str, advice: str, status: int) -> HttpResponse:
    """Make a page that needs neither a session nor the database."""
    content = render_to_string("error.html", {"title": title, "advice": advice})
    return HttpResponse(content, status=status)
