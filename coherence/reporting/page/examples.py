"""The examples and their spans, as the page's script reads them."""

from collections.abc import Hashable, Mapping
from itertools import chain
from typing import Any

from coherence.reporting.entries import Entry, evaluation_of, partners
from coherence.reporting.outcomes import (
    NOT_SCORED,
    WRONG,
    WRONG_REASONS,
    caveats,
    evidence_by_text,
    gold_line,
    is_in_words,
    label_name,
    missing_ids,
    named_probs,
    outcome_names,
    outcomes_of,
    passage_ids,
    question_of,
    text_titles,
    verdict_lines,
    verdict_names,
)
from coherence.reporting.page.counts import Counted
from coherence.reporting.probes import probes_of
from coherence.reporting.wording import shortened, wording_of
from coherence.schemas.arrays import Ints
from coherence.schemas.examples import Example, speaker_and_text
from coherence.schemas.labels import Label
from coherence.schemas.predictions import Probs, Scattered, in_runs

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
    ids = [(name,) if name else () for name in passage_ids(example)]
    text = tuple(
        tuple((*speaker_and_text(unit), *name) for unit, name in zip(units, ids, strict=True))
        for units in example.texts
    )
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
        **({"missing": missing} if (missing := missing_ids(example)) else {}),
        **({"wordSeparator": example.separator} if is_in_words(example) else {}),
    }


def _run(entry: Entry, order: Ints, names: dict[str, int], counts: Mapping[str, Counted]) -> dict[str, Any]:
    def index_of(name: str) -> int:
        return names.setdefault(name, len(names))

    evaluation = evaluation_of(entry)
    table, outcomes = evaluation.table, outcomes_of(evaluation)
    predicted = table.as_given(entry.run.answers)

    def answer(gold: str, given: Label, probs: Probs | None) -> list[int]:
        """Gold and answer, and then a class and its thousandths for every class."""
        classes = ((index_of(name), round(1000 * p)) for name, p in named_probs(probs).items())
        return [index_of(gold), index_of(label_name(given)), *chain(*classes)]

    def spans(rows: slice) -> dict[str, Any]:
        own = zip(table.units[rows], table.gold[rows], outcomes.answers[rows], predicted[rows], strict=True)
        return {
            "outcomes": outcomes.spans[rows],
            "spans": [
                [units.first, units.last, *answer(label_name(gold), given, one.probs)]
                for units, gold, given, one in own
            ],
        }

    def probes(example: Example, rows: slice) -> dict[str, Any]:
        """Each has its title, the unit to look at, and the units that it keeps where they have a gap."""
        own = list(probes_of(entry.run, outcomes, example, rows.start))
        runs = (in_runs(one.units.indices) if isinstance(one.units, Scattered) else "" for one in own)
        return {
            "outcomes": "".join(one.outcome for one in own),
            "spans": [
                [one.units.first, one.units.last, *answer(one.gold_name, one.answer, one.probs)]
                for one in own
            ],
            "probes": [
                [index_of(one.title), one.focus, text.replace(" ", "")]
                for one, text in zip(own, runs, strict=True)
            ],
        }

    results = [
        {"verdict": verdict, "line": line, "note": note}
        | (probes(example, rows) if entry.run.plan.lists_units else spans(rows))
        for example, verdict, (line, note), rows in zip(
            table.examples,
            outcomes.verdicts,
            verdict_lines(entry, outcomes),
            table.rows_by_example(),
            strict=True,
        )
    ]
    return {
        "note": " ".join(caveats(entry)),
        "hasProbes": entry.run.plan.lists_units,
        "hasOutcomes": evaluation.coherence.per_example is not None,
        "counted": {
            key: "".join("01"[member] for member in one.examples[order].tolist())
            for key, one in counts.items()
        },
        "results": [results[index] for index in order.tolist()],
    }
