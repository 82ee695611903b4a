"""The folder that a training fills. Until it has finished, all its files are in `unfinished`."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import ValidationError

from coherence.errors import CoherenceError, some
from coherence.io.output import writing
from coherence.models.huggingface.files import TRAINING_RECORD
from coherence.options.base import Affects
from coherence.options.settings import Settings
from coherence.training.record import TrainingPlan, TrainingRecord


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve() if ".." in path.parts else path  # `nosuch/../model` is `model`
        self.work = self.path / "unfinished"
        self._plan = self.work / "plan.json"
        self._lock = FileLock(self.work / "lock", timeout=0)

    def check(self) -> None:
        """Refuse a folder that holds anything but an unfinished training."""
        if self.path.exists() and not self.path.is_dir():
            raise CoherenceError(f"--out {self.path} is a file; name a new folder")
        if (self.path / TRAINING_RECORD).exists():
            raise CoherenceError(f"{self.path} already holds a finished training; choose another folder")
        expected = (self.work, Path(self._lock.lock_file))
        if not self._plan.exists() and any(path not in expected for path in self.path.rglob("*")):
            raise CoherenceError(f"{self.path} is not empty, and nothing is overwritten; choose a new folder")

    def open(self, plan: TrainingPlan) -> None:
        self.work.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise CoherenceError(f"another process is training in {self.path}") from None
        self.check()  # another process may have finished here meanwhile
        # With no checkpoint there is nothing to lose, so a command that was refused can be put right.
        if self._plan.exists() and any(self.work.rglob("config.json")):
            self._check_plan(plan)
        with writing(self._plan) as file:
            file.write(plan.model_dump_json())

    def close(self) -> None:
        self._lock.release()

    def _check_plan(self, plan: TrainingPlan) -> None:
        try:
            before = TrainingPlan.model_validate_json(self._plan.read_bytes())
        except ValidationError:
            raise CoherenceError(
                f"{self._plan} is damaged or from a later release, so it cannot resume"
            ) from None
        if changes := list(_changes(before, plan)):
            raise CoherenceError(
                f"{self.path} holds an unfinished training with {some(changes, 3)}. Repeat its command to "
                "resume it, or choose another folder"
            )

    def keep(self, model: Path, name: str) -> Path:
        shutil.copytree(model, self.path / name, dirs_exist_ok=True)
        return self.path / name

    def finish(self, record: TrainingRecord, card: str) -> None:
        with writing(self.path / "README.md") as file:
            file.write(card)
        with writing(self.path / TRAINING_RECORD) as file:
            print(record.model_dump_json(indent=2), file=file)
        self.close()
        shutil.rmtree(self.work)


def _changes(before: TrainingPlan, now: TrainingPlan) -> Iterator[str]:
    if before.base_revision != now.base_revision:
        yield f"other weights for the base ({before.base})"
    for role in {**before.splits, **now.splits}:
        old, new = before.splits.get(role), now.splits.get(role)
        if (old and old.digest) != (new and new.digest):
            yield f"other {role} data ({old.name})" if old else f"no {role} data"
    options: list[dict[str, Any]] = [
        plan.recipe.model_dump(mode="json")
        | plan.settings.model_dump(mode="json", exclude=set(Settings.affecting(Affects.SPEED)))
        for plan in (before, now)
    ]
    yield from (f"{name} {value!r}" for name, value in options[0].items() if value != options[1][name])
