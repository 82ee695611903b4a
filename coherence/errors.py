"""Errors, warnings and progress messages, and helpers for wording them."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager


class CoherenceError(Exception):
    """Bad input or options. The message names the cause and the fix; the command line prints it bare."""


def warn(message: str) -> None:
    """Goes to stderr, unless a program has set up the `coherence` logger otherwise."""
    logging.getLogger("coherence").warning(message)


@contextmanager
def collecting_warnings(*, silently: bool = False) -> Iterator[list[str]]:
    """Collect the block's warnings. `silently` keeps them from the user, and from any outer block."""
    messages: list[str] = []

    def collect(record: logging.LogRecord) -> bool:
        messages.append(record.getMessage())
        return not silently

    logger = logging.getLogger("coherence")
    logger.filters.insert(0, collect)
    try:
        yield messages
    finally:
        logger.removeFilter(collect)


def note(message: str) -> None:
    """Progress, on stderr."""
    print(message, file=sys.stderr)


def count(number: int, noun: str) -> str:
    """`count(1119, "span")` is "1,119 spans"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Sequence[str], limit: int = 5) -> str:
    """The first few of a list, for a message that must stay short."""
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest


def find_name(name: str, names: Iterable[str], what: str, data: str) -> str:
    """The entry of `names` that matches `name`, ignoring letter case."""
    known = list(names)
    matches = [other for other in known if other.casefold() == name.strip().casefold()]
    if name not in known and len(matches) != 1:
        raise CoherenceError(f"{data} has no {what} {name!r}; it has {some(known, 30) or 'none'}")
    return name if name in known else matches[0]
