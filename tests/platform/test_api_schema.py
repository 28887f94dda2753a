"""Schemathesis against the OpenAPI schema, with ids that exist as well as with its own."""

import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, settings

from beltlab.accounts.models import Role
from beltlab.accounts.tokens import issue_token
from tests.furnished import furnish


def test_no_request_that_the_schema_suggests_gives_a_server_error(site, request, monkeypatch):
    monkeypatch.setattr("beltlab.reports.issuing.as_pdf", lambda document, footer: b"%PDF")
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
        request.addfinalizer(lambda signal=signal: signal.connect(close_old_connections))
    ids = furnish(site)
    headers = {"Authorization": f"Bearer {issue_token('test', Role.OWNER)}"}
    schema = schemathesis.openapi.from_wsgi("/api/schema/", get_wsgi_application())
    operations, answered = [result.ok() for result in schema.get_all_operations()], set()
    for operation in operations:
        modes = [
            operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
        ]

        @given(modes[0] | modes[1])
        @settings(max_examples=15, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
        def call(case):
            kind = case.path.split("/")[3]
            for pk in (None, ids[kind]) if "{id}" in case.path else (None,):
                if pk:
                    case.path_parameters = {"id": pk}
                status = case.call(headers=headers).status_code
                assert status < 500, case.as_curl_command()
                answered.add((case.operation.label, status // 100))

        call()
    assert len(operations) > 30 and sum(kind == 2 for _, kind in answered) > 20
