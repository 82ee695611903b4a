"""Our own JSON Lines."""

from typing import Any

from coherence.data.cells import whole_number
from coherence.data.evidence import read_evidence
from coherence.data.formats.base import Fields, Format, our_keys
from coherence.data.nested import decoded
from coherence.data.records import respell
from coherence.options.settings import Settings
from coherence.schemas.examples import SEPARATOR_KEY, Annotation, Turn

_INNER_KEYS = {
    "units": frozenset(Turn.model_fields),
    "stories": frozenset(Turn.model_fields),
    "annotations": frozenset(Annotation.model_fields),
}
_LISTS = (*_INNER_KEYS, "evidence", "answers", "unit_names")


def respell_within(value: Any, known: frozenset[str]) -> Any:
    if isinstance(value, list):
        return [respell_within(item, known) for item in value]
    return respell(value, known)


def _from_table(fields: Fields) -> Fields:
    """A row of a CSV or a workbook, whose lists are spelt out, and in which a blank stands for no key."""
    filled = {key: cell for key, cell in fields.items() if cell not in ("", None)}
    if SEPARATOR_KEY in fields and SEPARATOR_KEY not in filled:
        raise ValueError(
            f'{SEPARATOR_KEY}: a blank cell could mean "" or no value; save the data as JSON Lines'
        )
    if version := whole_number(filled.get("version")):
        filled["version"] = int(version)
    return filled | {key: decoded(filled[key]) for key in _LISTS if key in filled}


def _convert(fields: Fields, settings: Settings) -> Fields:
    if isinstance(text := fields.get("units", fields.get("stories")), str) and text.lstrip().startswith("["):
        fields = _from_table(respell(fields, our_keys(fields.get("task"))))
    if isinstance(version := fields.get("version"), int) and version > 1:
        raise ValueError(f"is in format version {version}, and this release reads 1; upgrade coherence-eval")
    fields = dict(respell(fields, our_keys(fields.get("task"))))
    inner = {key: respell_within(fields[key], known) for key, known in _INNER_KEYS.items() if key in fields}
    fields |= inner
    if "evidence" in fields:
        fields["evidence"] = read_evidence(fields["evidence"], fields)
    return fields


FORMAT = Format(
    "coherence", [{"task", "units"}, {"hypothesis", "units"}, {"stories"}], our_keys(None), _convert
)
