from datetime import timedelta

from beltlab.jobs.kinds import CHORES, KINDS, Kind
from beltlab.jobs.models import Queue
from beltlab.training import automation, renewal, reprocessing, rounds, runs

KINDS["train"] = Kind(lambda ids: runs.execute(ids[0]), Queue.TRAIN, give_up=runs.show_failure)
KINDS["replay"] = Kind(rounds.replay, Queue.TRAIN, priority=6)
KINDS["review"] = Kind(automation.review, Queue.TRAIN, priority=7, gathers_for=timedelta(0))
KINDS["reprocess"] = Kind(
    reprocessing.reprocess, Queue.TRAIN, priority=9, give_up=reprocessing.show_failure
)
KINDS["renew outlines"] = Kind(renewal.renew, Queue.TRAIN, priority=9, gathers_for=timedelta(0))
CHORES[renewal.ask_for_renewals] = timedelta(hours=1)
CHORES[automation.ask_for_reviews] = timedelta(seconds=10)
