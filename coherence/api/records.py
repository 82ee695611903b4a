"""What the functions that write examples or spans return."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count as counter
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TextIO

from coherence.errors import count
from coherence.io.output import RECORDS, Output, write_records
from coherence.reporting.display import Block, Result, Table, frame

if TYPE_CHECKING:
    import pandas as pd


@dataclass(repr=False)
class Records(Result):
    """Lines of JSON. They are made anew each time they are iterated, so a million take no memory."""

    make: Callable[[], Iterable[dict[str, Any]]]
    noun: str
    source: str = ""
    written: int = 0

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.make())

    def to_dict(self) -> dict[str, Any]:
        return {f"{self.noun.split()[-1]}s": list(self)}

    def to_pandas(self) -> "pd.DataFrame":
        return frame(self)

    def blocks(self) -> Iterator[Block]:
        first = list(islice(self, 5))
        yield f"{count(sum(1 for _ in self), self.noun)}{self.source}"
        yield Table(
            list(first[0]),
            [[f"{value!s:.60}" for value in record.values()] for record in first],
            figures=False,
        )

    def write(self, file: TextIO, suffix: str = ".jsonl") -> int:
        """Gives the number of records."""
        numbers = counter()
        write_records(file, (record for record, _ in zip(self, numbers, strict=False)), suffix)
        return next(numbers)

    def saved_to(self, output: Output | None) -> Self:
        if output is not None:
            with output.open() as file:
                self.written = self.write(file, output.suffix)
        return self


def records_file(path: str | Path | None, overwrite: bool) -> Output | None:
    return None if path is None else Output.of(path, RECORDS, overwrite=overwrite)
