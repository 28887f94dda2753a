import json
import logging
import sys

import pytest

from beltlab.jobs.outages import StorageDown
from beltlab.runtime.logs import BriefOutages, JsonLines, PlainLines


def record_of(error):
    try:
        raise error
    except Exception:
        return logging.LogRecord("a", logging.ERROR, "", 0, "Saw %s", (error,), sys.exc_info())


@pytest.mark.parametrize("formatter", [PlainLines, JsonLines])
@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("postgres://beltlab:hush@db/beltlab", "@db/beltlab"),
        ("redis://:hush@valkey:6379/0", "@valkey:6379/0"),
        ("/welcome/?key=hush", "/welcome/"),
        ("/join/hush/", "/join/"),
        ("/accounts/password/reset/key/1-hush/", "/password/reset/key/"),
        ("Authorization: Bearer hush", "Bearer"),
        ("the token blt_hush is unknown", "is unknown"),
        ("the provider refused a-long-hush", "refused"),
    ],
)
def test_secrets_are_in_neither_message_nor_traceback(formatter, text, kept, monkeypatch):
    monkeypatch.setenv("BELTLAB_OIDC_CLIENT_SECRET", "a-long-hush")
    line = formatter().format(record_of(ValueError(text)))
    assert "hush" not in line
    assert line.count(kept) == 2


def test_an_outage_takes_one_line_and_a_fault_keeps_its_traceback():
    outage = record_of(StorageDown("no\nanswer"))
    fault = record_of(ValueError("bad"))
    assert BriefOutages().filter(outage)
    assert BriefOutages().filter(fault)
    assert "traceback" not in json.loads(JsonLines().format(outage))
    assert "traceback" in json.loads(JsonLines().format(fault))


def test_a_request_is_logged_with_its_route_and_organisation(site, caplog):
    with caplog.at_level(logging.INFO, "beltlab"):
        site.api().get("/api/v1/plants/?cursor=")
    line = json.loads(JsonLines().format(caplog.records[-1]))
    assert line["route"] == "/api/v1/plants/"
    assert line["status"] == 200
    assert line["organisation"] == site.organisation.pk
