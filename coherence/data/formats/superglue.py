"""SuperGLUE (Wang et al. 2019) and Russian SuperGLUE (Shavrina et al. 2020), which share their layouts.

CB, RTE and AX-b, with RCB, TERRa and LiDiRus, are plain premise and hypothesis. Where a release nests its
examples, Hugging Face's copy has a row for each, and both are read.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from coherence.data.cells import decoded, need, number_as_text, text_or_units, whole_number
from coherence.data.formats import table
from coherence.data.formats.base import (
    Conventions,
    Converted,
    Fields,
    Format,
    splitting,
    with_ids,
    with_rest,
    without,
)
from coherence.io.records import Record
from coherence.options.reading import ReadingOptions
from coherence.schemas.labels import CLASSES, as_digits, is_unlabelled, spell

_TRUTH = {"true": "true", "1": "true", "false": "false", "0": "false"}
_OTHERWISE = "if the file is not from SuperGLUE, say what its columns hold with `columns=`"


def _text(fields: Fields, key: str) -> str:
    if not isinstance(text := number_as_text(need(fields, key)), str) or not text.strip():
        raise ValueError(f"{key}: must be some text, not {text!r:.40}")
    return text.strip()


def _units(fields: Fields, key: str, conventions: Conventions) -> Fields:
    return conventions.splitter.passage([text_or_units(fields, key)]).fields


def _truth(fields: Fields, key: str = "label") -> str | None:
    """The label `true` or `false`. A test file has none."""
    if is_unlabelled(value := fields.get(key)):
        return None
    if (label := _TRUTH.get(as_digits(value).casefold())) is None:
        raise ValueError(f"{key}: must be true or false, or 1 or 0, not {value!r:.40}; {_OTHERWISE}")
    return label


def _objects(fields: Fields, key: str) -> list[Fields]:
    if not isinstance(value := decoded(need(fields, key)), list) or not all(
        isinstance(v, dict) for v in value
    ):
        raise ValueError(f"{key}: must be a list of objects, not {value!r:.40}")
    return value


def _object(fields: Fields, key: str) -> Fields:
    if not isinstance(value := decoded(need(fields, key)), dict):
        raise ValueError(f"{key}: must be an object, not {value!r:.40}; {_OTHERWISE}")
    return value


def _joined_id(*indices: Any) -> str:
    """The id of an example that is nested in others, from the `idx` of each."""
    if faulty := [idx for idx in indices if whole_number(idx) is None]:
        raise ValueError(f"idx: must be a whole number, not {faulty[0]!r:.40}")
    return "-".join(map(as_digits, indices))


def _boolq(fields: Fields, conventions: Conventions) -> Fields:
    """BoolQ (Clark et al. 2019) and DaNetQA: a passage and a yes-or-no question."""
    label_key = "label" if "label" in fields else "answer"  # as BoolQ's own release calls it
    example = {
        "task": "classification",
        "id": need(fields, "id"),
        **_units(fields, "passage", conventions),
        "query": _text(fields, "question"),
        "label": _truth(fields, label_key),
        "superglue_task": "BoolQ",
        "audit_fields": {"passage": "text", "question": "query"},
    }
    return with_rest(example, fields, "id", "passage", "question", label_key)


_COPA_KEYS = {"premise", "choice1", "choice2", "question"}
_COPA_CLASSES = {"choice1": 0, "choice2": 1}
"""Their names in Hugging Face's copy."""
_COPA_ORDER = {"cause": ["choice", "premise"], "effect": ["premise", "choice"]}
"""A story tells the cause first, so a model needs no question."""


def _copa(fields: Fields, conventions: Conventions) -> Fields:
    """COPA (Roemmele et al. 2011) and PARus: which of two choices is the premise's cause, or its effect."""
    question = _text(fields, "question").casefold()
    if question not in _COPA_ORDER:
        raise ValueError(f"question: must be cause or effect, not {question!r:.40}")
    premise, label = _text(fields, "premise"), fields.get("label")
    choices = [{"premise": premise, "choice": _text(fields, key)} for key in _COPA_CLASSES]
    example = {
        "task": "choice",
        "id": need(fields, "id"),
        "stories": [[texts[name] for name in _COPA_ORDER[question]] for texts in choices],
        "label": None if is_unlabelled(label) else _COPA_CLASSES.get(str(label), as_digits(label)),
        "unit_names": _COPA_ORDER[question],
        "question": question,
        "superglue_task": "COPA",
    }
    return with_rest(example, fields, *_COPA_KEYS, "id", "label")


