"""Keeps passwords out of the log and out of what is reported to the server."""

import logging
import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from beltlab.agent.config import Config


class Redaction(logging.Formatter):
    def __init__(self, config: Config, tokens: Iterable[str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(threadName)s: %(message)s")
        secrets = {*tokens, config.mqtt.password or "" if config.mqtt else ""}
        for address in (camera.source for camera in config.camera if camera.is_network):
            rest = address.partition("://")[2]
            password = rest.rpartition("@")[0].partition(":")[2]
            # Some cameras take the password in the path, so all after the host is kept quiet too.
            path = rest.rpartition("@")[2].partition("/")[2]
            secrets |= {
                password,
                unquote(password),
                quote(password, safe=""),
                path * (len(path) > 3),
            }
        known = sorted(filter(None, secrets), key=len, reverse=True)
        self._pattern = re.compile("|".join([*map(re.escape, known), r"(?<=://)[^/\s]*(?=@)"]))

    def clean(self, text: str) -> str:
        return self._pattern.sub("***", text)

    def format(self, record: logging.LogRecord) -> str:
        return self.clean(super().format(record))
