"""Where commands print: results on stdout, everything else on stderr."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coherence.cli.flags import with_flags
from coherence.errors import count, note

if TYPE_CHECKING:
    from coherence.api.records import Records
    from coherence.reporting.display import Block, Result


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, allow_nan=False))


def print_blocks(blocks: "Iterable[Block]") -> None:
    from coherence.reporting.display import show

    show((with_flags(block) if isinstance(block, str) else block for block in blocks), sys.stdout)


def print_result(result: "Result", as_json: bool) -> None:
    if as_json:
        print_json(result.to_dict())
    else:
        print_blocks(result.blocks())


@contextmanager
def printing_afterwards(result: "Result", as_json: bool) -> Iterator[None]:
    """Print after the block has saved the result, even if saving fails: the figures must not be lost."""
    try:
        yield
    finally:
        print_result(result, as_json)


def deliver(records: "Records", output: Path | None) -> None:
    """Print the records, unless they were written to `output`."""
    written = records.write(sys.stdout) if output is None else records.written
    note(f"Wrote {count(written, records.noun)}{records.source}")
