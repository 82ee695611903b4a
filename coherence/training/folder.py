"""The folder that a training fills. Until it has finished, all its files are in `unfinished`."""

import filecmp
import shutil
from collections.abc import Callable, Iterator, Mapping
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
        self.results = self.work / "results"
        """The runs and the records, laid out as they will be in the folder itself."""
        self._plan = self.work / "plan.json"
        self._lock = FileLock(self.work / "lock", timeout=0)

    def check(self) -> None:
        """Refuse a folder that holds anything but an unfinished training."""
        if self.path.exists() and not self.path.is_dir():
            raise CoherenceError(f"{self.path} is a file; name a new folder with `out=`")
        if (self.path / TRAINING_RECORD).exists():
            raise CoherenceError(f"{self.path} already holds a finished training; choose another folder")
        if self._plan.exists():
            self._stored_plan()
        elif any(not self._is_ours(path) for path in self.path.rglob("*")):
            raise CoherenceError(f"{self.path} is not empty, and nothing is overwritten; choose a new folder")

    def _is_ours(self, path: Path) -> bool:
        """What a training that was killed before it had written its plan may leave."""
        return path in (self.work, Path(self._lock.lock_file)) or path.match("unfinished/.coherence-*.tmp")

    def open(self, plan: TrainingPlan) -> None:
        self.work.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise CoherenceError(f"another process is training in {self.path}") from None
        self.check()  # another process may have finished here meanwhile
        # With no checkpoint there is nothing to lose, so a command that was refused can be put right.
        has_begun = self._plan.exists() and any(self.work.rglob("config.json"))
        if has_begun and (changes := list(_changes(self._stored_plan(), plan))):
            raise CoherenceError(
                f"{self.path} holds an unfinished training with {some(changes, 3)}. Repeat its command to "
                "resume it, or choose another folder"
            )
        with writing(self._plan) as file:
            file.write(plan.model_dump_json())
        # The results are made again, with a new date. Those that a killed `finish` had copied out go too.
        for name in files_in(self.results):
            if _is_copy(self.path / name, self.results / name):
                (self.path / name).unlink()
        shutil.rmtree(self.results, ignore_errors=True)

    def close(self) -> None:
        self._lock.release()

    def _stored_plan(self) -> TrainingPlan:
        try:
            return TrainingPlan.model_validate_json(self._plan.read_bytes())
        except ValidationError:
            raise CoherenceError(
                f"{self._plan} is damaged, from a later release or not ours; choose another folder"
            ) from None

    def finish(self, models: Mapping[str, Path], record: TrainingRecord, card: str) -> None:
        """Put the models, which are by their folders' names, and the results in place. The record is last."""
        with writing(self.results / "README.md") as file:
            file.write(card)
        folders = [*models.items(), (".", self.results)]
        copies = {self.path / to / name: folder / name for to, folder in folders for name in files_in(folder)}
        for target, source in copies.items():
            if target.exists():
                _refuse_replacing(target, source)
        for target, source in copies.items():
            copy_file(source, target, _refuse_replacing)
        with writing(self.path / TRAINING_RECORD, _refuse_replacing) as file:
            print(record.model_dump_json(indent=2), file=file)
        self.close()
        shutil.rmtree(self.work)


def files_in(folder: Path) -> list[Path]:
    """At any depth, relative to it. The drafts that a killed process left are no part of it."""
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return [name for name in names if not any(part.startswith(".") for part in name.parts)]


def copy_file(
    source: Path, target: Path, check_replacing: Callable[[Path, Path], None] | None = None
) -> None:
    with source.open("rb") as original, writing(target, check_replacing) as file:
        shutil.copyfileobj(original, file.buffer)


def _is_copy(path: Path, original: Path) -> bool:
    return path.is_file() and filecmp.cmp(path, original, shallow=False)


def _refuse_replacing(old: Path, new: Path) -> None:
    if not _is_copy(old, new):
        raise CoherenceError(
            f"the trained folder needs the name of {old}, and nothing is overwritten. Move that away, and "
            "repeat the command: it resumes"
        )


def _changes(before: TrainingPlan, now: TrainingPlan) -> Iterator[str]:
    if before.base_revision != now.base_revision:
        yield f"other weights for the base ({before.base})"
    for role in {**before.splits, **now.splits}:
        old, new = before.splits.get(role), now.splits.get(role)
        if (old and old.digest) != (new and new.digest):
            yield f"other {role} data ({old.name})" if old else f"no {role} data"
    without_effect = {"allow_leaks"} if now.recipe.spans else {"allow_leaks", "sampling"}
    options: list[dict[str, Any]] = [
        plan.recipe.model_dump(mode="json", exclude=without_effect)
        | plan.settings.model_dump(mode="json", exclude=set(Settings.affecting(Affects.SPEED)))
        for plan in (before, now)
    ]
    yield from (f"{name} {value!r}" for name, value in options[0].items() if value != options[1][name])
