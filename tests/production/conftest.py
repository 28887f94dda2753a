"""Production as an operator runs it: real services on loopback, and each process by itself."""

import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.journeys.peers import program
from tests.production.stack import Services, Stack
from tests.services import empty_site


@pytest.fixture(scope="session")
def services():
    """PostgreSQL, Valkey and S3 of these tests' own, since some of them kill these."""
    if not any(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        program("initdb")
    for name in ("valkey-server", "weed", "curl"):
        program(name)
    # Not under pytest's folder, which PostgreSQL's user cannot enter.
    services = Services(Path(tempfile.mkdtemp(prefix="beltlab-services-")))
    try:
        services.do("start")
        yield services
    finally:
        subprocess.run([services.script, "crash", services.folder], check=False)
        shutil.rmtree(services.folder)


@pytest.fixture
def stack(services, tmp_path):
    """An empty site on safe settings, not yet migrated nor started."""
    services.do("start")
    with empty_site(services.variables()) as variables:
        safe = {
            "BELTLAB_PRODUCTION": "true",
            "BELTLAB_URL": "https://localhost",
            "BELTLAB_SECRET_KEY": secrets.token_urlsafe(48),
            "BELTLAB_METRICS_TOKEN": secrets.token_urlsafe(24),
        }
        folder = tmp_path / "production"
        folder.mkdir()
        stack = Stack(folder, variables | safe)
        try:
            yield stack
        finally:
            stack.end()
            services.do("start")
