"""Webhooks, and what became of the calls to them."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.alerts.models import Delivery, Webhook
from beltlab.alerts.webhooks import add_webhook, remove_webhook, replace_secret, send_test
from estimators.errors import BadInput
from frontend.forms.people import WebhookForm
from frontend.pages import answer_poll, page

CALLS_A_PAGE = 25


@never_cache
@page
def webhooks(request: HttpRequest, access: Access) -> HttpResponse:
    access.require_anywhere(Action.ADMINISTER)
    form = WebhookForm(access, request.POST or None)
    if form.is_valid():
        try:
            return _show_secret(request, add_webhook(access, **form.cleaned_data))
        except BadInput as error:
            form.add_error("url", str(error))
    latest = Delivery.objects.filter(webhook=OuterRef("pk")).order_by("-pk").values("state")[:1]
    listed = access.all(Webhook, Action.ADMINISTER).select_related("plant").order_by("pk")
    context = {"form": form, "webhooks": listed.annotate(state=Subquery(latest))}
    return render(request, "organisation/webhooks.html", context)


@page
def webhook(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    webhook = access.get(Webhook, pk, Action.ADMINISTER)
    calls = webhook.deliveries.select_related("alert").prefetch_related("attempts").order_by("-pk")
    testing = calls.filter(event=Delivery.Event.TEST, state=Delivery.State.WAITING).exists()
    poll_response = answer_poll(request, testing)
    if poll_response:
        return poll_response
    shown = Paginator(calls, CALLS_A_PAGE).get_page(request.GET.get("page"))
    context = {"webhook": webhook, "deliveries": shown, "testing": testing}
    return render(request, "organisation/webhook.html", context)


@require_POST
@page
def send_test_call(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    send_test(access.get(Webhook, pk, Action.ADMINISTER))
    return redirect("webhook", pk)


@require_POST
@never_cache
@page
def new_secret(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    webhook = access.get(Webhook, pk, Action.ADMINISTER)
    replace_secret(webhook, access.name)
    return _show_secret(request, webhook)


@require_POST
@page
def remove(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    remove_webhook(access.get(Webhook, pk, Action.ADMINISTER), access.name)
    messages.success(request, _("The webhook is removed."))
    return redirect("webhooks")


def _show_secret(request: HttpRequest, webhook: Webhook) -> HttpResponse:
    context = {"webhook": webhook, "secret": webhook.secret}
    return render(request, "organisation/webhook_secret.html", context)
