import hashlib
import shutil
import subprocess

import pytest

from tests.released.sites import ReleasedSite
from tests.servers import PROGRAM


@pytest.fixture(scope="module")
def served(release, tmp_path_factory):
    site = ReleasedSite(release, tmp_path_factory.mktemp("served")).unpack()
    with site.serving():
        yield site


@pytest.mark.parametrize(("stream", "options"), [("calibrated", []), ("local", ["--local"])])
def test_the_agent_sends_all_of_a_released_spool(served, tmp_path, stream, options):
    """Of the frames for --local, two were measured before the upgrade and one was not."""
    spool = served.facts["spools"][stream]
    pk = served.streams[stream]
    url = served.server.url
    # The name that the release would have given it for this server's address.
    name = f"{hashlib.sha256(url.encode()).hexdigest()[:12]}-stream-{pk}.sqlite3"
    for folder in ("agent", "camera"):
        (tmp_path / folder).mkdir()
    shutil.copy(served.release / "spools" / spool["file"], tmp_path / "agent" / name)
    variables = {"BELTLAB_HOME": str(tmp_path), "BELTLAB_TOKEN": served.facts["token"]}
    agent = subprocess.run(
        [*PROGRAM, "agent", "--server", url, "--stream", str(pk), "camera", "--once", *options],
        env=served.server.environment | variables,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert agent.returncode == 0, agent.stderr

    def estimates_of_spool():
        return [row for row in served.estimates(stream) if row["image"] in spool["unsent"]]

    served.server.until(lambda: len(estimates_of_spool()) >= len(spool["unsent"]))
    estimates = estimates_of_spool()
    assert sorted(estimate["image"] for estimate in estimates) == spool["unsent"]
    assert {estimate["status"] for estimate in estimates} == {"ok"}
