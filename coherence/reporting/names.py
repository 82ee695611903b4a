"""Shorten long run names without hiding what tells them apart."""

from collections.abc import Collection
from itertools import groupby
from os.path import commonprefix


def shortened(names: Collection[str], limit: int) -> dict[str, str]:
    """A name over the limit keeps its start, its end, and each place where it first differs from another."""
    short = {name: name if len(name) <= limit else _elided(name, names, limit // 4) for name in names}
    return short if len(set(short.values())) == len(short) else {name: name for name in names}


def _elided(name: str, names: Collection[str], reach: int) -> str:
    kept = {*range(reach), *range(len(name) - reach, len(name))}
    for other in set(names) - {name}:
        fork = len(commonprefix([name, other]))  # noqa: RUF071
        kept.update(range(fork - reach // 2, fork + reach))
    runs = groupby(range(len(name)), kept.__contains__)
    return "".join("".join(name[i] for i in places) if is_kept else "…" for is_kept, places in runs)
