"""A run: figures, with the examples and predictions behind them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coherence.data import runs
from coherence.data.examples import read_examples
from coherence.errors import CoherenceError, warn
from coherence.metrics.figures import Judged, compute_figures
from coherence.metrics.signature import (
    METRIC_VERSION,
    data_hash,
    full_set_hash,
    parse,
    template_part,
    with_parts,
)
from coherence.schemas.predictions import Answers
from coherence.schemas.runs import Figures, RunRecord
from coherence.scoring.answers import from_file, select
from coherence.scoring.dataset import Dataset, Named

if TYPE_CHECKING:
    import pandas as pd


_UNCHECKED = {"intervals", "windowed", "left_out"}
"""Intervals follow numpy's random numbers, which may change with its release. No prediction sets the rest."""


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """The result of `score`. The figures are fractions, or None where they are undefined.

    `record`, `dataset`, `answers` and `judged` are for use within the package, and may change.
    """

    record: RunRecord
    dataset: Dataset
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
        """Release 0.1 named a template even where it changed no span."""
        examples = [*self.dataset.examples, *(self.dataset.full_set or ())]
        return with_parts(
            self.signature, {"template": template_part(examples, self.record.settings.template)}
        )

    def __repr__(self) -> str:
        figures = {"accuracy": self.accuracy, "strict": self.strict, "lenient": self.lenient}
        shown = (f"{name}={value if value is None else round(value, 4)}" for name, value in figures.items())
        return f"Run({', '.join(shown)}, signature={self.signature!r})"

    def to_dict(self) -> dict[str, Any]:
        """What `coherence score --json` prints."""
        record = self.record.model_dump(mode="json")
        about = {key: record[key] for key in ("signature", "task", "data", "model", "warnings")}
        return {**record["figures"], "protocol": self.record.settings.protocol, **about}

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each predicted span: its text, gold label, prediction and probabilities."""
        from coherence.scoring.frame import span_frame

        return span_frame(self.dataset, self.answers, self.judged)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the folder that `load_run` and the other commands read."""
        data, larger = self.dataset.data, self.dataset.larger
        asked = select(self.answers, self.dataset, "the run")
        full_set = larger.examples if larger else None
        runs.write_run(Path(folder), self.record, data.examples, full_set, asked, overwrite=overwrite)

    @cached_property
    def judged(self) -> Judged | None:
        dataset = self.dataset
        return Judged.of(dataset.task, dataset.examples, self.answers, dataset.settings, dataset.samples)


def load_run(folder: str | Path) -> Run:
    """Open a saved run, and check that its files still give the figures that it records."""
    folder = Path(folder)
    record = runs.read_record(folder)
    larger = Named(record.full_set, read_examples(folder / runs.FULL_SET)) if record.full_set else None
    dataset = Dataset(Named(record.data, read_examples(folder / runs.EXAMPLES)), larger, record.settings)
    run = Run(record, dataset, dataset.complete(from_file(folder / runs.PREDICTIONS, dataset)[0]))
    if parse(record.signature).get("metric") != str(METRIC_VERSION):
        return run
    figures = compute_figures(
        dataset.task, dataset.examples, dataset.full_set, run.answers, dataset.settings, run.judged
    )
    if record.coherence_version.startswith("0.1.") and record.figures.left_out:
        run = _with_left_out_corrected(run, figures, folder)
    if not _is_intact(run, figures):
        raise CoherenceError(
            f"the files in {folder} no longer give the figures in its {runs.RECORD}. To score them as they "
            f"are, run: coherence score {folder / runs.EXAMPLES} --predictions {folder / runs.PREDICTIONS}"
        )
    return run


def _with_left_out_corrected(run: Run, figures: Figures, folder: Path) -> Run:
    """Release 0.1 counted an example that --window left out wherever --full-set had it too."""
    record, dataset = run.record, run.dataset
    if dataset.full_set is None or figures.examples_all == record.figures.examples_all:
        return run
    message = (
        f"{folder} is from release 0.1, whose accuracy on the full set counted examples that --window left "
        "out; that figure and the signature are corrected"
    )
    warn(message)
    corrected = figures.model_dump(include={"examples_all", "accuracy_all", "majority_all", "invalid"})
    changes = {
        "figures": record.figures.model_copy(update=corrected),
        "signature": with_parts(
            record.signature, {"full-set": full_set_hash(dataset.task, dataset.full_set)}
        ),
        "warnings": [*record.warnings, message],
    }
    return replace(run, record=record.model_copy(update=changes))


def _is_intact(run: Run, figures: Figures) -> bool:
    dataset, parts = run.dataset, parse(run.signature)
    if parts.get("data") != data_hash(dataset.task, dataset.examples, dataset.settings):
        return False
    if dataset.full_set is not None and parts.get("full-set") != full_set_hash(
        dataset.task, dataset.full_set
    ):
        return False
    return _agree(run.record.figures.model_dump(), figures.model_dump())


def _agree(recorded: Any, computed: Any) -> bool:
    if isinstance(recorded, dict) and isinstance(computed, dict):
        keys = (recorded.keys() & computed.keys()) - _UNCHECKED
        return all(_agree(recorded[key], computed[key]) for key in keys)
    if isinstance(recorded, float) and isinstance(computed, float):
        return math.isclose(recorded, computed)
    return bool(recorded == computed)
