"""MultiRC (Khashabi et al. 2018) and MuSeRC: each answer to a question is an example, true or false."""

from collections.abc import Iterator

from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.formats.superglue import common
from coherence.options.settings import Settings


def _answers(fields: Fields) -> Iterator[Fields]:
    """The release nests answers in questions in passages. Hugging Face's copy has a row for each."""
    rest = dict(fields)
    if "paragraph" in rest:
        idx = common.take_object(rest, "idx")
        numbers = [take(idx, key) for key in ("paragraph", "question", "answer")]
        yield {"passage": rest.pop("paragraph"), **rest, **_ids(*numbers)}
        return
    passage, passage_idx = common.take_object(rest, "passage"), take(rest, "idx")
    for question in common.take_objects(passage, "questions"):
        for answer in common.take_objects(question, "answers"):
            ids = _ids(passage_idx, question.get("idx"), take(answer, "idx"))
            texts = {"passage": passage.get("text"), "question": question.get("question")}
            yield {**rest, **texts, "answer": take(answer, "text"), **answer, **ids}


def _ids(passage: object, question: object, answer: object) -> Fields:
    return {
        "id": common.joined_id(passage, question, answer),
        "question_id": common.joined_id(passage, question),
    }


def _convert(fields: Fields, settings: Settings) -> Fields:
    question = common.take_text(fields, "question")
    # A few of MultiRC's answers are blank, and they count in its figures.
    answer = "" if str(fields.get("answer")).strip() == "" else common.take_text(fields, "answer")
    fields.pop("answer", None)
    example = {
        "task": "classification",
        "id": take(fields, "id"),
        **common.take_units(fields, "passage"),
        "query": f"{question} {answer}".strip(),
        "label": common.take_truth(fields),
        "question": question,
        "answer": answer,
        "superglue_task": "MultiRC",
        "audit_fields": {"passage": "text", "question": "question", "answer": "answer"},
    }
    return with_rest(example, fields)


FORMAT = Format(
    "MultiRC or MuSeRC",
    [{"passage", "idx"}, {"paragraph", "question", "answer", "idx"}],
    {"idx", "passage", "paragraph", "question", "answer", "label"},
    _convert,
    common.splitting("passage"),
    _answers,
)
