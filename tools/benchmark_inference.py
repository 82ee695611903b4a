"""Time coherence beside the other ways of running a checkpoint, in turns, each in a process of its own.

    pip install -e '.[benchmark]'
    python -m tools.benchmark_inference ce --model cross-encoder/nli-MiniLM2-L6-H768
    python -m tools.benchmark_inference --random-large 100000     # for a GPU; needs no network

Loading is not timed. Tokenising is, and so is coherence's check of its fast paths.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import coherence
from coherence.models.huggingface.devices import choose_device, reduced_precision
from coherence.schemas.labels import THREE_WAY
from coherence.schemas.predictions import Request, Span
from tools.contenders import CONTENDERS, ON_CPU_ONLY, ON_GPU
from tools.measure import machine, measure

LAYERS, WIDTH = 24, 1024


def random_large(folder: Path, spans: int) -> tuple[list[dict[str, Any]], float]:
    """RoBERTa-large with random weights, spans of about CE's lengths, and their matrix products in FLOP."""
    words = [f"w{number}" for number in range(50_000)]
    vocabulary = {word: index for index, word in enumerate(["<s>", "<pad>", "</s>", "<unk>", *words])}
    core = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    core.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    transformers.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>").save_pretrained(folder)
    shape = {"hidden_size": WIDTH, "intermediate_size": 4 * WIDTH, "num_hidden_layers": LAYERS}
    labels = {"id2label": dict(enumerate(THREE_WAY)), "label2id": {x: i for i, x in enumerate(THREE_WAY)}}
    config = transformers.AutoConfig.for_model(
        "roberta", **shape, **labels, num_attention_heads=16, max_position_embeddings=514
    )
    torch.manual_seed(0)
    network = transformers.AutoModelForSequenceClassification.from_config(config)
    network.classifier.out_proj.bias.data[0] = (
        4  # a trained head is seldom near a tie; a random one always is
    )
    network.save_pretrained(folder)
    rng = Random(0)
    lengths = [min(480, 5 + int(rng.expovariate(1 / 65))) for _ in range(spans)]
    texts = [(" ".join(rng.choices(words, k=n)), " ".join(rng.choices(words, k=10))) for n in lengths]
    lines = [
        {"id": str(i), "first": 0, "last": 0, "premise": p, "hypothesis": h} for i, (p, h) in enumerate(texts)
    ]
    return lines, 2 * 12 * WIDTH**2 * LAYERS * sum(length + 14 for length in lengths)


def matrix_rate(device: torch.device) -> float:
    """FLOP a second in a large product, in the type that coherence would use."""
    size = 8192 if ON_GPU else 2048
    matrix = torch.randn(size, size, device=device, dtype=reduced_precision(device) or torch.float32)
    seconds = []
    for _ in range(10):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        seconds.append(time.perf_counter() - start)
    return 2 * size**3 / min(seconds)


def run_one(contender: str, model: str, spans: Path) -> None:
    predict = CONTENDERS[contender](model)
    requests = [
        Request(
            line["id"],
            Span(line["first"], line["last"]),
            (line["premise"],),
            {"hypothesis": line["hypothesis"]},
        )
        for line in json.loads(spans.read_text())
    ]
    start = time.perf_counter()
    top = predict(requests)
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "top": top, "gpu": ON_GPU and torch.cuda.max_memory_allocated()}))


def compare(names: list[str], model: str, spans: Path, rounds: int) -> dict[str, float]:
    """Print the table, and return the best time of each. Labels are compared with the first one's."""
    results: dict[str, list[dict[str, Any]]] = {name: [] for name in names}
    for name in names * rounds:
        cost = measure("-m", "tools.benchmark_inference", "--model", model, "--one", name, spans)
        results[name].append(json.loads(cost.output.splitlines()[-1]) | {"memory": cost.megabytes})
        print(f"{name}: {results[name][-1]['seconds']:.1f} s", file=sys.stderr)
    best = {name: min(one["seconds"] for one in own) for name, own in results.items()}
    print("| how | seconds | ÷ coherence | labels that differ | peak memory (MB) |\n|---|--:|--:|--:|--:|")
    for name, (first, *_) in results.items():
        differ = sum(a != b for a, b in zip(first["top"], results[names[0]][0]["top"], strict=True))
        memory = f"{first['memory']:,.0f}" + (
            f", and {first['gpu'] / 2**20:,.0f} on the GPU" if ON_GPU else ""
        )
        ratio = best[name] / best.get("coherence", best[names[0]])
        print(f"| {name} | {best[name]:.1f} | {ratio:.2f} | {differ} | {memory} |")
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", default="ce")
    parser.add_argument("--model", default="cross-encoder/nli-MiniLM2-L6-H768")
    parser.add_argument("--random-large", type=int, metavar="SPANS")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, metavar="NAME")
    parser.add_argument("--one", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        return run_one(options.one, options.model, Path(options.data))
    device = choose_device(None)
    in_16_bits = ("coherence, fp32 only", "CrossEncoder, tuned, bf16")
    skipped = ON_CPU_ONLY if ON_GPU else () if reduced_precision(device) else in_16_bits
    names = options.only or [name for name in CONTENDERS if name not in skipped]
    with TemporaryDirectory() as folder:
        if options.random_large:
            (lines, work), model = random_large(Path(folder), options.random_large), folder
        else:
            lines, work, model = list(coherence.spans(options.data)), 0.0, options.model
        print(f"{torch.cuda.get_device_name() if ON_GPU else machine()}; {len(lines):,} spans\n")
        (spans := Path(folder) / "spans.json").write_text(json.dumps(lines))
        best = compare(names, model, spans, options.rounds)
    if work and "coherence" in best:
        print(f"\ncoherence ran at {work / best['coherence'] / matrix_rate(device):.0%} of the matrix rate")
    return None


if __name__ == "__main__":
    main()
