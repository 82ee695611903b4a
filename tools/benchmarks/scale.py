"""Measure a whole command, the cache, a server or a million spans.

python -m tools.benchmarks.scale PART
"""

import argparse
import json
import os
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any, ClassVar

import transformers

import coherence
from coherence.data.reader import read_examples
from coherence.options.settings import Settings
from coherence.schemas.examples import as_record
from tools.benchmarks.scoring import write_dialogues
from tools.measure import machine, measure

MINILM = "cross-encoder/nli-MiniLM2-L6-H768"
LATENCY = 0.2


def cache(data: str, folder: Path) -> None:
    """The whole command, after one example's evidence has changed."""
    measure("-m", "coherence", "score", data, "--model", MINILM)
    records = [as_record(example) for example in read_examples(data)]
    records[0] |= {"label": "entailment", "evidence": [[0]]}
    (fixed := folder / "fixed.jsonl").write_text("\n".join(map(json.dumps, records)))
    costs = [measure("-m", "coherence", "score", fixed, "--model", MINILM, "--json") for _ in range(5)]
    computed = json.loads(costs[0].output)["model"]["computed"]
    print(f"scoring again: {median(cost.seconds for cost in costs):.2f} s, {computed} spans computed")


def command(data: str, folder: Path) -> None:
    """The whole command beside a script with CrossEncoder's defaults, start-up included."""
    pairs = [(line["premise"], line["hypothesis"]) for line in coherence.spans(data)]
    (path := folder / "pairs.json").write_text(json.dumps(pairs))
    script = (
        "import json, sys; from sentence_transformers import CrossEncoder\n"
        "CrossEncoder(sys.argv[1]).predict(json.load(open(sys.argv[2])))"
    )
    peer = measure("-c", script, MINILM, path)
    ours = measure("-m", "coherence", "score", data, "--model", MINILM, "--no-cache")
    for name, cost in (("CrossEncoder", peer), ("coherence", ours)):
        print(f"{name}: {cost.seconds:.1f} s, {cost.megabytes:,.0f} MB")


class _SlowServer(BaseHTTPRequestHandler):
    protocol_version, wbufsize = "HTTP/1.1", -1
    arrivals: ClassVar[list[float]] = []

    def do_POST(self) -> None:
        self.arrivals.append(time.perf_counter())
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(LATENCY)
        body = json.dumps({"choices": [{"message": {"content": "Yes"}, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments: Any) -> None:
        pass


def server(data: str, folder: Path) -> None:
    """From the first request to the last reply, against the most that the latency allows."""
    ThreadingHTTPServer.request_queue_size = 128
    with ThreadingHTTPServer(("127.0.0.1", 0), _SlowServer) as listening:
        Thread(target=listening.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{listening.server_port}/v1"
        for concurrency in (Settings().concurrency, 32):
            (arrivals := _SlowServer.arrivals).clear()
            options = ("--server", address, "--concurrency", concurrency, "--no-cache", "--yes")
            measure("-m", "coherence", "score", data, "--model", "slow", *options)
            rate = len(arrivals) / (arrivals[-1] + LATENCY - arrivals[0])
            print(
                f"{concurrency} at once: {rate:.1f} a second, {rate * LATENCY / concurrency:.0%} of the limit"
            )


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
    parts = {part.__name__: part for part in (command, cache, server, million)}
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
