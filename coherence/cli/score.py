"""`score`, `rescore` and `explain`."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option, Typer

import coherence
from coherence.cli import arguments
from coherence.cli.arguments import MODEL, Data, FullSet, Json, Overwrite, join_launch, output_flag
from coherence.cli.commands import add
from coherence.cli.flags import keywords, takes, with_flags
from coherence.cli.output import print_blocks, print_json, print_result
from coherence.errors import note
from coherence.options.keywords import RescoreKeywords, ScoreKeywords

if TYPE_CHECKING:
    from coherence.scoring.run import Run

Out = Annotated[Path | None, output_flag("RUN", "Save the run in this folder.")]
DryRun = Annotated[
    bool, Option("--dry-run", help="Only count requests and tokens, and estimate a local model's time.")
]
Yes = Annotated[bool, Option("--yes", help="Do not ask before a large job for a server.")]


def register(app: Typer) -> None:
    add(app, "Score", score, rescore, explain, check_device)


@takes(ScoreKeywords)
def score(
    data: Data,
    model: Annotated[str | None, MODEL] = None,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Answers to the lines of `coherence spans`.")
    ] = None,
    out: Out = None,
    overwrite: Overwrite = False,
    json: Json = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    full_set: FullSet = None,
    **flags: Any,
) -> None:
    """Give a model's accuracy, strict coherence and lenient coherence."""
    chosen = keywords(flags | {"full_set": full_set})
    if dry_run:
        if predictions:
            raise coherence.CoherenceError("--dry-run counts what a model is asked; leave --predictions out")
        print_result(coherence.dry_run(data, model, **chosen), json)
        return
    make = partial(coherence.score, data, model, predictions=predictions)
    with asking(yes):
        if join_launch(chosen):
            _deliver(partial(make, **chosen), out, overwrite, json)
        else:
            make(**chosen)


def asking(yes: bool) -> AbstractContextManager[None]:
    """Within this block, a large job for a server waits for the user's word, if there is a terminal."""
    from coherence.scoring.cost import Terminal, announcing_on

    def agrees() -> bool:
        if yes or not all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
            return True
        print("Go on? (--yes skips this question) [y/N] ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):  # Ctrl-D
            note("")
        return line.strip().casefold() in ("y", "yes")

    return announcing_on(Terminal(lambda message: note(with_flags(message)), agrees))


@takes(RescoreKeywords)
def rescore(
    run: arguments.Run,
    out: Out = None,
    overwrite: Overwrite = False,
    json: Json = False,
    cross_validate: Annotated[
        bool, Option("--cross-validate", help="Cross-validate a ρ that the run fixed.")
    ] = False,
    **flags: Any,
) -> None:
    """Score a saved run again, under another protocol or threshold, without its model."""
    chosen = keywords(flags)
    if cross_validate and chosen.setdefault("threshold") is not None:
        raise coherence.CoherenceError("give either --threshold or --cross-validate, and not both")
    _deliver(lambda: coherence.rescore(run, **chosen), out, overwrite, json)


def explain(run: arguments.Run, json: Json = False) -> None:
    """Say what a run's gap between accuracy and strict coherence is made of."""
    print_result(coherence.explain(run), json)


def check_device(
    device: Annotated[
        str | None, Option(metavar="NAME", help="cuda, cuda:N, mps or cpu. By default, the first found.")
    ] = None,
    json: Json = False,
) -> None:
    """Check the fast paths on this machine's GPU or processor, and print what a bug report needs."""
    checked = coherence.check_device(device)
    print_result(checked, json)
    raise Exit(0 if checked else 1)


def _deliver(make: Callable[[], "Run"], out: Path | None, overwrite: bool, json: bool) -> None:
    from coherence.io.runs import check_destination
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
