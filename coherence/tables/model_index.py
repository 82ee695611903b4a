"""A run as the `model-index` block of a Hugging Face model card."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import yaml

from coherence.errors import CoherenceError
from coherence.reporting.entries import Entry, data_name, qualifier

_METRICS = {
    "accuracy": ("accuracy", "Accuracy"),
    "strict": ("strict_coherence", "Strict Coherence"),
    "lenient": ("lenient_coherence", "Lenient Coherence"),
}
METRIC_TYPES = frozenset(kind for kind, _ in _METRICS.values())
_QUALIFIERS = {"≤": " (upper bound)", "≈": " (estimate)", "": ""}


def model_index(entries: Sequence[Entry]) -> str:
    """Seeds give their mean. The figures are fractions."""
    if len(entries) > 1:
        raise CoherenceError("a model card describes one model; give one name with --row")
    (entry,) = entries
    record = entry.run.record
    metrics: list[dict[str, Any]] = []
    for figure, (kind, title) in _METRICS.items():
        if estimate := entry.estimate(figure):
            arguments: dict[str, Any] = {"signature": entry.signature, "examples": record.figures.examples}
            if estimate.deviation is not None:
                arguments |= {"runs": len(entry.runs), "standard_deviation": round(estimate.deviation, 6)}
            title += _QUALIFIERS[qualifier(entry.signature, figure)]
            metrics.append(
                {"type": kind, "name": title, "value": round(estimate.value, 6), "args": arguments}
            )
    if not metrics:
        raise CoherenceError(f"{entry.name!r} has no example with annotated evidence, so it has no coherence")
    name = PurePath(data_name(record)).stem
    result = {
        "task": {"type": entry.run.plan.task.hub_tag},
        "dataset": {"type": name, "name": name},
        "metrics": metrics,
    }
    block = {"model-index": [{"name": entry.name, "results": [result]}]}
    return yaml.safe_dump(block, sort_keys=False, allow_unicode=True, width=1000)
