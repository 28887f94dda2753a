"""Step 3 of an alert, for people: the job that mails it."""

import logging
import smtplib
import ssl
import time
from contextlib import suppress
from datetime import UTC

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.core.mail.backends.base import BaseEmailBackend
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.language import mail_language_of
from beltlab.accounts.mail import compose_mail
from beltlab.alerts.attempts import AttemptResult, ResultsByDeliveryId, record_attempts
from beltlab.alerts.models import Alert, Delivery
from beltlab.alerts.photos import photo_of
from beltlab.alerts.subscriptions import recipients
from beltlab.events import DeliveriesPostponed, announce
from beltlab.jobs.kinds import Commit
from beltlab.jobs.outages import StorageDown
from beltlab.languages.catalogue import speaking
from beltlab.languages.dates import minute_with_zone
from estimators.errors import BadInput

log = logging.getLogger(__name__)

PATIENCE_S = 4.0
"""For each answer of the server, and after this long no further mail of a batch is begun."""


def mail_alerts(delivery_ids: list[int]) -> Commit:
    """Make one attempt at each of the deliveries that still wait, as far as the time allows."""
    waiting = Delivery.objects.filter(pk__in=delivery_ids, state=Delivery.State.WAITING)
    results: ResultsByDeliveryId = {}
    mails: dict[int, EmailMessage] = {}
    photos: dict[Alert, bytes | None] = {}
    for delivery in waiting.select_related("alert__plant", "alert__organisation").order_by("pk"):
        alert = delivery.alert
        # Asked again at each attempt, since a retry may come hours after they have left.
        if not settings.MAIL_IS_SET or alert is None or delivery.email not in recipients(alert):
            outcome = _("This person no longer gets this alert.")
            results[delivery.pk] = AttemptResult(outcome, final=True)
            continue
        if alert not in photos:
            photos[alert] = _photo_if_readable(alert)
        with speaking(mail_language_of(delivery.email)):
            mails[delivery.pk] = _compose(alert, delivery.email, photos[alert])
    if mails:
        results |= _send_all(mails)

    def commit() -> None:
        record_attempts(results)
        not_tried = mails.keys() - results.keys()
        announce(DeliveriesPostponed(not_tried, by_webhook=False, until=timezone.now()))

    return commit


def _photo_if_readable(alert: Alert) -> bytes | None:
    """Fetch the alert's photo. A fault of the storage must not hold the mail back."""
    try:
        return photo_of(alert)
    except (OSError, StorageDown, BadInput) as error:
        log.warning("An alert is mailed without its photo: %r", error)
        return None


def _compose(alert: Alert, to: str, photo: bytes | None) -> EmailMessage:
    place = alert.plant or alert.organisation
    zone = alert.plant.zone if alert.plant else UTC
    since = minute_with_zone(alert.started_at.astimezone(zone))

    paragraphs = []
    if alert.organisation.simulated:
        paragraphs.append(_("Simulated data."))
    paragraphs.append(alert.shown_title)
    paragraphs.append(alert.shown_detail)
    paragraphs.append(_("%(place)s, since %(time)s.") % {"place": place, "time": since})
    if photo:
        paragraphs.append(_("The photo is attached."))
    elif alert.frame_id is not None:
        paragraphs.append(
            _("The photo is not on the server. The alert's page shows it if the plant sends it.")
        )
    if settings.PUBLIC_URL:
        paragraphs.append(settings.PUBLIC_URL + reverse("alert", args=[alert.pk]))
    paragraphs.append(_("Choose which alerts you get by mail on your account's page in Beltlab."))

    message = compose_mail(to, f"{place}: {alert.shown_title}", *paragraphs)
    if photo:
        message.attach("photo.jpg", photo, "image/jpeg")
    return message


def _send_all(mails: dict[int, EmailMessage]) -> ResultsByDeliveryId:
    """Send over one connection, so that a dead server costs one wait and not one for each person.

    The mails for which no time was left have no result.
    """
    results: ResultsByDeliveryId = {}
    deadline = time.monotonic() + PATIENCE_S
    connection = get_connection(timeout=PATIENCE_S)
    try:
        connection.open()
        for delivery_id, message in mails.items():
            results[delivery_id] = _send_one(connection, message)
            if time.monotonic() > deadline:
                break
    except (OSError, UnicodeError) as error:  # smtplib sends only passwords in ASCII.
        log.warning("Could not mail alerts: %r", error)
        failure = AttemptResult(_why_no_mail(error))
        for delivery_id in mails:
            results.setdefault(delivery_id, failure)
    with suppress(OSError):
        connection.close()
    return results


def _why_no_mail(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return _("The mail server's certificate is not trusted. Tell whoever runs Beltlab.")
    return _("The mail server did not work. Tell whoever runs Beltlab.")


def _send_one(connection: BaseEmailBackend, message: EmailMessage) -> AttemptResult:
    """Send one mail. A fault of the server as a whole raises `OSError`."""
    try:
        connection.send_messages([message])
    except (smtplib.SMTPRecipientsRefused, smtplib.SMTPDataError, ValueError) as error:
        log.warning("The mail server refused an alert: %r", error)
        return AttemptResult(_("The mail server refused it. Check the address."))
    return AttemptResult(_("The mail server took it."), delivered=True)
