"""A run: figures, with the examples and predictions behind them."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coherence.data import runs
from coherence.data.examples import read_examples
from coherence.errors import CoherenceError
from coherence.metrics import definitions
from coherence.metrics.figures import Judged
from coherence.metrics.signature import METRIC_VERSION, data_hash, parse
from coherence.metrics.verdict import mean
from coherence.schemas.predictions import Answers
from coherence.schemas.runs import RunRecord
from coherence.scoring.answers import from_file, select
from coherence.scoring.dataset import Dataset, Named

if TYPE_CHECKING:
    import pandas as pd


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
        runs.check_destination(Path(folder), overwrite)
        data, larger = self.dataset.data, self.dataset.larger
        asked = select(self.answers, self.dataset, "the run")
        runs.write_run(Path(folder), self.record, data.examples, larger.examples if larger else None, asked)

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
    if parse(record.signature).get("metric") == str(METRIC_VERSION) and not _is_intact(run):
        raise CoherenceError(
            f"the files in {folder} no longer give the figures in its {runs.RECORD}. To score them as they "
            f"are, run: coherence score {folder / runs.EXAMPLES} --predictions {folder / runs.PREDICTIONS}"
        )
    return run


def _is_intact(run: Run) -> bool:
    dataset, judged = run.dataset, run.judged
    if parse(run.signature).get("data") != data_hash(dataset.task, dataset.examples, dataset.settings):
        return False
    if judged is None:
        return True
    now = (mean(definitions.accuracy(judged.table)), judged.verdict.strict, judged.verdict.lenient)
    then = (run.accuracy, run.strict, run.lenient)
    return all(old is not None and math.isclose(old, new) for old, new in zip(then, now, strict=True))
