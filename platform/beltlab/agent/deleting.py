"""With --delete, removing a folder's files once the server has stored their frames."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from beltlab.agent.spool_rows import FileStamp, ImageOrigin
from beltlab.agent.state import AgentPart, SharedState
from estimators.files.disk import LOCK_PATIENCE_S, when_unlocked


def delete_sources(state: SharedState, stored: Iterable[ImageOrigin]) -> bool:
    """Delete each file that still has the content which was read. A video never counts as such.

    Says whether all went well.
    """
    # A later scan of the folder tries again, but with --once there may be none.
    is_last_chance = state.once and AgentPart.DELETING not in state.troubles
    patience_s = LOCK_PATIENCE_S if is_last_chance else 0
    went_well = True
    for origin in stored:
        path = Path(os.fsdecode(origin.path))
        try:
            when_unlocked(partial(_delete_if_unchanged, path, origin.stamp), patience_s)
        except FileNotFoundError:
            continue
        except OSError as error:
            state.report_trouble(AgentPart.DELETING, f"Cannot delete {path}: {error.strerror}.")
            went_well = False
            patience_s = 0
    return went_well


def _delete_if_unchanged(path: Path, stamp: str) -> None:
    if str(FileStamp.read(path)) == stamp:
        path.unlink()
