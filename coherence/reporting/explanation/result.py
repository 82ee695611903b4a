"""The explanation as JSON, and as tables for the terminal and the report."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from coherence.errors import CoherenceError
from coherence.metrics import groups
from coherence.metrics.lengths import Bin
from coherence.reporting.display import Block, Cell, Result, Table, frame, printable
from coherence.reporting.entries import FIGURES, data_name, model_name, sampled
from coherence.reporting.explanation.analysis import Analysis, as_stated, consistency_of
from coherence.reporting.explanation.sentences import Diagnosis, Sentence, on_bounds, on_consistency
from coherence.reporting.numbers import p_equals, percent
from coherence.reporting.wording import in_protocol, wording_of
from coherence.scoring.run import Run
from coherence.stats.intervals import Rate, Statistic

if TYPE_CHECKING:
    import pandas as pd

TITLES = {
    "accuracy": "Accuracy",
    "strict": "Strict coherence",
    "lenient": "Lenient coherence",
    "gap": "Accuracy minus strict",
    "with_evidence": "Spans right, with the evidence",
    "without_evidence": "Spans right, without the evidence",
    "strict_if_independent": "Strict, if errors fell independently",
    "strict_above_independent": "Strict minus that",
    "strict_excusing_partial": "Strict, excusing spans with part of the evidence",
    "follows_first_unit": "Spans misled by their first unit",
    "follows_last_unit": "Spans misled by their last unit",
    "sufficiency": "Sufficiency: the fall in probability with the evidence alone",
    "comprehensiveness": "Comprehensiveness: the fall without the evidence",
    "separable": "Separable: spans with the evidence rank highest",
    "same_answer": "Same answer on every span",
    "inconsistent": "Inconsistent: an answer is lost in a longer span",
    "strict_upper_bound": "Upper bound on strict that needs no evidence",
}
EVIDENCE_USE = {
    "retrieved": "All the evidence was retrieved",
    "right_with_evidence": "Right, with the evidence in the full text",
    "right_with_part": "The right {answer}, with only a part of the evidence",
    "right_with_none": "The right {answer}, with none of the evidence",
    "distracted": "Distracted: right on the evidence alone, wrong on the full text",
    "abstains_when_removed": "Gives {default} wherever evidence is removed",
    "abstains_when_missed": "Abstains after a retrieval miss",
    "right_when_missed": "The right answer, despite a retrieval miss",
    "abstains_when_unanswerable": "Gives {default} where the full text has no evidence",
}
_COUNTED = ("separable", "same_answer", "inconsistent")
_UNDEFINED = Statistic(None, None)


class Explanation(Result):
    """The result of `explain`."""

    def __init__(self, run: Run) -> None:
        self.protocol, self.run = run.record.settings.protocol, as_stated(run)
        self.analysis, self.consistency = Analysis.of(self.run), consistency_of(self.run)
        if not (self.analysis or self.consistency or self.run.bounds):
            raise CoherenceError(f"no example of this run has annotated evidence, {self._what_it_lacks()}")

    def _what_it_lacks(self) -> str:
        if not self.run.record.settings.all_spans:
            return "and only full texts were predicted; `all_spans=True` would bound strict coherence"
        if self.run.plan.task.output.takes_threshold:
            return (
                "so ρ cannot be cross-validated; fix it with `coherence rescore RUN --threshold R --out NEW`"
            )
        return "or a default_label, so its answers cannot be checked against each other"

    @cached_property
    def _sentences(self) -> list[Sentence]:
        bounds, words = on_bounds(self.run.bounds), wording_of(self.run.plan.task)
        if self.analysis:
            return [*Diagnosis(self.analysis).sentences(), *bounds]
        more = on_consistency(self.consistency, words, has_bounds=bool(bounds)) if self.consistency else []
        return [*bounds, *more]

    @property
    def sentences(self) -> list[str]:
        return [self.worded(sentence.text) for sentence in self._sentences]

    def title_of_use(self, name: str) -> str:
        return EVIDENCE_USE[name].format(**wording_of(self.run.plan.task)._asdict())

    def worded(self, text: str) -> str:
        return in_protocol(text, self.run.record.settings)

    @property
    def causes(self) -> list[str]:
        """The causes that the sentences name."""
        return [sentence.cause for sentence in self._sentences if sentence.cause]

    @property
    def figures(self) -> dict[str, Statistic]:
        """Those that apply to the run."""
        figures = {**self.analysis.figures, **self.analysis.counts} if self.analysis else {}
        if found := self.consistency:
            figures |= {"inconsistent": found.inconsistent, "strict_upper_bound": found.strict_upper_bound}
        return {name: figure for name, figure in figures.items() if figure.value is not None}

    def to_dict(self) -> dict[str, Any]:
        analysis, figures = self.analysis, {name: self.figures.get(name, _UNDEFINED) for name in TITLES}
        return {
            "sentences": self.sentences,
            "causes": self.causes,
            "examples": self.run.record.figures.examples,
            "clusters": self.run.record.figures.clusters,
            **_values(figures),
            **{name: _counted(figures[name]) for name in _COUNTED},
            "strict_bounds": self.run.bounds and list(self.run.bounds.strict),
            "open": self.run.bounds and [example.id for example in self.run.bounds.open],
            "evidence_use": analysis and _evidence_use(analysis),
            "multi_span": analysis
            and {"examples": int(analysis.gap.multi_span.sum()), **_values(analysis.multi_span)},
            "by_span_length": _bins(analysis.by_span_length) if analysis else [],
            "by_text_length": _bins(analysis.by_text_length) if analysis else [],
            "threshold": analysis and _threshold(analysis),
            "notes": list(self.notes()),
            "signature": self.run.signature,
        }

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each figure that applies."""
        return frame(
            {"figure": name, "value": figure.value, "interval": figure.interval, **(_counted(figure) or {})}
            for name, figure in self.figures.items()
        )

    def notes(self) -> Iterator[str]:
        figures = self.run.record.figures
        if self.protocol != self.run.record.settings.protocol:
            yield (
                "These figures follow the stated definitions, so they differ from the run's under "
                f"{self.protocol}."
            )
        if sampled(self.run.signature) or any(one.weights for one in self.run.plan.probes.values()):
            yield (
                "Spans were sampled. Shares of spans, and strict coherence under independent errors, are "
                "estimates. The other strict figures, and the separable and same-answer counts, are upper "
                "bounds, and the gap and the inconsistent count lower bounds. Chance, partial evidence and a "
                "lean on one unit cannot be told as causes without every span."
            )
        uses_probs = self.analysis and (self.analysis.sweep or self.analysis.counts["separable"].total)
        if uses_probs and self.run.record.model.dtype not in (None, "float32"):
            yield (
                "Probabilities were computed in reduced precision, so the separable count "
                "and the curve may differ a little from those of a run scored with `exact=True`."
            )
        if self.analysis and (clusters := self.analysis.evaluation.clusters).are_too_few:
            yield f"Here {groups.too_few(clusters.number, clusters.by)}."
        if figures.windowed:
            yield "A span that was read in windows has the answer of the window that decided it."
        if self.analysis and self.consistency and self.consistency.inconsistent.total > figures.examples:
            yield "The inconsistent count and the upper bound include the examples with no annotation."

    def blocks(self) -> Iterator[Block]:
        record = self.run.record
        yield from map(printable, self.sentences)
        for table in self._tables():
            yield ""
            yield table
            yield from filter(None, [table.note])
        yield ""
        over = (
            f" over {groups.describe(n, record.figures.clustered_by)}"
            if (n := record.figures.clusters)
            else ""
        )
        yield printable(f"Figures are percentages, with 95% intervals{over}.")
        yield from self.notes()
        yield printable(f"Model: {model_name(record)}; data: {data_name(record)}")
        yield f"Signature: {record.signature}"

    def _tables(self) -> Iterator[Table]:
        if self.figures:
            yield Table(["Figure", "%"], [[self.worded(TITLES[name]), x] for name, x in self.figures.items()])
        if not (analysis := self.analysis):
            return
        uses: list[list[Cell]] = [
            [self.title_of_use(name), analysis.rate(one)] for name, one in analysis.evidence_use.items()
        ]
        note = "`coherence explain RUN --json` has their ids, and `coherence report` links to them."
        yield Table(["Examples", "%"], uses, note=note)
        names = [name.capitalize() for name in FIGURES]
        texts: list[list[Cell]] = [
            [at.units, f"{at.examples:,}", *at.figures.values()] for at in analysis.by_text_length
        ]
        if 0 < (multi_span := int(analysis.gap.multi_span.sum())) < len(analysis.gap.members):
            texts.append(
                [
                    self.worded("Over 1 span"),
                    f"{multi_span:,}",
                    *(analysis.multi_span[name] for name in FIGURES),
                ]
            )
        yield Table(["Units in text", "Examples", *names], texts)
        spans: list[list[Cell]] = [
            [
                at.units,
                f"{at.spans:,}",
                *(cell for name, x in at.figures.items() for cell in (x, f"{at.counts[name]:,}")),
            ]
            for at in analysis.by_span_length
        ]
        headings = [
            "Units in span",
            "Spans",
            "Right, with evidence",
            "Examples",
            "Right, without",
            "Examples",
        ]
        yield Table(list(map(self.worded, headings)), spans)
        if analysis.curve:
            rows = [[f"{point:.2f}", *map(percent, at.values())] for point, at in analysis.curve.items()]
            yield Table([threshold_name(analysis), *names], rows)
        if best := analysis.best_threshold:
            note = (
                f"By fold: {', '.join(f'{value:g}' for value in best.by_fold)}. "
                f"Its strict coherence against the run's: {p_equals(best.p)}."
            )
            yield Table(["", *names], [["Cross-validated", *best.figures.values()]], note=note)


