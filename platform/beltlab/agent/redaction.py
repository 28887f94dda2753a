"""Keeps passwords out of the log and out of what is reported to the server."""

import logging
import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from beltlab.agent.config import AgentConfig

CREDENTIALS_IN_ANY_ADDRESS = r"(?<=://)[^/\s]*(?=@)"
SHORTEST_SECRET_PATH = 4
"""To hide a shorter one, such as "1", would garble every message."""


class RedactingFormatter(logging.Formatter):
    def __init__(self, config: AgentConfig, tokens: Iterable[str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(threadName)s: %(message)s")
        secrets = set(tokens)
        if config.mqtt and config.mqtt.password:
            secrets.add(config.mqtt.password)
        secrets |= {plc.password for plc in config.plc}
        for camera in config.camera:
            if camera.is_network:
                secrets |= _secrets_in(camera.source)
        secrets.discard("")
        # The longest first, since one secret may contain another.
        patterns = [re.escape(secret) for secret in sorted(secrets, key=len, reverse=True)]
        patterns.append(CREDENTIALS_IN_ANY_ADDRESS)
        self._pattern = re.compile("|".join(patterns))

    def redact(self, text: str) -> str:
        return self._pattern.sub("***", text)

    def format(self, record: logging.LogRecord) -> str:
        return self.redact(super().format(record))


def _secrets_in(address: str) -> set[str]:
    """Find the secrets in `rtsp://user:password@host/path`, however they may be spelt."""
    _scheme, _, rest = address.partition("://")
    credentials, _, location = rest.rpartition("@")
    _user, _, password = credentials.partition(":")
    _host, _, path = location.partition("/")
    secrets = {password, unquote(password), quote(password, safe="")}
    # Some cameras take the password in the path, so all after the host is kept quiet too.
    if len(path) >= SHORTEST_SECRET_PATH:
        secrets.add(path)
    return secrets
