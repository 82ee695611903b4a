"""Measure the cache, shared prefixes or a million spans: `python -m tools.benchmarks.scale PART`."""

import argparse
import json
import os
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import transformers

from coherence.data.dataset import Dataset
from coherence.data.reader import read_examples
from coherence.options.settings import Settings
from coherence.schemas.examples import as_record
from coherence.scoring.plan import Requests, plan
from tools.benchmarks.contenders import checkpoint, in_fp32, top_classes
from tools.benchmarks.scoring import write_dialogues
from tools.measure import machine, measure

MINILM, SMOLLM = "cross-encoder/nli-MiniLM2-L6-H768", "HuggingFaceTB/SmolLM2-135M-Instruct"


def cache(data: str, folder: Path) -> None:
    """The whole command, after one example's evidence has changed."""
    measure("-m", "coherence", "score", data, "--model", MINILM)
    records = [as_record(example) for example in read_examples(data)]
    records[0] |= {"label": "entailment", "evidence": [[0]]}
    (fixed := folder / "fixed.jsonl").write_text("\n".join(map(json.dumps, records)))
    costs = [measure("-m", "coherence", "score", fixed, "--model", MINILM, "--json") for _ in range(5)]
    computed = json.loads(costs[0].output)["model"]["computed"]
    print(f"scoring again: {median(cost.seconds for cost in costs):.2f} s, {computed} spans computed")


def prefixes(data: str, folder: Path) -> None:
    examples = [example for example in read_examples(data) if example.size >= 4]
    lines = list(Requests(plan(Dataset.of(data, examples, Settings()), Settings()), Settings().template))
    results = []
    for exact in (True, False):
        engine = checkpoint(SMOLLM, exact=exact)
        start = time.perf_counter()
        with in_fp32():  # so that the gain is not that of 16 bits
            results.append((top_classes(engine, lines), time.perf_counter() - start))
        print(f"{engine.source.path}: {results[-1][1]:.1f} s", flush=True)
    (stock, slow), (shared, quick) = results
    differ = sum(a != b for a, b in zip(stock, shared, strict=True))
    print(f"{len(examples)} examples, {len(lines)} spans: {slow / quick:.2f} times as fast, {differ} differ")


def million(data: str, folder: Path) -> None:
    """With a network of one small layer, so that what is measured is everything else."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    small = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.AutoConfig.from_pretrained(MINILM, **small)
    for part in (tokenizer, transformers.AutoModelForSequenceClassification.from_config(config)):
        part.save_pretrained(folder / "model")
    costs = []
    for examples in (10, 143_000):
        path, _ = write_dialogues(folder, examples)
        costs.append(measure("-m", "coherence", "score", path, "--model", folder / "model", "--json"))
    few, many = costs
    print(
        f"{json.loads(many.output)['spans']:,} spans: {many.seconds:.0f} s, {many.megabytes:,.0f} MB, "
        f"which is {many.megabytes - few.megabytes:,.0f} MB beyond the model and its libraries"
    )


def main() -> None:
    parts = {part.__name__: part for part in (cache, prefixes, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", nargs="?", default="ce")
    options = parser.parse_args()
    print(machine())
    with TemporaryDirectory() as folder:
        os.environ["COHERENCE_CACHE"] = folder
        parts[options.part](options.data, Path(folder))


if __name__ == "__main__":
    main()