def threshold_name(analysis: Analysis) -> str:
    name = analysis.sweep and analysis.sweep.cutoff_class
    return f"Threshold on P({name})" if name else "Threshold ρ"


def _values(figures: Mapping[str, Statistic]) -> dict[str, Any]:
    intervals = {name: figure.interval for name, figure in figures.items()}
    return {**{name: figure.value for name, figure in figures.items()}, "intervals": intervals}


def _counted(figure: Statistic) -> dict[str, float] | None:
    return {"count": figure.count, "of": figure.total} if isinstance(figure, Rate) else None


def _evidence_use(analysis: Analysis) -> dict[str, Any]:
    """`ids` are those of the examples that are counted, and `other_ids` the rest of those that were asked."""
    found: dict[str, Any] = dict.fromkeys(EVIDENCE_USE)
    for name, one in analysis.evidence_use.items():
        rate, ids = analysis.rate(one), analysis.ids
        found[name] = {"count": rate.count, "of": rate.total, "interval": rate.interval}
        found[name] |= {"ids": ids(one.members), "other_ids": ids(one.among & ~one.members)}
    return found


def _bins(bins: Sequence[Bin]) -> list[dict[str, Any]]:
    return [
        {
            "units": at.units,
            "examples": at.examples,
            "spans": at.spans,
            "counts": at.counts,
            **_values(at.figures),
        }
        for at in bins
    ]


def _threshold(analysis: Analysis) -> dict[str, Any] | None:
    if not analysis.sweep:
        return None
    best = analysis.best_threshold
    return {
        "on": analysis.sweep.cutoff_class or "margin",
        "curve": [{"threshold": point, **figures} for point, figures in analysis.curve.items()],
        "cross_validated": best and {"thresholds": best.by_fold, **_values(best.figures), "p": best.p},
    }
