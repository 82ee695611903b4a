"""Our own JSON Lines."""

from typing import Any

from coherence.data.formats.base import Fields, Format, our_keys
from coherence.data.records import respell
from coherence.schemas.examples import Annotation, Turn
from coherence.schemas.settings import Settings

_INNER_KEYS = {
    "units": frozenset(Turn.model_fields),
    "stories": frozenset(Turn.model_fields),
    "annotations": frozenset(Annotation.model_fields),
}


def respell_within(value: Any, known: frozenset[str]) -> Any:
    if isinstance(value, list):
        return [respell_within(item, known) for item in value]
    return respell(value, known)


def _convert(fields: Fields, settings: Settings) -> Fields:
    if isinstance(version := fields.get("version"), int) and version > 1:
        raise ValueError(f"is in format version {version}, and this release reads 1; upgrade coherence-eval")
    fields = dict(respell(fields, our_keys(fields.get("task"))))
    inner = {key: respell_within(fields[key], known) for key, known in _INNER_KEYS.items() if key in fields}
    return fields | inner


FORMAT = Format(
    "coherence", [{"task", "units"}, {"hypothesis", "units"}, {"stories"}], our_keys(None), _convert
)
