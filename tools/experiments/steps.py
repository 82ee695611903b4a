"""The steps that experiments share. Each keeps what it made, so a script resumes when it is run again."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import coherence
from coherence.schemas.examples import Example

Examples: TypeAlias = Sequence[Example] | Sequence[dict[str, Any]]


def parser_of(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("out", type=Path, metavar="OUT")
    return parser


def trained(examples: Examples, base: str, folder: Path, **recipe: Any) -> Path:
    if not (folder / "training.json").exists():
        coherence.train(examples, base, folder, precision="fp32", **recipe)
    return folder


def scored(examples: Examples, model: Any, folder: Path, **options: Any) -> coherence.Run:
    if not (folder / "run.json").exists():
        coherence.score(examples, model, **options).save(folder)
    return coherence.load_run(folder)


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table whose first column is words, and the rest figures."""
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    lines.insert(1, "|---|" + "--:|" * (len(header) - 1))
    return "\n".join(lines) + "\n"
