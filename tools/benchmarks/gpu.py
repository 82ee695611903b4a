"""Time the shapes of RoBERTa-large and DeBERTa-large beside CrossEncoder in bf16. It needs no network.

python -m tools.benchmarks.gpu
python -m tools.benchmarks.gpu --spans 100 --layers 2 --width 128  # to try this script on a CPU
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from coherence.models.huggingface.devices import choose_device, reduced_precision
from tools.benchmarks.contenders import CLASSIFIERS
from tools.benchmarks.random_models import random_requests, save_random


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def matrix_rate(device: torch.device, size: int) -> float:
    """FLOP a second in a large product, in the type of the first pass."""
    matrix = torch.randn(size, size, device=device, dtype=reduced_precision(device) or torch.float32)
    return 2 * size**3 / min(seconds(lambda: (matrix @ matrix)[0, 0].item()) for _ in range(10))


def compare(family: str, spans: int, layers: int, width: int) -> None:
    device, requests = choose_device(None), random_requests(spans)
    with TemporaryDirectory() as folder:
        save_random(Path(folder), family, layers, width, str(device))
        ours, peer = (CLASSIFIERS[name](folder) for name in ("coherence", "CrossEncoder, tuned, bf16"))
    peer(requests[:32])  # starts the device's libraries, for both
    taken, peers = (seconds(partial(predict, requests)) for predict in (ours, peer))
    tokens = sum(len(text.split()) + 2 for request in requests for text in request.strings)
    share = 24 * width**2 * layers * tokens / taken / matrix_rate(device, 8 * width)
    print(f"{family}, {spans:,} spans: coherence {taken:.1f} s, CrossEncoder {peers:.1f} s")
    print(f"{peers / taken:.2f} times as fast, at {share:.0%} of the matrix rate")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in (("--spans", 50_000), ("--layers", 24), ("--width", 1024)):
        parser.add_argument(name, type=int, default=default)
    options = vars(parser.parse_args())
    for family in ("roberta", "deberta-v2"):
        compare(family, **options)


if __name__ == "__main__":
    main()
