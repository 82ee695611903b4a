"""The examples and their spans, as the page's script reads them."""

from collections.abc import Hashable, Mapping
from typing import Any

from coherence.reporting.entries import Entry, evaluation_of, partners
from coherence.reporting.names import shortened
from coherence.reporting.outcomes import (
    NOT_SCORED,
    WRONG,
    WRONG_REASONS,
    caveats,
    evidence_by_text,
    gold_line,
    kind_names,
    label_name,
    named_probs,
    outcome_names,
    outcomes_of,
    question_of,
    text_titles,
    verdicts,
)
from coherence.reporting.wording import Wording, wording_of
from coherence.schemas.arrays import Ints
from coherence.schemas.examples import Example, speaker_and_text

_NAME_LENGTH = 32


def browser_data(entries: Mapping[str, Entry]) -> dict[str, Any]:
    """Labels and texts recur, so each is stored once, in `names` or `texts`, and referred to by index."""
    names: dict[str, int] = {}
    texts: dict[Hashable, int] = {}
    table, short = evaluation_of(next(iter(entries.values()))).table, shortened(entries, _NAME_LENGTH)
    words = wording_of(table.task)
    runs = [
        {"name": name, "shortName": short[name], **_run(entry, order, names)}
        for (name, entry), order in zip(entries.items(), partners(list(entries.values())), strict=True)
    ]
    used = {result["kind"] for run in runs for result in run["results"]}
    return {
        "examples": [_example(example, texts, words) for example in table.examples],
        "texts": list(texts),
        "runs": runs,
        "names": list(names),
        "outcomes": outcome_names(words),
        "wrongOutcomes": WRONG,
        "notScored": NOT_SCORED,
        # A list, as the keys of an object are sorted on the way. The wrong reasons come first.
        "kinds": sorted(
            ((kind, name) for kind, name in kind_names(words).items() if kind in used),
            key=lambda pair: pair[0] not in WRONG_REASONS,
        ),
        "wrongReasons": WRONG_REASONS,
    }


def _example(example: Example, texts: dict[Hashable, int], words: Wording) -> dict[str, Any]:
    text = tuple(tuple(map(speaker_and_text, units)) for units in example.texts)
    return {
        "id": example.id,
        "text": texts.setdefault(text, len(texts)),
        "titles": text_titles(example),
        "question": question_of(example),
        "answers": example.label if words.is_free_text else None,
        "group": label_name(example.label_group),
        "gold": gold_line(example),
        "evidence": evidence_by_text(example),
    }


def _run(entry: Entry, order: Ints, names: dict[str, int]) -> dict[str, Any]:
    def index_of(name: str) -> int:
        return names.setdefault(name, len(names))

    evaluation = evaluation_of(entry)
    table, outcomes = evaluation.table, outcomes_of(evaluation)
    gold, given = (
        [index_of(label_name(label)) for label in labels] for labels in (table.gold, outcomes.answers)
    )
    probs = (named_probs(answer.probs).items() for answer in table.as_given(entry.run.answers))
    # Each is first, last, gold and answer, and then a class and its thousandths for every class.
    spans = [
        [*start, *(item for name, p in classes for item in (index_of(name), round(1000 * p)))]
        for *start, classes in zip(table.first.tolist(), table.last.tolist(), gold, given, probs, strict=True)
    ]
    results = [
        {
            "kind": kind,
            "verdict": verdict,
            "note": note,
            "outcomes": outcomes.spans[rows],
            "spans": spans[rows],
        }
        for kind, (verdict, note), rows in zip(
            outcomes.kinds, verdicts(entry, outcomes), table.rows_by_example(), strict=True
        )
    ]
    return {
        "note": " ".join(caveats(entry)),
        "hasOutcomes": evaluation.coherence.per_example is not None,
        "results": [results[index] for index in order.tolist()],
    }
