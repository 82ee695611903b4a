"""Recognise an example after its file was edited: a typo fixed, or rows without ids moved. Pure, no I/O."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

from coherence.annotation.annotations import text_digest
from coherence.data.formats.base import Fields
from coherence.schemas.examples import Example
from coherence.tasks.base import Task
from coherence.tasks.spans import render_unit

TYPO = 0.6
"""The least similarity of a corrected unit to its old text, from 0 to 1."""
SAME_ROW = 0.8
"""The same, for taking a row without an id for an edited one and not a new one."""
_NEARBY = 10


def corrections(task: Task[Any], old: Example, new: Example) -> list[Fields] | None:
    """What was retyped, if each unit is still in its place and close to its old text."""
    pairs = _changed_parts(old, new)
    if not pairs or task.default_of(old) != task.default_of(new):
        return None
    for was, now in pairs:
        likeness = _similarity(was, now)
        if likeness < TYPO or any(_similarity(other, now) > likeness for other, _ in pairs if other != was):
            return None
    return [{"was": was, "now": now} for was, now in pairs]


def with_project_ids(
    task: Task[Any],
    examples: Sequence[Example],
    known: Sequence[Example],
    earlier_texts: Mapping[str, str],
    *,
    only_if_moved: bool = False,
) -> list[Example]:
    """The examples with the ids that their texts have in a project, if their own ids are row numbers.

    `known` are the project's examples in order, and `earlier_texts` gives an example's id by an old digest.
    """
    ids = [example.id for example in examples]
    if not known or not all(name.isascii() and name.isdecimal() for name in ids):
        return list(examples)
    found = _by_text(task, examples, known, earlier_texts)
    taken = {example.id for example in known}
    has_moved = any(found[name] != name and name in taken for name in found)
    is_numbered = any(ids == list(map(str, range(start, start + len(ids)))) for start in (0, 1))
    if not has_moved and (only_if_moved or not is_numbered):
        return list(examples)
    found |= _retyped(examples, known, found)
    renamed = []
    for example in examples:
        name = found.get(example.id, example.id)
        while example.id not in found and name in taken:
            name = f"row-{text_digest(task, example)[:8]}" if name == example.id else f"{name}+"
        taken.add(name)
        renamed.append(example if name == example.id else example.model_copy(update={"id": name}))
    return renamed


def _by_text(
    task: Task[Any], examples: Sequence[Example], known: Sequence[Example], earlier_texts: Mapping[str, str]
) -> dict[str, str]:
    """By row, the project's id. Rows with one text pair off with that text's examples."""
    texts = {example.id: text_digest(task, example) for example in examples}
    found: dict[str, str] = {}
    free: defaultdict[str, list[str]] = defaultdict(list)
    for example in known:
        if (text := text_digest(task, example)) == texts.get(example.id):
            found[example.id] = example.id
        else:
            free[text].append(example.id)
    for row, text in texts.items():
        if row not in found and free[text]:
            found[row] = free[text].pop(0)
    matched = set(found.values())
    for row, text in texts.items():
        if row not in found and (name := earlier_texts.get(text)) and name not in matched:
            found[row] = name
            matched.add(name)
    return found


def _retyped(examples: Sequence[Example], known: Sequence[Example], found: dict[str, str]) -> dict[str, str]:
    """Pair rows that have a new text with examples that the file no longer has."""
    matched = set(found.values())
    gone = {example.id: example for example in known if example.id not in matched}
    rows = [example for example in examples if example.id not in found]
    if not found:  # a further batch of rows, unless every row has the same small edit
        alike = [row.id for row in rows if row.id in gone and _likeness(gone[row.id], row) >= SAME_ROW]
        return {name: name for name in alike} if len(alike) == len(rows) == len(known) else {}
    if len(examples) >= len(known) and all(row == name for row, name in found.items()):
        return {row.id: row.id for row in rows if row.id in gone}

    before = _gone_after([example.id for example in known], matched)
    after = _gone_after([example.id for example in reversed(known)], matched)
    candidates = set()
    for order, neighbours in ((examples, before), (examples[::-1], after)):
        anchor = None
        for index, row in enumerate(order):
            anchor = found.get(row.id, anchor)
            if row.id not in found:
                place = index if order is examples else len(order) - 1 - index
                candidates |= {(place, name) for name in neighbours[anchor][:_NEARBY]}
    pairs: dict[str, str] = {}
    for likeness, place, name in sorted(
        ((_likeness(gone[name], examples[place]), place, name) for place, name in candidates), reverse=True
    ):
        if likeness >= SAME_ROW and examples[place].id not in pairs and name not in matched:
            pairs[examples[place].id] = name
            matched.add(name)
    return pairs


def _gone_after(ids: Sequence[str], matched: set[str]) -> defaultdict[str | None, list[str]]:
    """By matched example, the unmatched ones that follow it directly. None stands for the start."""
    runs: defaultdict[str | None, list[str]] = defaultdict(list)
    anchor = None
    for name in ids:
        if name in matched:
            anchor = name
        else:
            runs[anchor].append(name)
    return runs


def _likeness(old: Example, new: Example) -> float:
    """The similarity of the most changed part. It is 0 from the first that is below `SAME_ROW`."""
    least = 0.0 if (pairs := _changed_parts(old, new)) is None else 1.0
    for was, now in pairs or ():
        if (least := min(least, _similarity(was, now))) < SAME_ROW:
            return 0.0
    return least


def _changed_parts(old: Example, new: Example) -> list[tuple[str, str]] | None:
    """The old and new text of each unit or question that differs. None if they do not pair off."""
    if (len(old.texts), old.size, old.questions.keys()) != (len(new.texts), new.size, new.questions.keys()):
        return None
    return [(was, now) for was, now in zip(_parts(old), _parts(new), strict=True) if was != now]


def _parts(example: Example) -> list[str]:
    units = [render_unit(unit, "Speaker{speaker}: {text}") for text in example.texts for unit in text]
    return [*units, *example.questions.values()]


def _similarity(was: str, now: str) -> float:
    """By characters, or by words where a text is so long that characters would take seconds."""
    is_long = len(was) * len(now) > 250_000
    old, new = (text.split() if is_long and " " in was else list(text) for text in (was, now))
    return SequenceMatcher(None, old, new, autojunk=False).ratio()
