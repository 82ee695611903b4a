"""A LaTeX file's environments, and the labels of the floats around them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_ENVIRONMENT = re.compile(r"\\(begin|end)\s*\{([^{}]*)\}|\\.", re.DOTALL)
_FLOAT = re.compile(r"(?<!threepart)table|minipage|figure|xltabular")
_LABEL = re.compile(r"\\label\s*\{([^{}]*)\}")


class Environment(NamedTuple):
    name: str
    start: int
    end: int


def find_environments(code: str) -> tuple[list[Environment], dict[str, list[int]]]:
    """The closed environments in order, and the offsets of the unclosed ones by name."""
    closed, opened = [], dict[str, list[int]]()
    for found in _ENVIRONMENT.finditer(code):
        if found[1] == "begin":
            opened.setdefault(found[2], []).append(found.end())
        elif found[1] and opened.get(found[2]):
            closed.append(Environment(found[2], opened[found[2]].pop(), found.start()))
    return sorted(closed, key=lambda environment: environment.start), opened


def float_labels(
    code: str, places: Sequence[Environment], outer_labels: list[str] | None
) -> dict[Environment, list[str]]:
    r"""For each place in a float, the labels of the floats around it, but not of a subtable beside it.

    `outer_labels` are those of the float whose `\input` takes this file in, if there is one.
    """
    labels: dict[Environment, list[str]] = {place: [] for place in places if _FLOAT.search(place.name)}
    around: list[Environment] = []
    if outer_labels is not None:
        around.append(Environment("table", 0, len(code)))
        labels[around[0]] = list(outer_labels)
    commands = [Environment(found[1].strip(), *found.span()) for found in _LABEL.finditer(code)]
    floats_around: dict[Environment, list[Environment]] = {}
    for item, is_label in sorted(
        [*((place, False) for place in places), *((label, True) for label in commands)],
        key=lambda pair: (pair[0].start, pair[1]),
    ):
        around = [outer for outer in around if item.start <= outer.end]
        if not is_label:
            floats_around[item] = around = around + [item] * (item in labels)
        elif around:
            labels[around[-1]].append(item.name)
    return {
        place: [label for outer in floats[::-1] for label in labels[outer]]
        for place, floats in floats_around.items()
        if floats
    }
