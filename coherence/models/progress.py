"""Progress on stderr: a bar on a terminal, and a line now and then in a log."""

import time
from typing import Self

from rich.console import Console
from rich.progress import Progress

_LOG_SECONDS = 30


class ProgressBar:
    def __init__(self, total: int, quiet: bool, verb: str = "Predicting") -> None:
        self._verb = verb
        self._console = Console(stderr=True, quiet=quiet, highlight=False)
        self._progress = Progress(
            console=self._console, transient=True, disable=not self._console.is_terminal
        )
        self._task = self._progress.add_task(verb, total=total)
        self._logged = time.monotonic()

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._progress.disable:
            self._progress.stop()

    def advance(self, spans: int, share: float) -> None:
        """Advance by this share of a chunk of `spans` spans."""
        self._progress.advance(self._task, spans * share)
        self._log()

    def reach(self, done: float) -> None:
        self._progress.update(self._task, completed=done)
        self._log()

    def _log(self) -> None:
        if self._progress.disable and time.monotonic() - self._logged > _LOG_SECONDS:
            self._logged = time.monotonic()
            self.say(f"{self._verb}: {self._progress.tasks[0].percentage:.0f}%")

    def say(self, message: str) -> None:
        self._console.print(message, markup=False, emoji=False, soft_wrap=True)
