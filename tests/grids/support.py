"""Models whose figures follow from a pattern of letters, as in `tests.reporting.support`."""

from pathlib import Path

from tests.reporting.support import ENTAILED, dialogues
from tests.support import write_lines

SPANS = [(first, last) for first in range(3) for last in range(first, 3)]


def label(pattern, id, first, last):
    return "entailment" if (first, last) in ENTAILED[pattern[int(id[1:])]] else "not_entailment"


def model(pattern):
    return lambda spans: [label(pattern, span["id"], span["first"], span["last"]) for span in spans]


def predictions(name, pattern):
    lines = [
        {
            "id": example["id"],
            "first": first,
            "last": last,
            "label": label(pattern, example["id"], first, last),
        }
        for example in dialogues(len(pattern))
        for first, last in SPANS
    ]
    return write_lines(Path(name), lines)


def toml(text, name="grid.toml"):
    Path(name).write_text(text, encoding="utf-8")
    return name


def rows(result):
    """By its first cell, the other cells of each row of the table, which must be in CSV."""
    return {first: rest for first, *rest in (line.split(",") for line in result.text.splitlines())}
