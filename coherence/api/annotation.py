"""`agreement` and `merge`."""

from contextlib import suppress
from contextvars import Context
from pathlib import Path

from coherence.api.files import Records, read
from coherence.data.dataset import Data
from coherence.data.examples import inspect
from coherence.data.files import tracking_inputs
from coherence.errors import CoherenceError, collecting_warnings
from coherence.schemas.examples import Example
from coherence.schemas.settings import Settings
from coherence.studio.agreement import measure_agreement
from coherence.studio.merge import merge_annotations
from coherence.studio.summaries import Agreement, Merge

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".arrow")


def agreement(data: Data, *, seed: int = 0, match: str | None = None) -> Agreement:
    """Measure how far annotators agree, and the coherence that they reach against each other.

    For questions, `match` says when two answers are the same: `"exact"` or `"f1"`.

    >>> coherence.agreement("pulled.jsonl").to_dict()["examples"]
    5
    """
    return Agreement(measure_agreement(read(data).examples, seed, match))


@tracking_inputs()
def merge(
    data: Data,
    output: str | Path | None = None,
    *,
    majority: bool = False,
    min_annotators: int | None = None,
    match: str | None = None,
) -> Merge:
    """Turn what annotators agree on into each example's label and evidence, and write any `output`.

    A label or evidence that was corrected by hand after an earlier merge is kept, in `data` or in `output`.

    >>> coherence.merge("pulled.jsonl", "gold.jsonl").to_dict()["disputed"]
    ['dialogue-03']
    """
    check_json_lines_name(output)
    examples, replaced = read(data).examples, _already_in(Path(output)) if output else []
    merged = merge_annotations(
        examples, majority=majority, min_annotators=min_annotators, match=match, replaced=replaced
    )
    Records(lambda: merged.records, "example").saved_to(output)
    return Merge(merged, output)


def check_json_lines_name(output: str | Path | None) -> None:
    if output is not None and Path(output).suffix.casefold() in _TABLE_SUFFIXES:
        raise CoherenceError(
            f"annotations do not fit a table, and are written as JSON Lines; instead of {output}, "
            f"write to {Path(output).with_suffix('.jsonl')}"
        )


def _already_in(output: Path) -> list[Example]:
    with suppress(CoherenceError), collecting_warnings(silently=True):
        if output.is_file():
            # In a context of its own, or the output would count as an input, which may not be replaced.
            return Context().run(inspect, output, Settings()).examples
    return []
