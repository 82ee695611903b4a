"""Our own JSON Lines."""

from pathlib import Path

from coherence.data.cells import decoded, respell, whole_number
from coherence.data.evidence import has_pieces, pieces_in, read_evidence
from coherence.data.formats.base import LOG_KEYS, Conventions, Fields, Format, our_keys
from coherence.data.offsets import Offsets, Range, choose_counting
from coherence.data.units import Passage
from coherence.io.records import Record
from coherence.options.reading import ReadingOptions
from coherence.schemas.examples import SEPARATOR_KEY, Annotation, Turn

_INNER_KEYS = {
    "units": frozenset(Turn.model_fields),
    "stories": frozenset(Turn.model_fields),
    "annotations": frozenset(Annotation.model_fields),
}
_LISTS = (*_INNER_KEYS, "evidence", "answers", "unit_names", *LOG_KEYS)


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


def _as_written_by_us(fields: Fields) -> list[Fields]:
    fields = respell(fields, our_keys(fields.get("task")))
    if isinstance(text := fields.get("units", fields.get("stories")), str) and text.lstrip().startswith("["):
        fields = _from_table(fields)
    if isinstance(version := fields.get("version"), int) and version > 1:
        raise ValueError(f"is in format version {version}, and this release reads 1; upgrade coherence-eval")
    return [
        fields | {key: respell(fields[key], known) for key, known in _INNER_KEYS.items() if key in fields}
    ]


def passages_of(example: Fields) -> list[Passage]:
    stories = example.get("stories") if example.get("task") == "choice" else None
    texts = stories if isinstance(stories, list) and stories else [example.get("units")]
    return [Passage.of_units(units, "" if example.get(SEPARATOR_KEY) == "" else " ") for units in texts]


def _conventions(path: Path, records: list[Record], options: ReadingOptions) -> Conventions:
    offsets = (
        Offsets(place, passages_of(fields)[0], piece)
        for place, fields in records
        if has_pieces(fields.get("evidence"), "evidence")
        for piece in pieces_in(fields["evidence"], "evidence")
        if isinstance(piece, Range)
    )
    counting = choose_counting(path, offsets, options.offsets)
    return Conventions(options, counting=counting, remarks=counting.remarks)


def _convert(fields: Fields, conventions: Conventions) -> Fields:
    if "evidence" not in fields:
        return fields
    passages = passages_of(fields) if has_pieces(fields["evidence"], "evidence") else []
    return fields | {
        "evidence": read_evidence(fields["evidence"], "evidence", passages, conventions.counting)
    }


FORMAT = Format(
    "coherence",
    [{"task", "units"}, {"hypothesis", "units"}, {"stories"}],
    our_keys(None),
    _convert,
    conventions=_conventions,
    expand=_as_written_by_us,
)
