"""All background work: each kind of job, and what sets it off. Start with `frames.py`.

Read each module from the top. `define` names the function that does a kind of job, and `@on` says
which jobs an event of `events.py` asks for. `timetable.py` has what the scheduler asks for. A lower
priority goes first; 5 is the default. `jobs/kinds.py` explains the other options.
"""

from beltlab.pipeline import changes, frames, samples, telling, timetable, training, upkeep
from beltlab.pipeline.samples import compare_all_samples
from beltlab.pipeline.timetable import (
    ask_after_damaged_models,
    ask_after_live_models,
    ask_for_clearing,
    ask_for_erasing,
    ask_for_regrouping,
    ask_for_renewals,
    ask_for_reports,
    ask_for_retention,
    ask_for_reviews,
    ask_for_thinning,
    ask_for_verdicts,
)

__all__ = [
    "ask_after_damaged_models",
    "ask_after_live_models",
    "ask_for_clearing",
    "ask_for_erasing",
    "ask_for_regrouping",
    "ask_for_renewals",
    "ask_for_reports",
    "ask_for_retention",
    "ask_for_reviews",
    "ask_for_thinning",
    "ask_for_verdicts",
    "changes",
    "compare_all_samples",
    "frames",
    "samples",
    "telling",
    "timetable",
    "training",
    "upkeep",
]
