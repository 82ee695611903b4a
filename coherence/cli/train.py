"""`train` and `probe`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Option, Typer

from coherence.cli import options
from coherence.cli.audit_options import Many, Reading
from coherence.cli.model_options import LOADING, join_launch, takes_only
from coherence.cli.options import in_panel, takes
from coherence.cli.output import note, print_json, show
from coherence.cli.score import Threshold
from coherence.errors import CoherenceError

_SEARCH, _METHODS, _FOLDS = "Optimising", "Methods", "Cross-validation"
_PLOTS = (".svg", ".pdf", ".png")

GroupBy = Annotated[str | None, in_panel(_FOLDS, "Keep each of its values in one fold.", metavar="COLUMN")]


class _Recipe(NamedTuple):
    epochs: Annotated[int | None, in_panel(_SEARCH, "Passes over the data.", show_default="3")] = None
    learning_rates: Annotated[
        str | None,
        in_panel(
            _SEARCH,
            "Several make a grid: 1e-5,2e-5.",
            "--learning-rate",
            metavar="RATES",
            show_default="2e-5",
        ),
    ] = None
    batch_sizes: Annotated[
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
    new_head: Annotated[bool, in_panel(_SEARCH, "Discard the base's last layer.", "--new-head")] = False
    invalidate: Annotated[
        bool, in_panel(_METHODS, "Teach that shuffled text is invalid.", "--invalidate")
    ] = False
    spans: Annotated[bool, in_panel(_METHODS, "Also train on the labels of spans.", "--spans")] = False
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
    for command in (train, probe):
        app.command(rich_help_panel="Train")(command)


def _where(flag: str) -> Any:
    return in_panel(options.DATA_PANEL, f"--where for {flag}.", metavar="COLUMN=VALUE")


@takes_only(*LOADING, "labels")
@takes(_Recipe, Reading)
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
    threshold: Threshold = None,
    **flags: Any,
) -> None:
    """Fine-tune a checkpoint, with Forced Invalidation or span supervision if you like."""
    from coherence.audit.corpus import Corpus
    from coherence.reporting.summary import summary
    from coherence.reporting.terminal import listing
    from coherence.schemas.settings import Settings
    from coherence.schemas.training import Recipe
    from coherence.scoring.models import with_stored_template
    from coherence.training.folder import Folder
    from coherence.training.splits import settings_of
    from coherence.training.tables import tables

    own = options.given(**{name: flags.pop(name) for name in _Recipe._fields})
    recipe = Recipe.of(**{"seeds": [flags["seed"] or 0]} | own)
    where, ways = flags.pop("where") or (), options.ways(flags.pop("two_way"))
    chosen = options.given(**flags, ways=ways, template=template, threshold=threshold)
    speaks = join_launch(chosen)
    if speaks and "distributed" not in chosen:
        Folder(out).check()  # before torch is imported
    splits = {"train": Corpus.read(data, with_stored_template(model, Settings.of(**chosen)), where)}
    for role, name, rows in (("dev", dev, dev_where), ("test", test, test_where)):
        if name is not None:
            splits[role] = Corpus.read(name, settings_of(splits["train"]), rows or ())
        elif rows:
            raise CoherenceError(f"--{role}-where needs --{role}, which may name the same file as DATA")

    from coherence.training import study

    record, run = study.train(model, splits, recipe, out)
    if not speaks:
        return
    note(f"Saved the {'run and its models' if recipe.folds else 'model'} in {out}")
    if json:
        print_json(record.model_dump(mode="json") | {"run": run and run.to_dict()})
        return
    show([f"Head: {record.trials[0].head}"])
    for table in tables(record):
        show(["", f"{table.title}:", listing(table.headings, table.rows, figures=True)])
    if run:
        show(["", *summary(run.record)])


@takes_only(*LOADING)
@takes(Reading)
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
    if plot and plot.suffix.casefold() not in _PLOTS:
        raise CoherenceError(f"-o {plot} must end in .svg, .pdf or .png; --json prints the figures")

    from dataclasses import asdict

    from coherence.audit.corpus import select
    from coherence.data.examples import read_examples
    from coherence.data.files import writing
    from coherence.reporting.charts import render
    from coherence.schemas.settings import Settings
    from coherence.spans import task_for
    from coherence.training import probe as probing
    from coherence.training.probe_chart import chart, on_terminal

    where, ways = flags.pop("where") or (), options.ways(flags.pop("two_way"))
    settings = Settings.of(**options.given(**flags, ways=ways, template=template))
    examples = select(read_examples(data, settings), where, data)
    design = probing.Design(feature, folds, group_by, pooling.value)
    probes = probing.probe(data, list(map(task_for(examples, ways).adapt, examples)), model, design, settings)
    try:  # a full disk must not cost the figures
        if plot:
            kind = plot.suffix.casefold()[1:]
            with writing(plot) as file:
                file.buffer.write(render(chart(probes), [kind])[kind])
            note(f"Wrote {plot}")
    finally:
        if json:
            about = {"data": data, "model": model, "seed": settings.seed, **asdict(design)}
            print_json(about | {"probes": list(map(asdict, probes))})
        else:
            show(on_terminal(probes))
