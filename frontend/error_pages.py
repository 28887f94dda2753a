"""Pages that say only why a request has no other answer."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string


def error_page(request: HttpRequest, title: str, advice: str, status: int) -> HttpResponse:
    return render(request, "error.html", {"title": title, "advice": advice}, status=status)


def bare_error_page(title: str, advice: str, status: int) -> HttpResponse:
    """Make one without the menu, for a request that has no session yet. It needs no database."""
    content = render_to_string("error.html", {"title": title, "advice": advice})
    return HttpResponse(content, status=status)