def _multirc_answers(fields: Fields) -> Iterator[Fields]:
    def ids(passage: object, question: object, answer: object) -> Fields:
        return {"id": _joined_id(passage, question, answer), "question_id": _joined_id(passage, question)}

    if "paragraph" in fields:
        numbers = [need(_object(fields, "idx"), key) for key in ("paragraph", "question", "answer")]
        yield {"passage": fields["paragraph"], **without(fields, "paragraph", "idx"), **ids(*numbers)}
        return
    passage, rest = _object(fields, "passage"), without(fields, "passage", "idx")
    for question in _objects(passage, "questions"):
        for answer in _objects(question, "answers"):
            own = ids(need(fields, "idx"), question.get("idx"), need(answer, "idx"))
            texts = {"passage": passage.get("text"), "question": question.get("question")}
            yield {**rest, **texts, "answer": need(answer, "text"), **without(answer, "text", "idx"), **own}


def _multirc(fields: Fields, conventions: Conventions) -> Fields:
    """MultiRC (Khashabi et al. 2018) and MuSeRC: each answer to a question is an example, true or false."""
    question = _text(fields, "question")
    # A few of MultiRC's answers are blank, and they count in its figures.
    answer = "" if str(fields.get("answer")).strip() == "" else _text(fields, "answer")
    example = {
        "task": "classification",
        "id": need(fields, "id"),
        **_units(fields, "passage", conventions),
        "query": f"{question} {answer}".strip(),
        "label": _truth(fields),
        "question": question,
        "answer": answer,
        "superglue_task": "MultiRC",
        "audit_fields": {"passage": "text", "question": "question", "answer": "answer"},
    }
    return with_rest(example, fields, "id", "passage", "question", "answer", "label")


def _record_queries(fields: Fields) -> Iterator[Fields]:
    if "qas" not in fields:
        idx = _object(fields, "idx")
        yield without(fields, "idx") | {"id": _joined_id(need(idx, "passage"), need(idx, "query"))}
        return
    passage, rest = _object(fields, "passage"), without(fields, "passage", "idx", "qas")
    if not isinstance(text := need(passage, "text"), str):
        raise ValueError(f"passage.text: must be some text, not {text!r:.40}")
    entities = _entities(text, _objects(passage, "entities"))
    for query in _objects(fields, "qas"):
        answers = (
            [need(answer, "text") for answer in _objects(query, "answers")] if query.get("answers") else []
        )
        name = _joined_id(need(fields, "idx"), need(query, "idx"))
        yield {
            **rest,
            **without(query, "idx"),
            "passage": text,
            "entities": entities,
            "answers": answers,
            "id": name,
        }


def _entities(text: str, entities: list[Fields]) -> list[str]:
    """In the passage's order. ReCoRD's `end` is an entity's last character, and RuCoS's is the next one."""

    def ends_word(at: int) -> bool:
        return text[at - 1 : at].isalnum() and not text[at : at + 1].isalnum()

    spans = [(whole_number(entity.get("start")), whole_number(entity.get("end"))) for entity in entities]
    offsets = [(int(start), int(end)) for start, end in spans if start and end]
    if len(offsets) < len(spans) or not all(0 <= start <= end <= len(text) for start, end in offsets):
        raise ValueError("passage.entities: each needs a start and an end, which are places in the text")
    # A name ends where a word does. Count how often that is so under each reading.
    inclusive, exclusive = (sum(ends_word(end + shift) for _, end in offsets) for shift in (1, 0))
    if offsets and inclusive == exclusive:
        raise ValueError(
            "passage.entities: cannot tell whether `end` is an entity's last character or the next"
        )
    return [text[start : end + (inclusive > exclusive)] for start, end in sorted(offsets)]


def _distinct_texts(key: str, cell: Any) -> list[str]:
    if not isinstance(texts := decoded(cell), list) or not all(isinstance(text, str) for text in texts):
        raise ValueError(f"{key}: must be a list of texts, not {texts!r:.40}")
    return list(dict.fromkeys(filter(None, map(str.strip, texts))))


def _record_conventions(path: Path, records: list[Record], options: ReadingOptions) -> Conventions:
    text = " ".join(str(fields.get("passage")) for _, fields in records[:100])
    is_russian = 3 * len(re.findall("[\u0400-\u04ff]", text)) > len(text)
    conventions = splitting("passage", usual="sentences")(path, records, options)
    return conventions._replace(matching="rucos" if is_russian else "record")


def _record(fields: Fields, conventions: Conventions) -> Fields:
    """ReCoRD (Zhang et al. 2018) and RuCoS: which of a passage's entities fills the query's @placeholder."""
    # A highlight has no full stop, so each is split off before the sentences are.
    blocks = list(filter(str.strip, re.split(r"\n(?=@highlight)", _text(fields, "passage"))))
    example = {
        "task": "qa",
        "id": need(fields, "id"),
        **conventions.splitter.passage(blocks).fields,
        "question": _text(fields, "query"),
        # Every query has an answer, so one without is from a test file.
        "answers": _distinct_texts("answers", fields.get("answers") or []) or None,
        "candidates": _distinct_texts("entities", need(fields, "entities")),
        "superglue_task": "ReCoRD",
    }
    return with_rest(example, fields, "id", "passage", "query", "answers", "entities")


