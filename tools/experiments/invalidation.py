"""Measure Forced Invalidation on questions, for docs/results/training.md.

    python -m tools.experiments.invalidation DATA OUT

DATA holds squad2/dev-v2.0.json and drop/*.json, in their released formats. What is already in OUT is kept,
and a killed training resumes.
"""

import argparse
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import coherence
from coherence.data.duplicates import normalised_texts
from coherence.io.output import write_records, writing
from coherence.metrics.groups import clusters_of
from coherence.models.outputs import adapter_for
from coherence.options.settings import Settings
from coherence.perturbations.edits import reword, shuffle_words
from coherence.reporting.numbers import interval, percent, signed
from coherence.schemas.examples import Example, as_record, text_of
from coherence.schemas.labels import INVALID
from coherence.stats.folds import hashed_folds, seeded
from coherence.stats.intervals import DIFFERENCE, Rate, mean_of
from coherence.stats.significance import sign_flip
from coherence.training.evaluation import Evaluator
from tools.measure import machine

BASE = "deepset/tinyroberta-squad2"
MOST_WORDS = {"squad": 100, "drop": 250}
SIZES = {"squad": {"train": 640, "dev": 60, "test": 150}, "drop": {"train": 120, "test": 150}}
RATES = {"plain": 2e-5, "invalidate": 5e-5}


def read_questions(data: Path, name: str) -> list[Example]:
    """SQuAD's questions, or those of DROP whose answer is one span of the passage."""
    if name == "squad":
        return coherence.read(data / "squad2/dev-v2.0.json").examples
    datasets = [coherence.read(path) for path in sorted(data.glob("drop/*.json"))]
    by_id = {example.id: example for dataset in datasets for example in dataset}
    spans = [example for example in by_id.values() if as_record(example).get("answer_type") == "span"]
    return adapter_for(datasets[0].task).learnable(spans, Settings().template, "DROP")


def split(examples: Sequence[Example], name: str) -> dict[str, list[Example]]:
    """Of every 20 short passages, 14 are for training, 1 for trying options and 5 for the test."""
    short = [
        example
        for example in examples
        if len(" ".join(map(text_of, example.texts[0])).split()) <= MOST_WORDS[name]
    ]
    short.sort(key=lambda example: seeded(0, example.id).random())
    # By their start, since DROP's files have some passages twice, with small differences.
    folds = hashed_folds([normalised_texts(example)[0][:60] for example in short], 20)
    roles = ["train"] * 14 + ["dev"] + ["test"] * 5
    return {
        role: [example for example, fold in zip(short, folds, strict=True) if roles[fold] == role][:size]
        for role, size in SIZES[name].items()
    }


def rate_text(rate: Rate) -> str:
    return f"{percent(rate.value)} {interval(rate.interval)} of {rate.total}"


def flagged(evaluator: Evaluator, examples: Sequence[Example]) -> Rate:
    copies = [example.model_copy(update={"label": INVALID}) for example in examples]
    return Rate.among(evaluator.right(copies), clusters_of(examples, None).numbers)


def figures(models: dict[str, str | Path], test: Path) -> Iterator[str]:
    dataset = coherence.read(test)
    evaluators = {name: Evaluator(Path(model), dataset.task, Settings()) for name, model in models.items()}
    right = {name: evaluator.right(dataset.examples) for name, evaluator in evaluators.items()}
    clusters = clusters_of(dataset.examples, None).numbers
    yield f"Clusters: {clusters.max() + 1}"
    for name, exact in right.items():
        yield f"EM, {name}: {rate_text(Rate.among(exact, clusters))}"
    gaps = right["invalidate"].astype(float) - right["plain"]
    bounds, p = mean_of(gaps, clusters, DIFFERENCE).interval, sign_flip(gaps, clusters, 0)
    yield f"Difference: {signed(gaps.mean())} {interval(bounds)}, p = {p:.3f}"
    yield f"Flagged, intact: {rate_text(flagged(evaluators['invalidate'], dataset.examples))}"
    for field in ("question", "context"):
        for n in (1, 2, 3):
            copies = (reword(example, partial(shuffle_words, n=n, seed=0), field) for example in dataset)
            rate = flagged(evaluators["invalidate"], list(filter(None, copies)))
            yield f"Flagged, {n}-grams of the {field}: {rate_text(rate)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument(
        "--only", nargs="+", choices=list(SIZES), default=list(SIZES), help="drop needs squad's models"
    )
    options = parser.parse_args()
    print(machine())
    for name in options.only:
        folder = options.out / name
        folder.mkdir(parents=True, exist_ok=True)
        for role, examples in split(read_questions(options.data, name), name).items():
            with writing(folder / f"{role}.jsonl") as file:
                write_records(file, map(as_record, examples))
            passages = {normalised_texts(example)[0] for example in examples}
            print(f"{name}, {role}: {len(examples)} questions on {len(passages)} passages", flush=True)
        for method, rate in RATES.items():
            if not (folder / method / "training.json").exists():
                coherence.train(
                    folder / "train.jsonl",
                    BASE if name == "squad" else options.out / "squad" / method,  # DROP has few questions
                    folder / method,
                    epochs=1,
                    learning_rate=rate,
                    batch_size=8,
                    invalidate=method == "invalidate",
                )
        for line in figures(
            {"base": BASE} | {method: folder / method for method in RATES}, folder / "test.jsonl"
        ):
            print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
