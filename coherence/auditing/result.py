"""An audit's result: as JSON, on the terminal, and as one HTML file that needs no network."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.text import Text

from coherence.auditing.findings import NOTHING, findings
from coherence.auditing.pipeline import Audit
from coherence.auditing.sections import LEGEND, floors, summary, tables
from coherence.errors import CoherenceError
from coherence.io.output import PAGE, RULES, Output
from coherence.reporting.display import Block, Result, frame, printable
from coherence.reporting.numbers import statistic_parts
from coherence.stats.intervals import Statistic

if TYPE_CHECKING:
    import pandas as pd


@dataclass(repr=False)
class AuditResult(Audit, Result):
    """The result of `audit`."""

    warnings: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    """The other files that were read, whose folders the HTML report leaves out."""

    @property
    def findings(self) -> list[str]:
        return findings(self)

    def to_dict(self) -> dict[str, Any]:
        corpus = self.corpus
        counts = np.bincount(corpus.gold, minlength=len(corpus.classes)).tolist()
        result: dict[str, Any] = {
            "findings": self.findings,
            "version": 1,
            "data": corpus.name,
            "train": self.train.name if self.train else None,
            "task": corpus.task.name,
            "examples": len(corpus),
            "clusters": corpus.clusters.number,
            "labels": dict(zip(corpus.classes, counts, strict=True)),
            "seed": corpus.settings.seed,
            "protocol": corpus.settings.protocol,
            "warnings": self.warnings,
            "not_applicable": self.not_applicable,
        }
        for key, cues in (("cues", self.cues), ("train_cues", self.train_cues)):
            if cues is not None:
                listed = asdict(cues)
                result |= {key: listed.pop("found"), **{f"{key}_{k}": v for k, v in listed.items()}}
        results = self.cascade.results if self.cascade else None
        single = {"baselines": self.baselines, "rules": results, "answers": self.answers, "model": self.model}
        result |= {key: asdict(part) for key, part in single.items() if part is not None}
        if self.bag is not None:
            result["bag_of_words"] = {name: asdict(tested) for name, tested in self.bag.items()}
        for key in ("leaks", "perturbations", "evidence", "groups"):
            if (items := getattr(self, key)) is not None:
                result[key] = list(map(asdict, items))
        return result

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each figure of each table."""
        return frame(
            {
                "table": table.title,
                "row": ", ".join(c for c in row if isinstance(c, str)),
                "column": heading,
                **asdict(cell),
            }
            for table in tables(self)
            for row in table.rows
            for heading, cell in zip(table.headings, row, strict=True)
            if isinstance(cell, Statistic)
        )

    def blocks(self) -> Iterator[Block]:
        yield printable(f"Audit of {self.corpus.name}: {summary(self)}")
        yield Text("\nFindings", style="bold")
        yield from [printable(f"{number}. {text}") for number, text in enumerate(self.findings, 1)] or [
            NOTHING
        ]
        yield from (printable(f"Does not apply: {text}") for text in self.not_applicable)
        for table in tables(self):
            yield Text(f"\n{table.title}", style="bold")
            if table.note:
                yield printable(table.note)
            if table.rows:
                yield table
        yield f"\n{LEGEND} {floors(self)}".rstrip()

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the HTML report."""
        Output.named_for(path, PAGE, overwrite=overwrite).write(self._html())

    def save_rules(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the mined rules as a rule file."""
        if self.cascade is None:
            raise CoherenceError("this audit has no rules; give it the part rules")
        Output.of(path, RULES, overwrite=overwrite).write(self.cascade.file.as_toml())

    def _html(self) -> str:
        from jinja2 import Environment, PackageLoader, StrictUndefined

        loader = PackageLoader("coherence.auditing", ".")
        names = [self.corpus.name, *self.inputs, *(part.name for part in (self.train, self.model) if part)]
        environment = Environment(
            loader=loader,
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            finalize=partial(_without_folders, paths=_local_paths(names)),
        )
        return environment.get_template("audit.html").render(
            data=self.corpus.name,
            summary=summary(self),
            findings=findings(self),
            nothing=NOTHING,
            warnings=self.warnings,
            not_applicable=self.not_applicable,
            tables=list(tables(self)),
            legend=LEGEND,
            floors=floors(self),
            parts_of=statistic_parts,
            style=files("coherence.reporting").joinpath("page/report.css").read_text("utf-8"),
        )


def _local_paths(names: Iterable[str]) -> list[str]:
    """Longest first. A dataset's name may end in its conditions, and a model's on the Hub is no path."""
    bare = {re.sub(r" \([^()]*=.*\)$", "", name) for name in names}
    paths = {name for name in bare if os.path.exists(name)}  # noqa: PTH110 (it takes any text)
    return sorted(paths | {str(Path(name).resolve()) for name in paths}, key=len, reverse=True)


def _without_folders(value: object, paths: Iterable[str]) -> object:
    """A page is passed on, and should not tell where its author keeps their files."""
    if type(value) is str:
        for path in (path for path in paths if Path(path).parent.name or Path(path).is_absolute()):
            value = value.replace(path, Path(path).name)
    return value
