"""`agreement` and `merge`."""

from pathlib import Path

from coherence.api.files import Records, read
from coherence.data.dataset import Data
from coherence.data.files import tracking_inputs
from coherence.studio.agreement import measure_agreement
from coherence.studio.merge import merge_annotations
from coherence.studio.summaries import Agreement, Merge


def agreement(data: Data, *, seed: int = 0) -> Agreement:
    """Measure how far annotators agree, and the coherence that they reach against each other.

    >>> coherence.agreement("pulled.jsonl").to_dict()["examples"]
    5
    """
    return Agreement(measure_agreement(read(data).examples, seed))


@tracking_inputs()
def merge(
    data: Data, output: str | Path | None = None, *, majority: bool = False, min_annotators: int | None = None
) -> Merge:
    """Turn what annotators agree on into each example's label and evidence, and write any `output`.

    >>> coherence.merge("pulled.jsonl", "gold.jsonl").to_dict()["disputed"]
    ['dialogue-03']
    """
    merged = merge_annotations(read(data).examples, majority=majority, min_annotators=min_annotators)
    Records(lambda: merged.records, "example").saved_to(output)
    return Merge(merged, output)
