"""Where commands print: results on stdout, everything else on stderr."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from rich.console import RenderableType


def note(message: str) -> None:
    print(message, file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, allow_nan=False))


def show(parts: "Iterable[RenderableType]") -> None:
    """Print lines and tables. A line is never read as markup, and never broken, so that it can be copied."""
    from rich.console import Console

    width = None if sys.stdout.isatty() else 10_000
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    for part in parts:
        console.print(part, soft_wrap=isinstance(part, str))


@contextmanager
def destination(path: Path | None) -> Iterator[TextIO]:
    """The file given with `-o`, written whole or not at all, or else stdout."""
    from coherence.data.files import check_output, writing

    if path is None:
        yield sys.stdout
        return
    check_output(path)
    with writing(path) as file:
        yield file
