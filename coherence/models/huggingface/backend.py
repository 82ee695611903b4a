"""A checkpoint as a backend. It is identified by its files, and loaded only on a cache miss."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from coherence import __version__
from coherence.errors import CoherenceError
from coherence.models.base import Reply, TaskSpec, answer_limit
from coherence.models.cache.store import Cache, key_of
from coherence.models.huggingface.files import adapter_of, identity
from coherence.models.huggingface.in_memory import InMemory
from coherence.models.job import MOST_COUNTED, Sample, Work
from coherence.options.base import Affects
from coherence.options.settings import Settings
from coherence.schemas.predictions import Request
from coherence.schemas.source import Source

if TYPE_CHECKING:
    from coherence.models.huggingface.checkpoint import Checkpoint

PACKAGES = ("torch", "transformers", "tokenizers")


def package_versions() -> dict[str, str]:
    return {package: version(package) for package in PACKAGES}


@dataclass
class Weights:
    """What all the runs of one checkpoint share. Each part is read once, when it is first needed."""

    model: str | InMemory
    _identities: dict[str | None, dict[str, str]] = field(default_factory=dict)
    _outlines: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    _network: tuple[str, Any] | None = None
    copies: WeakSet[Any] = field(default_factory=WeakSet)
    """The networks of the fast paths, which each run chooses for itself."""

    @property
    def name(self) -> str:
        return self.model if isinstance(self.model, str) else self.model.name

    def identity(self, revision: str | None, cache: Cache) -> dict[str, str]:
        """The fields of a `Source` that identify the weights. Nothing identifies those in memory."""
        if isinstance(self.model, InMemory):
            if revision:
                raise CoherenceError("`revision=` picks a version on the hub, and this model is in memory")
            return {}
        if revision not in self._identities:
            found = {"revision": identity(self.name, revision, cache)}
            if adapter := adapter_of(self.name, found["revision"]):
                base_revision = identity(adapter.base, adapter.base_revision, cache)
                found |= {"base": adapter.base, "base_revision": base_revision}
            self._identities[revision] = found
        return self._identities[revision]

    def outline(self, settings: Settings) -> tuple[Any, Any]:
        """The network's modules without their weights, and its tokenizer."""
        from coherence.models.huggingface import loading

        if (key := self._key(settings)) not in self._outlines:
            self._outlines[key] = loading.without_weights(self.model, settings)
        return self._outlines[key]

    def has_network(self, settings: Settings) -> bool:
        return self._network is not None and self._network[0] == self._key(settings)

    def network(self, settings: Settings) -> Any:
        """Only one is kept, so another type or device takes its place."""
        from coherence.models.huggingface import loading

        if self._network is None or not self.has_network(settings):
            self._free()
            self._network = self._key(settings), loading.ready_to_run(self.model, settings)
        elif self.copies:
            self._free(keep_network=True)
        return self._network[1]

    def release(self) -> None:
        self._identities, self._outlines = {}, {}
        self._free()

    def _free(self, *, keep_network: bool = False) -> None:
        if self._network is not None:
            from coherence.models.huggingface.devices import free_memory

            self._network = self._network if keep_network else None
            free_memory()

    def _key(self, settings: Settings) -> str:
        """All the options that loading reads. Only an adapter's head is checked for names."""
        options = "revision", "dtype", "device", "trust_remote_code", "allow_unused_weights", "adapter"
        is_adapter = any("base" in found for found in self._identities.values())
        is_named = bool(is_adapter and settings.labels and not settings.hypothesis_template)
        return key_of([getattr(settings, name) for name in options], is_named)


class CheckpointBackend:
    is_pinned = True
    most_counted = MOST_COUNTED // 10

    def __init__(self, weights: Weights, spec: TaskSpec, settings: Settings) -> None:
        self.weights, self.name, self.spec, self.settings = weights, weights.name, spec, settings
        self._identity: dict[str, str] = {}

    def identify(self, cache: Cache) -> Any:
        """A model in memory may change between two calls, so it is given no cache that lasts."""
        self._identity = self.weights.identity(self.settings.revision, cache)
        options = self.settings.values_affecting(Affects.CHECKPOINT)
        options["answer_tokens"] = answer_limit(self.settings, 0)
        return self._identity, options, __version__, package_versions()

    @cached_property
    def _checkpoint(self) -> "Checkpoint":
        from coherence.models.huggingface.checkpoint import Checkpoint  # torch takes seconds to import

        pinned = self.settings.model_copy(update={"revision": self._identity.get("revision")})
        return Checkpoint(self.weights, self.spec, pinned)

    def key_of(self, request: Request) -> str:
        return key_of(request.strings)

    def check_start(self) -> None:
        self._checkpoint.check_device()

    def check(self, requests: Iterable[Request]) -> None:
        remaining = iter(requests)
        if first := next(remaining, None):
            max(self._checkpoint.count_tokens(chain([first], remaining)))

    def start(self, cache: Cache, device: str | None) -> None:
        was_read = self._checkpoint.load(device)
        if (
            was_read
            and Path(self.name).is_dir()
            and identity(self.name, None, cache) != self._identity["revision"]
        ):
            self.weights.release()
            raise CoherenceError(f"{self.name} changed while it was being read; wait until it is fully saved")

    @property
    def source(self) -> Source:
        return self._checkpoint.source.model_copy(update={**self._identity, "packages": package_versions()})

    def answer(self, requests: Sequence[Request], *, may_reduce: bool) -> Iterator[dict[int, Reply]]:
        return self._checkpoint.answer(requests, may_reduce=may_reduce)

    def cost(self, sample: Sample) -> Work:
        return self._checkpoint.cost(sample) if sample.requests else Work(0, 0, seconds=0.0)
