"""A run: figures, with the examples and predictions behind them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coherence.data.dataset import Dataset
from coherence.data.predictions import prediction_lines
from coherence.data.reader import read_examples
from coherence.errors import CoherenceError, warn
from coherence.io import runs
from coherence.io.runs import RunRecord
from coherence.metrics.bounds import Bounds
from coherence.metrics.evaluation import ByExample, Evaluation
from coherence.metrics.figures import compute_figures
from coherence.metrics.signature import (
    METRIC_VERSION,
    data_hash,
    full_set_hash,
    parse,
    template_part,
    with_parts,
)
from coherence.options.settings import Settings
from coherence.schemas.examples import as_record
from coherence.schemas.figures import Figures
from coherence.schemas.predictions import Answers
from coherence.scoring.plan import Plan, has_only_chosen
from coherence.scoring.plan import plan as make_plan
from coherence.scoring.predict import only_asked
from coherence.scoring.prediction_file import from_file

if TYPE_CHECKING:
    import pandas as pd


_UNCHECKED = {"interval", "intervals", "clusters", "clustered_by", "windowed", "left_out"}
"""Not checked on loading: intervals depend on the release, and the others on no prediction."""


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """The result of `score`. The figures are fractions, or None where they are undefined.

    `record`, `plan`, `answers` and the cached properties are for use within the package, and may change.
    """

    record: RunRecord
    plan: Plan
    answers: Answers

    @property
    def accuracy(self) -> float | None:
        return self.record.figures.accuracy

    @property
    def accuracy_all(self) -> float | None:
        return self.record.figures.accuracy_all

    @property
    def strict(self) -> float | None:
        return self.record.figures.strict

    @property
    def lenient(self) -> float | None:
        return self.record.figures.lenient

    @property
    def signature(self) -> str:
        return self.record.signature

    @cached_property
    def comparable_signature(self) -> str:
        """The signature as this release writes it. Release 0.1 named a template even if it had no effect."""
        examples = [*self.plan.examples, *(self.plan.full_set or ())]
        template = template_part(examples, self.record.settings.template)
        return with_parts(self.signature, {"template": template})

    def __repr__(self) -> str:
        figures = {"accuracy": self.accuracy, "strict": self.strict, "lenient": self.lenient}
        shown = (f"{name}={value if value is None else round(value, 4)}" for name, value in figures.items())
        return f"Run({', '.join(shown)}, signature={self.signature!r})"

    def _repr_html_(self) -> str:
        import pandas as pd

        figures = self.record.figures
        rows = {
            name: [getattr(figures, name), *(getattr(figures.intervals, name) or [None] * 2)]
            for name in ("accuracy", "strict", "lenient")
        }
        table = pd.DataFrame(rows, ["%", "95% CI from", "to"], dtype=float) * 100
        html = table.to_html(float_format="{:.1f}".format, na_rep="-")
        return f"{html}<code>{escape(self.signature)}</code>"

    def to_dict(self) -> dict[str, Any]:
        """What `coherence score --json` prints."""
        record = self.record.model_dump(mode="json")
        about = {key: record[key] for key in ("signature", "task", "data", "model", "warnings")}
        return {**record["figures"], "protocol": self.record.settings.protocol, **about}

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each predicted span: its text, gold label, prediction and probabilities."""
        from coherence.scoring.frame import span_frame

        return span_frame(self.plan, self.answers, self.of_annotated, self.record.settings.template)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the folder that `load_run` and the other commands read."""
        data, full_set = self.plan.dataset, self.plan.full_dataset
        asked = only_asked(self.answers, self.plan, "the run")
        lines = {
            runs.EXAMPLES: map(as_record, data.original),
            runs.PREDICTIONS: prediction_lines(asked, listed=self.plan.lists_units),
        }
        if full_set:
            lines[runs.FULL_SET] = map(as_record, full_set.original)
        runs.write_run(Path(folder), self.record, lines, overwrite=overwrite)

    @cached_property
    def of_annotated(self) -> Evaluation | None:
        """For showing examples one by one. Figures must come from `evaluation` or `by_example`."""
        return Evaluation.of(self.plan.task, self.plan.probes.values(), self.answers, self.record.settings)

    @property
    def evaluation(self) -> Evaluation | None:
        """None where nothing is annotated, or where the annotated examples are no sample."""
        return None if self.plan.is_chosen else self.of_annotated

    @cached_property
    def bounds(self) -> Bounds | None:
        return _bounds(self.plan, self.answers, self.record.settings)

    @cached_property
    def by_example(self) -> ByExample | None:
        """What the run's figures are the means of, for paired tests."""
        if self.plan.is_chosen and self.bounds:
            return ByExample.of_bounds(self.plan.task, self.bounds, self.answers, self.record.settings)
        return self.evaluation.values if self.evaluation else None


