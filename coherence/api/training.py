"""`train` and `probe`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from coherence.api.options import ProbeOptions, TrainingOptions, listed, settings_from
from coherence.data.dataset import Data, Dataset
from coherence.errors import CoherenceError
from coherence.reporting.display import Block, Result, frame
from coherence.reporting.summary import summary
from coherence.schemas.training import Recipe, Sampling, TrainingRecord
from coherence.scoring.models import with_stored_template
from coherence.scoring.run import Run
from coherence.training.folder import Folder
from coherence.training.tables import tables

if TYPE_CHECKING:
    import pandas as pd

    from coherence.training.probe_chart import Probes


@dataclass(repr=False)
class Training(Result):
    """The result of `train`."""

    record: TrainingRecord
    run: Run | None
    """Of the test set, or of the folds."""

    def to_dict(self) -> dict[str, Any]:
        return self.record.model_dump(mode="json") | {"run": self.run and self.run.to_dict()}

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each epoch of each trial."""
        return frame(
            {"variant": trial.variant, **dict(trial.choices), "epoch": number, **dict(epoch)}
            for trial in self.record.trials
            for number, epoch in enumerate(trial.epochs, start=1)
        )

    def blocks(self) -> Iterator[Block]:
        yield f"Head: {self.record.trials[0].head}"
        for table in tables(self.record):
            yield from ("", f"{table.title}:", table)
        if self.run:
            yield from ("", *summary(self.run.record))


def train(
    data: Data,
    model: str | Path,
    out: str | Path,
    *,
    dev: "Data | None" = None,
    test: "Data | None" = None,
    where: str | Sequence[str] = (),
    dev_where: str | Sequence[str] = (),
    test_where: str | Sequence[str] = (),
    epochs: int = 3,
    learning_rate: float | Sequence[float] | str = 2e-5,
    batch_size: int | Sequence[int] | str = 16,
    seeds: int | Sequence[int] | str | None = None,
    select: Literal["accuracy", "strict", "lenient"] = "accuracy",
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto",
    packed: bool = False,
    new_head: bool = False,
    invalidate: bool = False,
    spans: bool = False,
    sampling: Sampling = "even",
    ablate: str | Sequence[str] = (),
    share: float | None = None,
    folds: int | None = None,
    group_by: str | None = None,
    **options: Unpack[TrainingOptions],
) -> Training:
    """Fine-tune a checkpoint into the folder `out`. The arguments are the flags of `coherence train`.

    Several learning rates or batch sizes make a grid, which is searched on `dev`.

    >>> training = coherence.train("starter-dialogues", "tiny-model", "trained", epochs=1, spans=True)
    >>> training.record.trials[0].examples
    40
    """
    settings = settings_from(options, TrainingOptions)
    recipe = Recipe.of(
        epochs=epochs,
        learning_rates=learning_rate,
        batch_sizes=batch_size,
        seeds=settings.seed if seeds is None else seeds,
        select=select,
        precision=precision,
        packed=packed,
        new_head=new_head,
        invalidate=invalidate,
        spans=spans,
        sampling=sampling,
        ablate=ablate,
        share=share,
        folds=folds,
        group_by=group_by,
    )
    if not settings.distributed:
        Folder(Path(out)).check()  # before torch is imported
    splits = {
        "train": Dataset.read(data, with_stored_template(str(model), settings), listed(where)).labelled()
    }
    for role, held_out, rows in (("dev", dev, dev_where), ("test", test, test_where)):
        if held_out is not None:
            splits[role] = Dataset.read(held_out, splits["train"].fixed_settings, listed(rows)).labelled()
        elif rows:
            raise CoherenceError(f"--{role}-where needs --{role}, which may name the same file as DATA")

    from coherence.training.experiment import run_experiment

    return Training(*run_experiment(str(model), splits, recipe, Path(out)))


def probe(
    data: Data,
    model: str | Path,
    features: str | Sequence[str],
    *,
    pooling: Literal["mean", "first", "last"] = "mean",
    folds: int = 5,
    group_by: str | None = None,
    where: str | Sequence[str] = (),
    **options: Unpack[ProbeOptions],
) -> "Probes":
    """Test how well columns of the data, or `label`, can be read from each frozen layer of a checkpoint.

    >>> list(coherence.probe("starter-dialogues", "tiny-model", "label").to_pandas().layer)
    [0, 1, 2]
    """
    if pooling not in ("mean", "first", "last") or not 2 <= folds <= 100:
        raise CoherenceError("pooling must be mean, first or last, and folds from 2 to 100")
    dataset = Dataset.read(data, settings_from(options, ProbeOptions), listed(where))

    from coherence.training.probe import Design, probe_layers
    from coherence.training.probe_chart import Probes

    design = Design(listed(features), folds, group_by, pooling)
    about = {"data": dataset.name, "model": str(model), "seed": dataset.settings.seed, **asdict(design)}
    return Probes(probe_layers(dataset, str(model), design), about)
