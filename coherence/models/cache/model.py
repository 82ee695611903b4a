"""Stream a job through a backend, and never ask it the same thing twice."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from coherence.errors import CoherenceError, count
from coherence.models.base import FIRST_FEW, Backend, ErrorBoundError, Limit, Reply, TaskSpec, Unparsed
from coherence.models.cache.store import Cache, key_of
from coherence.models.distributed import ProcessGroup, share_out
from coherence.models.job import Job, Sample, Work
from coherence.models.progress import ProgressBar
from coherence.options.settings import Settings
from coherence.schemas.labels import INVALID
from coherence.schemas.predictions import Answer, Request
from coherence.schemas.source import Source, Truncation

KEY_VERSION = 3
"""Goes up whenever a stored reply could be one that this code would not give."""
CHUNK_REQUESTS, CHUNK_CHARACTERS = 32_768, 64 * 2**20
MOST_CUT = 0.01
"""The share of replies, besides one, that may be cut off. Any model runs on now and then."""


class _Shard(NamedTuple):
    """What one process did with its share of a chunk."""

    replies: dict[str, Reply] | None
    """None if reduced precision broke its error bound."""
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
    _run: tuple[str, int] | None = field(default=None, init=False)
    """Where the weights are not pinned: the key of the job, and how often it was run to the end."""
    _may_reduce: bool = field(default=True, init=False)

    def check(self, job: Job) -> None:
        with closing(Cache(self.cache_folder)) as cache:
            self._open(job, cache)
            if next(self._missing(job, cache), None):
                self.backend.check_start()

    def cost(self, job: Job) -> Work:
        with closing(Cache(self.cache_folder)) as cache:
            self._open(job, cache)
            requests, weight = job.sample(self.backend.most_counted)
            work = self.backend.cost(Sample(list(self._missing(requests, cache)), weight))
        return work._replace(sample=len(requests) if weight > 1 else None)

    def predict(self, job: Job) -> tuple[list[Answer], Source]:
        processes = ProcessGroup(self.settings.device) if self.settings.distributed else None
        quiet, total = self.quiet or bool(processes and processes.rank), len(job)
        with closing(Cache(self.cache_folder)) as cache, ProgressBar(total, quiet) as bar:
            self._open(job, cache)
            while (totals := self._answer_all(job, cache, processes, bar)) is None:
                bar.say("16 bits proved less exact than on their sample, so all is run again in fp32")
                self._may_reduce = False
                cache.put({key_of(self._identity, "fp32 only"): True})
            if self._run:
                cache.put({self._run[0]: self._run[1] + 1})
            computed = totals.computed
            bar.say(f"{count(total, job.noun)}: {computed:,} computed, {total - computed:,} reused")
        assert self._source is not None
        about = {"name": self.backend.name, "settled_at": self.settings.threshold, "computed": computed}
        source = totals.record_in(self._source.model_copy(update=about), self._limit(), job.noun)
        return totals.answers, source

    def _open(self, job: Job, cache: Cache) -> None:
        """Find what the cache knows of the model, and refuse a text that is too long for it."""
        if not self._identity:
            task = self.spec.task
            self._identity = key_of(KEY_VERSION, self.backend.identify(cache), task.kind, task.output.names)
            self._may_reduce = not cache.get([key_of(self._identity, "fp32 only")])
        if not self.backend.is_pinned:
            key = key_of(self._identity, job.key)
            self._run = key, cache.get([key]).get(key, 0)
        stored = cache.get([self._key("source")]).get(self._key("source"))
        self._source = stored and Source.model_validate(stored)
        self.backend.check(self._missing(job.outermost(), cache))

    def _missing(self, requests: Iterable[Request], cache: Cache) -> Iterator[Request]:
        yielded: set[str] = set()
        for _, distinct in _chunks(requests, self.backend.key_of):
            cached = self._look_up(distinct, cache)
            yield from (distinct[key] for key in distinct if key not in cached and key not in yielded)
            yielded.update(distinct)

    def _answer_all(
        self, job: Job, cache: Cache, processes: ProcessGroup | None, bar: ProgressBar
    ) -> "_Totals | None":
        """None if reduced precision broke its error bound, in any process."""
        totals, checks = _Totals(), _Checks(self.backend.name, self.spec)
        for keys, distinct in _chunks(job, self.backend.key_of):
            bar.reach(len(totals.answers))
            share = share_out(distinct, processes.size)[processes.rank] if processes else distinct
            device, advance = processes.device if processes else None, partial(bar.advance, len(keys))
            work = partial(self._answer_shard, share, cache, device, checks, advance)
            shards = processes.gather(work) if processes else [work()]
            if len({shard.identity for shard in shards}) > 1:
                raise CoherenceError(f"the processes hold different versions of {self.backend.name}")
            if any(shard.replies is None for shard in shards):
                return None
            self._source = next(shard.source for shard in shards if shard.source)
            replies = {key: reply for shard in shards for key, reply in (shard.replies or {}).items()}
            if processes and self.cache_folder is None:  # a later repeat may fall to this process
                cache.put(self._keyed({key: replies[key] for key in distinct if key not in share}))
                cache.put({self._key("source"): self._source.model_dump(mode="json")})
            for key in keys:
                totals.add(replies[key], self._source.classes)
            totals.computed += sum(shard.computed for shard in shards)
        if FIRST_FEW <= len(totals.answers) == totals.unparsed.total():
            raise CoherenceError(
                f"{self.backend.name} gave no answer on any {job.noun}: "
                f"{totals.unparsed.most_common(1)[0][0]}. Try another `prompt=`"
            )
        return totals

    def _limit(self) -> Limit:
        model_limit = self._source.truncation.limit if self._source and self._source.truncation else None
        return Limit.of(model_limit, self.spec, self.settings)

    def _key(self, text: str, cut: bool = False) -> str:
        """The token limit is part of the key only if the input was cut."""
        return key_of(self._identity, self._run, text, self._limit().tokens if cut else None)

    def _keyed(self, replies: dict[str, Reply]) -> dict[str, Reply]:
        limit = self._limit()
        return {self._key(text, limit.exceeded_by(one.tokens)): one for text, one in replies.items()}

    def _look_up(self, requests: dict[str, Request], cache: Cache) -> dict[str, Reply]:
        if self._source is None:
            return {}
        limit = self._limit()
        replies: dict[str, Reply] = {}
        for cut in (False, True) if limit.may_cut else (False,):
            texts = {self._key(text, cut): text for text in requests if text not in replies}
            for key, fields in cache.get(list(texts)).items():
                reply = Reply(*fields)
                # Windows are ranked by exact confidence.
                if reply.error_bound and (self.settings.window or not self._may_reduce):
                    continue
                precise_enough = self.spec.is_stable(reply.probs or (), reply.error_bound)
                if limit.exceeded_by(reply.tokens) == cut and precise_enough:
                    replies[texts[key]] = reply
        return replies

    def _answer_shard(
        self,
        requests: dict[str, Request],
        cache: Cache,
        device: str | None,
        checks: "_Checks",
        advance: Callable[[float], None],
    ) -> _Shard:
        replies = self._look_up(requests, cache)
        checks.add(replies.values())
        if not (texts := [text for text in requests if text not in replies]):
            return _Shard(replies, 0, self._identity, self._source)
        if not self._started:
            self.backend.start(cache, device or self.settings.device)
            self._started = True
        self._store_source(cache)
        asked = [requests[text] for text in texts]
        cost = sum(request.characters for request in asked)
        unparsed: dict[str, Reply] = {}
        try:
            for done in self.backend.answer(asked, may_reduce=self._may_reduce):
                checks.add(done.values())
                by_text = {texts[i]: reply for i, reply in done.items()}
                keyed = self._keyed(by_text)
                # These wait for the end: if the run stops, they may be why, and must be asked again.
                unparsed |= {key: reply for key, reply in keyed.items() if reply.unparsed}
                cache.put({key: reply for key, reply in keyed.items() if not reply.unparsed})
                self._store_source(cache)
                replies |= by_text
                advance(sum(asked[i].characters for i in done) / cost)
        except ErrorBoundError:
            return _Shard(None, 0, self._identity, self._source)
        if len(unparsed) < len(replies) or len(replies) < FIRST_FEW:
            cache.put(unparsed)
        return _Shard(replies, len(texts), self._identity, self._source)

    def _store_source(self, cache: Cache) -> None:
        """Cache the backend's `Source`. Earlier warnings stay, since their replies are still cached."""
        source, earlier = self.backend.source, self._source.warnings if self._source else []
        source = source.model_copy(update={"warnings": list(dict.fromkeys([*earlier, *source.warnings]))})
        if source != self._source:
            self._source = source
            cache.put({self._key("source"): source.model_dump(mode="json")})