def _bounds(plan: Plan, answers: Answers, settings: Settings) -> Bounds | None:
    if has_only_chosen(plan.examples) and not plan.dataset.is_subset:
        return None
    return Bounds.of(plan.task, plan.labelled, answers, settings)


def figures_of(plan: Plan, answers: Answers, settings: Settings, evaluation: Evaluation | None) -> Figures:
    bounds = (
        _bounds(plan, answers, settings)
        if len(plan.annotated) < len(plan.labelled) or plan.is_chosen
        else None
    )
    basis = bounds if plan.is_chosen else evaluation
    figures = compute_figures(plan.task, plan.examples, plan.full_set, answers, settings, basis)
    more = {"strict_bounds": bounds.strict, "open_examples": len(bounds.open)} if bounds else {}
    return figures.model_copy(update=more | {"chosen": plan.is_chosen})


def load_run(folder: str | Path) -> Run:
    """Open a saved run, and check that its files still give the figures that it records.

    >>> coherence.load_run("runs/never").accuracy
    0.5
    """
    folder = Path(folder)

    def stored(name: str, file: str) -> Dataset:
        return Dataset.of(name, read_examples(folder / file), record.settings)

    with runs.opened(folder) as record:
        full_set = stored(record.full_set, runs.FULL_SET) if record.full_set else None
        plan = make_plan(
            replace(stored(record.data, runs.EXAMPLES), reading=record.reading), record.settings, full_set
        )
        predictions = from_file(folder / runs.PREDICTIONS, plan, record.settings.template, outside=False)
    run = Run(record, plan, plan.complete(predictions.answers))
    if parse(record.signature).get("metric") != str(METRIC_VERSION):
        return run
    figures = figures_of(plan, run.answers, record.settings, run.evaluation)
    if record.coherence_version.startswith("0.1.") and record.figures.left_out:
        run = _with_left_out_corrected(run, figures, folder)
    if record.settings.plan_version == 1 and figures.sampled:
        run = _with_figures(run, figures, {"with_evidence", "without_evidence"})  # they were biased
    if not _is_intact(run, figures):
        raise CoherenceError(
            f"the files in {folder} no longer give the figures in its {runs.RECORD}. To score them as they "
            f"are, run: coherence score {folder / runs.EXAMPLES} --predictions {folder / runs.PREDICTIONS}"
        )
    if "clusters" in record.figures.model_fields_set:
        return run
    # An earlier release lacked some figures, and its intervals took every example as independent.
    return _with_figures(run, figures, Figures.model_fields.keys() - {"windowed", "left_out"})


def _with_figures(run: Run, figures: Figures, names: Iterable[str]) -> Run:
    newer = run.record.figures.model_copy(update={name: getattr(figures, name) for name in names})
    return replace(run, record=run.record.model_copy(update={"figures": newer}))


def _with_left_out_corrected(run: Run, figures: Figures, folder: Path) -> Run:
    """Release 0.1 counted an example that `window=` left out wherever `full_set=` had it too."""
    record, plan = run.record, run.plan
    if plan.full_set is None or figures.examples_all == record.figures.examples_all:
        return run
    message = (
        f"{folder} is from release 0.1, whose accuracy on the full set counted examples that `window=` "
        "left out; that figure and the signature are corrected"
    )
    warn(message)
    corrected = figures.model_dump(include={"examples_all", "accuracy_all", "majority_all", "invalid"})
    changes = {
        "figures": record.figures.model_copy(update=corrected),
        "signature": with_parts(record.signature, {"full-set": full_set_hash(plan.full_set)}),
        "warnings": [*record.warnings, message],
    }
    return replace(run, record=record.model_copy(update=changes))


def _is_intact(run: Run, figures: Figures) -> bool:
    plan, parts = run.plan, parse(run.signature)
    if parts.get("data") != data_hash(plan.task, plan.examples, run.record.settings):
        return False
    if plan.full_set is not None and parts.get("full-set") != full_set_hash(plan.full_set):
        return False
    return _agree(run.record.figures.model_dump(exclude_unset=True), figures.model_dump())


def _agree(recorded: Any, computed: Any) -> bool:
    if isinstance(recorded, dict) and isinstance(computed, dict):
        keys = (recorded.keys() & computed.keys()) - _UNCHECKED
        return all(_agree(recorded[key], computed[key]) for key in keys)
    if isinstance(recorded, float) and isinstance(computed, float):
        return math.isclose(recorded, computed)
    return bool(recorded == computed)
