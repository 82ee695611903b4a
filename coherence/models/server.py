"""A language model behind an OpenAI-compatible chat server."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any

import openai

from coherence.errors import CoherenceError
from coherence.models import chat_replies
from coherence.models.base import Line, Question, Reply, name_of
from coherence.models.prompts import UNDECIDED, server_prompt
from coherence.schemas.labels import INVALID, Label
from coherence.schemas.runs import Source
from coherence.schemas.settings import Settings

RETRIES = 5
TOP_LOGPROBS = 20


class Server:
    def __init__(self, name: str, question: Question, settings: Settings) -> None:
        self.name, self.settings = name, settings
        self.prompt = server_prompt(question, settings)
        self.key = os.environ.get("OPENAI_API_KEY")
        self.client = openai.OpenAI(base_url=settings.server, api_key=self.key or "none", max_retries=RETRIES)
        self.takes_logprobs = True
        self.source = Source(
            kind="server",
            name=name,
            revision=settings.revision,
            classes=list(self.prompt.words) or None,
            prompt=self.prompt.text,
            label_words=self.prompt.words or None,
            packages={"openai": openai.__version__},
        )

    def answer(self, lines: Sequence[Line]) -> Iterator[dict[int, Reply]]:
        yield {0: self._ask(lines[0])}  # alone, so that a wrong address or model costs one request
        waiting = islice(enumerate(lines), 1, None)
        running: dict[Future[Reply], int] = {}
        failure: BaseException | None = None
        with ThreadPoolExecutor(self.settings.concurrency) as pool:
            while True:
                room = 0 if failure else self.settings.concurrency - len(running)
                running |= {pool.submit(self._ask, line): index for index, line in islice(waiting, room)}
                if not running:
                    break
                done = {future: running.pop(future) for future in wait(running, None, FIRST_COMPLETED).done}
                # What was already sent is paid for, so it is kept before a failure is raised.
                yield {index: future.result() for future, index in done.items() if not future.exception()}
                failure = failure or next(filter(None, (future.exception() for future in done)), None)
        if failure:
            raise failure

    def _ask(self, line: Line) -> Reply:
        try:
            choice = self._request(self.prompt.fill(line)).choices[0]
            text = choice.message.content or ""
            positions = [
                chat_replies.Position(one.token, [(top.token, top.logprob) for top in one.top_logprobs or ()])
                for one in (choice.logprobs and choice.logprobs.content) or ()
            ]
        except openai.OpenAIError as error:
            reason = " ".join(str(error).split())
            reason = reason.replace(self.key, "[OPENAI_API_KEY]") if self.key else reason
            raise CoherenceError(f"{self.settings.server} failed on {name_of(line)}: {reason:.300}") from None
        except (
            AttributeError,
            IndexError,
            TypeError,
            ValueError,
        ):  # the client does not check the shape
            raise CoherenceError(
                f"{self.settings.server} gave no chat completion; the address usually ends in /v1"
            ) from None
        return self._read(line, text, positions)

    def _request(self, prompt: str) -> Any:
        request: dict[str, Any] = {
            "model": self.name,
            "messages": [{"role": "user", "content": prompt}],
            "temperature": 0,
            "max_tokens": self.settings.answer_tokens,
        }
        if self.takes_logprobs:
            try:
                return self.client.chat.completions.create(
                    **request, logprobs=True, top_logprobs=TOP_LOGPROBS
                )
            except openai.APIStatusError as error:
                if error.status_code not in (400, 403, 422) or "logprob" not in str(error).casefold():
                    raise
                self.takes_logprobs = False
        return self.client.chat.completions.create(**request)

    def _read(self, line: Line, text: str, positions: list[chat_replies.Position]) -> Reply:
        stories = len(line.get("stories", ()))
        words = list(self.prompt.words.values()) or [*map(str, range(1, stories + 1)), UNDECIDED]
        if probs := chat_replies.probabilities(positions, words):
            # Undecided is an even split between the stories.
            return Reply([p + probs[-1] / stories for p in probs[:-1]] if stories else probs)
        if (index := chat_replies.parse(text, words)) is None:
            return Reply(
                None, INVALID, notes=["the server's answer could not be parsed, and counts as wrong,"]
            )
        labels: list[Label] = [*range(stories), None] if stories else [*self.prompt.words]
        return Reply(None, labels[index])
