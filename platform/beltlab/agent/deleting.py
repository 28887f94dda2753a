"""With --delete, removing a folder's files once the server has stored their frames."""

import os
from collections.abc import Iterable
from pathlib import Path

from beltlab.agent.spool_rows import FileStamp, ImageOrigin
from beltlab.agent.state import AgentPart, SharedState


def delete_sources(state: SharedState, stored: Iterable[ImageOrigin]) -> None:
    """Delete each file that still has the content which was read. A video never counts as such."""
    for origin in stored:
        path = Path(os.fsdecode(origin.path))
        try:
            if str(FileStamp.read(path)) == origin.stamp:
                path.unlink()
        except FileNotFoundError:
            continue
        except OSError as error:
            state.report_trouble(AgentPart.DELETING, f"Cannot delete {path}: {error.strerror}.")
