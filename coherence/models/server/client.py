"""Send prompts to an OpenAI-compatible chat server, in the form that this server takes."""

import re
from importlib.util import find_spec
from threading import Lock
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential_jitter

from coherence.errors import CoherenceError
from coherence.models.base import Unparsed, answer_limit
from coherence.models.replies import GeneratedToken
from coherence.models.server.keys import Credentials, is_loopback
from coherence.options.settings import Settings

RETRIES = 5
FIRST_WAIT = 1.0
"""Seconds. Each later wait is twice as long."""
TOP_LOGPROBS, FEWER_LOGPROBS = 20, 5
MOST_TOKENS, GROWTH = 4096, 16
"""A default limit that cuts a reply off grows by this factor, up to so many tokens."""

_LIMITS = ("max_tokens", "max_completion_tokens")
_FILTERED = re.compile(
    r"content.?(?:filter|policy|management policy)|invalid_prompt|data_inspection_failed|prohibited_content"
    r"|block_?reason|^(?:safety|recitation|blocklist|spii|refusal)$",
    re.IGNORECASE,
)
"""In an error, or as a finish reason. Gemini passes on its own reasons, such as SAFETY."""
_TEXT_PARTS = ("text", "output_text")
_UNFINISHED = "could not finish the message"
_ERROR_AS_TEXT = re.compile(
    r"\W*(?:(?:(?:api|http|server|proxy|upstream|internal|connection|network|request|provider) )*"
    r'\w*(?:error|exception)(?: \d+)?"?[:\]]|an? (?:\w+ )?error (?:has )?occurred'
    r"|(?:[45]\d\d )?(?:internal server error|bad gateway|service unavailable|gateway time-?out"
    r"|too many requests|rate limit (?:exceeded|reached)|request timed out"
    r"|upstream (?:\w+ )?(?:error|time)))",
    re.IGNORECASE,
)


class Completion(NamedTuple):
    text: str = ""
    positions: tuple[GeneratedToken, ...] = ()
    model: str | None = None
    unparsed: Unparsed | None = None


class ServerError(Exception):
    """A request failed."""


class _BadReplyError(ServerError):
    """It came as a success, so the openai package, which retries failed requests, does not retry it."""


class _EmptyReplyError(_BadReplyError):
    pass


class _RefusalError(ServerError):
    """The server does not take the request as it is."""


class _Token(BaseModel):
    token: str | None = None
    logprob: float | None = None
    top_logprobs: list["_Token"] | None = None


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _ContentPart(BaseModel):
    type: str = "text"
    text: str | None = None


class _Message(BaseModel):
    content: str | list[_ContentPart | str] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Response(BaseModel):
    choices: list[_Choice] | None = None
    model: str | None = None
    error: Any = None
    prompt_feedback: Any = None


def credentials_for(settings: Settings) -> Credentials:
    """Raises where nothing could be sent."""
    if find_spec("openai") is None:
        raise CoherenceError("`server=` needs the openai package: pip install openai")
    return Credentials.of(settings)


