"""Which of a project's examples each row of a file is, and whether a new text only fixes typos. Pure."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

from coherence.annotation.judgements import text_digest
from coherence.data.formats.base import Fields
from coherence.errors import CoherenceError, count, some
from coherence.schemas.examples import Example
from coherence.tasks.base import Task
from coherence.tasks.spans import render_unit

TYPO_SIMILARITY = 0.6
TYPO_CHARACTERS = 2
"""A unit with typos fixed is that similar to its old text, or differs from it in no more characters."""


def with_project_ids(
    task: Task[Any],
    rows: Sequence[Example],
    known: Sequence[Example],
    earlier_texts: Mapping[str, str],
    *,
    numbered: bool,
    project: int,
) -> list[Example]:
    """A file's rows under the ids that they have in a project.

    A row's own id says which example it is. A row number does not, since it changes when rows are inserted,
    so such rows are told by their exact text. `numbered` says that the file has no ids; numbers that now
    stand on other texts show it too. `known` are the project's examples in order, and `earlier_texts` gives
    an example's id by the digest of a text that it has had.
    """
    if not known:
        return list(rows)
    found = _by_text(task, rows, known, earlier_texts)
    taken, ids = {example.id for example in known}, {row.id for row in rows}
    has_moved = all(map(str.isdecimal, ids)) and any(found[row] != row and row in taken for row in found)
    if not numbered and not has_moved:
        if twins := [
            f"{row!r} is {name!r}" for row, name in found.items() if row not in taken and name not in ids
        ]:
            raise CoherenceError(
                f"project {project} has some of these texts under other ids ({some(twins)}), so they would "
                "be there twice. Use its ids; or, if they are separate examples, keep both in the file"
            )
        return list(rows)
    new = [row.id for row in rows if row.id not in found]
    if new and (gone := taken - set(found.values())):
        if not (in_place := _edited_in_place(rows, known, found)):
            raise CoherenceError(
                f"the rows have no lasting ids, so it is not clear whether {count(len(new), 'new text')} "
                f"(row {some(new)}) replace any of the {count(len(gone), 'example')} that project {project} "
                f"has and the file lacks. Give each row an id: `coherence studio pull --project {project} "
                "-o examples.jsonl` lists those in use. Edit that file, or copy its ids to a column named id"
            )
        found |= in_place
    renamed = []
    for row in rows:
        name = found.get(row.id, row.id)
        while row.id not in found and name in taken:
            name = f"row-{text_digest(task, row)[:8]}" if name == row.id else f"{name}+"
        taken.add(name)
        renamed.append(row if name == row.id else row.model_copy(update={"id": name}))
    return renamed


def _by_text(
    task: Task[Any], rows: Sequence[Example], known: Sequence[Example], earlier_texts: Mapping[str, str]
) -> dict[str, str]:
    """By row, the project's id. Rows with one text pair off with that text's examples."""
    texts = {row.id: text_digest(task, row) for row in rows}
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


def _edited_in_place(
    rows: Sequence[Example], known: Sequence[Example], found: Mapping[str, str]
) -> dict[str, str]:
    """The changed rows, if none was added, removed or moved, and unchanged neighbours hold each in place."""
    if not found or len(rows) != len(known):
        return {}
    places = {row.id: example.id for row, example in zip(rows, known, strict=True)}
    has_moved = any(places[row] != name for row, name in found.items())
    if has_moved or any(a not in found and b not in found for a, b in pairwise(places)):
        return {}
    return {row: name for row, name in places.items() if row not in found}


def typo_fixes(task: Task[Any], old: Example, new: Example) -> list[Fields] | None:
    """What was retyped in one example. None if its evidence could now mean other units, or other words."""
    shapes = [(len(e.texts), e.size, e.questions.keys(), task.default_of(e)) for e in (old, new)]
    if shapes[0] != shapes[1]:
        return None
    pairs = [(was, now) for was, now in zip(_parts(old), _parts(new), strict=True) if was != now]
    for was, now in pairs:
        similarity, changed = _compare(was, now)
        is_small = similarity >= TYPO_SIMILARITY or changed <= TYPO_CHARACTERS
        if not is_small or any(_compare(other, now)[0] > similarity for other, _ in pairs if other != was):
            return None
    return [{"was": was, "now": now} for was, now in pairs] or None


def _parts(example: Example) -> list[str]:
    units = [render_unit(unit, "Speaker{speaker}: {text}") for text in example.texts for unit in text]
    return [*units, *example.questions.values()]


def _compare(was: str, now: str) -> tuple[float, int]:
    """The similarity, and how many characters differ; or words, where characters would take seconds."""
    is_long = len(was) * len(now) > 250_000
    old, new = (text.split() if is_long and " " in was else list(text) for text in (was, now))
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    same = sum(block.size for block in matcher.get_matching_blocks())
    return matcher.ratio(), max(len(old), len(new)) - same
