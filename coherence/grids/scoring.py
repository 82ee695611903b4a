"""Score the cells of a grid: check them all, take those that are saved, and run the rest model by model.

A mistake in the data, the options or the lengths stops the grid before any model runs, since its fix may
change the other cells too. A model that cannot be opened, or that fails as it runs, fails its cells alone.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path, PurePath
from traceback import clear_frames
from typing import Any, NamedTuple

from coherence import __version__
from coherence.errors import CoherenceError, count, note, some, warn
from coherence.grids.cells import Cell
from coherence.grids.folder import Folder, places
from coherence.metrics.signature import METRIC_VERSION
from coherence.options.base import Affects
from coherence.options.models import (
    CheckpointOptions,
    LoadingOptions,
    OutsideOptions,
    PromptOptions,
    ServerOptions,
)
from coherence.options.settings import Settings
from coherence.schemas.examples import as_record
from coherence.scoring.pipeline import evaluate, planned, scored
from coherence.scoring.plan import Plan
from coherence.scoring.predict import Identity, Predictions, Predictor, check, confirm
from coherence.scoring.prediction_file import from_file
from coherence.scoring.run import Run

_AFTER_PLANNING = {
    name
    for group in (CheckpointOptions, LoadingOptions, OutsideOptions, PromptOptions, ServerOptions)
    for name in group.keywords()
} - {"labels"}
"""Models that differ only in these share a plan. `labels` can add classes to the task."""


class Planned(NamedTuple):
    plan: Plan
    settings: Settings
    content: str
    """A hash of the examples, whole and in their order."""


def plan_cells(cells: Sequence[Cell]) -> dict[Cell, Planned]:
    made: list[tuple[Cell, dict[str, Any], Planned]] = []

    def shared_plan(cell: Cell) -> Planned:
        left_out = {*_AFTER_PLANNING, "tokenizer", "full_set"}
        options = {key: value for key, value in cell.options.items() if key not in left_out}
        for other, its_options, found in made:
            if (other.dataset, its_options) == (cell.dataset, options):
                return found
        plan, settings = planned(cell.data, cell.options.get("full_set"), options)
        parts = (data.original if data else () for data in (plan.dataset, plan.full_dataset))
        made.append((cell, options, Planned(plan, settings, _hash([list(map(as_record, x)) for x in parts]))))
        return made[-1][2]

    def own_plan(cell: Cell) -> Planned:
        try:
            plan, settings, content = shared_plan(cell)
            settings = settings.updated(**{k: x for k, x in cell.options.items() if k in _AFTER_PLANNING})
            check(plan, settings, cell.kind)
        except CoherenceError as error:
            raise CoherenceError(f"{cell}: {error}") from None
        return Planned(plan, settings, content)

    return {cell: own_plan(cell) for cell in cells}


def _hash(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def _source(planned: Planned, settings: Settings, identity: Identity) -> str | None:
    """A hash of all that a run is made from. None where that can change unseen, as code and tensors can.

    A server's weights can too, but asking again costs money. So its run stands as the record of its date,
    and also outlasts a new release, which may have other defaults or intervals.
    """
    is_served = identity.kind == "server"
    if settings.trust_remote_code or (identity.revision is None and not is_served):
        return None
    options = settings.model_dump(
        mode="json", exclude_defaults=True, exclude={*Settings.affecting(Affects.SPEED)}
    )
    name, release = (
        (identity.name, METRIC_VERSION) if is_served else (PurePath(identity.name).name, __version__)
    )
    model, data = [name, identity.revision, identity.base_revision], planned.plan.dataset
    return _hash([release, PurePath(data.name).name, planned.content, data.is_subset, options, model])


@dataclass
class Outcome:
    runs: dict[Cell, Run] = field(default_factory=dict)
    places: dict[Cell, Path] = field(default_factory=dict)
    """The folder of each run that is saved."""
    errors: dict[Cell, Exception] = field(default_factory=dict)


def message_of(error: Exception) -> str:
    return str(error) if isinstance(error, CoherenceError) else f"{type(error).__name__}: {error}"


def _by_message(errors: Mapping[Cell, Exception]) -> list[str]:
    cells: dict[str, list[str]] = defaultdict(list)
    for cell, error in errors.items():
        cells[message_of(error)].append(str(cell))
    return [f"{some(names)} cannot be scored: {message}" for message, names in cells.items()]


class Scoring:
    def __init__(self, plans: Mapping[Cell, Planned], folder: Folder | None) -> None:
        self.plans, self.folder, self.places, self.outcome = plans, folder, places(list(plans)), Outcome()
        self.sources: dict[Cell, str | None] = {}
        self.waiting: dict[Cell, Predictor | Predictions] = {}
        self.models: dict[object, Predictor] = {}

    def run(self) -> Outcome:
        try:
            self._prepare_all()
            self._score_all()
        finally:
            for predictor in self.models.values():
                predictor.release()
        if self.folder and (earlier := self.folder.runs_besides(self.outcome.places.values())):
            warn(f"the table does not use these earlier runs, which are left in place: {some(earlier)}")
        return self.outcome

    @contextmanager
    def _failing_alone(self, cell: Cell) -> Iterator[None]:
        """Any exception, since a user's function or a full GPU may raise one of their own."""
        try:
            yield
        except Exception as error:
            self.outcome.errors[cell] = error

    def _prepare_all(self) -> None:
        """Every saved run is read before any is written, since one may move to another's place."""
        runs, errors = self.outcome.runs, self.outcome.errors
        for cell in self.plans:
            with self._failing_alone(cell):
                self._prepare(cell)
        mistakes: dict[Cell, Exception] = {}
        for cell, maker in self.waiting.items():
            try:
                if isinstance(maker, Predictor):
                    maker.check_fully(self.plans[cell].plan)
            except CoherenceError as error:
                mistakes[cell] = error
        if mistakes or not (runs or self.waiting):
            raise CoherenceError("\n".join(_by_message(errors | mistakes)))
        for cell in (*runs, *self.waiting):
            if self.folder and not self.folder.has(self.places[cell], self.sources[cell]):
                self.folder.check_run(self.places[cell])
        for line in _by_message(errors):
            warn(line)
        sizes = {"to score": len(self.waiting), "saved and unchanged": len(runs), "failed": len(errors)}
        parts = (f"{size:,} {name}" for name, size in sizes.items() if size)
        note(f"{count(len(self.plans), 'run')}: {', '.join(parts)}")

    def _prepare(self, cell: Cell) -> None:
        plan, settings, _ = self.plans[cell]
        maker: Predictor | Predictions
        if cell.kind == "predictions":
            maker = from_file(Path(cell.model), plan, settings.template)
            identity = Identity.of(maker.source)
        else:
            if (key := _model_key(cell)) not in self.models:
                self.models[key] = Predictor(cell.model, settings, tokenizer=cell.options.get("tokenizer"))
            maker = self.models[key].under(settings)
            identity, settings = maker.identity, maker.settings
        self.sources[cell] = _source(self.plans[cell], settings, identity)
        if saved := self.folder and self.folder.saved_run(self.places[cell], self.sources[cell]):
            self.outcome.runs[cell] = saved
        else:
            self.waiting[cell] = maker

    def _score_all(self) -> None:
        confirm((x, self.plans[cell].plan) for cell, x in self.waiting.items() if isinstance(x, Predictor))
        for cell, run in list(self.outcome.runs.items()):
            for message in run.record.warnings:
                warn(f"{cell}: {message}")
            if cell.kind == "server" and not run.record.model.revision:
                note(
                    f"{cell} is the server's run of {run.record.created.date()}; to ask again, give the "
                    "model a new revision"
                )
            self._keep(cell, run)
        by_model: dict[object, list[Cell]] = defaultdict(list)
        rows = list(dict.fromkeys(cell.row for cell in self.plans))
        for cell in sorted(self.waiting, key=lambda cell: rows.index(cell.row)):  # a row has one way to load
            by_model[_model_key(cell)].append(cell)
        numbers = iter(range(1, len(self.waiting) + 1))
        for key, cells in by_model.items():
            for cell in cells:
                note(f"[{next(numbers)}/{len(self.waiting)}] {cell}")
                self._score(cell)
            if key in self.models:
                self.models[key].release()

    def _score(self, cell: Cell) -> None:
        (plan, settings, _), maker = self.plans[cell], self.waiting[cell]
        with self._failing_alone(cell):
            run = scored(plan, maker) if isinstance(maker, Predictor) else evaluate(plan, maker, settings)
            self._keep(cell, run)
        if (error := self.outcome.errors.get(cell)) and cell not in self.outcome.runs:
            warn(f"{cell} failed: {message_of(error)}")
            clear_frames(error.__traceback__)  # they hold the weights, which the next model needs the room of

    def _keep(self, cell: Cell, run: Run) -> None:
        """A run that cannot be saved is still shown."""
        self.outcome.runs[cell], place = run, self.places[cell]
        if self.folder:
            with self._failing_alone(cell):
                if not self.folder.has(place, self.sources[cell]):
                    self.folder.save_run(place, run, self.sources[cell])
                self.outcome.places[cell] = self.folder.path / place
            if error := self.outcome.errors.get(cell):
                warn(f"{cell} is not saved: {message_of(error)}")


def _model_key(cell: Cell) -> object:
    model = cell.model if isinstance(cell.model, str) else id(cell.model)
    return cell.kind, model, id(cell.options.get("tokenizer"))
