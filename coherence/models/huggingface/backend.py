"""A checkpoint as a backend. It is identified by its files, and loaded only on a cache miss."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from coherence import __version__
from coherence.errors import CoherenceError
from coherence.models.base import Reply, TaskSpec
from coherence.models.cache.store import Cache
from coherence.models.huggingface.files import adapter_of, identity
from coherence.schemas.predictions import Request
from coherence.schemas.runs import Source
from coherence.schemas.settings import Affects, Settings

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