@dataclass
class _Checks:
    """Stops a run as soon as its replies, fresh or cached, show that its figures would be wrong."""

    name: str
    spec: TaskSpec
    seen: int = 0
    cut: int = 0
    served: set[str] = field(default_factory=set)

    def add(self, replies: Collection[Reply]) -> None:
        self.seen += len(replies)
        self.cut += sum(reply.unparsed == Unparsed.CUT for reply in replies)
        self.served.update(reply.served for reply in replies if reply.served)
        if self.cut > 1 + MOST_CUT * self.seen:
            raise CoherenceError(
                f"{self.cut:,} of the first {self.seen:,} replies of {self.name} were cut off before their "
                "end; raise `answer_tokens=`. A model that thinks first may need thousands"
            )
        if len(self.served) > 1:
            raise CoherenceError(
                f"the server answered part of this run as {min(self.served)}, and part as "
                f"{max(self.served)}; name one of them as the model"
            )
        if self.spec.task.output.cutoff and any(
            reply.probs is None and not reply.unparsed for reply in replies
        ):
            raise CoherenceError(
                f"`threshold=` needs probabilities, and {self.name} gave an answer without; leave it out"
            )


@dataclass
class _Totals:
    """A run's replies as answers, and what the run must record about them."""

    answers: list[Answer] = field(default_factory=list)
    computed: int = 0
    lengths: Counter[int] = field(default_factory=Counter)
    dtypes: set[str] = field(default_factory=set)
    error_bound: float = 0.0
    notes: Counter[str] = field(default_factory=Counter)
    unparsed: Counter[str] = field(default_factory=Counter)
    bare_labels: int = 0
    served: str | None = None

    def add(self, reply: Reply, classes: list[str] | None) -> None:
        if reply.unparsed:
            self.answers.append(Answer(INVALID))
            self.unparsed[reply.unparsed] += 1
        elif reply.is_free_text:
            self.answers.append(Answer(reply.label, is_free_text=reply.label != INVALID))
        elif reply.probs is None:
            self.answers.append(Answer(reply.label))
            self.bare_labels += reply.label is not None
        else:
            probs = dict(zip(classes, reply.probs, strict=True)) if classes else reply.probs
            self.answers.append(Answer.from_probs(probs))
        self.lengths[reply.tokens] += 1
        self.error_bound, self.served = max(self.error_bound, reply.error_bound), reply.served or self.served
        if reply.dtype:
            self.dtypes.add(reply.dtype)
        for note in reply.notes:
            self.notes[note] += 1

    def record_in(self, source: Source, limit: Limit, noun: str) -> Source:
        cut = sum(spans for length, spans in self.lengths.items() if limit.exceeded_by(length))
        notes = {f"{why}, and counts as wrong,": spans for why, spans in self.unparsed.items()} | self.notes
        if self.bare_labels and any(answer.probs for answer in self.answers):
            notes["the answer came with no probabilities"] = self.bare_labels
        truncation = Truncation(limit=limit.tokens, cut=cut, longest=max(self.lengths))
        about = {
            "dtype": "+".join(sorted(self.dtypes)) or None,
            "error_bound": self.error_bound or None,
            "truncation": source.truncation and truncation,
            "unparsed": self.unparsed.total(),
            "served": self.served,
        }
        return source.model_copy(update=about).with_warnings(
            f"{note} in {count(spans, noun)}" for note, spans in notes.items()
        )


def _chunks(
    requests: Iterable[Request], key: Callable[[Request], str]
) -> Iterator[tuple[list[str], dict[str, Request]]]:
    """Chunks of a bounded size: each request's key, and the first request with each key."""
    keys: list[str] = []
    distinct: dict[str, Request] = {}
    characters = 0
    for request in requests:
        keys.append(key(request))
        distinct.setdefault(keys[-1], request)
        characters += request.characters
        if len(keys) == CHUNK_REQUESTS or characters > CHUNK_CHARACTERS:
            yield keys, distinct
            keys, distinct, characters = [], {}, 0
    if keys:
        yield keys, distinct
