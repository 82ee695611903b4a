"""Start-up time, and the cost of scoring a large predictions file: `python -m tools.benchmarks.scoring`."""

import json
import re
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from coherence.data.catalog import bundled
from tools.measure import Cost, machine, measure

SIZES = (10_000, 100_000)


def write_dialogues(folder: Path, examples: int) -> tuple[Path, Path]:
    """Made-up dialogues of one to five turns, near CE's 6.5 spans an example, and random predictions."""
    rng = Random(0)
    words = re.findall("[a-z]+", bundled("starter-stories.jsonl").read_text(encoding="utf-8"))
    data, predictions = folder / "data.jsonl", folder / "predictions.jsonl"
    with data.open("w") as data_file, predictions.open("w") as predictions_file:
        for number in range(examples):
            size, entailed = rng.randint(1, 5), rng.random() < 0.5
            example = {
                "task": "entailment",
                "id": str(number),
                "units": [
                    {"speaker": "AB"[turn % 2], "text": " ".join(rng.choices(words, k=15))}
                    for turn in range(size)
                ],
                "hypothesis": " ".join(rng.choices(words, k=8)),
                "label": "entailment" if entailed else "not_entailment",
                "evidence": [[rng.randrange(size)]] if entailed else [],
            }
            print(json.dumps(example), file=data_file)
            for first in range(size):
                for last in range(first, size):
                    p = rng.random()
                    probs = {"entailment": p, "neutral": (1 - p) * 0.7, "contradiction": (1 - p) * 0.3}
                    line = {"id": str(number), "first": first, "last": last, "probs": probs}
                    print(json.dumps(line), file=predictions_file)
    return data, predictions


def main() -> None:
    print(machine())
    start_up = median(measure("-m", "coherence", "--help").seconds for _ in range(9))
    print(f"--help: {start_up:.2f} s (target: under 0.5 s)")
    costs: list[Cost] = []
    for size in SIZES:
        with TemporaryDirectory() as folder:
            data, predictions = write_dialogues(Path(folder), size)
            cost = measure("-m", "coherence", "score", data, "--predictions", predictions, "--json")
        spans = json.loads(cost.output)["spans"]
        print(f"{size:,} examples, {spans:,} spans: {cost.seconds:.1f} s, {cost.megabytes:,.0f} MB")
        costs.append(cost)
    small, large = costs
    print(
        f"ten times the examples: {large.seconds / small.seconds:.1f} times the time, "
        f"{large.megabytes / small.megabytes:.1f} times the memory (targets: 12 times, 60 s, 2 GB)"
    )


if __name__ == "__main__":
    main()
