"""How Beltlab talks to the mail server, where Django's defaults would not do."""

import smtplib
from typing import Any

from django.core.mail.backends.smtp import EmailBackend


class MailClient(EmailBackend):
    """Greets with its IP address if the machine has no full name, as in a container.

    Django would give the bare name, which strict servers refuse (RFC 5321, 4.1.4).
    """

    @property
    def connection_class(self) -> Any:
        return self._connect

    def _connect(self, host: str, port: int, **options: Any) -> smtplib.SMTP:
        connection = super().connection_class(host, port, **options)
        if connection.sock and "." not in connection.local_hostname:
            own_ip_address = connection.sock.getsockname()[0]
            connection.local_hostname = _address_literal(own_ip_address)
        return connection


def _address_literal(ip_address: str) -> str:
    if ":" in ip_address:
        return f"[IPv6:{ip_address}]"
    return f"[{ip_address}]"
