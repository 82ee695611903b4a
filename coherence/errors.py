"""How the user hears of a mistake or a doubt."""

import logging
from collections.abc import Sequence


class CoherenceError(Exception):
    """Bad input or options. The message names the cause and the fix; the command line prints it bare."""


def warn(message: str) -> None:
    """Goes to stderr, unless a program has set up the `coherence` logger otherwise."""
    logging.getLogger("coherence").warning(message)


def count(number: int, noun: str) -> str:
    """`count(1119, "span")` is "1,119 spans"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Sequence[str], limit: int = 5) -> str:
    """The first few of a list, for a message that must stay short."""
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest
