"""MuSiQue (Trivedi et al. 2022), whose evidence is whole paragraphs."""

from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.formats.paragraphs import OPTIONS, Paragraph, lay_out
from coherence.data.formats.plain import name_rows
from coherence.data.nested import validated
from coherence.data.records import Record
from coherence.errors import CoherenceError
from coherence.options.settings import Settings
from coherence.schemas.fields import Name


class _Paragraph(BaseModel):
    title: str = ""
    paragraph_text: str
    is_supporting: bool = False


_PARAGRAPHS, _TEXTS, _FLAG = TypeAdapter(list[_Paragraph]), TypeAdapter(list[Name]), TypeAdapter(bool)


def _prepare(path: Path, records: list[Record], settings: Settings) -> None:
    if settings.units == "sentences":
        raise CoherenceError(
            f"--units sentences cannot apply to {path}: MuSiQue marks the paragraphs that support an answer, "
            "and not their sentences"
        )
    name_rows(records)


def _convert(fields: Fields, settings: Settings) -> Fields:
    listed = validated("paragraphs", take(fields, "paragraphs"), _PARAGRAPHS)
    supporting = {index for index, paragraph in enumerate(listed) if paragraph.is_supporting}
    paragraphs = [Paragraph(paragraph.title, [paragraph.paragraph_text]) for paragraph in listed]
    units, unit_of = lay_out(paragraphs, supporting, settings, "paragraphs")
    example = {"task": "qa", "id": take(fields, "id"), "units": units, "question": take(fields, "question")}
    if not validated("answerable", fields.pop("answerable", True), _FLAG):
        # In MuSiQue-Full it has the id and the answer of its answerable twin.
        example |= {"id": f"{example['id']}/unanswerable", "answers": [], "evidence": []}
    elif (answer := fields.pop("answer", None)) not in (None, ""):
        aliases = validated("answer_aliases", fields.pop("answer_aliases", None) or [], _TEXTS)
        example["answers"] = [answer, *(alias for alias in dict.fromkeys(aliases) if alias != answer)]
        if evidence := [unit for sentence, unit in unit_of.items() if sentence.paragraph in supporting]:
            example["evidence"] = [evidence]
    return with_rest(example, fields)


_KEYS = {"paragraphs", "question"}
FORMAT = Format(
    "MuSiQue",
    [_KEYS],
    {*_KEYS, "id", "answer", "answer_aliases", "answerable"},
    _convert,
    _prepare,
    options=OPTIONS,
)
