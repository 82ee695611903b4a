"""A checkpoint as a backend. It is identified by its files, and loaded only on a cache miss."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coherence import __version__
from coherence.errors import CoherenceError
from coherence.models.base import Reply, TaskSpec, answer_limit
from coherence.models.cache.store import Cache
from coherence.models.huggingface.files import adapter_of, identity
from coherence.models.huggingface.in_memory import InMemory
from coherence.options.base import Affects
from coherence.options.settings import Settings
from coherence.schemas.predictions import Request
from coherence.schemas.source import Source

if TYPE_CHECKING:
    from coherence.models.huggingface.checkpoint import Checkpoint

PACKAGES = ("torch", "transformers", "tokenizers")


def package_versions() -> dict[str, str]:
    return {package: version(package) for package in PACKAGES}


class CheckpointBackend:
    is_pinned = True

    def __init__(self, model: str | InMemory, spec: TaskSpec, settings: Settings) -> None:
        self.model, self.spec, self.settings = model, spec, settings
        self.name = model if isinstance(model, str) else model.name
        self._weights: dict[str, str] = {}

    def identify(self, cache: Cache) -> Any:
        """A model in memory may change between two calls, so it is given no cache that lasts."""
        if isinstance(self.model, InMemory):
            if self.settings.revision:
                raise CoherenceError("`revision=` picks a version on the hub, and this model is in memory")
            return self.name
        self._weights = {"revision": identity(self.name, self.settings.revision, cache)}
        if adapter := adapter_of(self.name, self._weights["revision"]):
            base_revision = identity(adapter.base, adapter.base_revision, cache)
            self._weights |= {"base": adapter.base, "base_revision": base_revision}
        options = self.settings.values_affecting(Affects.CHECKPOINT)
        options["answer_tokens"] = answer_limit(self.settings, 0)
        return self._weights, options, __version__, package_versions()

    @cached_property
    def _checkpoint(self) -> "Checkpoint":
        from coherence.models.huggingface.checkpoint import Checkpoint  # torch takes seconds to import

        pinned = self.settings.model_copy(update={"revision": self._weights.get("revision")})
        return Checkpoint(self.model, self.spec, pinned)

    def check(self, requests: Iterable[Request]) -> None:
        remaining = iter(requests)
        if first := next(remaining, None):
            max(self._checkpoint.count_tokens(chain([first], remaining)))

    def start(self, cache: Cache, device: str | None) -> None:
        self._checkpoint.load(device)
        if Path(self.name).is_dir() and identity(self.name, None, cache) != self._weights["revision"]:
            raise CoherenceError(f"{self.name} changed while it was being read; wait until it is fully saved")

    @property
    def source(self) -> Source:
        return self._checkpoint.source.model_copy(update={**self._weights, "packages": package_versions()})

    def answer(self, requests: Sequence[Request], *, may_reduce: bool) -> Iterator[dict[int, Reply]]:
        return self._checkpoint.answer(requests, may_reduce=may_reduce)

    def cost(self, requests: Iterable[Request]) -> dict[str, Any]:
        remaining = iter(requests)
        if first := next(remaining, None):
            return self._checkpoint.cost(chain([first], remaining))
        return {"requests": 0, "prompt_tokens": 0, "answer_tokens": 0, "prompt": None, "seconds": 0.0}
