"""`train` and `probe`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from coherence.api.keywords import public
from coherence.data.dataset import Data, read
from coherence.data.selection import select
from coherence.errors import CoherenceError
from coherence.options.keywords import ProbeKeywords, TrainKeywords
from coherence.options.reading import SelectionOptions
from coherence.options.settings import Settings
from coherence.options.training import HeldOutOptions, ProbingOptions, Recipe
from coherence.reporting.display import Block, Result, frame
from coherence.reporting.summary import summary
from coherence.scoring.predict import with_stored_template
from coherence.scoring.run import Run
from coherence.training.folder import Folder
from coherence.training.record import TrainingRecord
from coherence.training.summary import tables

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


@public
def train(
    data: Data,
    model: str | Path,
    out: str | Path,
    *,
    dev: "Data | None" = None,
    test: "Data | None" = None,
    **options: Unpack[TrainKeywords],
) -> Training:
    """Fine-tune a checkpoint into the folder `out`. The arguments are the flags of `coherence train`.

    Several learning rates or batch sizes make a grid, which is searched on `dev`.

    >>> training = coherence.train("starter-dialogues", "tiny-model", "trained", epochs=1, spans=True)
    >>> training.record.trials[0].examples
    40
    """
    settings = Settings.among(
        {name: value for name, value in options.items() if name not in Recipe.keywords()}
    )
    recipe = Recipe.among({"seeds": settings.seed} | options)
    where, held = SelectionOptions.among(options).where, HeldOutOptions.among(options)
    if not settings.distributed:
        Folder(Path(out)).check()  # before torch is imported
    settings = with_stored_template(str(model), settings)
    splits = {"train": select(read(data, settings), SelectionOptions(where=where)).labelled()}
    settings = splits["train"].completing(settings).updated(ways=splits["train"].task.output.ways)
    for role, held_out, rows in (("dev", dev, held.dev_where), ("test", test, held.test_where)):
        if held_out is not None:
            splits[role] = select(read(held_out, settings), SelectionOptions(where=rows)).labelled()
        elif rows:
            raise CoherenceError(f"`{role}_where=` needs `{role}=`, which may name the same file as the data")

    from coherence.training.experiment import run_experiment

    return Training(*run_experiment(str(model), splits, settings, recipe, Path(out)))


@public
def probe(
    data: Data,
    model: str | Path,
    features: str | Sequence[str],
    **options: Unpack[ProbeKeywords],
) -> "Probes":
    """Test how well columns of the data, or `label`, can be read from each frozen layer of a checkpoint.

    >>> list(coherence.probe("starter-dialogues", "tiny-model", "label").to_pandas().layer)
    [0, 1, 2]
    """
    probing = ProbingOptions.among(options)
    settings = Settings.among(options)
    dataset = select(read(data, settings), SelectionOptions.among(options))

    from coherence.training.probe import Design, probe_layers
    from coherence.training.probe_chart import Probes

    design = Design([features] if isinstance(features, str) else features, **dict(probing))
    about = {"data": dataset.name, "model": str(model), "seed": settings.seed, **asdict(design)}
    return Probes(probe_layers(dataset, str(model), design, settings), about)
