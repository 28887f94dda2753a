"""The released site under today's server.

It is one test with subtests. Upgrading takes a minute, which each of pytest's processes would spend
on a fixture, and the later steps change the site.
"""

from tests.released import kept_history, moving_on, old_spools
from tests.released.sites import ReleasedSite

CALIBRATED = ["calibrated", "local", "fine-tuned", "challenged", "mass", "copper"]


def test_a_released_site_keeps_its_history_and_moves_on(release, tmp_path, beltlab, subtests):
    site = ReleasedSite(release, tmp_path).unpack()

    def check(function, *arguments):
        with subtests.test(function.__name__, arguments=repr(arguments)):
            function(site, *arguments)

    with site.serving():
        site.settle()
        check_history(check, beltlab)
        check_work(check)
        check_moving_on_to_network_2(check)
        check(old_spools.check_that_the_agent_sends_all, "calibrated", [])
        check(old_spools.check_that_the_agent_sends_all, "local", ["--local"])


def check_history(check, beltlab):
    for topic in ("estimates", "rollups", "training_runs", "lists", "alerts"):
        check(kept_history.check_that_what_was_stored_reads_as_before, topic)
    check(kept_history.check_that_no_comparison_is_lost_or_blank)
    check(kept_history.check_that_each_batch_keeps_its_verdict)
    check(kept_history.check_that_images_and_issued_reports_are_the_same_bytes)
    check(kept_history.check_that_the_storage_is_whole)
    for stream in CALIBRATED:
        check(kept_history.check_that_a_stored_model_gives_its_answers, stream, beltlab)
    check(kept_history.check_that_the_owner_can_open_the_main_pages)
    for stream in ("calibrated", "uncalibrated", "fine-tuned"):
        check(kept_history.check_that_an_old_frame_shows_its_outlines, stream)


def check_work(check):
    check(kept_history.check_that_the_queued_jobs_get_done)
    check(kept_history.check_that_a_frame_whose_roll_up_was_queued_is_rolled_up)
    check(kept_history.check_that_no_job_fails)
    for stream in (*CALIBRATED, "uncalibrated"):
        check(kept_history.check_that_a_new_frame_gets_an_estimate, stream)


def check_moving_on_to_network_2(check):
    check(moving_on.check_that_each_calibrated_stream_with_images_gets_one_challenger)
    check(moving_on.check_that_people_are_told_where_each_stream_stands)
    for stream in ("calibrated", "fine-tuned", "local"):
        check(moving_on.check_that_a_released_calibration_answers_as_it_did, stream)
    check(moving_on.check_that_moving_on_changes_no_history)
