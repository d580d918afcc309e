"""Whether the agent is at work, so that the trainer can leave it the processor."""

import contextlib
import time
from pathlib import Path

STALE_SECONDS = 90
"""A mark this old was left by a backend that has died, or that waits for something other than the processor."""
POLL_SECONDS = 0.2


class Activity:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def mark(self, episode_id: str, working: bool) -> None:
        """Marks an episode as working or idle. It never fails: real writes report a broken disk, and marks go stale."""
        with contextlib.suppress(OSError):
            if working:
                self._folder.mkdir(exist_ok=True)
                (self._folder / episode_id).touch()
            else:
                (self._folder / episode_id).unlink(missing_ok=True)

    def is_busy(self) -> bool:
        for path in self._folder.glob("*"):
            with contextlib.suppress(OSError):
                if time.time() - path.stat().st_mtime < STALE_SECONDS:
                    return True
                path.unlink()
        return False

    def give_way(self) -> None:
        while self.is_busy():
            time.sleep(POLL_SECONDS)
