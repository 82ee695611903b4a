"""The named parts of an example's input, for each task: how to read them, and how to replace one."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from coherence.schemas.examples import ChoiceExample, EntailmentExample, Example, Turn, text_of, texts_of

Units: TypeAlias = list[str | Turn]


def with_text(unit: str | Turn, text: str) -> str | Turn:
    return text if isinstance(unit, str) else unit.model_copy(update={"text": text})


def unit_names(example: Example) -> list[str]:
    """The example's own `unit_names`, or else `unit0`, `unit1` and so on."""
    own = (example.model_extra or {}).get("unit_names")
    is_named = isinstance(own, list) and all(isinstance(name, str) for name in own)
    if own and is_named and len(set(own)) == len(own) == example.size:
        return list(own)
    return [f"unit{index}" for index in range(example.size)]


def fields_of(example: Example) -> dict[str, Sequence[str | Turn]]:
    """The units of each field. A choice example's field is one unit from each story."""
    if isinstance(example, ChoiceExample):
        return dict(zip(unit_names(example), zip(*example.stories, strict=True), strict=True))
    if isinstance(example, EntailmentExample):
        return {"premise": example.units, "hypothesis": [example.hypothesis]}
    return {"text": example.units} | ({} if example.query is None else {"query": [example.query]})


def with_fields(example: Example, changed: dict[str, Units]) -> Example:
    if isinstance(example, ChoiceExample):
        columns = (fields_of(example) | changed).values()
        return example.model_copy(update={"stories": [list(story) for story in zip(*columns, strict=True)]})
    update: dict[str, Any] = {}
    for name, units in changed.items():
        update |= {"units": units} if name in ("premise", "text") else {name: text_of(units[0])}
    return example.model_copy(update=update)


def with_units(example: Example, order: Sequence[int]) -> Example:
    """Only these units, in this order."""
    texts = [[units[index] for index in order] for units in texts_of(example)]
    update: dict[str, Any] = {"stories": texts} if example.task == "choice" else {"units": texts[0]}
    if "unit_names" in (example.model_extra or {}):
        update["unit_names"] = [unit_names(example)[index] for index in order]
    return example.model_copy(update=update)


def with_last_unit(example: Example, text: str) -> Example:
    texts = [[*units, text] for units in texts_of(example)]
    update: dict[str, Any] = {"stories": texts} if example.task == "choice" else {"units": texts[0]}
    if "unit_names" in (example.model_extra or {}):
        update["unit_names"] = [*unit_names(example), "added"]
    return example.model_copy(update=update)