_WIC_KEYS = {"word", "sentence1", "sentence2", "start1", "start2"}
_WORD = re.compile(r"[\w\u0301]+")


def _is_entailment(options: ReadingOptions) -> bool:
    """`data_labels="not_entailment,entailment"` reads WiC as plain premise and hypothesis."""
    return any(spell(name.rpartition("=")[2]) in CLASSES for name in options.data_labels or ())


def _wic_conventions(path: Path, records: list[Record], options: ReadingOptions) -> Conventions:
    return splitting("sentence1")(path, records, options) if _is_entailment(options) else Conventions(options)


def _form(fields: Fields, number: int) -> str:
    """The word as the sentence has it. Only its start is used, since RUSSE's ends often overshoot."""
    key, sentence = f"start{number}", str(fields.get(f"sentence{number}"))
    start = whole_number(fields.get(key))
    if start is None or (word := _WORD.search(sentence, int(start))) is None:
        raise ValueError(
            f"{key}: must be the place of a word in sentence{number}, not {fields.get(key)!r:.40}"
        )
    return word[0].casefold()


def _wic(fields: Fields, conventions: Conventions) -> Fields | Converted:
    """WiC (Pilehvar and Camacho-Collados 2019) and RUSSE: whether a word has one sense in two sentences."""
    if _is_entailment(conventions.options):
        (pair,) = table.PAIRS.expand(fields)
        return table.PAIRS.convert(pair, conventions)
    example = {
        "task": "classification",
        "id": need(fields, "id"),
        "units": [_text(fields, "sentence1"), _text(fields, "sentence2")],
        "query": _text(fields, "word"),
        "label": _truth(fields),
        "same_form": _form(fields, 1) == _form(fields, 2),
        "superglue_task": "WiC",
        "audit_fields": {"sentence1": 0, "sentence2": 1, "word": "query"},
    }
    return with_rest(example, fields, "id", "sentence1", "sentence2", "word", "label")


_WSC_SPANS = ("span1_text", "span2_text")
_WSC_INDICES = ("span1_index", "span2_index")


def _wsc_flattened(fields: Fields) -> list[Fields]:
    return [fields if _WSC_SPANS[0] in fields else _object(fields, "target") | without(fields, "target")]


def _wsc(fields: Fields, conventions: Conventions) -> Fields:
    """WSC (Levesque et al. 2012) and RWSD: whether a pronoun, span 2, refers to span 1."""
    span1, span2 = (_text(fields, key) for key in _WSC_SPANS)
    first, second = (whole_number(fields.get(key)) for key in _WSC_INDICES)
    example = {
        "task": "classification",
        "id": need(fields, "id"),
        **_units(fields, "text", conventions),
        "query": f"{span2} = {span1}",
        "label": _truth(fields),
        "span1": span1,
        "span2": span2,
        "distance": abs(int(first) - int(second)) if first and second else None,
        "superglue_task": "WSC",
        "audit_fields": {"text": "text", "span1": "span1", "span2": "span2"},
    }
    return with_rest(example, fields, *_WSC_SPANS, "id", "text", "label")


WIC = Format(
    "WiC or RUSSE", [_WIC_KEYS], {*_WIC_KEYS, "id", "idx", "label"}, _wic, with_ids, _wic_conventions
)
FORMATS = (
    Format("COPA or PARus", [_COPA_KEYS], {*_COPA_KEYS, "id", "idx", "label"}, _copa, with_ids),
    Format(
        "WSC or RWSD",
        [{"text", "target", "idx"}, {"text", *_WSC_SPANS}],
        {"id", "idx", "text", "target", "label", *_WSC_SPANS, *_WSC_INDICES},
        _wsc,
        with_ids,
        splitting("text"),
        _wsc_flattened,
    ),
    Format(
        "ReCoRD or RuCoS",
        [{"passage", "qas"}, {"passage", "query", "entities"}],
        {"idx", "passage", "qas", "query", "entities", "answers"},
        _record,
        conventions=_record_conventions,
        expand=_record_queries,
    ),
    Format(
        "BoolQ or DaNetQA",
        [{"question", "passage", other} for other in ("idx", "label", "answer")],
        {"id", "idx", "question", "passage", "label", "answer"},
        _boolq,
        with_ids,
        splitting("passage"),
    ),
    Format(
        "MultiRC or MuSeRC",
        [{"passage", "idx"}, {"paragraph", "question", "answer", "idx"}],
        {"idx", "passage", "paragraph", "question", "answer", "label"},
        _multirc,
        conventions=splitting("passage"),
        expand=_multirc_answers,
    ),
)
