"""Agreement and the result of a merge, on the terminal."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from coherence.annotation.agreement import LEVELS
from coherence.annotation.merge import Merged
from coherence.annotation.outcomes import ACCEPTED, BEFORE, OUTCOME
from coherence.data.dataset import Dataset
from coherence.data.formats.base import Fields
from coherence.errors import count, some
from coherence.options.settings import Settings
from coherence.reporting.display import Block, Result, Table, frame
from coherence.reporting.entries import FIGURES
from coherence.tasks import parse_example

if TYPE_CHECKING:
    import pandas as pd


@dataclass(repr=False)
class Agreement(Result):
    """The result of `agreement`."""

    figures: Fields

    def to_dict(self) -> Fields:
        return self.figures

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each level and pair of annotators, with that level's α."""
        levels = {level: self.figures[level] for level in LEVELS}
        return frame(
            {"level": level, **pair, "alpha": found["alpha"]}
            for level, found in levels.items()
            for pair in found["pairs"]
        )

    def blocks(self) -> Iterator[Block]:
        return _describe_agreement(self.figures)


@dataclass(repr=False)
class Merge(Result):
    """The result of `merge`."""

    merged: Merged
    output: str | Path | None

    @property
    def dataset(self) -> Dataset:
        """The merged examples, for `score` or `push`."""
        return Dataset.of(
            str(self.output or "merged"), list(map(parse_example, self.merged.records)), Settings()
        )

    def to_dict(self) -> Fields:
        return {**self.merged.ids, "relabelled": self.merged.relabelled}  # type: ignore[dict-item]

    def to_pandas(self) -> "pd.DataFrame":
        return frame(
            {"id": name, "outcome": outcome} for outcome, ids in self.merged.ids.items() for name in ids
        )

    def blocks(self) -> Iterator[str]:
        return _describe_merge(self.merged, shlex.quote(str(self.output or "FILE")))


def _describe_agreement(found: Fields) -> Iterator[Block]:
    people = found["annotators"]
    # An email address for each of a pair would push the figures off the screen.
    number = {name: index for index, name in enumerate(people, start=1)}
    yield f"{count(found['examples'], 'example')} with two or more annotations; 95% intervals in brackets"
    yield ""
    rows = [["Krippendorff's α", *(_coefficient(found[level], "alpha") for level in LEVELS)]]
    by_pair = [{tuple(pair["annotators"]): pair for pair in found[level]["pairs"]} for level in LEVELS]
    for a, b in by_pair[0]:
        cells = (_coefficient(level.get((a, b), {}), "kappa") for level in by_pair)
        rows.append([f"κ, {number[a]} and {number[b]}", *cells])
    yield Table(["", "Label", "Evidence", "Span labels"], rows, ruled=True)
    yield ""
    yield "Each annotator against the others (%), the ceiling for a model:"
    yield Table(
        ["Annotator", "Examples", "Accuracy", "Strict", "Lenient"],
        [
            [
                f"{number[name]} {name}",
                f"{figures['examples']:,}",
                *(_percent(figures, key) for key in FIGURES),
            ]
            for name, figures in people.items()
        ],
        ruled=True,
    )
    if any("-" in row for row in rows):
        yield ""
        yield "-: undefined, because nothing varies or nothing is shared"


def _coefficient(found: Fields, key: str) -> str:
    if found.get(key) is None:
        return "-"
    bounds = found["interval"]
    return f"{found[key]:z.2f}" + (f" [{bounds[0]:z.2f}, {bounds[1]:z.2f}]" if bounds else "")


def _percent(figures: Fields, key: str) -> str:
    if figures[key] is None:
        return "-"
    bounds = figures["intervals"][key]
    return f"{100 * figures[key]:.1f}" + (
        f" [{100 * bounds[0]:.0f}, {100 * bounds[1]:.0f}]" if bounds else ""
    )


def _describe_merge(merged: Merged, output: str) -> Iterator[str]:
    def named(ids: list[str]) -> str:
        return f"{len(ids):,} ({some([repr(name) for name in ids])})"

    ids = merged.ids
    kinds = ", ".join(f"{len(ids[outcome]):,} {outcome}" for outcome in ACCEPTED if ids[outcome])
    accepted = sum(len(ids[outcome]) for outcome in ACCEPTED)
    yield f"Accepted {accepted:,} of {count(len(merged.records), 'example')}" + (
        f": {kinds}" if kinds else ""
    )
    if merged.relabelled:
        yield f"Given another label than the file had, which is kept in {BEFORE}: {named(merged.relabelled)}"
    if ids["corrected"]:
        yield f"Corrected by hand, and kept so: {named(ids['corrected'])}"
        yield f"  To decide one from its annotations again, remove its {OUTCOME}."
    if ids["derived"]:
        yield f"Evidence derived from the label, with no annotator: {len(ids['derived']):,}"
    if ids["waiting"]:
        yield f"Too few annotations, left as they were: {named(ids['waiting'])}"
    if ids["unannotated"]:
        yield f"No annotations, left as they were: {named(ids['unannotated'])}"
    if ids["disputed"]:
        yield f"Disputed, and given no evidence: {named(ids['disputed'])}"
        yield "Coherence without the disputed examples may be too high. To settle them:"
        yield f"  coherence studio push {output} --adjudicate"
