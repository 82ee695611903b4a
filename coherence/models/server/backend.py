"""The backend for a chat server: it sends prompts concurrently, and turns completions into replies."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from importlib.metadata import version
from itertools import islice
from threading import Thread
from typing import Any

from coherence.errors import CoherenceError
from coherence.models.base import Reply, TaskSpec
from coherence.models.cache.store import Cache
from coherence.models.prompts import label_prompt
from coherence.models.server import replies
from coherence.models.server.client import ChatClient, Completion, ServerError
from coherence.models.server.free_text import read_answer
from coherence.options.base import Affects
from coherence.options.settings import Settings
from coherence.schemas.labels import INVALID, Label
from coherence.schemas.predictions import Request
from coherence.schemas.source import Source
from coherence.tasks.base import FreeText

_UNPARSED = "the server's answer could not be parsed, and counts as wrong,"
_CUT_OFF = "the server's reply was cut off before an answer (raise --answer-tokens), and counts as wrong,"
_READ_EARLY = (
    "the server's reply was cut off after its answer, so it may have meant to go on (see --answer-tokens),"
)


_BYTES_PER_TOKEN = 4


class ServerBackend:
    def __init__(self, name: str, spec: TaskSpec, settings: Settings) -> None:
        self.name, self.settings = name, settings
        self.prompt = label_prompt(spec.task, settings)

    def identify(self, cache: Cache) -> Any:
        return self.name, self.prompt.text, self.prompt.words, self.settings.values_affecting(Affects.SERVER)

    def start(self, cache: Cache, device: str | None) -> None:
        self.client = ChatClient(self.name, self.settings)

    def cost(self, requests: Iterable[Request]) -> dict[str, Any]:
        """Estimate the requests and tokens that these would take. Nothing is sent."""
        sizes = [len(self.prompt.fill(request).encode()) for request in requests]
        return {
            "requests": len(sizes),
            "prompt_tokens": round(sum(sizes) / _BYTES_PER_TOKEN),
            "answer_tokens": len(sizes) * self.settings.answer_tokens,
            "prompt": self.prompt.text,
        }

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

    def answer(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply]]:
        # The first goes alone: it settles the parameters, and a wrong address or model costs one request.
        yield {0: self._ask(requests[0], adapt=True)}
        waiting = islice(enumerate(requests), 1, None)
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

    def _ask(self, request: Request, adapt: bool = False) -> Reply:
        try:
            completion = self.client.complete(self.prompt.fill(request), adapt=adapt)
        except ServerError as error:
            raise CoherenceError(f"{self.settings.server} failed on {request}: {error}") from None
        if isinstance(self.prompt.task.output, FreeText):
            reply = read_answer(completion.text, cut_off=completion.cut_off)
        else:
            reply = self._read(completion, self.prompt.task.reply_words(request, self.prompt.words))
        served, asked = (completion.model or self.name).casefold(), self.name.casefold()
        if served not in asked and asked not in served:
            note = f"the server answered as the model {completion.model!r}"
            reply = reply._replace(notes=[*reply.notes, note])
        return reply._replace(cacheable=bool(completion.text or completion.cut_off))

    def _read(self, completion: Completion, by_label: dict[Label, str]) -> Reply:
        labels, words = list(by_label), list(by_label.values())
        if (parsed := replies.parse(completion.text, words)) is None:
            return Reply(None, INVALID, notes=[_CUT_OFF if completion.cut_off else _UNPARSED])
        notes = [_READ_EARLY] if completion.cut_off else []
        probs = replies.probabilities(completion.text, parsed, completion.positions, words)
        return replies.reply_for(labels, parsed.word, probs)._replace(notes=notes)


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
