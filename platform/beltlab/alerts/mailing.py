"""Mailing alerts."""

import logging
import smtplib
import time
from contextlib import suppress
from datetime import UTC
from functools import cache

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.mail import letter
from beltlab.alerts.deliveries import DeliveryResult, record_results
from beltlab.alerts.models import Alert, Delivery
from beltlab.alerts.photos import photo_of
from beltlab.alerts.subscriptions import recipients
from beltlab.events import DeliveriesPostponed, announce
from beltlab.jobs.kinds import Commit
from beltlab.jobs.outages import StorageDown
from estimators.errors import BadInput

log = logging.getLogger(__name__)

PATIENCE_S = 4.0
"""For each answer of the server, and after this long no further mail of a batch is begun."""


def mail_alerts(delivery_ids: list[int]) -> Commit:
    waiting = Delivery.objects.filter(pk__in=delivery_ids, state=Delivery.State.WAITING)
    outcomes: dict[int, DeliveryResult] = {}
    letters: dict[int, EmailMessage] = {}
    photo_once = cache(_photo_if_readable)
    for mail in waiting.select_related("alert__plant", "alert__organisation").order_by("pk"):
        if settings.MAIL_IS_SET and mail.alert and mail.email in recipients(mail.alert):
            letters[mail.pk] = _written(mail.alert, mail.email, photo_once(mail.alert))
        else:
            outcomes[mail.pk] = DeliveryResult(
                _("This person no longer gets this alert."), final=True
            )
    if letters:
        outcomes |= _send(letters)

    def commit() -> None:
        record_results(outcomes)
        not_tried = letters.keys() - outcomes.keys()
        announce(DeliveriesPostponed(not_tried, by_webhook=False, until=timezone.now()))

    return commit


def _send(letters: dict[int, EmailMessage]) -> dict[int, DeliveryResult]:
    """Over one connection, so that a dead server costs one wait and not one for each person."""
    outcomes, deadline = {}, time.monotonic() + PATIENCE_S
    connection = get_connection(timeout=PATIENCE_S)
    try:
        connection.open()
        for pk, message in letters.items():
            try:
                connection.send_messages([message])
                outcomes[pk] = DeliveryResult(_("The mail server took it."), delivered=True)
            except (smtplib.SMTPRecipientsRefused, smtplib.SMTPDataError, ValueError) as error:
                log.warning("The mail server refused an alert: %r", error)
                outcomes[pk] = DeliveryResult(_("The mail server refused it. Check the address."))
            if time.monotonic() > deadline:
                break
    except OSError as error:
        log.warning("Could not mail alerts: %r", error)
        failed = DeliveryResult(_("The mail server did not work. Tell whoever runs Beltlab."))
        outcomes = dict.fromkeys(letters, failed) | outcomes
    with suppress(OSError):
        connection.close()
    return outcomes


def _photo_if_readable(alert: Alert) -> bytes | None:
    """Fetch the alert's photo. A fault of the storage must not hold the mail back."""
    try:
        return photo_of(alert)
    except (OSError, StorageDown, BadInput) as error:
        log.warning("An alert is mailed without its photo: %r", error)
        return None


def _about_photo(alert: Alert, photo: bytes | None) -> str:
    if alert.frame_id is None:
        return ""
    if photo:
        return _("The photo is attached.")
    return _("The photo is not on the server. The alert's page shows it if the plant sends it.")


def _written(alert: Alert, to: str, photo: bytes | None) -> EmailMessage:
    place = alert.plant or alert.organisation
    since = alert.started_at.astimezone(alert.plant.zone if alert.plant else UTC)
    link = settings.PUBLIC_URL and f"{settings.PUBLIC_URL}{reverse('alert', args=[alert.pk])}"
    message = letter(
        to,
        f"{place}: {alert.title}",
        _("Simulated data.") if alert.organisation.simulated else "",
        alert.title,
        alert.detail,
        _("%(place)s, since %(time)s.") % {"place": place, "time": f"{since:%Y-%m-%d %H:%M %Z}"},
        _about_photo(alert, photo),
        link,
        _("Choose which alerts you get by mail on your account's page in Beltlab."),
    )
    if photo:
        message.attach("photo.jpg", photo, "image/jpeg")
    return message
