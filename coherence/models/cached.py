"""Stream spans through an engine, and never ask it the same thing twice."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from coherence.errors import CoherenceError, count
from coherence.models.base import Engine, Line, Output, Question, Reply, characters, texts_of
from coherence.models.cache import Cache, key_of
from coherence.models.decisions import is_settled
from coherence.models.limits import Limit
from coherence.models.progress import Bar
from coherence.models.tally import Tally
from coherence.models.team import Team, share_out
from coherence.schemas.runs import Source
from coherence.schemas.settings import Settings

KEY_VERSION = 2
"""Goes up whenever a stored reply could be one that this code would not give."""
CHUNK_LINES, CHUNK_CHARACTERS = 32_768, 64 * 2**20


class Origin(Protocol):
    """An engine that has not been started. A run that finds everything in the cache never starts it."""

    name: str

    def identify(self, cache: Cache) -> Any:
        """Everything about the engine and its options that can change a reply, as JSON."""

    def start(self, cache: Cache, device: str | None) -> Engine: ...


class _Part(NamedTuple):
    """What one process did with its share of a chunk."""

    replies: dict[str, Reply]
    computed: int
    identity: str
    source: Source | None


@dataclass
class CachedModel:
    origin: Origin
    question: Question
    settings: Settings
    cache_folder: Path | None
    quiet: bool = False
    _engine: Engine | None = field(default=None, init=False)
    _source: Source | None = field(default=None, init=False)
    _identity: str = field(default="", init=False)
    _reused: int = field(default=0, init=False)

    def predict(self, lines: Iterable[Line], total: int) -> Output:
        team = Team(self.settings.device) if self.settings.distributed else None
        tally, quiet = Tally(), self.quiet or bool(team and team.rank)
        with closing(Cache(self.cache_folder)) as cache, Bar(total, quiet) as bar:
            for keys, distinct in _chunks(lines):
                share = share_out(distinct, team.size)[team.rank] if team else distinct
                work = partial(self._work, share, cache, team, partial(bar.advance, len(keys)))
                parts = team.gather(work) if team else [work()]
                if len({part.identity for part in parts}) > 1:
                    raise CoherenceError(f"the processes hold different versions of {self.origin.name}")
                self._source = next(part.source for part in parts if part.source)
                replies = {key: reply for part in parts for key, reply in part.replies.items()}
                for key in keys:
                    tally.add(replies[key], self._source.classes)
                tally.computed += sum(part.computed for part in parts)
                bar.reach(len(tally.answers))
            bar.say(f"{count(total, 'span')}: {tally.computed:,} computed, {total - tally.computed:,} reused")
        assert self._source is not None
        warnings = list(self._source.warnings)
        if self._source.kind == "server" and self._reused:
            warnings.append(
                f"{count(self._reused, 'answer')} came from the cache, which cannot tell if the "
                "server's weights have changed; if they have, pass a new --revision or --no-cache"
            )
        about = {"name": self.origin.name, "settled_at": self.settings.threshold, "warnings": warnings}
        source = self._source.model_copy(update=about)
        return Output(tally.answers, tally.into(source, self._limit()))

    def missing(self, lines: Iterable[Line]) -> Iterator[Line]:
        """The lines that `predict` would give to the engine."""
        seen: set[str] = set()
        with closing(Cache(self.cache_folder)) as cache:
            for _, distinct in _chunks(lines):
                known = self._look_up(distinct, cache)
                yield from (line for key, line in distinct.items() if key not in known and key not in seen)
                seen.update(distinct)

    def _limit(self) -> Limit:
        own = self._source.truncation.limit if self._source and self._source.truncation else None
        return Limit.of(own, self.question, self.settings)

    def _key(self, text: str, cut: bool) -> str:
        """An input that was not cut is the same under every limit that it fits."""
        return key_of(self._identity, text, self._limit().tokens if cut else None)

    def _look_up(self, lines: dict[str, Line], cache: Cache) -> dict[str, Reply]:
        if not self._identity:
            self._identity = key_of(
                KEY_VERSION, self.origin.identify(cache), self.question.task, self.question.classes
            )
            if stored := cache.get([self._identity]):
                self._source = Source.model_validate(stored[self._identity])
        if self._source is None:
            return {}
        limit, thresholds = self._limit(), self.question.thresholds
        found: dict[str, Reply] = {}
        for cut in (False, True) if limit.may_cut else (False,):
            texts = {self._key(text, cut): text for text in lines if text not in found}
            for key, fields in cache.get(list(texts)).items():
                reply = Reply(*fields)
                precise_enough = not (reply.doubt and self.settings.window) and is_settled(
                    reply.probs or (), reply.doubt, thresholds
                )
                if limit.exceeded_by(reply.tokens) == cut and precise_enough:
                    found[texts[key]] = reply
        return found

    def _work(
        self, lines: dict[str, Line], cache: Cache, team: Team | None, advance: Callable[[float], None]
    ) -> _Part:
        replies = self._look_up(lines, cache)
        self._reused += len(replies) if self.cache_folder else 0
        texts = [text for text in lines if text not in replies]
        if texts:
            if self._engine is None:
                self._engine = self.origin.start(cache, team.device if team else self.settings.device)
            self._remember(self._engine.source, cache)
            asked, limit = [lines[text] for text in texts], self._limit()
            cost = sum(map(characters, asked))
            for done in self._engine.answer(asked):
                kept = {i: reply for i, reply in done.items() if reply.cacheable}
                cache.put(
                    {self._key(texts[i], limit.exceeded_by(one.tokens)): one for i, one in kept.items()}
                )
                self._remember(self._engine.source, cache)
                replies |= {texts[i]: reply for i, reply in done.items()}
                advance(sum(characters(asked[i]) for i in done) / cost)
            self._remember(self._engine.source, cache)
        return _Part(replies, len(texts), self._identity, self._source)

    def _remember(self, source: Source, cache: Cache) -> None:
        """An earlier run's warnings stay, since they are about replies that are still in the cache."""
        earlier = self._source.warnings if self._source else []
        source = source.model_copy(update={"warnings": list(dict.fromkeys([*earlier, *source.warnings]))})
        if source != self._source:
            self._source = source
            cache.put({self._identity: source.model_dump(mode="json")})


def _chunks(lines: Iterable[Line]) -> Iterator[tuple[list[str], dict[str, Line]]]:
    """A bounded number of lines at a time: the hash of each one's text, and the first line with each hash."""
    keys: list[str] = []
    distinct: dict[str, Line] = {}
    held = 0
    for line in lines:
        keys.append(key_of(texts_of(line)))
        distinct.setdefault(keys[-1], line)
        held += characters(line)
        if len(keys) == CHUNK_LINES or held > CHUNK_CHARACTERS:
            yield keys, distinct
            keys, distinct, held = [], {}, 0
    if keys:
        yield keys, distinct
