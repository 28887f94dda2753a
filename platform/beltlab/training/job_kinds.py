from beltlab.jobs.kinds import KINDS, Kind
from beltlab.jobs.models import Queue
from beltlab.training.runs import execute, show_failure

KINDS["train"] = Kind(lambda run_ids: execute(run_ids[0]), Queue.TRAIN, give_up=show_failure)
