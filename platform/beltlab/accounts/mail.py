"""Mail to people, and the links in it."""

import logging

from django.conf import settings
from django.core.mail import EmailMessage

log = logging.getLogger(__name__)


def can_mail_links() -> bool:
    """A link needs the server's own address: a request's Host header is anyone's to choose."""
    return bool(settings.MAIL_IS_SET and settings.PUBLIC_URL)


def letter(to: str, subject: str, *paragraphs: str) -> EmailMessage:
    """A line break in a plant's name must not start a new header."""
    return EmailMessage(
        f"[Beltlab] {' '.join(subject.split())}",
        "\n\n".join(filter(None, paragraphs)) + "\n",
        to=[to],
        headers={"Auto-Submitted": "auto-generated"},
    )


def send_now(message: EmailMessage) -> bool:
    """Whether the mail server took it."""
    try:
        return bool(message.send())
    except (OSError, ValueError) as error:
        log.warning("The mail server did not take a message: %r", error)
        return False
