"""`score` and `rescore`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option, Typer

import coherence
from coherence.cli import options
from coherence.cli.commands import add
from coherence.cli.model_options import ModelFlags, join_launch
from coherence.cli.options import keywords, takes
from coherence.cli.output import print_blocks, print_json, print_result
from coherence.errors import note

if TYPE_CHECKING:
    from coherence.scoring.run import Run

_FIGURES = "Figures"

Protocol = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="stated (the definitions; the default) or emnlp2021 (the arithmetic of the 2021 table).",
        rich_help_panel=_FIGURES,
    ),
]
By = Annotated[
    list[str] | None,
    Option(metavar="FIELD", help="Also give figures by this field. Repeatable.", rich_help_panel=_FIGURES),
]
Truncation = Annotated[
    str | None,
    Option(
        metavar="N|none",
        help="Declare where an outside model cut its inputs, so that the run compares with a checkpoint's.",
        rich_help_panel=_FIGURES,
    ),
]
Out = Annotated[Path | None, Option("--out", "-o", metavar="RUN", help="Save the run in this folder.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a run that is already in that folder.")]


class _FigureFlags(NamedTuple):
    protocol: Protocol = None
    threshold: options.Threshold = None
    match: options.Match = None
    by: By = None
    truncation: Truncation = None


def register(app: Typer) -> None:
    add(app, "Score", score, rescore)


@takes(_FigureFlags, options.SubsetFlags, options.SpanFlags, options.FileFlags, ModelFlags)
def score(
    data: options.Data,
    model: Annotated[
        str | None, Option(metavar="NAME_OR_FOLDER", help="A checkpoint, or a server's model.")
    ] = None,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Answers to the lines of `coherence spans`.")
    ] = None,
    out: Out = None,
    overwrite: Overwrite = False,
    json: options.Json = False,
    dry_run: Annotated[
        bool,
        Option("--dry-run", help="Only count spans and tokens, and estimate a local model's time."),
    ] = False,
    **flags: Any,
) -> None:
    """Give a model's accuracy, strict coherence and lenient coherence."""
    chosen = keywords(flags)
    if dry_run:
        print_result(coherence.dry_run(data, model, **chosen), json)
    elif join_launch(chosen):
        _deliver(
            lambda: coherence.score(data, model, predictions=predictions, **chosen), out, overwrite, json
        )
    else:
        coherence.score(data, model, predictions=predictions, **chosen)


@takes(_FigureFlags)
def rescore(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder saved by `coherence score --out`.")],
    out: Out = None,
    overwrite: Overwrite = False,
    json: options.Json = False,
    cross_validate: Annotated[
        bool,
        Option("--cross-validate", help="Cross-validate a ρ that the run fixed.", rich_help_panel=_FIGURES),
    ] = False,
    seed: options.Seed = None,
    two_way: options.TwoWay = None,
    **flags: Any,
) -> None:
    """Score a saved run again, under another protocol or threshold, without its model."""
    chosen = keywords(flags | {"seed": seed, "two_way": two_way})
    if cross_validate and chosen.setdefault("threshold") is not None:
        raise coherence.CoherenceError("give either --threshold or --cross-validate, and not both")
    _deliver(lambda: coherence.rescore(run, **chosen), out, overwrite, json)


def _deliver(make: Callable[[], "Run"], out: Path | None, overwrite: bool, json: bool) -> None:
    from coherence.data.runs import check_destination
    from coherence.reporting.summary import summary

    if out is not None:
        check_destination(out, overwrite)
    run = make()
    try:  # a full disk must not cost the figures, nor a closed pipe the run
        if out is not None:
            run.save(out, overwrite=overwrite)
            note(f"Saved the run in {out}")
    finally:
        if json:
            print_json(run.to_dict())
        else:
            print_blocks(summary(run.record))
