"""Each test is another organisation on the same server."""

from uuid import uuid4

import pytest

from tests.servers import Server
from tests.services import empty_site


class Customer:
    """An organisation, which exists from its first stream on."""

    def __init__(self, server):
        self._server = server
        self._name = f"org-{uuid4().hex[:6]}"
        self.url = server.url

    def provision(self, quantity, *options, stream=None):
        # Of two organisations on a command line, the last one counts.
        return self._server.provision(quantity, *options, "--org", self._name, stream=stream)

    def sign_in(self, page, role):
        email = f"{role}@{self._name}.example"
        added = self._server.command("add-user", email, "--org", self._name, "--role", role)
        page.goto(self.url)
        page.get_by_label("Email").fill(email)
        page.get_by_label("Password").fill(added.stdout.split()[-1])
        page.get_by_role("button", name="Sign in").click()


@pytest.fixture(scope="package")
def shared_server(tmp_path_factory):
    with empty_site() as environment:
        server = Server(tmp_path_factory.mktemp("server"), environment)
        yield server.start()
        if server.is_running:
            server.stop()


@pytest.fixture
def customer(shared_server):
    return Customer(shared_server)
