"""Small examples, and ways to put them in files."""

import json
import socket
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path
from threading import Thread

ROOT = Path(__file__).parents[1]
MINILM = "cross-encoder/nli-MiniLM2-L6-H768"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


def dialogue(id="dog", **changes):
    """Six spans, of which the four around turn 1 hold the evidence."""
    return {
        "task": "entailment",
        "id": id,
        "units": [
            {"speaker": "A", "text": "Do you have pets?"},
            {"speaker": "B", "text": "Just the one beagle."},
            {"speaker": "A", "text": "Nice."},
        ],
        "hypothesis": "SpeakerB has a dog.",
        "label": "entailment",
        "evidence": [[1]],
    } | changes


def stories(id="rain", **changes):
    """Four scored spans, of which [0,2] and [1,2] hold the evidence."""
    return {
        "task": "choice",
        "id": id,
        "stories": [
            ["Mia left her bike out.", "It stayed dry all night.", "The seat was soaked."],
            ["Mia left her bike out.", "It poured all night.", "The seat was soaked."],
        ],
        "label": 1,
        "evidence": [[1, 2]],
    } | changes


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def oracle(examples):
    """A model that is right on every span, worked out from the records with none of the package's code."""
    by_id = {example["id"]: example for example in examples}
    three_way = any(example.get("label") in ("neutral", "contradiction") for example in examples)

    def answer(span):
        example = by_id[span["id"]]
        inside = set(range(span["first"], span["last"] + 1))
        if example.get("evidence") is None or any(set(one) <= inside for one in example["evidence"]):
            return example["label"]
        return None if "stories" in span else "neutral" if three_way else "not_entailment"

    return lambda spans: [answer(span) for span in spans]


def by_span(answers, otherwise):
    """A model that looks its answer up by (first, last)."""
    return lambda spans: [answers.get((span["first"], span["last"]), otherwise) for span in spans]


def percentages(run):
    return tuple(round(100 * figure, 2) for figure in (run.accuracy, run.strict, run.lenient))


@contextmanager
def serving(handler):
    """The address of an HTTP server on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
