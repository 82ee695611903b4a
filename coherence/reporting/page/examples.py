"""The examples and their spans, as the page's script reads them."""

from collections.abc import Hashable, Mapping
from typing import Any

from coherence.reporting.entries import Entry, evaluation_of, partners
from coherence.reporting.outcomes import (
    NOT_SCORED,
    WRONG,
    WRONG_REASONS,
    caveats,
    evidence_by_text,
    gold_line,
    label_name,
    named_probs,
    outcome_names,
    outcomes_of,
    question_of,
    text_titles,
    verdict_lines,
    verdict_names,
)
from coherence.reporting.page.counts import Counted
from coherence.reporting.wording import shortened, wording_of
from coherence.schemas.arrays import Ints
from coherence.schemas.examples import Example, speaker_and_text

_NAME_LENGTH = 32


def browser_data(entries: Mapping[str, Entry], counts: Mapping[str, Mapping[str, Counted]]) -> dict[str, Any]:
    """Labels and texts recur, so each is stored once, in `names` or `texts`, and referred to by index."""
    names: dict[str, int] = {}
    texts: dict[Hashable, int] = {}
    table, short = evaluation_of(next(iter(entries.values()))).table, shortened(entries, _NAME_LENGTH)
    words = wording_of(table.task)
    runs = [
        {"name": name, "shortName": short[name], **_run(entry, order, names, counts.get(name, {}))}
        for (name, entry), order in zip(entries.items(), partners(list(entries.values())), strict=True)
    ]
    used = {result["verdict"] for run in runs for result in run["results"]}
    return {
        "examples": [_example(example, texts) for example in table.examples],
        "texts": list(texts),
        "runs": runs,
        "names": list(names),
        "outcomes": outcome_names(words),
        "wrongOutcomes": WRONG,
        "notScored": NOT_SCORED,
        # A list, as the keys of an object are sorted on the way. The wrong reasons come first.
        "verdicts": sorted(
            ((verdict, name) for verdict, name in verdict_names(words).items() if verdict in used),
            key=lambda pair: pair[0] not in WRONG_REASONS,
        ),
        "counted": list({key: one.title for run in counts.values() for key, one in run.items()}.items()),
        "wrongReasons": WRONG_REASONS,
    }


def _example(example: Example, texts: dict[Hashable, int]) -> dict[str, Any]:
    text = tuple(tuple(map(speaker_and_text, units)) for units in example.texts)
    return {
        "id": example.id,
        "text": texts.setdefault(text, len(texts)),
        "titles": text_titles(example),
        "question": question_of(example),
        # A class is chosen in the menu of labels. Any other gold label is searched.
        "answers": None if example.label == example.label_group else example.label,
        "group": label_name(example.label_group),
        "gold": gold_line(example),
        "evidence": evidence_by_text(example),
    }


def _run(entry: Entry, order: Ints, names: dict[str, int], counts: Mapping[str, Counted]) -> dict[str, Any]:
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
            "verdict": verdict,
            "line": line,
            "note": note,
            "outcomes": outcomes.spans[rows],
            "spans": spans[rows],
        }
        for verdict, (line, note), rows in zip(
            outcomes.verdicts, verdict_lines(entry, outcomes), table.rows_by_example(), strict=True
        )
    ]
    return {
        "note": " ".join(caveats(entry)),
        "hasOutcomes": evaluation.coherence.per_example is not None,
        "counted": {
            key: "".join("01"[member] for member in one.examples[order].tolist())
            for key, one in counts.items()
        },
        "results": [results[index] for index in order.tolist()],
    }
