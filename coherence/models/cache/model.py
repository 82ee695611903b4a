"""Stream spans through a backend, and never ask it the same thing twice."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from coherence.errors import CoherenceError, count
from coherence.models.base import Backend, Reply, TaskSpec
from coherence.models.cache.store import Cache, key_of
from coherence.models.cache.tally import Tally
from coherence.models.distributed import ProcessGroup, share_out
from coherence.models.limits import Limit
from coherence.models.progress import ProgressBar
from coherence.options.settings import Settings
from coherence.schemas.predictions import Answer, Request
from coherence.schemas.source import Source

KEY_VERSION = 2
"""Goes up whenever a stored reply could be one that this code would not give."""
CHUNK_REQUESTS, CHUNK_CHARACTERS = 32_768, 64 * 2**20


class _Shard(NamedTuple):
    """What one process did with its share of a chunk."""

    replies: dict[str, Reply]
    computed: int
    identity: str
    source: Source | None


@dataclass
class CachedModel:
    backend: Backend
    spec: TaskSpec
    settings: Settings
    cache_folder: Path | None
    quiet: bool = False
    _started: bool = field(default=False, init=False)
    _source: Source | None = field(default=None, init=False)
    _identity: str = field(default="", init=False)
    _reused: int = field(default=0, init=False)

    def predict(self, requests: Iterable[Request], total: int) -> tuple[list[Answer], Source]:
        processes = ProcessGroup(self.settings.device) if self.settings.distributed else None
        tally, quiet = Tally(), self.quiet or bool(processes and processes.rank)
        with closing(Cache(self.cache_folder)) as cache, ProgressBar(total, quiet) as bar:
            for keys, distinct in _chunks(requests):
                share = share_out(distinct, processes.size)[processes.rank] if processes else distinct
                work = partial(self._answer_shard, share, cache, processes, partial(bar.advance, len(keys)))
                shards = processes.gather(work) if processes else [work()]
                if len({shard.identity for shard in shards}) > 1:
                    raise CoherenceError(f"the processes hold different versions of {self.backend.name}")
                self._source = next(shard.source for shard in shards if shard.source)
                replies = {key: reply for shard in shards for key, reply in shard.replies.items()}
                for key in keys:
                    tally.add(replies[key], self._source.classes)
                tally.computed += sum(shard.computed for shard in shards)
                bar.reach(len(tally.answers))
            bar.say(f"{count(total, 'span')}: {tally.computed:,} computed, {total - tally.computed:,} reused")
        assert self._source is not None
        warnings = list(self._source.warnings)
        if self._source.kind == "server" and self._reused:
            warnings.append(
                f"{count(self._reused, 'answer')} came from the cache, which cannot tell if the "
                "server's weights have changed; if they have, pass a new --revision or --no-cache"
            )
        about = {"name": self.backend.name, "settled_at": self.settings.threshold, "warnings": warnings}
        source = self._source.model_copy(update=about)
        return tally.answers, tally.record_in(source, self._limit())

    def missing(self, requests: Iterable[Request]) -> Iterator[Request]:
        """The requests that `predict` would give to the backend."""
        yielded: set[str] = set()
        with closing(Cache(self.cache_folder)) as cache:
            for _, distinct in _chunks(requests):
                cached = self._look_up(distinct, cache)
                yield from (distinct[key] for key in distinct if key not in cached and key not in yielded)
                yielded.update(distinct)

    def _limit(self) -> Limit:
        model_limit = self._source.truncation.limit if self._source and self._source.truncation else None
        return Limit.of(model_limit, self.spec, self.settings)

    def _key(self, text: str, cut: bool) -> str:
        """The token limit is part of the key only if the input was cut."""
        return key_of(self._identity, text, self._limit().tokens if cut else None)

    def _look_up(self, requests: dict[str, Request], cache: Cache) -> dict[str, Reply]:
        if not self._identity:
            task = self.spec.task
            self._identity = key_of(KEY_VERSION, self.backend.identify(cache), task.kind, task.output.names)
            if stored := cache.get([self._identity]):
                self._source = Source.model_validate(stored[self._identity])
        if self._source is None:
            return {}
        limit = self._limit()
        replies: dict[str, Reply] = {}
        for cut in (False, True) if limit.may_cut else (False,):
            texts = {self._key(text, cut): text for text in requests if text not in replies}
            for key, fields in cache.get(list(texts)).items():
                reply = Reply(*fields)
                if reply.error_bound and self.settings.window:  # windows are ranked by exact confidence
                    continue
                precise_enough = self.spec.is_stable(reply.probs or (), reply.error_bound)
                if limit.exceeded_by(reply.tokens) == cut and precise_enough:
                    replies[texts[key]] = reply
        return replies

    def _answer_shard(
        self,
        requests: dict[str, Request],
        cache: Cache,
        processes: ProcessGroup | None,
        advance: Callable[[float], None],
    ) -> _Shard:
        replies = self._look_up(requests, cache)
        self._reused += len(replies) if self.cache_folder else 0
        texts = [text for text in requests if text not in replies]
        if texts:
            if not self._started:
                self.backend.start(cache, processes.device if processes else self.settings.device)
                self._started = True
            self._store_source(self.backend.source, cache)
            asked, limit = [requests[text] for text in texts], self._limit()
            cost = sum(request.characters for request in asked)
            for done in self.backend.answer(asked):
                kept = {i: reply for i, reply in done.items() if reply.cacheable}
                cache.put(
                    {self._key(texts[i], limit.exceeded_by(reply.tokens)): reply for i, reply in kept.items()}
                )
                self._store_source(self.backend.source, cache)
                replies |= {texts[i]: reply for i, reply in done.items()}
                advance(sum(asked[i].characters for i in done) / cost)
            self._store_source(self.backend.source, cache)
        return _Shard(replies, len(texts), self._identity, self._source)

    def _store_source(self, source: Source, cache: Cache) -> None:
        """Cache the backend's `Source`. Earlier warnings stay, since their replies are still cached."""
        earlier = self._source.warnings if self._source else []
        source = source.model_copy(update={"warnings": list(dict.fromkeys([*earlier, *source.warnings]))})
        if source != self._source:
            self._source = source
            cache.put({self._identity: source.model_dump(mode="json")})


def _chunks(requests: Iterable[Request]) -> Iterator[tuple[list[str], dict[str, Request]]]:
    """Chunks of a bounded size: the hash of each request's text, and the first request with each hash."""
    keys: list[str] = []
    distinct: dict[str, Request] = {}
    characters = 0
    for request in requests:
        keys.append(key_of(request.strings))
        distinct.setdefault(keys[-1], request)
        characters += request.characters
        if len(keys) == CHUNK_REQUESTS or characters > CHUNK_CHARACTERS:
            yield keys, distinct
            keys, distinct, characters = [], {}, 0
    if keys:
        yield keys, distinct
