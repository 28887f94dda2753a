"""Adding, testing and removing webhooks."""

import secrets

from django.db import transaction
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.accounts.audit import audit
from beltlab.accounts.models import Plant
from beltlab.alerts.addresses import check_url
from beltlab.alerts.deliveries import queue_webhook_calls
from beltlab.alerts.models import Delivery, Webhook
from estimators.errors import BadInput

MOST_A_PLANT = 5


@transaction.atomic
def add_webhook(access: Access, url: str, plant: Plant | None) -> Webhook:
    access.require(Action.ADMINISTER, plant.pk if plant else None)
    check_url(url)
    if Webhook.objects.filter(plant=plant).count() >= MOST_A_PLANT:
        raise BadInput(_("There are %d webhooks there already. Remove one first.") % MOST_A_PLANT)
    webhook = Webhook.objects.create(url=url, plant=plant, secret=_new_secret())
    audit(access.name, f"Added a webhook to {webhook.host}.", webhook.plant_id)
    return webhook


@transaction.atomic
def replace_secret(webhook: Webhook, who: str) -> None:
    webhook.secret = _new_secret()
    webhook.save(update_fields=["secret"])
    audit(who, f"Replaced the secret of the webhook to {webhook.host}.", webhook.plant_id)


@transaction.atomic
def remove_webhook(webhook: Webhook, who: str) -> None:
    webhook.delete()
    audit(who, f"Removed the webhook to {webhook.host}.", webhook.plant_id)


@transaction.atomic
def send_test(webhook: Webhook) -> None:
    """Queue a test call, unless one is under way."""
    tests = webhook.deliveries.filter(event=Delivery.Event.TEST)
    if not tests.filter(state=Delivery.State.WAITING).exists():
        queue_webhook_calls([webhook], Delivery.Event.TEST)


def _new_secret() -> str:
    return f"blw_{secrets.token_urlsafe(32)}"
