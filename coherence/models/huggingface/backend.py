"""A checkpoint as a backend. It is identified by its files, and loaded only on a cache miss."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any

from coherence import __version__
from coherence.errors import CoherenceError
from coherence.models.base import Reply, TaskSpec
from coherence.models.cache.store import Cache
from coherence.models.huggingface.files import adapter_of, identity
from coherence.models.huggingface.in_memory import InMemory
from coherence.options.base import Affects
from coherence.options.settings import Settings
from coherence.schemas.predictions import Request
from coherence.schemas.source import Source

PACKAGES = ("torch", "transformers", "tokenizers")


def package_versions() -> dict[str, str]:
    return {package: version(package) for package in PACKAGES}


class CheckpointBackend:
    def __init__(self, name: str, spec: TaskSpec, settings: Settings) -> None:
        self.name, self.spec, self.settings = name, spec, settings
        self._weights: dict[str, str] = {}

    def identify(self, cache: Cache) -> Any:
        self._weights = {"revision": identity(self.name, self.settings.revision, cache)}
        if adapter := adapter_of(self.name, self._weights["revision"]):
            base_revision = identity(adapter.base, adapter.base_revision, cache)
            self._weights |= {"base": adapter.base, "base_revision": base_revision}
        options = self.settings.values_affecting(Affects.CHECKPOINT)
        return self._weights, options, __version__, package_versions()

    def start(self, cache: Cache, device: str | None) -> None:
        from coherence.models.huggingface.checkpoint import Checkpoint  # torch takes seconds to import

        revision = self._weights["revision"]
        settings = self.settings.model_copy(update={"revision": revision, "device": device})
        self._checkpoint = Checkpoint(self.name, self.spec, settings)
        if Path(self.name).is_dir() and identity(self.name, None, cache) != revision:
            raise CoherenceError(f"{self.name} changed while it was being read; wait until it is fully saved")

    @property
    def source(self) -> Source:
        return self._checkpoint.source.model_copy(update={**self._weights, "packages": package_versions()})

    def answer(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply]]:
        return self._checkpoint.answer(requests)

    def cost(self, requests: Iterable[Request]) -> dict[str, Any]:
        """The checkpoint is loaded and a few spans are timed, unless the cache has them all."""
        if not (asked := list(requests)):
            return {"requests": 0, "prompt_tokens": 0, "answer_tokens": 0, "prompt": None, "seconds": 0.0}
        with closing(Cache(None)) as cache:
            self.start(cache, self.settings.device)
        return self._checkpoint.cost(asked)


class InMemoryBackend(CheckpointBackend):
    """Its weights may change between two calls, so its replies are not kept."""

    def __init__(self, model: InMemory, spec: TaskSpec, settings: Settings) -> None:
        super().__init__(model.name, spec, settings)
        self.model = model

    def identify(self, cache: Cache) -> Any:
        if self.settings.revision:
            raise CoherenceError("revision= picks a version on the hub, and this model is in memory; drop it")
        return self.name

    def start(self, cache: Cache, device: str | None) -> None:
        from coherence.models.huggingface.checkpoint import Checkpoint

        self._checkpoint = Checkpoint(
            self.model, self.spec, self.settings.model_copy(update={"device": device})
        )
