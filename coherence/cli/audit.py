"""`audit` and its parts."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option, Typer

import coherence
from coherence.cli import options
from coherence.cli.commands import Command, CommandGroup, add
from coherence.cli.model_options import ModelFlags
from coherence.cli.options import Data, Many, Output, in_panel, keywords, takes
from coherence.cli.output import print_result, printing_afterwards, write_records
from coherence.errors import CoherenceError, count, note

if TYPE_CHECKING:
    from coherence.auditing.result import AuditResult

_DATA, _CUES, _RULES, _MODEL = options.DATA_PANEL, "Cues", "Rules", "Perturbations and groups"
_MODEL_OPTION = Option(metavar="NAME_OR_FOLDER", help="A checkpoint, or a server's model.")


class _ReportFlags(NamedTuple):
    json: options.Json = False
    page: Annotated[Path | None, Option("--output", "-o", metavar="FILE.html", help="Write a report.")] = None


class _TrainFlags(NamedTuple):
    train: Annotated[str | None, Option(metavar="FILE", help="The training split, to learn from.")] = None
    train_where: Annotated[
        Many, in_panel(_DATA, "--where for the training split.", metavar="COLUMN=VALUE")
    ] = None


class _CueFlags(NamedTuple):
    top: Annotated[
        int | None,
        in_panel(_CUES, "How many to list for each field and label.", metavar="N", min=1, max=1000),
    ] = None
    weak: Annotated[bool, in_panel(_CUES, "Also list those that could be chance.", "--weak")] = False
    cues: Annotated[Many, in_panel(_CUES, "Report this one too. Repeatable.", "--cue", metavar="WORDS")] = (
        None
    )


class _RuleFlags(NamedTuple):
    rules: Annotated[
        Path | None,
        in_panel(_RULES, "Your own, or published ones such as iazykova-rcb.", metavar="FILE.toml"),
    ] = None
    mine: Annotated[
        Many,
        in_panel(
            _RULES, "Mine only this of the data's other columns. Repeatable.", "--column", metavar="NAME"
        ),
    ] = None
    figure: Annotated[
        str | None,
        in_panel(
            _RULES, "Mine for accuracy, macro-f1, mcc or f1a, not the task's own figure.", metavar="NAME"
        ),
    ] = None


class _EditFlags(NamedTuple):
    field: Annotated[str | None, in_panel(_MODEL, "Shuffle or replace words only here.", metavar="NAME")] = (
        None
    )
    sentence: Annotated[str | None, in_panel(_MODEL, "The unrelated sentence to add.", metavar="TEXT")] = None
    paraphrases: Annotated[
        str | None, in_panel(_MODEL, "The examples in other words, under the same ids.", metavar="FILE")
    ] = None


class _OnlyFlags(NamedTuple):
    only: Annotated[
        Many,
        in_panel(
            _MODEL,
            "A perturbation, or partial, order, content, agreement or evidence. Repeatable.",
            metavar="NAME",
        ),
    ] = None


class _GroupFlags(NamedTuple):
    by: Annotated[Many, in_panel(_MODEL, "Also group by this column. Repeatable.", metavar="COLUMN")] = None
    threshold: options.Threshold = None
    max_spans: options.MaxSpans = None


class _SampleFlags(NamedTuple):
    sample: Annotated[int | None, in_panel(_MODEL, "Ask the model about N examples.", metavar="N", min=1)] = (
        None
    )
    match: options.Match = None
    template: options.Template = None
    window: options.Window = None


_READING = (options.RowFlags, options.FileFlags)
_MODEL_FLAGS = (_EditFlags, _OnlyFlags, _GroupFlags, _SampleFlags)


class _AllByDefault(CommandGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = not args or args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if named else ["all", *args])


def register(app: Typer) -> None:
    group = Typer(
        cls=_AllByDefault,
        no_args_is_help=True,
        subcommand_metavar="[PART] DATA",
        help="Find the shortcuts in a dataset, and whether a model takes them.\n\n"
        "`coherence audit DATA` runs all that applies; `coherence audit all --help` lists its options.",
    )
    group.command("all", cls=Command)(everything)
    add(group, "The dataset", baselines, cues, rules, bag, answers)
    add(group, "A model", model, groups)
    add(group, "A benchmark", suite)
    add(group, "Write data", mirror, perturb)
    app.add_typer(group, name="audit", rich_help_panel="Score")


@takes(ModelFlags)
@takes(_TrainFlags, _ReportFlags, *_READING, _CueFlags, _RuleFlags, *_MODEL_FLAGS)
def everything(data: Data, model: Annotated[str | None, _MODEL_OPTION] = None, **flags: Any) -> None:
    """Run every part that applies. This is what `coherence audit DATA` does."""
    _run(data, None, flags, model)


@takes(_TrainFlags, _ReportFlags, *_READING)
def baselines(data: Data, **flags: Any) -> None:
    """Score the majority label and random answers."""
    _run(data, "baselines", flags)


@takes(_TrainFlags, _ReportFlags, *_READING, _CueFlags)
def cues(data: Data, **flags: Any) -> None:
    """Find the words and phrases that give the label away."""
    _run(data, "cues", flags)


@takes(_TrainFlags, _ReportFlags, *_READING, _RuleFlags)
def rules(
    data: Data,
    save: Annotated[Path | None, Option(metavar="FILE.toml", help="Write the mined rules here.")] = None,
    **flags: Any,
) -> None:
    """Judge your own rules, or mine some, on length, words, overlap and columns."""
    if save and flags["rules"]:
        raise CoherenceError("--save writes mined rules, so it cannot go with --rules")
    result = _run(data, "rules", flags)
    if save and result.cascade:
        result.save_rules(save)
        note(f"Wrote {count(len(result.cascade.file.rules), 'rule')} to {save}")


@takes(_TrainFlags, _ReportFlags, *_READING)
def bag(data: Data, **flags: Any) -> None:
    """Train a bag of words on each field alone, such as the hypothesis."""
    _run(data, "bag", flags)


@takes(_TrainFlags, _ReportFlags, *_READING)
def answers(data: Data, **flags: Any) -> None:
    """For questions: see whether position, or overlap with the question, finds the answer."""
    _run(data, "answers", flags)


@takes(ModelFlags)
@takes(_ReportFlags, *_READING, _OnlyFlags, _EditFlags, _SampleFlags)
def model(data: Data, model: Annotated[str, _MODEL_OPTION], **flags: Any) -> None:
    """Ask a model about partial, shuffled, reworded and padded inputs."""
    _run(data, "perturbations", flags, model)


@takes(ModelFlags)
@takes(_TrainFlags, _ReportFlags, *_READING, _RuleFlags, _GroupFlags, _SampleFlags)
def groups(data: Data, model: Annotated[str, _MODEL_OPTION], **flags: Any) -> None:
    """Score a model where the rules hold and where they mislead, and by HANS heuristic."""
    _run(data, "groups", flags, model)


def suite(
    folders: Annotated[
        list[Path], Argument(metavar="FOLDER...", help="The benchmark as released, or some of its tasks.")
    ],
    scores: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of scores: a row for each model, a column for each task."),
    ] = None,
    output: Output = None,
    format: Annotated[str | None, Option(metavar="NAME", help="latex, markdown, csv or tsv.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Let -o replace a file.")] = False,
    seed: options.Seed = None,
    json: options.Json = False,
) -> None:
    """Score baselines, a bag of words and mined rules on each task of SuperGLUE or Russian SuperGLUE."""
    from coherence.api.benchmarks import audit_suite

    if json and format and not output:
        raise CoherenceError("give only one of --json and --format, or write the table with -o")
    name: Any = format and format.casefold()
    result = audit_suite(
        *folders, scores=scores, output=output, format=name, overwrite=overwrite, seed=seed or 0
    )
    if name and not output:
        print(result.table(name), end="")
        note("\n".join(result.findings))
    else:
        print_result(result, json)
    if output:
        note(f"Wrote {output}")


@takes(*_READING)
def mirror(
    data: Data,
    claims: Annotated[
        Path, Option("--map", metavar="FILE", help="A table with the columns original and negated.")
    ],
    output: Output = None,
    claim: Annotated[
        str | None,
        Option("--field", metavar="NAME", help="The unit to negate.", show_default="claim, or the last"),
    ] = None,
    **flags: Any,
) -> None:
    """Add each choice example again, with its claim negated and its label flipped."""
    write_records(coherence.mirror(data, claims, field=claim, **keywords(flags)), output)


@takes(*_READING, _EditFlags)
def perturb(
    data: Data,
    names: Annotated[
        list[str],
        Argument(metavar="NAME...", help="Perturbations, as for `audit model --only`, or random-labels."),
    ],
    output: Output = None,
    share: Annotated[
        float | None, Option(min=0, max=1, help="Of the labels to randomise.", show_default="1")
    ] = None,
    **flags: Any,
) -> None:
    """Write perturbed copies of the data, for training."""
    write_records(coherence.perturb(data, names, share=share, **keywords(flags)), output)


def _run(data: str, part: Any, flags: dict[str, Any], model: str | None = None) -> "AuditResult":
    from coherence.auditing.result import check_page_name

    json, page = flags.pop("json"), flags.pop("page")
    if page:
        check_page_name(page)
    result = coherence.audit(data, model, parts=part, **keywords(flags))
    with printing_afterwards(result, json):
        if page:
            result.save(page)
            note(f"Wrote {page}")
    return result
