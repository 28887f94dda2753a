"""`beltlab serve`: the whole product on one machine."""

import os
import socket
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPConnection

from beltlab.cli.database import open_database, prepare_storage, start_safely
from beltlab.cli.supervisor import supervise
from estimators.errors import BadInput

WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def run(arguments: Namespace) -> None:
    check_address(arguments)
    start_safely()
    open_database()
    prepare_storage()
    from django.conf import settings

    from beltlab.accounts.first_visit import needs_owner, welcome_key

    def greeting(address: str) -> str:
        lines = [f"Beltlab is running at {address}/", f"Its data is in {settings.HOME}."]
        if needs_owner():
            key = "" if settings.LOCAL_ONLY else f"?key={welcome_key()}"
            lines.append(f"Create the owner at {address}/welcome/{key}")
        return "\n".join(lines)

    serve(arguments, greeting)


def check_address(arguments: Namespace) -> None:
    """Find out that the port is taken before any slow work, not after it."""
    os.environ["BELTLAB_HOST"] = arguments.host
    family = socket.AF_INET6 if ":" in arguments.host else socket.AF_INET
    try:
        probe = socket.create_server((arguments.host, arguments.port), family=family)
    except (OSError, OverflowError):
        raise BadInput(
            f"Cannot listen on {arguments.host}, port {arguments.port}. If another program has "
            "that port, choose one with --port."
        ) from None
    arguments.host, arguments.port = probe.getsockname()[:2]
    probe.close()


def serve(arguments: Namespace, greeting: Callable[[str], str]) -> None:
    """Print the greeting once the web server answers, and run until Ctrl-C."""
    from django.conf import settings

    host, port = WILDCARDS.get(arguments.host, arguments.host), arguments.port
    address = settings.PUBLIC_URL or f"http://{f'[{host}]' if ':' in host else host}:{port}"
    greeted = False

    def greet() -> None:
        nonlocal greeted
        if not greeted and _answers(host, port):
            print(f"{greeting(address)}\nPress Ctrl-C to stop.", flush=True)
            greeted = True

    web = ["web", "--host", arguments.host, "--port", str(port)]
    supervise([web, ["worker", "cpu"], ["worker", "train"], ["scheduler"]], greet)


def _answers(host: str, port: int) -> bool:
    connection = HTTPConnection(host, port, timeout=1)
    with suppress(OSError):
        connection.request("GET", "/healthz", headers={"Host": "localhost"})
        with connection.getresponse() as response:
            return response.status == 200
    return False
