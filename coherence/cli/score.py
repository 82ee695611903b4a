"""`score` and `rescore`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import coherence
from coherence.cli import options
from coherence.cli.output import note, print_json, show

if TYPE_CHECKING:
    from coherence.scoring import Run

_FIGURES, _CHECKPOINT = "Figures", "Running a checkpoint"

Protocol = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="stated (the definitions; the default) or emnlp2021 (the arithmetic of the 2021 table).",
        rich_help_panel=_FIGURES,
    ),
]
Threshold = Annotated[
    float | None,
    Option(metavar="R", help="Fix ρ for stories instead of cross-validating it.", rich_help_panel=_FIGURES),
]
By = Annotated[
    list[str] | None,
    Option(metavar="FIELD", help="Also give figures by this field. Repeatable.", rich_help_panel=_FIGURES),
]
Seed = Annotated[int | None, Option(help="Seeds the bootstrap.", show_default="0", rich_help_panel=_FIGURES)]
Out = Annotated[Path | None, Option("--out", "-o", metavar="RUN", help="Save the run in this folder.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a run that is already in that folder.")]


def register(app: Typer) -> None:
    for command in (score, rescore):
        app.command(rich_help_panel="Score")(command)


def score(
    data: options.Data,
    model: Annotated[str | None, Option(metavar="NAME_OR_FOLDER", help="A Hugging Face checkpoint.")] = None,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Answers to the lines of `coherence spans`.")
    ] = None,
    out: Out = None,
    overwrite: Overwrite = False,
    json: options.Json = False,
    protocol: Protocol = None,
    threshold: Threshold = None,
    by: By = None,
    seed: Seed = None,
    labels: Annotated[
        str | None,
        Option(
            metavar="NAMES",
            help="The classes of its outputs in order, such as contradiction,entailment,neutral.",
            rich_help_panel=_CHECKPOINT,
        ),
    ] = None,
    truncate: Annotated[
        bool, Option("--truncate", help="Cut texts that are too long for it.", rich_help_panel=_CHECKPOINT)
    ] = False,
    max_length: Annotated[
        int | None, Option(help="A limit in tokens, lower than its own.", rich_help_panel=_CHECKPOINT)
    ] = None,
    device: Annotated[
        str | None,
        Option(help="cuda, cuda:N, mps or cpu.", show_default="the first found", rich_help_panel=_CHECKPOINT),
    ] = None,
    batch_tokens: Annotated[
        int | None, Option(help="The most tokens in one batch.", rich_help_panel=_CHECKPOINT)
    ] = None,
    revision: Annotated[
        str | None, Option(help="Its branch, tag or commit on the hub.", rich_help_panel=_CHECKPOINT)
    ] = None,
    trust_remote_code: Annotated[
        bool, Option("--trust-remote-code", help="Run code that comes with it.", rich_help_panel=_CHECKPOINT)
    ] = False,
    no_cache: Annotated[
        bool,
        Option(
            "--no-cache",
            help="Reuse no earlier prediction. This release never does.",
            rich_help_panel=_CHECKPOINT,
        ),
    ] = False,
    two_way: options.TwoWay = None,
    template: options.Template = None,
    all_spans: options.AllSpans = False,
    full_set: options.FullSet = None,
    data_labels: options.DataLabels = None,
    language: options.Language = None,
) -> None:
    """Give a model's accuracy, strict coherence and lenient coherence."""
    chosen = options.given(
        protocol=protocol,
        threshold=threshold,
        by=by,
        seed=seed,
        labels=labels,
        truncate=truncate,
        max_length=max_length,
        device=device,
        batch_tokens=batch_tokens,
        revision=revision,
        trust_remote_code=trust_remote_code,
        ways=options.ways(two_way),
        template=template,
        all_spans=all_spans,
        full_set=full_set,
        data_labels=data_labels,
        language=language,
    )
    _deliver(lambda: coherence.score(data, model, predictions=predictions, **chosen), out, overwrite, json)


def rescore(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder saved by `coherence score --out`.")],
    out: Out = None,
    overwrite: Overwrite = False,
    json: options.Json = False,
    protocol: Protocol = None,
    threshold: Threshold = None,
    cross_validate: Annotated[
        bool,
        Option("--cross-validate", help="Cross-validate a ρ that the run fixed.", rich_help_panel=_FIGURES),
    ] = False,
    by: By = None,
    seed: Seed = None,
    two_way: options.TwoWay = None,
) -> None:
    """Score a saved run again, under another protocol or threshold, without its model."""
    chosen = options.given(
        protocol=protocol, threshold=threshold, by=by, seed=seed, ways=options.ways(two_way)
    )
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
            show(summary(run.record))
