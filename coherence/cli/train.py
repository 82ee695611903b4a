"""`train` and `probe`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

import coherence
from coherence.cli.arguments import Data, Json, Overwrite, join_launch, output_flag
from coherence.cli.commands import add
from coherence.cli.flags import keywords, takes
from coherence.cli.output import print_result, printing_afterwards
from coherence.errors import note
from coherence.io.output import PLOT, Output
from coherence.options.keywords import ProbeKeywords, TrainKeywords


def register(app: Typer) -> None:
    add(app, "Train", train, probe)


@takes(TrainKeywords)
def train(
    data: Data,
    model: Annotated[str, Option(metavar="BASE", help="The checkpoint to start from.")],
    out: Annotated[Path, output_flag("FOLDER", "A new folder, or one to resume in.")],
    dev: Annotated[
        str | None, Option(metavar="FILE", help="Chooses the epoch, and the grid's point.")
    ] = None,
    test: Annotated[str | None, Option(metavar="FILE", help="Is scored once, at the end.")] = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Fine-tune a checkpoint, with Forced Invalidation or span supervision if you like."""
    chosen = keywords(flags)
    prints = join_launch(chosen)
    training = coherence.train(data, model, out, dev=dev, test=test, **chosen)
    if prints:
        note(f"Saved the {'run and its models' if training.record.recipe.folds else 'model'} in {out}")
        print_result(training, json)


@takes(ProbeKeywords)
def probe(
    data: Data,
    model: Annotated[str, Option(metavar="NAME_OR_FOLDER", help="Any checkpoint; it needs no head.")],
    feature: Annotated[list[str], Option(metavar="COLUMN", help="What to predict, or label. Repeatable.")],
    plot: Annotated[Path | None, output_flag("FILE", "Plot it by layer, as .svg, .pdf or .png.")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Test how well a feature of the data can be read from each frozen layer."""
    if plot:
        Output.named_for(plot, PLOT, overwrite=overwrite)
    probes = coherence.probe(data, model, feature, **keywords(flags))
    with printing_afterwards(probes, json):
        if plot:
            probes.save(plot, overwrite=overwrite)
            note(f"Wrote {plot}")
