from tests.released.sites import ReleasedSite
from tests.services import empty_site


def estimated_frames(site):
    return {estimate["frame"] for estimate in site.listed("estimates/")}


def test_a_released_backup_restores_whole(release, tmp_path):
    with empty_site() as services:
        site = ReleasedSite(release, tmp_path, services)
        restored = site.server.command("restore", str(release / "backup.tar"))
        assert restored.returncode == 0, restored.stderr
        audit = site.server.command("audit-storage", "--deep")
        assert audit.returncode == 0, audit.stdout + audit.stderr
        with site.serving():
            for topic in ("estimates", "rollups", "training_runs", "lists", "alerts"):
                assert site.changes(topic) == []
            assert site.changed_comparisons() == []
            assert site.changed_files() == []
            queued = set(site.facts["queued"]["frames"])
            site.server.until(lambda: queued <= estimated_frames(site))
            assert site.send("calibrated")["status"] == "ok"
            assert site.jobs("failed") == 0
