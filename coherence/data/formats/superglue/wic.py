"""WiC (Pilehvar and Camacho-Collados 2019) and RUSSE: whether a word has one sense in two sentences."""

import re
from pathlib import Path

from coherence.data.cells import whole_number
from coherence.data.formats import plain
from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.formats.superglue.common import take_text, take_truth
from coherence.data.records import Record
from coherence.options.settings import Settings
from coherence.schemas.labels import CLASSES, spell

_KEYS = {"word", "sentence1", "sentence2", "start1", "start2"}
_WORD = re.compile(r"[\w\u0301]+")


def _is_entailment(settings: Settings) -> bool:
    """`--data-labels not_entailment,entailment` reads the file as plain premise and hypothesis."""
    return any(spell(name.rpartition("=")[2]) in CLASSES for name in settings.data_labels or ())


def _prepare(path: Path, records: list[Record], settings: Settings) -> None:
    if _is_entailment(settings):
        plain.FORMAT.prepare(path, records, settings)
    else:
        plain.name_rows(records)


def _form(fields: Fields, number: int) -> str:
    """The word as the sentence has it. Only its start is used, since RUSSE's ends often overshoot."""
    key, sentence = f"start{number}", str(fields.get(f"sentence{number}"))
    start = whole_number(fields.get(key))
    if start is None or (word := _WORD.search(sentence, int(start))) is None:
        raise ValueError(
            f"{key}: must be the place of a word in sentence{number}, not {fields.get(key)!r:.40}"
        )
    return word[0].casefold()


def _convert(fields: Fields, settings: Settings) -> Fields:
    if _is_entailment(settings):
        return plain.FORMAT.convert(fields, settings)
    same_form = _form(fields, 1) == _form(fields, 2)
    example = {
        "task": "classification",
        "id": take(fields, "id"),
        "units": [take_text(fields, "sentence1"), take_text(fields, "sentence2")],
        "query": take_text(fields, "word"),
        "label": take_truth(fields),
        "same_form": same_form,
        "superglue_task": "WiC",
        "audit_fields": {"sentence1": 0, "sentence2": 1, "word": "query"},
    }
    return with_rest(example, fields)


FORMAT = Format("WiC or RUSSE", [_KEYS], {*_KEYS, "id", "idx", "label"}, _convert, _prepare)
