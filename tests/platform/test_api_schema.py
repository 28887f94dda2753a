"""Schemathesis against the OpenAPI schema, with ids that exist as well as with its own."""

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, settings

from beltlab.accounts.models import Role
from beltlab.accounts.tokens import issue_token
from tests.furnished import furnish


@pytest.fixture
def connection_kept_open():
    """A WSGI request closes the connection, and with it the test's transaction."""
    request_started.disconnect(close_old_connections)
    request_finished.disconnect(close_old_connections)
    yield
    request_started.connect(close_old_connections)
    request_finished.connect(close_old_connections)


def statuses_of(operation, ids, headers):
    """Send valid and invalid requests to one operation, and fail on a server error."""
    statuses = set()
    valid = operation.as_strategy(generation_mode=schemathesis.GenerationMode.POSITIVE)
    invalid = operation.as_strategy(generation_mode=schemathesis.GenerationMode.NEGATIVE)

    def send(case):
        status = case.call(headers=headers).status_code
        assert status < 500, case.as_curl_command()
        statuses.add(status)

    @given(valid | invalid)
    @settings(max_examples=15, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    def send_with_both_ids(case):
        send(case)
        if "{id}" in case.path:
            kind_of_row = case.path.removeprefix("/api/v1/").split("/")[0]
            case.path_parameters = {"id": ids[kind_of_row]}
            send(case)

    send_with_both_ids()
    return statuses


def test_no_request_that_the_schema_suggests_gives_a_server_error(
    site, connection_kept_open, monkeypatch
):
    monkeypatch.setattr("beltlab.reports.issuing.as_pdf", lambda document, footer: b"%PDF")
    ids = furnish(site)
    headers = {"Authorization": f"Bearer {issue_token('test', Role.OWNER)}"}
    schema = schemathesis.openapi.from_wsgi("/api/schema/", get_wsgi_application())
    operations = [result.ok() for result in schema.get_all_operations()]
    succeeded = []
    for operation in operations:
        statuses = statuses_of(operation, ids, headers)
        if any(200 <= status < 300 for status in statuses):
            succeeded.append(operation)
    assert len(operations) > 30
    assert len(succeeded) > 20
