"""`beltlab serve`: the whole product on one machine."""

import os
import socket
from argparse import Namespace
from collections.abc import Callable
from http.client import HTTPConnection

from beltlab.cli.database import open_database, prepare_storage, start_safely
from beltlab.cli.supervisor import supervise
from estimators.errors import BadInput

LOOPBACK_OF_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}
# Not by `reverse`, which would load all pages into a process that only supervises.
WELCOME_PATH = "/welcome/"
HEALTH_PATH = "/healthz"


def run(arguments: Namespace) -> None:
    check_address(arguments)
    start_safely()
    open_database()
    prepare_storage()
    from django.conf import settings

    from beltlab.accounts.first_visit import needs_owner, welcome_key

    url = site_url(arguments)
    greeting = [f"Beltlab is running at {url}/", f"Its data is in {settings.HOME}."]
    if needs_owner():
        query = "" if settings.LOCAL_ONLY else f"?key={welcome_key()}"
        greeting.append(f"Create the owner at {url}{WELCOME_PATH}{query}")
    serve(arguments, greeting)


def check_address(arguments: Namespace) -> None:
    """Find out that the port is taken before any slow work, not after it.

    It puts what the system chose into `arguments`: an IP address for a name, and a port for 0.
    """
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


def site_url(arguments: Namespace) -> str:
    """Give the address at which people reach the site, without a slash at its end."""
    from django.conf import settings

    if settings.PUBLIC_URL:
        return settings.PUBLIC_URL
    host = _reachable_host(arguments)
    if ":" in host:
        host = f"[{host}]"  # IPv6.
    return f"http://{host}:{arguments.port}"


def _reachable_host(arguments: Namespace) -> str:
    return LOOPBACK_OF_WILDCARD.get(arguments.host, arguments.host)


def serve(
    arguments: Namespace, greeting: list[str], is_ready: Callable[[], bool] = lambda: True
) -> None:
    """Print the greeting's lines once all is ready and the site answers, and run until Ctrl-C."""
    has_greeted = False

    def greet_once_it_answers() -> None:
        nonlocal has_greeted
        if not has_greeted and is_ready() and _answers(_reachable_host(arguments), arguments.port):
            print("\n".join([*greeting, "Press Ctrl-C to stop."]), flush=True)
            has_greeted = True

    commands = [
        ["web", "--host", arguments.host, "--port", str(arguments.port)],
        ["worker", "cpu"],
        ["worker", "large"],
        ["worker", "train"],
        ["scheduler"],
    ]
    supervise(commands, each_tick=greet_once_it_answers)


def _answers(host: str, port: int) -> bool:
    connection = HTTPConnection(host, port, timeout=1)
    try:
        connection.request("GET", HEALTH_PATH, headers={"Host": "localhost"})
        with connection.getresponse() as response:
            return response.status == 200
    except OSError:
        return False
