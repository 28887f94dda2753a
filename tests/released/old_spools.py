"""Today's agent on the spools that the released one has left."""

import hashlib
import shutil
import subprocess

from tests.servers import PROGRAM


def check_that_the_agent_sends_all(upgraded, stream, options):
    """Of the frames for --local, two were measured before the upgrade and one was not."""
    spool = upgraded.facts["spools"][stream]
    pk = upgraded.streams[stream]
    url = upgraded.server.url
    # The name that the release would have given it for this server's address.
    name = f"{hashlib.sha256(url.encode()).hexdigest()[:12]}-stream-{pk}.sqlite3"
    plant_pc = upgraded.home.parent / f"pc-{stream}"
    for folder in ("agent", "camera"):
        (plant_pc / folder).mkdir(parents=True)
    shutil.copy(upgraded.release / "spools" / spool["file"], plant_pc / "agent" / name)
    variables = {"BELTLAB_HOME": str(plant_pc), "BELTLAB_TOKEN": upgraded.facts["token"]}
    agent = subprocess.run(
        [*PROGRAM, "agent", "--server", url, "--stream", str(pk), "camera", "--once", *options],
        env=upgraded.server.environment | variables,
        cwd=plant_pc,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert agent.returncode == 0, agent.stderr

    def estimates_of_spool():
        return [row for row in upgraded.estimates(stream) if row["image"] in spool["unsent"]]

    upgraded.server.until(lambda: len(estimates_of_spool()) >= len(spool["unsent"]))
    estimates = estimates_of_spool()
    assert sorted(estimate["image"] for estimate in estimates) == spool["unsent"]
    assert {estimate["status"] for estimate in estimates} == {"ok"}
