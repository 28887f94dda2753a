"""Getting the agent onto a plant's PC: its commands, its token and its wheel."""

from datetime import timedelta

from django.core.signing import BadSignature, TimestampSigner
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from beltlab.accounts.access import Access, Action
from beltlab.accounts.models import Role
from beltlab.accounts.tokens import issue_token
from beltlab.agent_package.building import agent_wheel, wheel_name
from beltlab.agent_package.contents import agent_version
from beltlab.streams.models import Stream
from frontend.agent_commands import for_linux, for_windows
from frontend.pages import page

LINK_LASTS = timedelta(days=7)
SALT = "agent-wheel"


@require_http_methods(["GET", "POST"])
@never_cache
@page
def commands(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Show how to install the agent. A POST also makes a token, which an upgrade does not need."""
    stream = access.get(Stream, pk, Action.CONFIGURE)
    token = ""
    if request.method == "POST":
        token = issue_token(f"camera of {stream}", Role.DEVICE, stream.plant, access.name)
    server = request.build_absolute_uri(reverse("overview")).rstrip("/")
    wheel_url = request.build_absolute_uri(_signed_wheel_path())
    context = {
        "stream": stream,
        "has_token": bool(token),
        "version": agent_version(),
        "link_lasts_days": LINK_LASTS.days,
        "linux": for_linux(wheel_url, server, stream.pk, token),
        "windows": for_windows(wheel_url, server, stream.pk, token),
        "url": request.build_absolute_uri(reverse("api:frames", args=[pk])),
    }
    return render(request, "device_token.html", context)


@require_safe
@never_cache
def wheel(request: HttpRequest, name: str) -> HttpResponse:
    """Give the wheel to whoever has a fresh link, since pip cannot sign in.

    It holds no tenant's data, but a stranger should get neither the code nor its version. The link
    opens nothing else, so it may stay in pip's records, as a token should not.
    """
    try:
        TimestampSigner(salt=SALT).unsign(request.GET.get("key", ""), max_age=LINK_LASTS)
    except BadSignature:
        return _refusal("This link is incomplete, or has expired.", status=403)
    if name != wheel_name():
        return _refusal("This server has another version by now.", status=404)
    return HttpResponse(agent_wheel(), content_type="application/zip")


def _signed_wheel_path() -> str:
    key = TimestampSigner(salt=SALT).sign("wheel")
    return f"{reverse('agent-wheel', args=[wheel_name()])}?key={key}"


def _refusal(cause: str, status: int) -> HttpResponse:
    text = f"{cause} Copy the command from a stream's set-up page again.\n"
    return HttpResponse(text, content_type="text/plain", status=status)
