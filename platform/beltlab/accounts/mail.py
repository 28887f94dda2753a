"""Mail to people, and the links in it."""

import logging

from django.conf import settings
from django.core.mail import EmailMessage

from beltlab.languages.catalogue import machine_translation_note

log = logging.getLogger(__name__)


def can_mail_links() -> bool:
    """Tell whether there is a mail server, and an own address for links.

    A request's Host header will not do for that, since it is anyone's to choose.
    """
    return bool(settings.MAIL_IS_SET and settings.PUBLIC_URL)


def compose_mail(to: str, subject: str, *paragraphs: str) -> EmailMessage:
    """Make a plain mail of the paragraphs that are not empty."""
    # A line break in a plant's name must not start a new header.
    one_line_subject = " ".join(subject.split())
    body = "\n\n".join(
        paragraph for paragraph in (*paragraphs, machine_translation_note()) if paragraph
    )
    return EmailMessage(
        f"[Beltlab] {one_line_subject}",
        f"{body}\n",
        to=[to],
        headers={"Auto-Submitted": "auto-generated"},
    )


def send_now(message: EmailMessage) -> bool:
    """Send it without a job, and tell whether the mail server took it."""
    try:
        return bool(message.send())
    except (OSError, ValueError) as error:
        log.warning("The mail server did not take a message: %r", error)
        return False
