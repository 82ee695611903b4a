"""The functions of entailment_coherence.yaml. The harness answers the spans, and `coherence` scores them."""

import json
from collections import defaultdict
from typing import Any

import datasets

import coherence

LABELS = ("entailment", "not_entailment")
"""In the order of `doc_to_choice`."""
METRICS = ("accuracy", "strict_coherence", "lenient_coherence")


def load_spans(data: str = "starter-dialogues", **_: Any) -> dict[str, datasets.Dataset]:
    """`data` is any entailment data that `coherence` reads. Its examples without evidence are left out."""
    examples = coherence.read(data, ways=2).to_dict()["examples"]
    annotated = {example["id"]: example for example in examples if example.get("evidence") is not None}
    spans = [
        span | {"target": LABELS.index(span["gold"]), "example": json.dumps(annotated[span["id"]])}
        for span in coherence.spans(list(annotated.values()), gold=True)
    ]
    return {"test": datasets.Dataset.from_list(spans)}


def process_results(span: dict[str, Any], results: list[tuple[float, bool]]) -> dict[str, Any]:
    """No figure is a mean over spans, so each metric gets the prediction, and is computed at the end."""
    (yes, _), (no, _) = results
    prediction = {key: span[key] for key in ("id", "first", "last", "example")} | {"label": LABELS[no > yes]}
    return dict.fromkeys(METRICS, prediction)


def score(predictions: list[dict[str, Any]]) -> coherence.Run:
    """`--limit` counts spans, so it may cut an example short. That one is left out."""
    labels = defaultdict(dict)
    for line in predictions:
        labels[line["id"]][line["first"], line["last"]] = line["label"]
    examples = map(json.loads, dict.fromkeys(line["example"] for line in predictions))
    whole = [
        example for example in examples if len(list(coherence.spans([example]))) == len(labels[example["id"]])
    ]
    return coherence.score(
        whole, lambda spans: [labels[span["id"]][span["first"], span["last"]] for span in spans]
    )


def accuracy(predictions: list[dict[str, Any]]) -> float | None:
    return score(predictions).accuracy


def strict(predictions: list[dict[str, Any]]) -> float | None:
    return score(predictions).strict


def lenient(predictions: list[dict[str, Any]]) -> float | None:
    return score(predictions).lenient
