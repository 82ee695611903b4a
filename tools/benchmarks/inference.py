"""Time coherence beside the other ways of running a checkpoint, each in a process of its own.

    pip install -e '.[benchmark]'
    python -m tools.benchmarks.inference ce --model cross-encoder/nli-MiniLM2-L6-H768
    python -m tools.benchmarks.inference ce --model HuggingFaceTB/SmolLM2-135M-Instruct --sample 30

A language model gives the probabilities of label words or, on questions, writes its answers.
Loading is not timed. Tokenising is, and so is coherence's check of its fast paths.
"""

import argparse
import json
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers

import coherence
from coherence.models.huggingface.devices import choose_device, reduced_precision
from coherence.models.huggingface.loading import generates
from coherence.schemas.labels import THREE_WAY
from coherence.schemas.predictions import Request, Span
from tools.benchmarks.contenders import CLASSIFIERS, ON_CPU_ONLY, ON_GPU, Predict, language_models
from tools.benchmarks.random_models import place_near_the_decision
from tools.benchmarks.turns import finish, in_turns, wait_for_a_turn
from tools.measure import machine


def with_a_random_head(name: str, folder: str, lines: list[dict[str, Any]]) -> str:
    """For a family that has no NLI checkpoint at hand. The time depends on the shape, and not on training."""
    labels: dict[str, Any] = {
        "id2label": dict(enumerate(THREE_WAY)),
        "label2id": {label: index for index, label in enumerate(THREE_WAY)},
    }
    torch.manual_seed(0)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(
        name, dtype=torch.float32, **labels
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    place_near_the_decision(
        network, tokenizer, [(line["premise"], line["hypothesis"]) for line in lines[:: len(lines) // 40]]
    )
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def contenders(model: str, lines: list[dict[str, Any]]) -> dict[str, Callable[[str], Predict]]:
    if generates(transformers.AutoConfig.from_pretrained(model)):
        return language_models(writes="question" in lines[0])
    return CLASSIFIERS


def run_one(contender: str, model: str, spans: Path) -> None:
    lines = json.loads(spans.read_text())
    predict = contenders(model, lines)[contender](model)
    text, question = ("context", "question") if "question" in lines[0] else ("premise", "hypothesis")
    requests = [
        Request(
            line["id"], Span(line["first"], line["last"]), (line[text],), {question: line[question]}, text
        )
        for line in lines
    ]
    wait_for_a_turn()
    top = predict(requests)
    finish({"top": top, "gpu": ON_GPU and torch.cuda.max_memory_allocated()})


def compare(names: list[str], model: str, spans: Path) -> None:
    """Print the table. Labels are compared with the first one's."""
    commands = {
        name: ("-m", "tools.benchmarks.inference", "--model", model, "--one", name, spans) for name in names
    }
    # A GPU goes on with the work of a process that is stopped, so there each has one turn.
    costs = in_turns(commands, None if ON_GPU else 1.0)
    results = {name: json.loads(cost.output) for name, cost in costs.items()}
    reference, ours = next(iter(results.values()))["top"], costs.get("coherence", next(iter(costs.values())))
    print("| how | seconds | ÷ coherence | labels that differ | peak memory (MB) |\n|---|--:|--:|--:|--:|")
    for name, cost in costs.items():
        differ = sum(a != b for a, b in zip(results[name]["top"], reference, strict=True))
        on_gpu = f", and {results[name]['gpu'] / 2**20:,.0f} on the GPU" if ON_GPU else ""
        ratio = cost.seconds / ours.seconds
        print(f"| {name} | {cost.seconds:.1f} | {ratio:.2f} | {differ} | {cost.megabytes:,.0f}{on_gpu} |")
    for name in names:
        if name not in costs:  # not every architecture can be exported
            print(f"{name} could not run it")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", default="ce")
    parser.add_argument("--model", default="cross-encoder/nli-MiniLM2-L6-H768")
    parser.add_argument("--random-head", action="store_true", help="give a pretrained encoder a classifier")
    parser.add_argument("--sample", type=int, help="so many examples, drawn with seed 0")
    parser.add_argument("--full-texts", action="store_true", help="no other span, so that little is shared")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--one", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        return run_one(options.one, options.model, Path(options.data))
    in_16_bits = ("coherence, fp32 only", "CrossEncoder, tuned, bf16")
    skipped = ON_CPU_ONLY if ON_GPU else () if reduced_precision(choose_device(None)) else in_16_bits
    with TemporaryDirectory() as folder:
        lines, model = list(coherence.spans(options.data, sample=options.sample)), options.model
        if options.full_texts:
            lines = list({line["id"]: line for line in lines if line["first"] == 0}.values())
        if options.random_head:
            with ProcessPoolExecutor(1) as pool:  # this process's peak memory would count as each contender's
                model = pool.submit(with_a_random_head, model, folder, lines).result()
        names = options.only or [name for name in contenders(model, lines) if name not in skipped]
        print(f"{torch.cuda.get_device_name() if ON_GPU else machine()}; {len(lines):,} spans\n")
        (spans := Path(folder) / "spans.json").write_text(json.dumps(lines))
        compare(names, model, spans)
    return None


if __name__ == "__main__":
    main()
