"""Measure span supervision on SciFact's short abstracts, for docs/results/training.md.

    python -m tools.experiments.span_supervision SCIFACT OUT

SCIFACT holds claims_train.jsonl, claims_dev.jsonl and corpus.jsonl, as released. What is already in OUT is
kept. So processes with other --seeds can share the work, and a last run prints the tables for all.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

import coherence
from coherence.reporting.numbers import interval, percent, signed
from coherence.schemas.examples import Example, as_record, text_of
from coherence.schemas.labels import CONTRADICTION, ENTAILMENT, NEUTRAL, THREE_WAY
from coherence.stats.intervals import DIFFERENCE, SHARE, Bounds, mean_of
from tools.measure import machine

BASE = "cross-encoder/nli-MiniLM2-L6-H768"
MOST_SENTENCES, MOST_WORDS = 8, 230
RECIPE: dict[str, Any] = {"epochs": 2, "batch_size": 8, "packed": True}
METHODS: dict[str, dict[str, Any]] = {"labels": {}, "spans": {"spans": True, "sampling": "edges"}}
BIASES = np.arange(-12, 13) / 4
CHOSEN_BIAS = 1.0
"""The best of `BIASES` by accuracy plus strict coherence, in three folds of train grouped by abstract."""
GOLD_LABELS = {
    "entailment": [ENTAILMENT],
    "contradiction": [CONTRADICTION],
    "neutral": [NEUTRAL],
    "with evidence": [ENTAILMENT, CONTRADICTION],
}


def abstract_of(example: Example) -> str:
    return str(as_record(example)["doc_id"])


def split(folder: Path) -> dict[str, list[Example]]:
    """Train shares no abstract with dev."""
    train, dev = (
        [
            example
            for example in coherence.read(folder / f"claims_{name}.jsonl")
            if example.size <= MOST_SENTENCES
            and len(" ".join(map(text_of, example.texts[0])).split()) <= MOST_WORDS
        ]
        for name in ("train", "dev")
    )
    in_dev = set(map(abstract_of, dev))
    train = [example for example in train if abstract_of(example) not in in_dev]
    return {"train": train, "dev": dev}


def run_job(method: str, seed: int, splits: dict[str, list[Example]], folder: Path) -> None:
    train, dev = (list(map(as_record, splits[name])) for name in ("train", "dev"))
    if not (folder / "seconds").exists():
        start = time.process_time()
        coherence.train(train, BASE, folder / "model", seeds=seed, **RECIPE, **METHODS[method])
        (folder / "seconds").write_text(str(time.process_time() - start))
    if not (folder / "run/run.json").exists():
        coherence.score(dev, folder / "model").save(folder / "run")


def outcomes(spans: pd.DataFrame, bias: float = 0) -> pd.DataFrame:
    """Each example's accuracy, strict and lenient coherence, once `bias` is added to neutral's logit."""
    probs = spans[[f"p_{label}" for label in THREE_WAY]].to_numpy()
    top = (probs * [np.exp(bias * (label == NEUTRAL)) for label in THREE_WAY]).argmax(axis=1)
    spans = spans.assign(right=np.array(THREE_WAY)[top] == spans.gold)
    whole = spans[spans["first"] == 0].sort_values("last").groupby("id").last()
    right = spans.groupby("id").right
    figures = {"accuracy": whole.right, "strict": right.all(), "lenient": right.mean()}
    return pd.DataFrame(figures, dtype=float).set_index(whole.gold, append=True)


def columns(by_example: pd.DataFrame) -> dict[str, Any]:
    gold = by_example.index.get_level_values("gold")
    by_gold = {name: by_example.strict[gold.isin(labels)] for name, labels in GOLD_LABELS.items()}
    return dict(by_example) | by_gold


def by_abstract(values: Any, bounds: Bounds) -> str:
    """The interval of a column's mean. An id is the claim's, a slash, and the abstract's."""
    abstracts = [id.partition("/")[2] for id in values.index.get_level_values("id")]
    return interval(mean_of(values.to_numpy(), np.unique(abstracts, return_inverse=True)[1], bounds).interval)


def row(name: str, cells: Sequence[str]) -> str:
    return f"| {' | '.join([name, *cells])} |"


def tables(out: Path, seeds: Sequence[int]) -> Iterator[str]:
    names = [f"{method}-{seed}" for method in METHODS for seed in seeds]
    spans = {name: coherence.load_run(out / name / "run").to_pandas() for name in names}

    def merit(bias: float) -> float:
        """Accuracy counts too, since strict coherence alone would choose "always neutral"."""
        by_seed = (outcomes(spans[f"labels-{seed}"], bias) for seed in seeds)
        return fmean(figures.accuracy.mean() + figures.strict.mean() for figures in by_seed)

    best = max(BIASES, key=merit)  # on dev itself, which favours this rival
    settings = {
        "labels": ("labels", 0),
        f"labels, bias {CHOSEN_BIAS:+g} from train": ("labels", CHOSEN_BIAS),
        f"labels, bias {best:+g} from dev": ("labels", best),
        "spans": ("spans", 0),
    }
    methods = {
        name: [outcomes(spans[f"{method}-{seed}"], bias) for seed in seeds]
        for name, (method, bias) in settings.items()
    }
    means = {name: columns(pd.concat(runs).groupby(["id", "gold"]).mean()) for name, runs in methods.items()}
    yield row("", [f"{name} ({len(values)})" for name, values in means["spans"].items()])
    for name, runs in methods.items():
        for label, figures in (*zip(seeds, map(columns, runs), strict=True), ("mean", means[name])):
            yield row(f"{name}, {label}", [percent(values.mean()) for values in figures.values()])
    for name in list(methods)[:-1]:
        gaps = (means["spans"][column] - values for column, values in means[name].items())
        yield row(f"spans - {name}", [f"{signed(gap.mean())} {by_abstract(gap, DIFFERENCE)}" for gap in gaps])
    yield f"Strict, spans: {by_abstract(means['spans']['strict'], SHARE)}"
    for name in METHODS:
        seconds = fmean(float((out / f"{name}-{seed}/seconds").read_text()) for seed in seeds)
        yield f"Training, {name}: {seconds:.0f} processor seconds"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scifact", type=Path, metavar="SCIFACT")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    options = parser.parse_args()
    splits = split(options.scifact)
    print(machine(), {name: len(examples) for name, examples in splits.items()}, flush=True)
    for seed in options.seeds:
        for method in METHODS:
            run_job(method, seed, splits, options.out / f"{method}-{seed}")
    print(*tables(options.out, options.seeds), sep="\n")


if __name__ == "__main__":
    main()
