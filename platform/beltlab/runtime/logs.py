"""Log lines, as text or as JSON, with the secrets taken out."""

import json
import logging
import os
import re
from datetime import UTC, datetime

from beltlab.jobs.outages import is_outage

SECRET_VARIABLE = re.compile(r"BELTLAB_\w*(SECRET|TOKEN|PASSWORD|KEY)\w*")
SHORTEST_SECRET = 8
"""Hiding a shorter value would blot out ordinary words, and so give it away."""
SECRET_SHAPES = (
    r"(?<=://)[^/\s]*(?=@)",  # The name and password in an address.
    r"(?<=\S\?)[^\s\"]+",  # A query string.
    # The keys in links. Logging is set up before any address can be reversed.
    r"(?<=/join/)[^/\s\"]+",
    r"(?<=/password/reset/key/)[^/\s\"]+",
    r"(?<=/confirm-email/)[^/\s\"]+",
    r"(?<=[Bb]earer )[^\s'\"]+",  # An Authorization header.
    r"blt_[\w-]+",  # A token of the API.
)


def _secrets_in_environment() -> list[str]:
    """List their values, longest first, so that one which contains another is hidden whole."""
    secrets = []
    for name, value in os.environ.items():
        if SECRET_VARIABLE.fullmatch(name) and len(value) >= SHORTEST_SECRET:
            secrets.append(value)
    return sorted(secrets, key=len, reverse=True)


class PlainLines(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        patterns = list(SECRET_SHAPES)
        patterns += [re.escape(secret) for secret in _secrets_in_environment()]
        self._secrets = re.compile("|".join(patterns))

    def clean(self, text: str) -> str:
        """Replace every secret with stars."""
        return self._secrets.sub("***", text)

    def format(self, record: logging.LogRecord) -> str:
        return self.clean(super().format(record))


class JsonLines(PlainLines):
    """One JSON object a line.

    `extra={"fields": {...}}` adds to it. Other extras, such as the request, stay out.
    """

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        for key, value in line.items():
            if isinstance(value, str):
                line[key] = self.clean(value)
        return json.dumps(line)


class BriefOutages(logging.Filter):
    """A filter that cuts an outage's traceback to one line.

    An outage fails every request and job alike. A traceback for each would bury the log.
    """

    def filter(self, record: logging.LogRecord) -> bool:
        error = record.exc_info[1] if record.exc_info else None
        if error is not None and is_outage(error):
            message = record.getMessage()
            record.msg = "%s: %s"
            record.args = (message, in_one_line(error))
            record.exc_info = None
            record.exc_text = None
        return True


def in_one_line(error: BaseException) -> str:
    return " ".join(str(error).split())
