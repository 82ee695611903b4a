"""Measure Forced Invalidation on questions, for docs/results/training.md.

    python -m tools.experiments.invalidation DATA OUT

DATA holds squad2/dev-v2.0.json, as released. What is already in OUT is kept.
"""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

import coherence
from coherence.metrics.evaluation import full_text_right
from coherence.metrics.groups import clusters_of
from coherence.perturbations.edits import reword, shuffle_words
from coherence.reporting.numbers import interval, percent, signed
from coherence.schemas.arrays import Floats, Ints
from coherence.schemas.examples import Example
from coherence.schemas.labels import INVALID
from coherence.stats.intervals import DIFFERENCE, SHARE, Rate, mean_of
from tools.experiments.squad import READER, RECIPE, by_article, words_in
from tools.experiments.steps import markdown, parser_of, scored, trained
from tools.measure import machine

MOST_WORDS, TESTED = 120, 300
METHODS = {"invalidate": {"learning_rate": 5e-5, "invalidate": True}, "plain": {"learning_rate": 2e-5}}


def on_full_texts(examples: Sequence[Example], model: Path, folder: Path) -> coherence.Run:
    return scored([example.unannotated() for example in examples], model, folder, cluster="passage")


def flag_rates(test: Sequence[Example], model: Path, folder: Path) -> Iterator[list[str]]:
    """A question of three words or fewer has no shuffled copy."""
    copies = {"intact": test}
    for field, n in product(("context", "question"), (1, 2, 3)):
        edited = (reword(example, partial(shuffle_words, n=n, seed=0), field) for example in test)
        copies[f"{field}-{n}"] = list(filter(None, edited))
    for name, examples in copies.items():
        answers = on_full_texts(examples, model, folder / name).answers
        flagged = [answer.label == INVALID for example in examples for answer in answers[example.id].values()]
        rate = Rate.among(np.array(flagged), clusters_of(examples, "passage").numbers)
        yield [name, f"{percent(rate.value)} {interval(rate.interval)}", str(rate.total)]


def exact_match(right: dict[str, Floats], clusters: Ints) -> Iterator[list[str]]:
    for name, values in right.items():
        yield [name, f"{percent(values.mean())} {interval(mean_of(values, clusters, SHARE).interval)}"]
    gains = right["invalidate"] - right["plain"]
    yield ["difference", f"{signed(gains.mean())} {interval(mean_of(gains, clusters, DIFFERENCE).interval)}"]


def main() -> None:
    paths = parser_of(__doc__).parse_args()
    logging.getLogger("coherence").setLevel(logging.ERROR)
    short = {
        role: [question for question in questions if words_in(question) <= MOST_WORDS]
        for role, questions in by_article(paths.data).items()
    }
    train, test = short["train"] + short["dev"], short["test"][:TESTED]  # no setting is chosen on dev
    print(machine(), f"{len(train):,} questions to train on", flush=True)
    right = {}
    for name, method in METHODS.items():
        model, folder = (
            trained(train, READER, paths.out / name, **RECIPE, **method),
            paths.out / f"{name}-runs",
        )
        if name == "invalidate":
            print(markdown(["copy", "flagged", "of"], flag_rates(test, model, folder)), flush=True)
        run = on_full_texts(test, model, folder / "intact")
        right[name] = full_text_right(run.plan.task, test, run.answers).astype(float)
    print(markdown(["model", "exact match"], exact_match(right, clusters_of(test, "passage").numbers)))


if __name__ == "__main__":
    main()
