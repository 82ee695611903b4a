"""What the datasets of long documents share."""

from typing import Any

from coherence.data.formats.base import Fields


def units_and_evidence(units: Any, evidence: Any) -> Fields:
    """Blank units are dropped, and the evidence is renumbered. `source_units` then has the old numbers."""
    if not (isinstance(units, list) and all(isinstance(unit, str) for unit in units)):
        raise ValueError(f"the document must be a list of sentences, not {units!r:.40}")
    kept = [index for index, unit in enumerate(units) if unit.strip()]
    fields: Fields = {"units": [units[index].strip() for index in kept]}
    if len(kept) < len(units):
        fields["source_units"] = kept
    if evidence is None:
        return fields
    if not isinstance(evidence, list) or not all(
        isinstance(group, list) and all(type(index) is int and 0 <= index < len(units) for index in group)
        for group in evidence
    ):
        raise ValueError(f"evidence must be sets of indices from 0 to {len(units) - 1}, not {evidence!r:.40}")
    number = {old: new for new, old in enumerate(kept)}
    renumbered = [tuple(sorted({number[index] for index in group if index in number})) for group in evidence]
    return fields | {"evidence": [list(group) for group in dict.fromkeys(renumbered) if group]}