class ChatClient:
    def __init__(self, model: str, settings: Settings) -> None:
        self.model, self.settings, self._credentials = model, settings, credentials_for(settings)
        import openai

        server = str(settings.server)
        # A redirect, or a proxy for this machine's own address, would take the key somewhere else.
        http = openai.DefaultHttpxClient(
            event_hooks={"request": [self._credentials.restrict]},
            follow_redirects=False,
            trust_env=not (is_loopback(server) and server.startswith("http:")),
        )
        self._client = openai.OpenAI(
            base_url=server,
            api_key=self._credentials.key or "none",
            max_retries=RETRIES,
            timeout=settings.timeout,
            http_client=http,
        )
        self._given = settings.parameters or {}
        defaults = {"temperature": 0, "max_tokens": settings.answer_tokens, "logprobs": True}
        if "max_completion_tokens" in self._given:
            del defaults["max_tokens"]
        if self._given.get("logprobs", True):
            defaults["top_logprobs"] = TOP_LOGPROBS
        self.parameters: dict[str, Any] = {k: v for k, v in (defaults | self._given).items() if v is not None}
        """What is sent beside the model and the message. A change replaces the dictionary."""
        self.warnings: list[str] = []
        self._has_answered, self._lock = False, Lock()

    def complete(self, prompt: str) -> Completion:
        """Raises `ServerError`, with a message that is short and holds no key."""
        retrying = Retrying(
            retry=retry_if_exception_type(_BadReplyError),
            stop=stop_after_attempt(1 + RETRIES),
            wait=wait_exponential_jitter(FIRST_WAIT, jitter=FIRST_WAIT),
            reraise=True,
        )
        try:
            try:
                return retrying(self._adapting, prompt)
            except _EmptyReplyError:
                # If the server answers something else, the silence is the model's own reply.
                self._adapting("Say OK.")
                return Completion(unparsed=Unparsed.EMPTY)
        except ServerError as error:
            message = self._credentials.hidden_in(" ".join(str(error).split()))
            tries = f"after {1 + RETRIES} tries, " * isinstance(error, _BadReplyError)
            raise ServerError(f"{tries}{message:.500}") from None

    def _adapting(self, prompt: str) -> Completion:
        """Ask again, with other parameters, while one of our defaults is what keeps the answer away."""
        while True:
            sent = self.parameters
            try:
                completion = self._post(prompt, sent)
            except _RefusalError as error:
                with self._lock:
                    if sent is self.parameters and (self._has_answered or not self._avoid(str(error))):
                        raise
                continue
            with self._lock:
                is_cut = completion.unparsed in (Unparsed.CUT, Unparsed.ENDLESS)
                if not is_cut or (sent is self.parameters and not self._raise_limit()):
                    self._has_answered |= not completion.unparsed
                    is_users_limit = is_cut and answer_limit(self.settings, MOST_TOKENS) < MOST_TOKENS
                    return completion._replace(unparsed=Unparsed.CUT) if is_users_limit else completion

    def _post(self, prompt: str, parameters: dict[str, Any]) -> Completion:
        import openai

        body = {"model": self.model, "messages": [{"role": "user", "content": prompt}], **parameters}
        try:
            response = _Response.model_validate_json(
                self._client.post("/chat/completions", body=body, cast_to=str)
            )
        except openai.APITimeoutError:
            seconds = self.settings.timeout
            raise ServerError(f"no answer within {seconds:g} s; `timeout=` allows more") from None
        except openai.APIStatusError as error:
            return self._from_status(error.response, prompt)
        except openai.OpenAIError as error:
            raise ServerError(f"{error} {error.__cause__ or ''}") from None
        except ValidationError:
            raise ServerError("it gave no chat completion; the address usually ends in /v1") from None
        return _completion(response, prompt)

    def _from_status(self, response: Any, prompt: str) -> Completion:
        status, text = response.status_code, response.text
        if response.is_redirect:
            raise ServerError(f"it redirects to {response.headers.get('location')}; give that as `server=`")
        if status in (400, 422, 451) and (why := _about_the_prompt(text, prompt)):
            return Completion(unparsed=why)
        if status in (401, 403) and not self._credentials.key:
            text = f"{text:.200}. No key was sent; name the variable that holds one with `api_key_env=`"
        raise (_RefusalError if status in (400, 403, 422) else ServerError)(f"HTTP {status} {text}")

    def _avoid(self, refusal: str) -> bool:
        """Change or drop the default that the refusal names first: it may go on to quote the request."""
        ours = {
            name: name.replace("top_logprobs", "logprob") for name in self.parameters.keys() - self._given
        }
        names = "|".join(ours.get(name, "(?!)") for name in ("max_tokens", "temperature", "top_logprobs"))
        if not (named := re.search(names, refusal.casefold())):
            return False
        changed = dict(self.parameters)
        if named[0] == "max_tokens":
            changed["max_completion_tokens"] = changed.pop("max_tokens")
        elif named[0] == "temperature":
            del changed["temperature"]
            self.warnings.append("the server refuses temperature 0, so its answers may vary from run to run")
        elif changed["top_logprobs"] == TOP_LOGPROBS and re.search(rf"top_logprobs|{TOP_LOGPROBS}", refusal):
            changed["top_logprobs"] = FEWER_LOGPROBS
        else:
            del changed["logprobs"], changed["top_logprobs"]
            self.warnings.append("the server refuses to give log-probabilities, so its answers are labels")
        self.parameters = changed
        return True

    def _raise_limit(self) -> bool:
        """The higher limit stays, which costs nothing where a reply is short."""
        most = answer_limit(self.settings, MOST_TOKENS)
        name = next((name for name in _LIMITS if name in self.parameters and name not in self._given), None)
        if name is None or self.parameters[name] >= most:
            return False
        self.parameters = self.parameters | {name: min(most, GROWTH * self.parameters[name])}
        return True


def _about_the_prompt(error: str, prompt: str) -> Unparsed | None:
    """Why this one prompt gets no answer. None for any other error, which may quote the prompt."""
    if _UNFINISHED in error.casefold():
        return Unparsed.ENDLESS
    is_filtered = any(found not in prompt for found in _FILTERED.findall(error))
    return Unparsed.FILTERED if is_filtered else None


def _completion(response: _Response, prompt: str) -> Completion:
    if response.error or not response.choices:
        if why := _about_the_prompt(str(response.error or response.prompt_feedback), prompt):
            return Completion(unparsed=why)
        raise _BadReplyError(f"it gave {f'the error {response.error}' if response.error else 'no choices'}")
    choice = response.choices[0]
    message, finish = choice.message or _Message(), (choice.finish_reason or "").casefold()
    if message.refusal or _FILTERED.search(finish):
        return Completion(model=response.model, unparsed=Unparsed.FILTERED)
    if finish in ("length", "max_tokens"):
        return Completion(model=response.model, unparsed=Unparsed.CUT)
    if finish in ("error", "abort"):
        raise _BadReplyError(f"it ended its reply with {finish!r}")
    parts = [content] if isinstance(content := message.content or "", str) else content
    # Other parts hold a model's thinking.
    texts = (
        p if isinstance(p, str) else p.text for p in parts if isinstance(p, str) or p.type in _TEXT_PARTS
    )
    if not (text := "".join(filter(None, texts))).strip():
        raise _EmptyReplyError("it gave no text")
    # An error message may also be the answer to a question, taken from the span.
    if _ERROR_AS_TEXT.match(text) and text.strip(' \n."').casefold() not in prompt.casefold():
        raise _BadReplyError(f"it gave the error {text!r} as its reply")
    positions = tuple(
        GeneratedToken(
            token.token or "", [(top.token or "", top.logprob) for top in token.top_logprobs or ()]
        )
        for token in (choice.logprobs and choice.logprobs.content) or ()
    )
    return Completion(text, positions, response.model)
