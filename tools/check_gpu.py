"""Test and time the GPU's paths. It needs no network: python -m tools.check_gpu

It runs the GPU tests, checks each family's fast paths against --exact, and times RoBERTa-large's shape beside
batched bf16 transformers and the card's matrix rate. --device cpu tries this script on small models.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import transformers

from coherence.models.huggingface.devices import choose_device, reduced_precision
from coherence.schemas.predictions import Request
from tools.benchmarks.contenders import checkpoint, replies_of, top_classes
from tools.random_models import random_requests, save_random

FAMILIES = ("roberta", "deberta-v2", "modernbert", "bart", "albert")
WITH_FLASH = ("roberta", "modernbert", "bart")


def check_family(family: str, device: torch.device, spans: int) -> list[str]:
    """Print what was used, and return what is wrong."""
    requests = random_requests(spans)
    with TemporaryDirectory() as folder:
        save_random(Path(folder), family, 4, 256, str(device))
        fast, exact = (checkpoint(folder, device=str(device), exact=exact) for exact in (False, True))
    replies = replies_of(fast, requests)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        ours = top_classes(fast, requests)
    differ = sum(a != b for a, b in zip(ours, top_classes(exact, requests), strict=True))
    again = sum(reply.dtype == "float32" for reply in replies.values())
    paths = [f"{path.name} in {path.dtype}: {path.dropped or 'used'}" for path in fast.source.paths]
    print(f"{family}: {differ} labels differ, {again} of {spans} spans in fp32; {'; '.join(paths)}")
    faults = [f"{differ} labels differ from those of --exact"] * bool(differ)
    if reduced_precision(device) and again in (0, spans):
        faults.append("one of the two passes had nothing to do")
    if device.type == "cuda" and family in WITH_FLASH:
        chosen = fast.paths.reduced and fast.paths.reduced.name == "flash attention"
        if not (chosen and any("_flash_attention_forward" in event.key for event in profile.key_averages())):
            faults.append("flash attention was not used")
    return [f"{family}: {fault}" for fault in faults]


@torch.inference_mode()
def batched_transformers(folder: str, device: torch.device) -> Callable[[Sequence[Request]], list[int]]:
    """The usual tuned loop: bf16, sorted by length, and padded in batches of 256."""
    load = transformers.AutoModelForSequenceClassification.from_pretrained
    network = load(folder, dtype=torch.bfloat16).to(device)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    @torch.inference_mode()
    def predict(requests: Sequence[Request]) -> list[int]:
        pairs = sorted((request.strings for request in requests), key=lambda pair: -len(pair[0]))
        batches = (pairs[start : start + 256] for start in range(0, len(pairs), 256))
        inputs = (tokenizer(batch, padding=True, return_tensors="pt").to(device) for batch in batches)
        return list(torch.cat([network(**batch).logits for batch in inputs]).argmax(1).tolist())

    return predict


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def matrix_rate(device: torch.device, size: int) -> float:
    """FLOP a second in a large product, in the type of the first pass."""
    matrix = torch.randn(size, size, device=device, dtype=reduced_precision(device) or torch.float32)
    return 2 * size**3 / min(seconds(lambda: (matrix @ matrix)[0, 0].item()) for _ in range(10))


def time_roberta(device: torch.device, spans: int, layers: int, width: int) -> None:
    requests = random_requests(spans)
    with TemporaryDirectory() as folder:
        save_random(Path(folder), "roberta", layers, width, str(device))
        loaded, peer = checkpoint(folder, device=str(device)), batched_transformers(folder, device)
    peer(requests[:32])  # starts the device's libraries, for both
    ours, theirs = seconds(lambda: top_classes(loaded, requests)), seconds(lambda: peer(requests))
    tokens = sum(len(text.split()) + 2 for request in requests for text in request.strings)
    share = 24 * width**2 * layers * tokens / ours / matrix_rate(device, 8 * width)
    print(f"{spans:,} spans: coherence {ours:.1f} s, batched bf16 transformers {theirs:.1f} s")
    print(f"{theirs / ours:.2f} times as fast, at {share:.0%} of the matrix rate")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--spans", type=int, default=50_000, help="how many spans are timed on a GPU")
    options = parser.parse_args()
    device, faults = choose_device(options.device), []
    if on_gpu := device.type == "cuda":
        print(f"{torch.cuda.get_device_name(device)}, torch {torch.__version__}", flush=True)
        if subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "gpu"], check=False).returncode:
            faults.append("the GPU tests failed")
    for family in FAMILIES:
        faults += check_family(family, device, 2000 if on_gpu else 100)
    time_roberta(device, *((options.spans, 24, 1024) if on_gpu else (100, 2, 128)))
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
