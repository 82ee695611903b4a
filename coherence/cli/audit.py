"""`audit` and its parts."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import coherence
from coherence.cli import arguments
from coherence.cli.arguments import MODEL, Data, Json, Overwrite, output_flag
from coherence.cli.commands import Command, CommandGroup, add
from coherence.cli.flags import keywords, takes
from coherence.cli.output import deliver, print_result, printing_afterwards
from coherence.cli.score import DryRun, Yes, asking
from coherence.errors import CoherenceError, count, note
from coherence.io.output import PAGE, RULES, Output
from coherence.options.auditing import BehaviourOptions, CueOptions, EditOptions, RuleOptions
from coherence.options.keywords import (
    AuditKeywords,
    DatasetAuditKeywords,
    MirrorKeywords,
    PerturbKeywords,
    SuiteKeywords,
)

if TYPE_CHECKING:
    from coherence.auditing.result import AuditResult

Page = Annotated[Path | None, output_flag("FILE.html", "Write a report.")]
Train = Annotated[str | None, Option(metavar="FILE", help="The training split, to learn from.")]
Paraphrases = Annotated[
    str | None, Option(metavar="FILE", help="The examples in other words, under the same ids.")
]
_CUES, _RULES = CueOptions.keywords(), RuleOptions.keywords()
_EDITS = EditOptions.keywords() | BehaviourOptions.keywords()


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


@takes(AuditKeywords)
def everything(
    data: Data,
    model: Annotated[str | None, MODEL] = None,
    train: Train = None,
    paraphrases: Paraphrases = None,
    json: Json = False,
    page: Page = None,
    overwrite: Overwrite = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    **flags: Any,
) -> None:
    """Run every part that applies. This is what `coherence audit DATA` does."""
    flags |= {"model": model, "train": train, "paraphrases": paraphrases}
    _with_model(data, None, flags, json, page, overwrite, dry_run=dry_run, yes=yes)


def _part(name: str, help: str, *more: Any) -> Callable[..., None]:
    """The command for a part that needs no model."""

    @takes(*more, DatasetAuditKeywords)
    def command(
        data: Data,
        train: Train = None,
        json: Json = False,
        page: Page = None,
        overwrite: Overwrite = False,
        **flags: Any,
    ) -> None:
        _run(data, name, flags | {"train": train}, json, page, overwrite)

    command.__name__, command.__doc__ = name, help
    return command


baselines = _part("baselines", "Score the majority label and random answers.")
cues = _part("cues", "Find the words and phrases that give the label away.", _CUES)
bag = _part("bag", "Train a bag of words on each field alone, such as the hypothesis.")
answers = _part(
    "answers", "For questions: see whether position, or overlap with the question, finds the answer."
)


@takes(_RULES, DatasetAuditKeywords)
def rules(
    data: Data,
    train: Train = None,
    save: Annotated[Path | None, Option(metavar="FILE.toml", help="Write the mined rules here.")] = None,
    json: Json = False,
    page: Page = None,
    overwrite: Overwrite = False,
    **flags: Any,
) -> None:
    """Judge your own rules, or mine some, on length, words, overlap and columns."""
    if save and flags["rules"]:
        raise CoherenceError("--save writes mined rules, so it cannot go with --rules")
    if save:
        Output.of(save, RULES, overwrite=overwrite)
    result = _run(data, "rules", flags | {"train": train}, json, page, overwrite)
    if save and result.cascade:
        result.save_rules(save, overwrite=overwrite)
        note(f"Wrote {count(len(result.cascade.file.rules), 'rule')} to {save}")


@takes(AuditKeywords, without={*_CUES, *_RULES, "train_where", "by", "max_spans"})
def model(
    data: Data,
    model: Annotated[str | None, MODEL] = None,
    paraphrases: Paraphrases = None,
    json: Json = False,
    page: Page = None,
    overwrite: Overwrite = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    **flags: Any,
) -> None:
    """Ask a model about partial, shuffled, reworded and padded inputs."""
    flags |= {"model": model, "paraphrases": paraphrases}
    _with_model(data, "model", flags, json, page, overwrite, dry_run=dry_run, yes=yes)


@takes(AuditKeywords, without={*_CUES, *_EDITS})
def groups(
    data: Data,
    model: Annotated[str | None, MODEL] = None,
    train: Train = None,
    json: Json = False,
    page: Page = None,
    overwrite: Overwrite = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    **flags: Any,
) -> None:
    """Score a model where the rules hold and where they mislead, and by HANS heuristic."""
    flags |= {"model": model, "train": train}
    _with_model(data, "groups", flags, json, page, overwrite, dry_run=dry_run, yes=yes)


@takes(SuiteKeywords)
def suite(
    folders: Annotated[
        list[Path], Argument(metavar="FOLDER...", help="The benchmark as released, or some of its tasks.")
    ],
    scores: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of scores: a row for each model, a column for each task."),
    ] = None,
    output: arguments.Output = None,
    format: Annotated[str | None, Option(metavar="NAME", help="latex, markdown, csv or tsv.")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Score baselines, a bag of words and mined rules on each task of SuperGLUE or Russian SuperGLUE."""
    if json and format and not output:
        raise CoherenceError("give only one of --json and --format, or write the table with -o")
    name: Any = format and format.casefold()
    result = coherence.audit_suite(
        *folders, scores=scores, output=output, format=name, overwrite=overwrite, **keywords(flags)
    )
    if name and not output:
        print(result.table(name), end="")
        note("\n".join(result.findings))
    else:
        print_result(result, json)
    if output:
        note(f"Wrote {output}")


