"""The archive's `spools/`, and its backup, which is made just before the server stops."""

import hashlib
import signal
import sqlite3
import time
from contextlib import closing
from datetime import timedelta


def fill_spools(site, folder):
    """Cut the link while two agents run. Then start the one with --local again."""
    server = hashlib.sha256(site.server.url.encode()).hexdigest()[:12]
    spools = {
        stream: folder / f"{server}-stream-{site.streams[stream]['id']}.sqlite3"
        for stream in ("calibrated", "local")
    }
    at = [site.lately + timedelta(hours=2, seconds=10 * step) for step in range(4)]
    agents = [site.agent("calibrated", folder), site.agent("local", folder)]
    try:
        site.drop("local", 28, at[0])
        wait_for_rows(spools["local"], "FROM frames WHERE state = 'kept'", 1)
        wait_for_rows(spools["calibrated"], "FROM notes WHERE key = 'time_zone'", 1)
        backup = site.server.command("backup", str(folder.parent / "backup.tar"))
        assert backup.returncode == 0, backup.stderr
        site.server.stop()
        unsent = {
            "calibrated": [site.drop("calibrated", 28 + step, at[step]) for step in (1, 2, 3)],
            "local": [site.drop("local", 28 + step, at[step]) for step in (1, 2)],
        }
        wait_for_rows(spools["calibrated"], "FROM frames WHERE state = 'new'", 3)
        wait_for_rows(spools["local"], "FROM frames WHERE state = 'measured'", 2)
        stop_agent(agents.pop())
        agents.append(site.agent("local", folder))
        unsent["local"].append(site.drop("local", 31, at[3]))
        wait_for_rows(spools["local"], "FROM frames WHERE state = 'new'", 1)
    finally:
        for agent in agents:
            stop_agent(agent)
    for spool in spools.values():
        hide_folder(spool, site.scratch)
    return {name: {"file": spools[name].name, "unsent": names} for name, names in unsent.items()}


def wait_for_rows(spool, query, count):
    deadline = time.monotonic() + 120
    while count_rows(spool, query) != count:
        assert time.monotonic() < deadline, (spool, query)
        time.sleep(0.2)


def count_rows(spool, query):
    """Give None while the agent has not yet made its spool."""
    try:
        with closing(sqlite3.connect(f"file:{spool}?mode=rw", uri=True)) as database:
            return database.execute(f"SELECT COUNT(*) {query}").fetchone()[0]
    except sqlite3.OperationalError:
        return None


def stop_agent(agent):
    agent.send_signal(signal.SIGINT)
    agent.wait(30)


def hide_folder(spool, folder):
    """Rename the files that a spool has read. Nothing else that the release wrote is changed."""
    with closing(sqlite3.connect(spool, isolation_level=None)) as database:
        renaming = "UPDATE seen SET path = CAST(REPLACE(CAST(path AS TEXT), ?, '/srv') AS BLOB)"
        database.execute(renaming, [str(folder.resolve())])
        database.execute("VACUUM")
