"""Time `coherence audit` on generated pairs in the size and layout of GLUE's MNLI training file.

python -m tools.benchmarks.audit [PAIRS]
"""

import json
import string
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tools.measure import machine, measure

CUE = "nobody"
LABELS = ("entailment", "neutral", "contradiction")
GENRES = ("fiction", "government", "slate", "telephone", "travel")
COLUMNS = (
    "index promptID pairID genre sentence1_binary_parse sentence2_binary_parse sentence1_parse "
    "sentence2_parse sentence1 sentence2 label1 gold_label"
)
VOCABULARY = 80_000


def write_pairs(path: Path, pairs: int) -> None:
    """Words follow Zipf's law. Entailed hypotheses copy more of the premise; contradictions have a cue."""
    rng = np.random.default_rng(0)
    letters = list(string.ascii_lowercase)
    vocabulary = ["".join(rng.choice(letters, size)) for size in rng.integers(3, 8, VOCABULARY)]
    chances = 1 / np.arange(1, VOCABULARY + 1)
    stream = (vocabulary[i] for i in rng.choice(VOCABULARY, 40 * pairs + 100, p=chances / chances.sum()))
    with path.open("w", encoding="utf-8") as file:
        print(*COLUMNS.split(), sep="\t", file=file)
        for index in range(pairs):
            label = LABELS[rng.integers(3)]
            premise = [next(stream) for _ in range(rng.integers(6, 39))]
            copied = rng.random(rng.integers(5, 18)) < (0.6 if label == "entailment" else 0.4)
            hypothesis = [
                premise[i % len(premise)] if copy else next(stream) for i, copy in enumerate(copied)
            ]
            if rng.random() < (0.1 if label == "contradiction" else 0.01):
                hypothesis[rng.integers(len(hypothesis))] = CUE
            both = premise, hypothesis
            trees = [" ".join(f"( {word} )" for word in words) for words in both]
            trees += [" ".join(f"(NP (NN {word}))" for word in words) for words in both]
            texts = [" ".join(words).capitalize() + "." for words in both]
            row = [index, index // 3, f"{index}{label[0]}", GENRES[index % 5], *trees, *texts, label, label]
            print(*row, sep="\t", file=file)


def main() -> None:
    pairs = int(sys.argv[1]) if sys.argv[1:] else 400_000
    with TemporaryDirectory() as folder:
        data = Path(folder) / "train.tsv"
        write_pairs(data, pairs)
        size = data.stat().st_size / 2**20
        cost = measure("-m", "coherence", "audit", data, "--json")
    found = json.loads(cost.output)
    print(machine())
    print(f"{found['examples']:,} pairs ({size:,.0f} MB): {cost.seconds:.0f} s, {cost.megabytes:,.0f} MB")
    print(*found["findings"], sep="\n")
    if found["cues"][0]["cue"] != CUE:
        sys.exit("the planted cue is not the first")


if __name__ == "__main__":
    main()
