"""The backend for a chat server: it sends prompts concurrently, and turns completions into replies."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from importlib.metadata import version
from itertools import islice
from threading import Thread
from typing import Any

from coherence.errors import CoherenceError
from coherence.models.base import FIRST_FEW, Reply, TaskSpec, TooLongError, Unparsed, answer_limit
from coherence.models.cache.store import Cache, key_of
from coherence.models.job import BYTES_PER_TOKEN, MOST_COUNTED, Sample, Work, noun_for
from coherence.models.outputs import adapter_for
from coherence.models.prompts import label_prompt
from coherence.models.replies import unparsed
from coherence.models.server.client import MOST_TOKENS, ChatClient, ServerError, credentials_for
from coherence.options.base import Affects
from coherence.options.settings import Settings
from coherence.schemas.predictions import Request
from coherence.schemas.source import Source

_TOO_LONG = re.compile(
    r"HTTP 4\d\d .*(?:context.(?:length|size|window)|(?:prompt|input) is too long|too many tokens)",
    re.IGNORECASE,
)
_DATE = r"20\d\d-\d\d-\d\d|20\d{6}|\d\d-20\d\d|(?:0[1-9]|1[0-2])-?[0-3]\d|2\d(?:0[1-9]|1[0-2])|00\d"
_NAME = re.compile(rf"(?:(.*)/)?(.+?)(?:[-@]({_DATE})|[-:]latest|@main|\.gguf)?")
"""A model's owner or folder, its name, and its snapshot: a date, or a number such as 001."""


class ServerBackend:
    most_counted = MOST_COUNTED

    def __init__(self, name: str, spec: TaskSpec, settings: Settings) -> None:
        self.name, self.settings = name, settings
        self.prompt = label_prompt(spec.task, settings)
        self.is_pinned = settings.revision is not None
        self._unclear = ""
        """The latest reply that could not be parsed."""

    def identify(self, cache: Cache) -> Any:
        options = self.settings.values_affecting(Affects.SERVER)
        return (
            self.name,
            self.prompt.text,
            self.prompt.words,
            options,
            answer_limit(self.settings, MOST_TOKENS),
        )

    def key_of(self, request: Request) -> str:
        """A prompt may leave out an optional field, such as the query."""
        return key_of(self.prompt.fill(request), len(request.texts))

    def check_start(self) -> None:
        credentials_for(self.settings)

    def check(self, requests: Iterable[Request]) -> None:
        """Only the server knows its limit."""

    def start(self, cache: Cache, device: str | None) -> None:
        self.client = ChatClient(self.name, self.settings)

    def cost(self, sample: Sample) -> Work:
        size = sum(len(self.prompt.fill(request).encode()) for request in sample.requests)
        requests, tokens = round(sample.weight * len(sample.requests)), sample.weight * size / BYTES_PER_TOKEN
        return Work(requests, round(tokens), requests * self.settings.answer_tokens, self.prompt.text)

    @property
    def source(self) -> Source:
        return Source(
            kind="server",
            name=self.name,
            revision=self.settings.revision,
            classes=list(self.prompt.words) or None,
            prompt=self.prompt.text,
            label_words=self.prompt.words or None,
            parameters=self.client.parameters,
            packages={"openai": version("openai")},
            warnings=self.client.warnings,
        )

    def answer(self, requests: Sequence[Request], *, may_reduce: bool) -> Iterator[dict[int, Reply]]:
        # A few from all over the data go one by one until there is an answer, so that a mistake costs little.
        # The longest is first, since only the server knows its limit.
        longest = max(range(len(requests)), key=lambda index: requests[index].characters)
        others = range(0, len(requests), max(1, len(requests) // FIRST_FEW))
        spread = list(dict.fromkeys([longest, *others]))[:FIRST_FEW]
        asked = set()
        for index in spread:
            yield {index: (reply := self._ask(requests[index]))}
            asked.add(index)
            if not reply.unparsed:
                break
            if len(asked) == FIRST_FEW:
                noun = noun_for(listed=requests[index].listed)
                example = f", as in {self._unclear!r:.200}" * (reply.unparsed == Unparsed.UNCLEAR)
                raise CoherenceError(
                    f"{self.name} gave no answer on the first {FIRST_FEW} {noun}s: {reply.unparsed}"
                    f"{example}. Try another `prompt=`, or more `answer_tokens=`"
                )
        yield from self._ask_together(pair for pair in enumerate(requests) if pair[0] not in asked)

    def _ask_together(self, waiting: Iterator[tuple[int, Request]]) -> Iterator[dict[int, Reply]]:
        running: dict[Future[Reply], int] = {}
        failure: BaseException | None = None
        while True:
            room = 0 if failure else self.settings.concurrency - len(running)
            for index, request in islice(waiting, room):
                running[_in_background(partial(self._ask, request))] = index
            if not running:
                break
            done = {future: running.pop(future) for future in wait(running, None, FIRST_COMPLETED).done}
            # What was already sent is paid for, so it is kept before a failure is raised.
            yield {index: future.result() for future, index in done.items() if not future.exception()}
            failure = failure or next(filter(None, (future.exception() for future in done)), None)
        if failure:
            raise failure

    def _ask(self, request: Request) -> Reply:
        try:
            text, positions, served, why = self.client.complete(self.prompt.fill(request))
        except ServerError as error:
            failure = f"{self.settings.server} failed on {request}: {error}"
            if _TOO_LONG.match(str(error)):
                raise TooLongError(
                    f"{failure}. Use a model that takes more, or read long texts in windows with `window=`"
                ) from None
            raise CoherenceError(failure) from None
        if served and not is_same_model(self.settings.served_as or self.name, served):
            raise CoherenceError(
                f"{self.settings.server} was asked for {self.name}, and answered as {served}. If that is the "
                f'model that you mean, pass `served_as="{served}"`'
            )
        read = adapter_for(self.prompt.task).read_reply
        reply = unparsed(why) if why else read(request, self.prompt.words, text, positions)
        if reply.unparsed == Unparsed.UNCLEAR:
            self._unclear = text
        return reply._replace(served=served or None)


def is_same_model(asked: str, served: str) -> bool:
    """Whether the names are equal, but for an owner or a snapshot that only one of them gives."""
    one, other = (_NAME.fullmatch(" ".join(name.casefold().split())) for name in (asked, served))
    if one is None or other is None:
        return False
    return all(a == b or None in (a, b) for a, b in zip(one.groups(), other.groups(), strict=True))


def _in_background(work: Callable[[], Reply]) -> Future[Reply]:
    """Run on a daemon thread. Python would wait for an executor's threads at exit, even after Ctrl-C."""
    future: Future[Reply] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future
