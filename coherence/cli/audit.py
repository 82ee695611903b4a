"""`audit` and its parts."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer
from typer.core import TyperGroup

from coherence.cli import audit_options as kinds
from coherence.cli.audit_options import Reading, Reporting, Training, prepare
from coherence.cli.model_options import takes_model_options
from coherence.cli.options import Data, Output, takes
from coherence.cli.output import destination, note, print_json, show
from coherence.errors import CoherenceError, count

if TYPE_CHECKING:
    from coherence.audit.pipeline import Audit, Part

_MODEL = Option(metavar="NAME_OR_FOLDER", help="A checkpoint, or a server's model.")
_OF_A_MODEL = (kinds.Editing, kinds.Choosing, kinds.Grouping, kinds.Asking)


class _AllByDefault(TyperGroup):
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
    group.command("all")(everything)
    panels = {
        "The dataset": (baselines, cues, rules, bag),
        "A model": (model, groups),
        "Write data": (mirror, perturb),
    }
    for panel, commands in panels.items():
        for command in commands:
            group.command(rich_help_panel=panel)(command)
    app.add_typer(group, name="audit", rich_help_panel="Score")


@takes_model_options
@takes(Training, Reporting, Reading, kinds.Listing, kinds.Ruling, *_OF_A_MODEL)
def everything(data: Data, model: Annotated[str | None, _MODEL] = None, **flags: Any) -> None:
    """Run every part that applies. This is what `coherence audit DATA` does."""
    from coherence.audit.pipeline import ON_DATA, ON_MODEL

    idle = [name for kind in _OF_A_MODEL for name in kind._fields if flags[name] not in (None, [])]
    if model is None and idle:
        raise CoherenceError(f"--{idle[0].replace('_', '-')} needs --model")
    _run(data, ON_DATA + (ON_MODEL if model else ()), flags | {"top": flags["top"] or 3}, model)


@takes(Training, Reporting, Reading)
def baselines(data: Data, **flags: Any) -> None:
    """Score the majority label and random answers."""
    _run(data, ["baselines"], flags)


@takes(Training, Reporting, Reading, kinds.Listing)
def cues(data: Data, **flags: Any) -> None:
    """Find the words and phrases that give the label away."""
    _run(data, ["cues"], flags)


@takes(Training, Reporting, Reading, kinds.Ruling)
def rules(
    data: Data,
    save: Annotated[Path | None, Option(metavar="FILE.toml", help="Write the mined rules here.")] = None,
    **flags: Any,
) -> None:
    """Judge your own rules, or mine some, on length, words, overlap and columns."""
    if save and flags["rules"]:
        raise CoherenceError("--save writes mined rules, so it cannot go with --rules")
    cascade = _run(data, ["rules"], flags).cascade
    if save and cascade:
        with destination(save) as file:
            file.write(cascade.file.as_toml())
        note(f"Wrote {count(len(cascade.file.rules), 'rule')} to {save}")


@takes(Training, Reporting, Reading)
def bag(data: Data, **flags: Any) -> None:
    """Train a bag of words on each field alone, such as the hypothesis."""
    _run(data, ["bag"], flags)


@takes_model_options
@takes(Reporting, Reading, kinds.Choosing, kinds.Editing, kinds.Asking)
def model(data: Data, model: Annotated[str, _MODEL], **flags: Any) -> None:
    """Ask a model about partial, shuffled, reworded and padded inputs."""
    _run(data, ["perturbations"], flags, model)


@takes_model_options
@takes(Training, Reporting, Reading, kinds.Ruling, kinds.Grouping, kinds.Asking)
def groups(data: Data, model: Annotated[str, _MODEL], **flags: Any) -> None:
    """Score a model where the rules hold and where they mislead, and by HANS heuristic."""
    _run(data, ["groups"], flags, model)


@takes(Reading)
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
    from coherence.audit import mirror as mirroring
    from coherence.data.files import write_json_lines
    from coherence.schemas.examples import as_record

    negations = mirroring.read_claims(claims)
    examples = mirroring.mirror(prepare(data, flags)[0], negations, claim)
    with destination(output) as file:
        write_json_lines(file, map(as_record, examples))
    note(f"Wrote {count(len(examples), 'example')}, half of them mirrored")


@takes(Reading, kinds.Editing)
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
    from coherence.audit.perturbations import perturbed_records
    from coherence.data.files import write_json_lines

    corpus, _, options = prepare(data, flags | {"only": names})
    with destination(output) as file:
        written = write_json_lines(file, perturbed_records(corpus, options, share))
    note(f"Wrote {count(written, 'example')}, made from {len(corpus):,}")


@contextmanager
def _noting_warnings() -> Iterator[list[str]]:
    heard: list[str] = []

    def hear(record: logging.LogRecord) -> bool:
        heard.append(record.getMessage())
        return False

    # A handler, since the logger's own filters would hear the warnings that are held back too.
    handler, logger = logging.Handler(), logging.getLogger("coherence")
    handler.addFilter(hear)
    logger.addHandler(handler)
    try:
        yield heard
    finally:
        logger.removeHandler(handler)


def _run(data: str, parts: "Collection[Part]", flags: dict[str, Any], model: str | None = None) -> "Audit":
    from coherence.audit.display import as_html, on_terminal
    from coherence.audit.findings import findings
    from coherence.audit.pipeline import audit

    flags = dict(flags)
    json, page = flags.pop("json"), flags.pop("page")
    if page and page.suffix.casefold() not in (".html", ".htm"):
        raise CoherenceError(f"-o {page} must end in .html; --json prints the figures")
    with _noting_warnings() as heard:
        corpus, train, options = prepare(data, flags)
        found = audit(corpus, parts, options, train, model, note)
    found.warnings = heard
    try:  # a full disk must not cost the figures
        if page:
            with destination(page) as file:
                file.write(as_html(found))
            note(f"Wrote {page}")
    finally:
        if json:
            print_json({"findings": findings(found), **found.to_dict()})
        else:
            show(on_terminal(found))
    return found
