"""`score` and `rescore`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import coherence
from coherence.cli import options
from coherence.cli.model_options import join_launch, model_settings, takes_model_options
from coherence.cli.output import note, print_json, show
from coherence.errors import count

if TYPE_CHECKING:
    from coherence.scoring import Run

_FIGURES = "Figures"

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
Out = Annotated[Path | None, Option("--out", "-o", metavar="RUN", help="Save the run in this folder.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a run that is already in that folder.")]


def register(app: Typer) -> None:
    for command in (score, rescore):
        app.command(rich_help_panel="Score")(command)


@takes_model_options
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
    protocol: Protocol = None,
    threshold: Threshold = None,
    by: By = None,
    seed: options.Seed = None,
    dry_run: Annotated[
        bool,
        Option("--dry-run", help="Count requests and tokens, and send nothing.", rich_help_panel="Servers"),
    ] = False,
    max_spans: options.MaxSpans = None,
    window: options.Window = None,
    two_way: options.TwoWay = None,
    template: options.Template = None,
    all_spans: options.AllSpans = False,
    full_set: options.FullSet = None,
    data_labels: options.DataLabels = None,
    language: options.Language = None,
    columns: options.Columns = None,
    **flags: Any,
) -> None:
    """Give a model's accuracy, strict coherence and lenient coherence."""
    chosen = options.given(
        protocol=protocol,
        threshold=threshold,
        by=by,
        seed=seed,
        max_spans=max_spans,
        window=window,
        ways=options.ways(two_way),
        template=template,
        all_spans=all_spans,
        data_labels=data_labels,
        language=language,
        columns=columns,
        **model_settings(flags),
    )
    if dry_run:
        return _count_requests(data, model, full_set, chosen, json)
    chosen |= {"predictions": predictions, "full_set": full_set}
    if not join_launch(chosen):
        coherence.score(data, model, **chosen)
        return None
    return _deliver(lambda: coherence.score(data, model, **chosen), out, overwrite, json)


def _count_requests(
    data: str, model: str | None, full_set: str | None, chosen: dict[str, Any], json: bool
) -> None:
    from coherence.schemas.settings import Settings
    from coherence.scoring.dataset import Dataset
    from coherence.scoring.models import dry_run

    if model is None or "server" not in chosen:
        raise coherence.CoherenceError("--dry-run counts the requests to a server; give --server and --model")
    cost = dry_run(model, Dataset.read(data, full_set, Settings.of(**chosen)))
    if json:
        print_json(cost)
    else:
        print(f"{count(cost['requests'], 'request')} for {count(cost['spans'], 'span')}")
        print(f"About {cost['prompt_tokens']:,} prompt tokens, estimated from the length of the text")
        print(f"At most {cost['answer_tokens']:,} answer tokens\n\nPrompt:\n{cost['prompt']}")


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
    seed: options.Seed = None,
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
