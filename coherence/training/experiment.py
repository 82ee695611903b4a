"""A whole training: the grid, the seeds, the folds and the ablations, from data to a finished folder."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

from coherence import __version__
from coherence.data.dataset import Dataset
from coherence.errors import CoherenceError, count, warn
from coherence.metrics.protocols import protocol_of
from coherence.models.cache.store import Cache
from coherence.models.distributed import MainProcess
from coherence.models.huggingface.backend import package_versions
from coherence.models.huggingface.files import identity, reason
from coherence.models.outputs import adapter_for
from coherence.options.settings import Settings
from coherence.options.training import Recipe
from coherence.schemas.examples import Example
from coherence.schemas.labels import Label
from coherence.schemas.predictions import Answers
from coherence.schemas.source import Source, Truncation
from coherence.scoring.pipeline import evaluate
from coherence.scoring.plan import plan as plan_probes
from coherence.scoring.predict import Predictions, check_threshold
from coherence.scoring.run import Run
from coherence.scoring.trained_on import leak_warnings
from coherence.tasks.spans import size_fault
from coherence.training import ablations, splits
from coherence.training.evaluation import Evaluator, for_trained
from coherence.training.folder import Folder
from coherence.training.instances import shuffled_copy
from coherence.training.record import (
    AblationResult,
    Hyperparameters,
    TestResult,
    TrainingPlan,
    TrainingRecord,
    Trial,
)
from coherence.training.summary import card
from coherence.training.trial import Trials, Variant


def run_experiment(
    base: str, data: dict[str, Dataset], settings: Settings, recipe: Recipe, out: Path
) -> tuple[TrainingRecord, Run | None]:
    """`data` has `train`, and any of `dev` and `test`. The run is that of the folds, or of `test`."""
    experiment = _Experiment(base, data, settings, recipe, Folder(out))
    try:
        with closing(experiment.folder):
            return experiment.run()
    except OSError as error:
        raise CoherenceError(
            f"cannot write in {out}: {reason(error)}. Once it can be, the same command resumes"
        ) from error


class _Experiment:
    def __init__(
        self, base: str, data: dict[str, Dataset], settings: Settings, recipe: Recipe, folder: Folder
    ) -> None:
        self.settings = settings
        self.warnings: list[str] = []
        if "test" in data and not recipe.allow_leaks:
            data = data | {role: self._less(data[role], data["test"]) for role in data if role != "test"}
        self.base, self.data, self.recipe, self.folder = base, data, recipe, folder
        self.train = data["train"]
        self.main_process = MainProcess(self.settings)
        self.trials = Trials(base, self.train.task, recipe, self.settings, folder.work, self.main_process)
        self.dev, self.test = (self._held_out(role) for role in ("dev", "test"))
        self.done: list[Trial] = []
        self.leaks: list[str] = []
        """Warnings of leakage into the test set or the folds. The saved runs carry them too."""

    def _less(self, dataset: Dataset, test: Dataset) -> Dataset:
        kept = splits.without_copies(dataset, test)
        if copies := len(dataset) - len(kept):
            self._warn(
                f"{count(copies, 'example')} of {dataset.name} left out, for being in the test set too"
            )
        return kept

    def _held_out(self, role: str) -> list[Example]:
        if role not in self.data:
            return []
        splits.check_held_out(self.train, self.data[role])
        return [self.train.task.adapt(example) for example in self.data[role].examples]

    def _warn(self, *messages: str) -> None:
        self.warnings += messages
        for message in messages:
            warn(message)

    def run(self) -> tuple[TrainingRecord, Run | None]:
        self.main_process.run(self.folder.check)
        if fault := next(self._faults(), None):
            raise CoherenceError(fault)
        folds = self._folds() if self.recipe.folds else []
        planned = ablations.plan(self.train, self.dev, self.test or self.dev, self.recipe, self.settings)
        self.leaks = [*self._on_leaks("test", self.test), *self._on_leaks_across(folds)]
        self._warn(*self._on_leaks("dev", self.dev), *self.leaks)
        task, template = self.train.task, self.settings.template
        self._warn(
            *adapter_for(task).training_warnings(
                self.train.examples, template, self.train.name, by_span=self.recipe.spans
            )
        )
        plan = self._plan()
        # Every trial loads the base again, and the hub's branch may move in between.
        pinned = self.settings.model_copy(update={"revision": plan.base_revision})
        self.trials = replace(self.trials, settings=pinned)
        if cut := self.trials.check([*self.train.examples, *self.dev, *self.test]):
            self._warn(f"`truncate=True` cuts {count(cut, 'example')}, which may lose the label's evidence")
        self.main_process.run(lambda: self.folder.open(plan))

        results = self._cross_validate(folds) if folds else self._train_whole(planned)
        run = results.pop("run")
        record = TrainingRecord(
            **dict(plan),
            **results,
            created=datetime.now(UTC),
            packages={"coherence-eval": __version__} | package_versions(),
            trials=self.done,
            warnings=self.warnings,
        )
        models = {trial.kept_in: self._model_of(trial) for trial in self.done if trial.kept_in}
        self.main_process.run(lambda: self.folder.finish(models, record, card(record, self.train.task, run)))
        return record, run

    def _on_leaks(self, role: str, examples: Sequence[Example]) -> Iterator[str]:
        if examples:
            yield from splits.on_leaks(self.train.examples, examples, self.data[role].name)
            yield from leak_warnings(self.base, examples, self.data[role].name)

    def _on_leaks_across(self, folds: Sequence[int]) -> Iterator[str]:
        if folds:
            examples = self.train.examples
            yield from splits.on_leaks_across(examples, folds, self.recipe.group_by, "the cross-validation")
            yield from leak_warnings(self.base, examples, self.train.name)

    def _faults(self) -> Iterator[str]:
        recipe, train = self.recipe, self.train
        if train.task.output.names and len(self._training_labels()) < 2:
            yield f"every example of {train.name} is {train.examples[0].label}, so there is nothing to learn"
        if not self.dev and recipe.is_grid:
            yield "a grid needs `dev=`, on which to choose"
        if recipe.select != "accuracy" and not any(example.annotated for example in self.dev):
            yield f'`select="{recipe.select}"` needs a `dev=` set that has evidence'
        if "sampling" in recipe.model_fields_set and not recipe.spans:
            yield "`sampling=` needs `spans=True`"
        if recipe.spans and not any(example.annotated for example in train.examples):
            yield f"`spans=True` needs evidence, and no example of {train.name} has any"
        if recipe.invalidate and not any(shuffled_copy(train.task, example, 0) for example in train.examples):
            yield f"`invalidate=True` needs texts of more than three words, and {train.name} has none"
        if recipe.folds and self.test:
            yield "`folds=` scores the training data itself, so it takes no `test=`"
        if (held_out := train if recipe.folds else self.data.get("test")) and not recipe.allow_leaks:
            for leak in leak_warnings(self.base, held_out.examples, held_out.name):
                yield f"{leak}. Start from another base, or pass `allow_leaks=True`"
        check_threshold(train.task, self.settings)
        if not (protocol := protocol_of(self.settings)).FOLLOWS_DEFINITIONS:
            yield "training takes stated or subsets; score the trained model under any other `protocol=`"
        if protocol.LISTS_UNITS and "sampling" in recipe.model_fields_set:
            yield '`sampling=` draws spans, and `protocol="subsets"` trains on its own probes'
        by_span = (
            train.examples if recipe.spans or recipe.folds else (),
            self.dev if recipe.select != "accuracy" else (),
            self.test,
        )
        for example in (example for examples in by_span for example in examples if example.annotated):
            if protocol.LISTS_UNITS:
                protocol.probes(train.task, example, self.settings)  # it refuses what it cannot score
            elif fault := size_fault(example):
                yield f"example {example.id!r} {fault}"
        for examples in (train.examples if recipe.folds else (), *by_span[1:]):
            annotated = [example for example in examples if example.annotated]
            protocol.check(train.task, annotated, self.settings, gives_probs=True)

    def _training_labels(self) -> set[Label]:
        by_span = (example for example in self.train if example.annotated and self.recipe.spans)
        return {*(example.label for example in self.train), *map(self.train.task.default_of, by_span)} - {
            None
        }

    def _plan(self) -> TrainingPlan:
        with closing(Cache(None)) as cache:
            revision = identity(self.base, self.settings.revision, cache)
        recipe = self.recipe
        if recipe.folds and not recipe.group_by:  # it is recorded, so that no training resumes in other folds
            recipe = recipe.model_copy(
                update={"group_by": splits.default_group(self.train, self.settings.cluster)}
            )
        return TrainingPlan(
            base=self.base,
            base_revision=revision,
            task=self.train.task.name,
            splits={role: splits.describe(dataset) for role, dataset in self.data.items()},
            recipe=recipe,
            settings=self.settings,
        )

    def _variant(self, name: str, examples: Sequence[Example]) -> Variant:
        about = f"{self.train.name} ({name})"
        return Variant(
            name, adapter_for(self.train.task).learnable(examples, self.settings.template, about), self.dev
        )

    def _search(self, variant: Variant, name: str) -> list[Trial]:
        """Keep the models of the grid's best point, by the mean over the seeds. The best seed comes first."""
        best: list[Trial] = []
        for rate, size in product(self.recipe.learning_rates, self.recipe.batch_sizes):
            seeds = (
                Hyperparameters(learning_rate=rate, batch_size=size, seed=seed) for seed in self.recipe.seeds
            )
            trials = [self.trials.run(variant, choices) for choices in seeds]
            self.done += trials
            if not best or fmean(map(_selection_score, trials)) > fmean(map(_selection_score, best)) + 1e-12:
                best = trials
        first, *others = sorted(best, key=lambda trial: -_selection_score(trial))
        return [
            self._keep(first, name),
            *(self._keep(trial, f"seeds/{trial.choices.seed}") for trial in others),
        ]

    def _keep(self, trial: Trial, name: str) -> Trial:
        self.done[self.done.index(trial)] = kept = trial.model_copy(update={"kept_in": name})
        return kept

    def _evaluator(self, trial: Trial) -> Evaluator:
        return Evaluator(self._model_of(trial), self.train.task, self.settings)

    def _model_of(self, trial: Trial) -> Path:
        return self.trials.model_of(trial.variant, trial.choices)

    def _save(self, dataset: Dataset, answers: Answers, source: Source, name: str) -> Run:
        settings = for_trained(self.settings)
        scored = replace(
            Dataset.of(dataset.name, dataset.examples, settings),
            reading=dataset.reading,
            is_subset=dataset.is_subset,
        )
        run = evaluate(
            plan_probes(scored, settings), Predictions(answers, source.with_warnings(self.leaks)), settings
        )
        self.main_process.run(lambda: run.save(self.folder.results / name))
        return run

    def _train_whole(self, planned: Sequence[ablations.Ablation]) -> dict[str, Any]:
        kept = self._search(self._variant("full", self.train.examples), ".")
        runs, tests = [], []
        compared: list[AblationResult] = []
        for trial in kept if self.test else ():
            name = f"runs/test-{trial.choices.seed}"
            answers, source = self._evaluator(trial).ask(self.test)
            source = source.model_copy(update={"name": str(self.folder.path / str(trial.kept_in))})
            runs.append(run := self._save(self.data["test"], answers, source, name))
            figures = run.record.figures.model_dump(include={"accuracy_all", "accuracy", "strict", "lenient"})
            tests.append(TestResult(seed=trial.choices.seed, run=name, signature=run.signature, **figures))
        if planned:
            held_out = self.test or self.dev
            full = self._evaluator(kept[0]).right(held_out)
            for number, ablation in enumerate(planned, start=1):
                # The name may come from a column of the data, so it may not be a valid folder name.
                name = ablation.variant.name
                name = name if name.replace("-", "").replace("_", "").isalnum() else f"ablation-{number}"
                self.done.append(self.trials.run(ablation.variant._replace(name=name), kept[0].choices))
                ablated = self._keep(self.done[-1], f"ablations/{name}")
                compared += ablation.compare(self._evaluator(ablated), held_out, full)
        return {"run": runs[0] if runs else None, "tests": tests, "ablations": compared}

    def _folds(self) -> list[int]:
        settings = self.settings.updated(seed=self.recipe.seeds[0])
        return splits.assign_folds(self.train, self.recipe.folds or 0, self.recipe.group_by, settings)

    def _cross_validate(self, folds: Sequence[int]) -> dict[str, Any]:
        answers: Answers = {}
        sources = []
        for fold in sorted(set(folds)):
            train, held_out = splits.divide(self.train.examples, folds, fold)
            (trial,) = self._search(self._variant(f"fold-{fold}", train), f"folds/{fold}")
            fold_answers, source = self._evaluator(trial).ask(held_out)
            answers |= fold_answers
            sources.append(source)
        run = self._save(
            self.train, answers, _joined(sources, f"{self.folder.path} ({len(sources)} folds)"), "."
        )
        return {
            "run": run,
            "folds": {example.id: fold for example, fold in zip(self.train.examples, folds, strict=True)},
        }


def _selection_score(trial: Trial) -> float:
    return trial.best.selection_score or 0.0


def _joined(sources: Sequence[Source], name: str) -> Source:
    cuts = [source.truncation for source in sources if source.truncation]
    return sources[0].model_copy(
        update={
            "name": name,
            "revision": None,
            "dtype": "+".join(
                sorted({kind for source in sources for kind in (source.dtype or "").split("+")})
            ),
            "error_bound": max(source.error_bound or 0 for source in sources) or None,
            "computed": sum(source.computed or 0 for source in sources),
            "truncation": Truncation(
                limit=cuts[0].limit,
                cut=sum(truncation.cut for truncation in cuts),
                longest=max(truncation.longest for truncation in cuts),
            ),
            "warnings": list(dict.fromkeys(message for source in sources for message in source.warnings)),
        }
    )
