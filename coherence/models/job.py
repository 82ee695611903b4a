"""All that a model is asked in one go: a run, or every part of an audit.

Half a million spans are a gigabyte of text. So texts are written only as the requests are iterated, and
whatever can be told from the units alone is.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import accumulate, chain
from typing import NamedTuple, TypeAlias

import numpy as np

from coherence.errors import CoherenceError
from coherence.models.cache.store import key_of
from coherence.schemas.arrays import Ints
from coherence.schemas.examples import Example
from coherence.schemas.predictions import Request, Span, UnitSet
from coherence.tasks.spans import render_unit, requests_for

BYTES_PER_TOKEN = 4
MOST_COUNTED = 20_000_000
"""The most bytes that are written out to count their tokens. A larger job is estimated from a sample."""
_OVERHEAD = 200
"""A request's own share of that work, in bytes."""

Asked: TypeAlias = tuple[Example, Sequence[UnitSet]]


def noun_for(*, listed: bool) -> str:
    return "probe" if listed else "span"


class Part(NamedTuple):
    asked: Sequence[Asked]
    name: str = ""
    """That of the perturbation that changed its examples, if one did."""


@contextmanager
def naming(part: str) -> Iterator[None]:
    """Say in any error which part of a job it is about."""
    try:
        yield
    except CoherenceError as error:
        if not part:
            raise
        raise CoherenceError(f"{part}: {error}") from None


class Sample(NamedTuple):
    """Distinct requests of a job: all of them, or some from the shortest to the longest."""

    requests: list[Request]
    weight: float
    """How many each stands for."""


class Work(NamedTuple):
    """What a model would be given, less repeats and what is cached."""

    requests: int
    prompt_tokens: int
    answer_tokens: int = 0
    prompt: str | None = None
    seconds: float | None = None
    """Estimated for a model that runs here, without the time to load it."""
    sample: int | None = None
    """The number of requests that it is estimated from. None: all were counted."""


@dataclass(frozen=True)
class Job:
    parts: Sequence[Part]
    template: str
    listed: bool = False
    """Whether its probes are any sets of units, and not spans."""

    @property
    def noun(self) -> str:
        return noun_for(listed=self.listed)

    def __len__(self) -> int:
        return sum(len(unit_sets) for _, _, unit_sets in self._examples)

    def __iter__(self) -> Iterator[Request]:
        return chain.from_iterable(self._requests(*one) for one in self._examples)

    def requests_of(self, part: Part) -> Iterator[Request]:
        """Under their examples' own ids, on which a function may rely."""
        return requests_for(part.asked, self.template, listed=self.listed)

    def outermost(self) -> Iterator[Request]:
        """The requests that lie within no other. If these fit a model, so do the rest."""
        for part, example, unit_sets in self._examples:
            yield from self._requests(part, example, _outermost(unit_sets))

    @cached_property
    def key(self) -> str:
        """Equal for two jobs that ask about the same texts, whatever their ids and labels."""
        digest = sha256()
        for _, example, unit_sets in self._examples:
            digest.update(
                key_of(self._units(example), example.separator, example.questions, unit_sets).encode()
            )
        return digest.hexdigest()

    def by_length(self, *, by_line: bool = False) -> Work:
        """The work of a model that we cannot see into. `by_line`: it may tell equal texts apart by id."""
        sizes = self._distinct(by_line)[1]
        return Work(len(sizes), round(int(sizes.sum()) / BYTES_PER_TOKEN))

    def sample(self, most_bytes: int) -> Sample:
        places, sizes = self._distinct(by_line=False)
        weight = 1.0
        if (total := int(sizes.sum()) + _OVERHEAD * len(sizes)) > most_bytes and len(sizes) > 100:
            number = max(100, len(sizes) * most_bytes // total // 2)
            weight = len(sizes) / number
            by_size = places[np.argsort(sizes, kind="stable")]
            places = np.sort(by_size[((np.arange(number) + 0.5) * weight).astype(int)])
        starts = list(accumulate((len(unit_sets) for _, _, unit_sets in self._examples), initial=0))
        requests: list[Request] = []
        for place in places.tolist():
            part, example, unit_sets = self._examples[index := bisect_right(starts, place) - 1]
            requests += self._requests(part, example, [unit_sets[place - starts[index]]])
        return Sample(requests, weight)

    @cached_property
    def _examples(self) -> list[tuple[str, Example, Sequence[UnitSet]]]:
        return [(part.name, *asked) for part in self.parts for asked in part.asked]

    def _requests(self, part: str, example: Example, unit_sets: Iterable[UnitSet]) -> Iterator[Request]:
        """A message names a perturbed example as `audit perturb` does."""
        requests = requests_for([(example, unit_sets)], self.template, listed=self.listed)
        return (request._replace(id=f"{request.id}:{part}") for request in requests) if part else requests

    def _units(self, example: Example) -> list[tuple[str, ...]]:
        """Each unit, as it is written in each of the example's texts."""
        written = ([render_unit(unit, self.template) for unit in text] for text in example.texts)
        return list(zip(*written, strict=True))

    def _distinct(self, by_line: bool) -> tuple[Ints, Ints]:
        """The place in the job of each request that repeats no earlier one, and its bytes."""
        texts, lines, sizes = self._survey
        places = np.sort(np.unique(lines if by_line else texts, return_index=True)[1])
        return places, sizes[places]

    @cached_property
    def _survey(self) -> Ints:
        """Three rows, with for each request a hash of its texts, a hash of its whole line, and its bytes."""
        return np.fromiter(chain.from_iterable(self._surveyed()), np.int64).reshape(-1, 3).T

    def _surveyed(self) -> Iterator[tuple[int, int, int]]:
        for _, example, unit_sets in self._examples:
            units, questions = self._units(example), tuple(example.questions.values())
            common, marks = hash((example.separator, questions)), tuple(map(hash, units))
            separators = len(example.separator) * len(example.texts)
            sizes = [len("".join(unit).encode()) + separators for unit in units]
            before = list(accumulate(sizes, initial=0))
            fixed, name = len("".join(questions).encode()) - separators, example.id
            for one in unit_sets:
                if isinstance(one, Span):
                    first, end = one.first, one.last + 1
                    text, size = hash((common, marks[first:end])), before[end] - before[first]
                else:
                    text = hash((common, tuple(marks[index] for index in one.indices)))
                    size = sum(sizes[index] for index in one.indices)
                yield text, hash((text, name, one)), fixed + size


def _outermost(unit_sets: Sequence[UnitSet]) -> list[UnitSet]:
    furthest: dict[int, int] = {}
    for units in unit_sets:
        if isinstance(units, Span) and units.last > furthest.get(units.first, -1):
            furthest[units.first] = units.last
    spans: list[UnitSet] = []
    for first, last in sorted(furthest.items()):
        if not spans or last > spans[-1].last:
            spans.append(Span(first, last))
    return spans + [
        units
        for units in unit_sets
        if not isinstance(units, Span)
        and not any(span.first <= units.first and units.last <= span.last for span in spans)
    ]
