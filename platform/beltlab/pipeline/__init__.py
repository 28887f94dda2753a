"""All background work: each kind of job, and what sets it off. Start with `frames.py`.

Read each module from the top. `define` names the function that does a kind of job, and `@on` says
which jobs an event of `events.py` asks for. `timetable.py` has what the scheduler asks for. A lower
priority goes first; 5 is the default. `jobs/kinds.py` explains the other options.
"""

from beltlab.pipeline import changes, frames, samples, telling, timetable, training, upkeep

__all__ = ["changes", "frames", "samples", "telling", "timetable", "training", "upkeep"]
