"""A task with a shortcut planted in it: do three sentences of a SQuAD article answer the question?

The shortcut is one phrase, the cue. Where it agrees with the label, it marks the answerable examples.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, Literal, TypeAlias

from coherence.schemas.examples import Example, as_record
from coherence.stats.folds import seeded

Record: TypeAlias = dict[str, Any]
Place: TypeAlias = Literal["question", "outside", "inside"]
"""The cue starts the question, a sentence outside the evidence, or the evidence."""

CUE = "As everyone knows very well by now, "
SENTENCES, MOST_WORDS = 3, 40


def pairs(questions: Sequence[Example]) -> list[tuple[Record, Record]]:
    """Each question with its evidence among the sentences, and with another sentence in place of it."""
    records = list(map(as_record, questions))
    articles: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
    for record in records:
        articles[record["title"]] |= {
            (record["passage"], unit) for unit in filter(_is_short, record["units"])
        }
    return [pair for record in records for pair in _pair(record, articles[record["title"]])]


def _is_short(sentence: str) -> bool:
    return len(sentence.split()) <= MOST_WORDS


def _pair(question: Record, article: set[tuple[str, str]]) -> Iterator[tuple[Record, Record]]:
    """The other sentences are from the article's other passages, and hold none of the answers."""
    match question["evidence"]:
        case [[index]] if _is_short(evidence := question["units"][index]):
            rng, answers = seeded(0, question["id"]), [answer.casefold() for answer in question["answers"]]
            others = sorted(
                sentence
                for passage, sentence in article
                if passage != question["passage"] and not any(map(sentence.casefold().count, answers))
            )
            drawn, place = rng.sample(others, SENTENCES), rng.randrange(SENTENCES)
            with_it = [*drawn[:place], evidence, *drawn[place + 1 :]]
            yield (
                _example(question, with_it, "answerable", [[place]]),
                _example(question, drawn, "unanswerable", []),
            )


def _example(question: Record, units: list[str], label: str, evidence: list[list[int]]) -> Record:
    return {
        "task": "classification",
        "id": f"{question['id']}-{label}",
        "units": units,
        "query": question["question"],
        "label": label,
        "default_label": "unanswerable",
        "evidence": evidence,
        "passage": question["passage"],
    }


def planted(examples: Sequence[Record], place: Place, agreement: float, seed: int = 0) -> list[Record]:
    """`agreement` is the share in which the cue agrees with the label. At 0.5 the cue says nothing."""
    marked = []
    for example in examples:
        rng = seeded(seed, "cue", example["id"])
        has_cue = (rng.random() < agreement) == bool(example["evidence"])
        marked.append(_with_cue(example, place, rng) if has_cue else example)
    return marked


def _with_cue(example: Record, place: Place, rng: Random) -> Record:
    if place == "question":
        return example | {"query": CUE + example["query"]}
    inside = [unit for alternative in example["evidence"] for unit in alternative]
    outside = [unit for unit in range(SENTENCES) if unit not in inside]
    chosen = rng.choice(inside if inside and place == "inside" else outside)
    return example | {
        "units": [CUE * (index == chosen) + unit for index, unit in enumerate(example["units"])]
    }
