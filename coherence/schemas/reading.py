"""How a run's data was read, as `run.json` stores it."""

from pydantic import Field

from coherence.errors import count, some
from coherence.schemas.fields import Stored


class Remark(Stored):
    """Something that was left out, or read otherwise than it is written."""

    text: str
    examples: int = Field(0, description="How many examples it concerns. 0: the file as a whole.")
    ids: list[str] = Field(default_factory=list, description="The first of those examples.")

    def __str__(self) -> str:
        if not self.examples:
            return self.text
        ids = ", ".join(f"{name!r:.40}" for name in self.ids[:3]) + ", ..." * (self.examples > 3)
        return f"{self.text} ({count(self.examples, 'example')}: {ids})"


class UnitCounts(Stored):
    least: int
    median: float
    most: int


class Reading(Stored):
    """It describes the whole file, whichever of its rows were then chosen."""

    format: str = Field(description="The name of the file's format.")
    container: str = Field(description="The kind of file, such as CSV.")
    task: str
    annotated: int
    label_only: int
    unlabelled: int
    numbered_rows: bool = Field(
        False, description="Whether the file has no ids, so that its rows were numbered."
    )
    columns: str | None = Field(None, description="The roles of a table's columns.")
    other_columns: list[str] = Field(default_factory=list, description="Kept, and shown to no model.")
    units: str = Field(description="The kind of unit.")
    units_per_text: UnitCounts
    remarks: list[Remark] = Field(default_factory=list)

    def lines(self) -> list[str]:
        """For people: on stderr, and in the report."""
        counts = self.annotated, self.label_only, self.unlabelled
        examples = f"{count(sum(counts), f'{self.task} example')} ({describe_counts(*counts)})"
        lines = [f"Read {examples} from {self.container}" + f", {self.format} format" * (not self.columns)]
        if self.columns:
            others = some([f"{name!r:.30}" for name in self.other_columns], 8)
            lines.append(f"Columns: {self.columns}" + f"; not used: {others}" * bool(others))
        sizes = self.units_per_text
        spread = f" to {sizes.most:,} a text, median {sizes.median:g}" if sizes.most > sizes.least else ""
        return [*lines, f"Units: {self.units}, {sizes.least:,}{spread or ' a text'}", *map(str, self.remarks)]


def describe_counts(annotated: int, label_only: int, unlabelled: int) -> str:
    counts = {"annotated": annotated, "label only": label_only, "unlabelled": unlabelled}
    return ", ".join(f"{n:,} {kind}" for kind, n in counts.items() if n)
