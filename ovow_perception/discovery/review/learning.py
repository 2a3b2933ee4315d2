"""Learning on a thread of its own, so that the page can watch it, also after a reload."""

import logging
import threading
from typing import Any

from ovow_bags.errors import OvowError
from ..folder import Folder

log = logging.getLogger(__name__)


class Learning:
    def __init__(self, folder: Folder, options: dict[str, Any]) -> None:
        self._folder, self._options, self._running = folder, options, threading.Lock()
        self.report: dict[str, Any] = {"state": "idle"}

    def start(self) -> None:
        """Does nothing while a run is under way."""
        if self._running.acquire(blocking=False):
            self.report = {"state": "running"}
            threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        try:
            self.report = self._learned()
        except Exception as error:
            if not isinstance(error, OvowError | OSError):
                log.exception("Learning failed")
            self.report = {"state": "failed", "error": str(error) or repr(error)}
        finally:
            self._running.release()

    def _learned(self) -> dict[str, Any]:
        from ...detector.cache import watcher  # these would slow the server's start
        from ..teaching import learn

        watcher.set(self._progress)
        last = next((decision.id for decision in self._folder.history(1)), None)
        learned = learn(self._folder, **self._options)
        holdout = [
            result._asdict() | {"before": result.before._asdict(), "after": result.after._asdict()}
            for result in learned.holdout
        ]
        return {"state": "done", "last": last, "holdout": holdout, "command": learned.command}

    def _progress(self, done: int, frames: int) -> None:
        self.report = {"state": "running", "done": done, "frames": frames}
