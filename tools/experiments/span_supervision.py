"""Measure span supervision against a control with a tuned threshold, for docs/results/training.md.

    python -m tools.experiments.span_supervision DATA OUT

DATA holds squad2/dev-v2.0.json and hotpotqa/dev_distractor_500.json, as released. What is already in OUT
is kept.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import coherence
from coherence.metrics.groups import clusters_of
from coherence.reporting.explanation.analysis import Analysis
from coherence.reporting.numbers import interval, percent, signed
from coherence.schemas.examples import Example
from coherence.stats.intervals import DIFFERENCE, mean_of
from tools.experiments.readings import Readings, read
from tools.experiments.squad import READER, RECIPE, by_article, words_in
from tools.experiments.steps import markdown, parser_of, trained
from tools.measure import machine

SIZES = {"train": 640, "dev": 205, "test": 300, "hotpot": 120}
MOST_WORDS = {"train": 100, "dev": 120, "test": 100, "hotpot": 110}
SENTENCES = range(2, 6)
THRESHOLDS = range(-6, 15)
"""How far an answer's logits must lead those of "no answer"."""


def splits(data: Path) -> dict[str, list[Example]]:
    """Short texts, since every span of them is read by every model."""
    hotpot = coherence.read(data / "hotpotqa/dev_distractor_500.json", context="supporting")
    return {
        role: [e for e in examples if words_in(e) <= MOST_WORDS[role] and e.size in SENTENCES][: SIZES[role]]
        for role, examples in (by_article(data) | {"hotpot": hotpot.examples}).items()
    }


def by_example(readings: Readings, threshold: float = 0) -> pd.DataFrame:
    """NaN where an example has no span of that kind."""
    analysis = Analysis.of(readings.run(threshold))
    assert analysis
    gap, table = analysis.gap, analysis.gap.table

    def share_right(spans: np.ndarray) -> "pd.Series[float]":
        return pd.Series(table.count(spans & gap.right)) / pd.Series(table.count(spans))

    figures = {"accuracy": gap.accurate, "strict": gap.scores.strict, "lenient": gap.scores.lenient}
    kinds = {"with the evidence": share_right(table.holds), "without": share_right(~table.holds)}
    return pd.DataFrame(figures | kinds, dtype=float)


def tuned(readings: Readings) -> int:
    """Accuracy counts too, since strict coherence alone may choose never to answer."""

    def merit(threshold: int) -> tuple[float, int]:
        return by_example(readings, threshold)[["accuracy", "strict"]].to_numpy().sum(), -abs(threshold)

    return max(THRESHOLDS, key=merit)


def rows(models: Mapping[str, Sequence[pd.DataFrame]], examples: Sequence[Example]) -> Iterator[list[str]]:
    """Each model's mean over its seeds, and then the last one's lead over each control."""
    by_passage = "passage" if hasattr(examples[0], "passage") else "id"
    clusters = clusters_of(examples, by_passage).numbers
    means = {name: pd.concat(seeds).groupby(level=0).mean() for name, seeds in models.items()}
    for name, seeds in models.items():
        strict = ", ".join(percent(seed.strict.mean()) for seed in seeds)
        yield [name, *map(percent, means[name].mean()), strict]
    for name in list(models)[1:-1]:
        leads = (lead.dropna() for _, lead in (means["spans"] - means[name]).items())
        found = (mean_of(lead.to_numpy(), clusters[lead.index], DIFFERENCE) for lead in leads)
        yield [
            f"spans - {name}",
            *(f"{signed(one.value or 0)} {interval(one.interval)}" for one in found),
            "",
        ]


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--even", action="store_true", help="add `--sampling even` as a control")
    parser.add_argument("--on", nargs="+", choices=list(SIZES), default=["test", "hotpot"])
    options = parser.parse_args()
    logging.getLogger("coherence").setLevel(logging.ERROR)
    data = splits(options.data)
    print(machine(), {role: len(examples) for role, examples in data.items()}, flush=True)

    def readings(method: str, seed: int, role: str) -> Readings:
        folder = options.out / f"{method}-{seed}"
        recipe = RECIPE | ({} if method == "labels" else {"spans": True, "sampling": method})
        model = trained(data["train"], READER, folder / "model", seeds=seed, **recipe)
        return read(model, data[role], "subsets" if role == "hotpot" else "stated", folder / f"{role}.json")

    for role in options.on:
        models: defaultdict[str, list[pd.DataFrame]] = defaultdict(list)
        for seed in options.seeds:
            control = readings("labels", seed, role)
            on_dev, on_test = tuned(readings("labels", seed, "dev")), tuned(control)
            print(f"Seed {seed}: threshold {on_dev} on dev, and {on_test} on {role}", flush=True)
            thresholds = {
                "never answers": np.inf,
                "labels": 0,
                "tuned on dev": on_dev,
                "on this set": on_test,
            }
            for name, threshold in thresholds.items():
                models[name].append(by_example(control, threshold))
            if options.even:
                models["even"].append(by_example(readings("even", seed, role)))
            models["spans"].append(by_example(readings("edges", seed, role)))
        print(markdown([role, *models["spans"][0], "strict, by seed"], rows(models, data[role])), flush=True)


if __name__ == "__main__":
    main()
