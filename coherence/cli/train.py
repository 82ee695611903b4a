"""`train` and `probe`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Option, Typer

import coherence
from coherence.cli import options
from coherence.cli.commands import add
from coherence.cli.model_options import LOADING, ModelFlags, join_launch
from coherence.cli.options import Many, in_panel, keywords, takes
from coherence.cli.output import print_result, printing_afterwards
from coherence.errors import note

_SEARCH, _METHODS, _FOLDS = "Optimising", "Methods", "Cross-validation"

GroupBy = Annotated[
    str | None,
    in_panel(_FOLDS, "Keep each of its values in one fold. Or context, premise...", metavar="COLUMN"),
]


class _RecipeFlags(NamedTuple):
    epochs: Annotated[int | None, in_panel(_SEARCH, "Passes over the data.", show_default="3")] = None
    learning_rate: Annotated[
        str | None,
        in_panel(
            _SEARCH,
            "Several make a grid: 1e-5,2e-5.",
            "--learning-rate",
            metavar="RATES",
            show_default="2e-5",
        ),
    ] = None
    batch_size: Annotated[
        str | None,
        in_panel(
            _SEARCH, "Examples a step; one or several.", "--batch-size", metavar="SIZES", show_default="16"
        ),
    ] = None
    seeds: Annotated[
        str | None, in_panel(_SEARCH, "Train once with each: 0,1,2.", metavar="LIST", show_default="--seed")
    ] = None
    select: Annotated[
        str | None,
        in_panel(
            _SEARCH,
            "Choose on dev by accuracy, strict or lenient.",
            metavar="FIGURE",
            show_default="accuracy",
        ),
    ] = None
    precision: Annotated[
        str | None, in_panel(_SEARCH, "fp32, bf16 or fp16.", metavar="TYPE", show_default="16 bits if faster")
    ] = None
    packed: Annotated[bool, in_panel(_SEARCH, "Skip padding. For BERT and its kin.", "--packed")] = False
    new_head: Annotated[bool, in_panel(_SEARCH, "Discard the base's last layer.", "--new-head")] = False
    invalidate: Annotated[
        bool, in_panel(_METHODS, "Teach that shuffled text is invalid.", "--invalidate")
    ] = False
    spans: Annotated[bool, in_panel(_METHODS, "Also train on the labels of spans.", "--spans")] = False
    sampling: Annotated[
        str | None,
        in_panel(
            _METHODS,
            "For --spans: even, or edges for a few at the evidence's edges.",
            metavar="NAME",
            show_default="even",
        ),
    ] = None
    ablate: Annotated[
        Many,
        in_panel(
            _METHODS, "Also train on only-hypothesis, shuffle-1, random-labels... Repeatable.", metavar="NAME"
        ),
    ] = None
    share: Annotated[
        float | None, in_panel(_METHODS, "Of the labels that random-labels changes.", show_default="1")
    ] = None
    folds: Annotated[
        int | None, in_panel(_FOLDS, "Score DATA by K models that each saw the rest.", metavar="K")
    ] = None
    group_by: GroupBy = None


class _Pooling(StrEnum):
    mean = "mean"
    first = "first"
    last = "last"


def register(app: Typer) -> None:
    add(app, "Train", train, probe)


def _where(flag: str) -> Any:
    return in_panel(options.DATA_PANEL, f"--where for {flag}.", metavar="COLUMN=VALUE")


@takes(ModelFlags, only=(*LOADING, "labels"))
@takes(_RecipeFlags, options.RowFlags, options.FileFlags)
def train(
    data: options.Data,
    model: Annotated[str, Option(metavar="BASE", help="The checkpoint to start from.")],
    out: Annotated[Path, Option("--out", "-o", metavar="FOLDER", help="A new folder, or one to resume in.")],
    dev: Annotated[
        str | None, Option(metavar="FILE", help="Chooses the epoch, and the grid's point.")
    ] = None,
    test: Annotated[str | None, Option(metavar="FILE", help="Is scored once, at the end.")] = None,
    json: options.Json = False,
    dev_where: Annotated[Many, _where("--dev")] = None,
    test_where: Annotated[Many, _where("--test")] = None,
    template: options.Template = None,
    threshold: options.Threshold = None,
    **flags: Any,
) -> None:
    """Fine-tune a checkpoint, with Forced Invalidation or span supervision if you like."""
    held_out = {"dev": dev, "test": test, "dev_where": dev_where, "test_where": test_where}
    chosen = keywords(flags | held_out | {"template": template, "threshold": threshold})
    prints = join_launch(chosen)
    training = coherence.train(data, model, out, **chosen)
    if prints:
        note(f"Saved the {'run and its models' if training.record.recipe.folds else 'model'} in {out}")
        print_result(training, json)


@takes(ModelFlags, only=LOADING)
@takes(options.RowFlags, options.FileFlags)
def probe(
    data: options.Data,
    model: Annotated[str, Option(metavar="NAME_OR_FOLDER", help="Any checkpoint; it needs no head.")],
    feature: Annotated[list[str], Option(metavar="COLUMN", help="What to predict, or label. Repeatable.")],
    plot: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Plot it by layer, as .svg, .pdf or .png.")
    ] = None,
    json: options.Json = False,
    pooling: Annotated[_Pooling, Option(help="The tokens whose vectors are probed.")] = _Pooling.mean,
    folds: Annotated[int, in_panel(_FOLDS, "The number of folds.", metavar="K", min=2, max=100)] = 5,
    group_by: GroupBy = None,
    template: options.Template = None,
    **flags: Any,
) -> None:
    """Test how well a feature of the data can be read from each frozen layer."""
    from coherence.reporting.charts import plot_format

    if plot:
        plot_format(plot)
    design = {"pooling": pooling.value, "folds": folds, "group_by": group_by, "template": template}
    probes = coherence.probe(data, model, feature, **keywords(flags | design))
    with printing_afterwards(probes, json):
        if plot:
            probes.save(plot)
            note(f"Wrote {plot}")
