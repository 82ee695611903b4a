"""Checkpoints and servers before they are started: what identifies their replies in the cache."""

from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from coherence import __version__
from coherence.errors import CoherenceError
from coherence.models.base import Engine, Question
from coherence.models.cache import Cache
from coherence.models.identity import adapter_of, identity
from coherence.models.prompts import DEFAULTS, server_prompt
from coherence.schemas.settings import Settings

PACKAGES = ("torch", "transformers", "tokenizers")
_CHECKPOINT_OPTIONS = {"labels", "prompt", "label_words", "chat", "exact", "trust_remote_code"}


@dataclass
class CheckpointOrigin:
    name: str
    question: Question
    settings: Settings
    revision: str = ""
    base: dict[str, str] = field(default_factory=dict)

    def identify(self, cache: Cache) -> Any:
        self.revision = identity(self.name, self.settings.revision, cache)
        if (adapter := adapter_of(self.name, self.revision)) is not None:
            self.base = {
                "base": adapter.base,
                "base_revision": identity(adapter.base, adapter.base_revision, cache),
            }
        options = self.settings.model_dump(mode="json", include=_CHECKPOINT_OPTIONS)
        return (
            self.revision,
            self.base.get("base_revision"),
            options,
            DEFAULTS,
            __version__,
            [version(package) for package in PACKAGES],
        )

    def start(self, cache: Cache, device: str | None) -> Engine:
        from coherence.models.checkpoint import Checkpoint  # torch takes seconds to import

        settings = self.settings.model_copy(update={"revision": self.revision, "device": device})
        engine = Checkpoint(self.name, self.question, settings)
        if Path(self.name).is_dir() and identity(self.name, None, cache) != self.revision:
            raise CoherenceError(f"{self.name} changed while it was being read; wait until it is fully saved")
        engine.source = engine.source.model_copy(update=self.base)
        return engine


@dataclass
class ServerOrigin:
    name: str
    question: Question
    settings: Settings

    def identify(self, cache: Cache) -> Any:
        settings, prompt = self.settings, server_prompt(self.question, self.settings)
        return (
            settings.server,
            self.name,
            settings.revision,
            prompt,
            settings.answer_tokens,
            settings.parameters,
            __version__,
        )

    def start(self, cache: Cache, device: str | None) -> Engine:
        try:
            from coherence.models.server import Server
        except ModuleNotFoundError as error:
            if error.name != "openai":
                raise
            raise CoherenceError("--server needs the openai package: pip install openai") from None
        return Server(self.name, self.question, self.settings)
