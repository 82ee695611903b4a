"""Time one epoch of `coherence train` with and without `--packed` and `--spans`.

python -m tools.benchmarks.training ce --sample 24
"""

import argparse
import time
from tempfile import TemporaryDirectory
from typing import Any

import coherence
from tools.measure import machine

MINILM = "cross-encoder/nli-MiniLM2-L6-H768"
RECIPES: dict[str, dict[str, Any]] = {
    "full texts": {},
    "full texts, packed": {"packed": True},
    "spans": {"spans": True},
    "spans, even": {"spans": True, "sampling": "even"},
    "spans, even, packed": {"spans": True, "sampling": "even", "packed": True},
}


def seconds(data: coherence.Dataset, **options: Any) -> float:
    with TemporaryDirectory() as folder:
        start = time.perf_counter()
        coherence.train(data, MINILM, folder, epochs=1, batch_size=8, **options)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--sample", type=int, help="so many examples, drawn with seed 0")
    options = parser.parse_args()
    data = coherence.read(options.data, sample=options.sample)
    seconds(coherence.read(data, sample=6))  # so that no time includes the imports
    print(machine())
    for name, recipe in RECIPES.items():
        print(f"{name}: {seconds(data, **recipe):.1f} s", flush=True)


if __name__ == "__main__":
    main()
