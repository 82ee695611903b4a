"""Send prompts to an OpenAI-compatible chat server, in the form that this server takes."""

import ipaddress
import os
import time
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError

from coherence.errors import CoherenceError, warn
from coherence.models.server.replies import GeneratedToken
from coherence.options.settings import Settings

RETRIES = 5
TOP_LOGPROBS, FEWER_LOGPROBS = 20, 5
DEFAULT_KEY = "OPENAI_API_KEY"
_OPENAI = "api.openai.com"


class Completion(NamedTuple):
    text: str
    positions: list[GeneratedToken]
    cut_off: bool
    model: str | None


class ServerError(Exception):
    """A request failed for good."""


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
    message: _Message = _Message()
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Response(BaseModel):
    choices: list[_Choice] | None = None
    model: str | None = None
    error: Any = None


class ChatClient:
    def __init__(self, model: str, settings: Settings) -> None:
        if find_spec("openai") is None:
            raise CoherenceError("--server needs the openai package: pip install openai")
        import openai

        self.model, self.settings = model, settings
        self._key = api_key(settings)
        self._client = openai.OpenAI(
            base_url=settings.server,
            api_key=self._key or "none",
            max_retries=RETRIES,
            timeout=settings.timeout,
        )
        if urlsplit(str(settings.server)).hostname != _OPENAI:
            self._client.organization = self._client.project = None  # it took them from the environment
        overrides = settings.parameters or {}
        defaults = {"temperature": 0, "max_tokens": settings.answer_tokens, "logprobs": True}
        if "max_completion_tokens" in overrides:
            del defaults["max_tokens"]
        if overrides.get("logprobs", True):
            defaults["top_logprobs"] = TOP_LOGPROBS
        self.parameters: dict[str, Any] = {k: v for k, v in (defaults | overrides).items() if v is not None}
        """What is sent beside the model and the message."""
        self.warnings: list[str] = []

    def complete(self, prompt: str, *, adapt: bool = False) -> Completion:
        """With `adapt`, a parameter of ours that the server refuses is changed or dropped for good."""
        for attempt in range(RETRIES + 1):
            response = self._post(prompt, adapt)
            choice = response.choices[0] if response.choices and not response.error else None
            completion = None if choice is None else _completion(choice, response.model)
            if choice and completion and (completion.text or _is_final(choice)):
                return completion
            time.sleep(0.05 * 2**attempt * (attempt < RETRIES))
        if choice and completion and choice.message.content is not None:
            return completion
        fault = f"the error {response.error}" if response.error else "no text" if choice else "no choices"
        raise ServerError(self._without_key(f"it answered {RETRIES + 1} times with {fault}"))

    def _post(self, prompt: str, adapt: bool) -> _Response:
        import openai

        messages: Any = [{"role": "user", "content": prompt}]
        try:
            create = self._client.chat.completions.with_raw_response.create
            return _Response.model_validate_json(
                create(model=self.model, messages=messages, extra_body=self.parameters).content
            )
        except openai.APITimeoutError:
            seconds = self.settings.timeout
            raise ServerError(f"no answer within {seconds:g} s; --timeout allows more") from None
        except openai.APIStatusError as error:
            body = error.response.text
            if adapt and error.status_code in (400, 403, 422) and self._adapt_parameters(body):
                return self._post(prompt, adapt)
            raise ServerError(self._without_key(f"HTTP {error.status_code} {body}")) from None
        except openai.OpenAIError as error:
            raise ServerError(self._without_key(str(error))) from None
        except ValidationError:
            raise ServerError("it gave no chat completion; the address usually ends in /v1") from None

    def _adapt_parameters(self, refusal: str) -> bool:
        """Change or drop a default parameter that the refusal names. False if it names none."""
        added = {name for name in self.parameters if name not in (self.settings.parameters or ())}
        refusal = refusal.casefold()
        if "max_tokens" in added and "max_tokens" in refusal:
            self.parameters["max_completion_tokens"] = self.parameters.pop("max_tokens")
        elif "temperature" in added and "temperature" in refusal:
            del self.parameters["temperature"]
            self.warnings.append("the server refuses temperature 0, so its answers may vary from run to run")
        elif "top_logprobs" in added and "logprob" in refusal:
            too_many = "top_logprobs" in refusal or str(TOP_LOGPROBS) in refusal
            if too_many and self.parameters["top_logprobs"] == TOP_LOGPROBS:
                self.parameters["top_logprobs"] = FEWER_LOGPROBS
            else:
                del self.parameters["logprobs"], self.parameters["top_logprobs"]
                self.warnings.append(
                    "the server refuses to give log-probabilities, so its answers are labels"
                )
        else:
            return False
        return True

    def _without_key(self, message: str) -> str:
        message = " ".join(message.split())
        return f"{message.replace(self._key, '[the key]') if self._key else message:.300}"


def _completion(choice: _Choice, model: str | None) -> Completion | None:
    if choice.finish_reason in ("error", "abort"):
        return None
    parts = [content] if isinstance(content := choice.message.content or "", str) else content
    texts = (part if isinstance(part, str) else part.text for part in parts if _is_text(part))
    positions = [
        GeneratedToken(
            token.token or "", [(top.token or "", top.logprob) for top in token.top_logprobs or ()]
        )
        for token in (choice.logprobs and choice.logprobs.content) or ()
    ]
    return Completion("".join(filter(None, texts)), positions, choice.finish_reason == "length", model)


def _is_text(part: _ContentPart | str) -> bool:
    """Other parts hold a model's thinking."""
    return isinstance(part, str) or part.type in ("text", "output_text")


def _is_final(choice: _Choice) -> bool:
    """Whether a reply is empty for a reason that a retry would not change."""
    return choice.finish_reason in ("length", "content_filter") or bool(choice.message.refusal)


def api_key(settings: Settings) -> str | None:
    """The API key to send. Warns if it may go to the wrong host, or unencrypted."""
    name = DEFAULT_KEY if settings.api_key_env is None else settings.api_key_env
    key, address = os.environ.get(name, "").strip(), urlsplit(str(settings.server))
    if settings.api_key_env and not key:
        raise CoherenceError("--api-key-env must name a variable that is set, and that holds the key")
    if key and settings.api_key_env is None and address.hostname != _OPENAI:
        warn(f"{DEFAULT_KEY} is sent to {address.hostname}; --api-key-env names another variable, or '' none")
    if key and address.scheme == "http" and not _is_loopback(str(address.hostname)):
        warn(f"the key in {name} goes to {address.hostname} over plain HTTP, where others can read it")
    return key or None


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost" or host.endswith(".localhost")