@takes(MirrorKeywords)
def mirror(
    data: Data,
    claims: Annotated[
        Path, Option("--map", metavar="FILE", help="A table with the columns original and negated.")
    ],
    output: arguments.Output = None,
    overwrite: Overwrite = False,
    claim: Annotated[
        str | None,
        Option("--field", metavar="NAME", help="The unit to negate.", show_default="claim, or the last"),
    ] = None,
    **flags: Any,
) -> None:
    """Add each choice example again, with its claim negated and its label flipped."""
    deliver(
        coherence.mirror(data, claims, output, overwrite=overwrite, field=claim, **keywords(flags)), output
    )


@takes(PerturbKeywords)
def perturb(
    data: Data,
    names: Annotated[
        list[str],
        Argument(metavar="NAME...", help="Perturbations, as for `audit model --only`, or random-labels."),
    ],
    output: arguments.Output = None,
    overwrite: Overwrite = False,
    paraphrases: Paraphrases = None,
    share: Annotated[
        float | None, Option(min=0, max=1, help="Of the labels to randomise.", show_default="1")
    ] = None,
    **flags: Any,
) -> None:
    """Write perturbed copies of the data, for training."""
    chosen = keywords(flags | {"share": share, "paraphrases": paraphrases})
    deliver(coherence.perturb(data, names, output, overwrite=overwrite, **chosen), output)


def _with_model(
    data: str,
    part: Any,
    flags: dict[str, Any],
    json: bool,
    page: Path | None,
    overwrite: bool,
    *,
    dry_run: bool,
    yes: bool,
) -> None:
    if dry_run:
        print_result(coherence.dry_run_audit(data, parts=part, **keywords(flags)), json)
        return
    with asking(yes):
        _run(data, part, flags, json, page, overwrite)


def _run(
    data: str, part: Any, flags: dict[str, Any], json: bool, page: Path | None, overwrite: bool
) -> "AuditResult":
    if page:
        Output.named_for(page, PAGE, overwrite=overwrite)
    result = coherence.audit(data, parts=part, **keywords(flags))
    with printing_afterwards(result, json):
        if page:
            result.save(page, overwrite=overwrite)
            note(f"Wrote {page}")
    return result
