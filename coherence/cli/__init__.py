"""The command line: it parses flags, calls a public function, and prints the result.

Nothing heavy is imported until a command runs, so that `--help` stays quick.
"""

import io
import logging
import os
import sys
from typing import Annotated, NoReturn

import typer

from coherence import __version__
from coherence.cli import annotation, audit, files, grid, reporting, score, tables, train
from coherence.cli.commands import app
from coherence.cli.flags import with_flags
from coherence.errors import CoherenceError
from coherence.io.files import tracking_inputs
from coherence.io.output import tracking_ctrl_c

for group in (score, grid, audit, train, tables, reporting, files, annotation):
    group.register(app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"coherence {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Is a text classifier right for the right reason? Accuracy with strict and lenient coherence."""


def _stop(message: str | None) -> NoReturn:
    if message:
        print(f"error: {with_flags(message)}", file=sys.stderr)
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again as it exits, and print a traceback
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(1)


class _Warnings(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"warning: {with_flags(record.getMessage())}"


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows would pipe Δ, and users' text, in a code page
    handler = logging.StreamHandler()
    handler.setFormatter(_Warnings())
    logger = logging.getLogger("coherence")
    logger.addHandler(handler)
    try:
        with tracking_inputs(), tracking_ctrl_c():
            try:
                app(arguments, prog_name="coherence")
            finally:
                sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        _stop(None)
    except OSError as error:
        _stop(f"{error.filename or 'cannot write the output'}: {error.strerror or error}")
    except CoherenceError as error:
        _stop(str(error))
    finally:
        logger.removeHandler(handler)
