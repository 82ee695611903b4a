"""A checkpoint at work. Its inputs can be checked and counted before its weights are loaded."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from itertools import islice

import torch

from coherence.errors import CoherenceError
from coherence.models.base import ErrorBoundError, Limit, Reply, TaskSpec
from coherence.models.huggingface import loading
from coherence.models.huggingface.backend import Weights
from coherence.models.huggingface.batching import Batcher, TooLargeError
from coherence.models.huggingface.devices import (
    default_batch_tokens,
    free_memory,
    reduced_precision,
    seconds_per_weight,
)
from coherence.models.huggingface.eager import Causal
from coherence.models.huggingface.encoders import Encoded
from coherence.models.huggingface.fast import selection
from coherence.models.huggingface.files import reason
from coherence.models.huggingface.generation import GenerationEncoder, Generator
from coherence.models.huggingface.heads import check_causal, head_of
from coherence.models.huggingface.in_memory import HEADS
from coherence.models.job import Sample, Work
from coherence.models.precision import Logits, gap, probabilities
from coherence.options.settings import Settings
from coherence.schemas.predictions import Request
from coherence.schemas.source import Source, Truncation

BLOCK = 4096
"""Spans that are tokenised together, while the block before them is computed."""
_NO_ROOM = 'a second, faster copy of the model did not fit in memory; `dtype="bfloat16"` needs only one'
_INEXACT = "the second pass found an error above that of its sample"


class Checkpoint:
    def __init__(self, model: str | Weights, spec: TaskSpec, settings: Settings) -> None:
        self.weights = Weights(model) if isinstance(model, str) else model
        name = self.weights.name
        self.name, self.spec, self.settings = name, spec, settings
        if settings.exact and settings.dtype not in (None, "float32"):
            raise CoherenceError(
                f"`exact=True` runs in float32, and `dtype=` asks for {settings.dtype}; drop one"
            )
        self._modules, tokenizer = self.weights.outline(settings)
        config, model_limit = self._modules.config, loading.token_limit(self._modules, tokenizer)
        try:
            self.head = head_of(
                name, config, tokenizer, spec.task, Limit.of(model_limit, spec, settings), settings
            )
        except CoherenceError:
            if not any(loading.has_head(config, head) for head in HEADS):
                # An untrained head has LABEL_0 too, and naming is no fix.
                loading.ready_to_run(self.weights.model, settings)
            raise
        self.encoder, prompt = self.head.encoder, self.head.encoder.prompt
        self.source = Source(
            kind="checkpoint",
            name=name,
            classes=list(self.head.classes) or None,
            prompt=prompt.text if prompt else None,
            label_words=prompt.words or None if prompt else None,
            truncation=Truncation(limit=model_limit, cut=0, longest=0),
            warnings=list(self.head.warnings),
        )

    def count_tokens(self, requests: Iterable[Request]) -> Iterator[int]:
        """Of each request. Raises for one that is too long. Cutting a prompt is slow, and is left out."""
        remaining, uncut = iter(requests), copy(self.encoder)
        uncut.limit = Limit(None, may_cut=False)
        while block := list(islice(remaining, 256)):
            for request, span in zip(block, uncut.encode(block), strict=True):
                sizes = [item.size for item in span.inputs]
                if cut := self.encoder.limit.cut_for(request, span.tokens):
                    starts = tuple(text.strip()[:20] for text in request.texts)
                    self.encoder.encode([request._replace(texts=starts)])  # the question may leave no room
                    sizes = [min(size, cut) for size in sizes]
                yield sum(sizes)

    def check_device(self) -> None:
        loading.device_for(self.settings)

    def cost(self, sample: Sample) -> Work:
        """The time is rough: a token meets each weight once, at the rate of a product on this device."""
        lengths, device = list(self.count_tokens(sample.requests)), loading.device_for(self.settings)
        requests, tokens = round(sample.weight * len(lengths)), round(sample.weight * sum(lengths))
        steps = self.settings.answer_tokens * isinstance(self.encoder, GenerationEncoder)
        has_decoder = loading.generates(self._modules.config) and self._modules.config.is_encoder_decoder
        reading = _weights_in(self._modules.get_encoder() if has_decoder else self._modules.base_model)
        dtype = None if self.settings.exact or steps else reduced_precision(device)
        seconds = tokens * reading * seconds_per_weight(device, dtype, tokens=256)
        if steps:  # a step of writing has few tokens, and waits for the weights to be read
            writing = _weights_in(self._modules) - reading * has_decoder
            together = max(1, min(requests, 4 * default_batch_tokens(device) * requests // tokens))
            seconds += requests * steps * writing * seconds_per_weight(device, dtype, tokens=together)
        return Work(requests, tokens, requests * steps, self.source.prompt, seconds)

    def load(self, device: str | None) -> bool:
        """True if the weights were read now, and not for an earlier run."""
        settings = self.settings.model_copy(update={"device": device})
        is_new = not self.weights.has_network(settings)
        network = self.weights.network(settings)
        check_causal(self.name, network)
        self.paths = selection.Paths(self.head.runner(network))
        # A fast path replaces layers, and would lose their hooks.
        self._paths_chosen = self.settings.exact or loading.has_hooks(network)
        tokens = self.settings.batch_tokens or default_batch_tokens(self.paths.precise.device)
        self.batcher = Batcher(tokens, self.encoder.logits)
        about = {"device": loading.devices_of(network), "path": self.paths.precise.name}
        self.source = self.source.model_copy(update=about)
        return is_new

    def answer(self, requests: Sequence[Request], *, may_reduce: bool = True) -> Iterator[dict[int, Reply]]:
        """Call `load` first."""
        if self.paths.reduced and not may_reduce:
            self._drop_reduced(_INEXACT)
        order = self._longest_first(requests)
        blocks = [order[start : start + BLOCK] for start in range(0, len(order), BLOCK)]
        with ThreadPoolExecutor(1) as pool:
            ahead = pool.submit(self.encoder.encode, [requests[i] for i in blocks[0]])
            for block, following in zip(blocks, [*blocks[1:], []], strict=True):
                spans = ahead.result()
                if following:
                    ahead = pool.submit(self.encoder.encode, [requests[i] for i in following])
                for done in self._answer_block([requests[i] for i in block], spans, may_reduce):
                    yield {block[index]: reply for index, reply in done.items()}

    def _longest_first(self, requests: Sequence[Request]) -> list[int]:
        """Longest first, so that too little memory shows early. A prompt's go by example."""
        sizes = [request.characters for request in requests]
        if isinstance(self.paths.precise, Causal | Generator):
            longest: dict[str, int] = {}
            for request, size in zip(requests, sizes, strict=True):
                longest[request.id] = max(size, longest.get(request.id, 0))
            sizes = [longest[request.id] for request in requests]
        return sorted(range(len(requests)), key=lambda i: -sizes[i])

    def _answer_block(
        self, requests: Sequence[Request], spans: Sequence[Encoded], may_reduce: bool
    ) -> Iterator[dict[int, Reply]]:
        try:
            self._choose_paths(spans, may_reduce)
            for done in self._two_passes(spans):
                yield {i: self._reply(requests[i], spans[i], *result) for i, result in done.items()}
            return
        except TooLargeError as error:
            if not self.paths.reduced:
                request = next(requests[i] for i, span in enumerate(spans) if error.input in span.inputs)
                raise CoherenceError(
                    f"out of memory on {request} alone ({error.input.size:,} tokens); "
                    "use another `device=`, `window=`, or `max_length=` with `truncate=True`"
                ) from None
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
            raise CoherenceError(f"transformers cannot run {self.name}: {reason(error)}") from error
        # Only now, as the error's traceback held on to the 16-bit copy.
        self._drop_reduced(selection.OUT_OF_MEMORY)
        yield from self._answer_block(requests, spans, may_reduce)

    def _choose_paths(self, spans: Sequence[Encoded], may_reduce: bool) -> None:
        if self._paths_chosen or len(spans) < selection.MIN_SPANS:
            return
        # Windows are ranked by their confidence, so any error in it could change an answer.
        may_reduce &= self.encoder.allows_reduced_precision and not (
            self.settings.window or self.settings.dtype
        )
        eager = self.paths.precise
        self.paths = selection.choose(eager, spans, self.batcher, self.spec if may_reduce else None)
        self.weights.copies.update(path.network for path in self.paths[:2] if path and path is not eager)
        self._paths_chosen = True
        self._record_paths()

    def _drop_reduced(self, why: str) -> None:
        self.paths = self.paths.without_reduced(why)
        self._record_paths()
        free_memory()

    def _record_paths(self) -> None:
        tried = list(self.paths.tried)
        failed = [path.name for path in tried if path.dropped and path.dtype == self.paths.precise.dtype]
        name = self.paths.precise.name + "".join(f" ({path} failed its check)" for path in failed)
        self.source = self.source.model_copy(update={"path": name, "paths": tried})
        if not self.paths.reduced and any(path.dropped == selection.OUT_OF_MEMORY for path in tried):
            self.source = self.source.with_warnings([_NO_ROOM] * (_NO_ROOM not in self.source.warnings))

    def _two_passes(self, spans: Sequence[Encoded]) -> Iterator[dict[int, tuple[Logits, str, float]]]:
        """Run in reduced precision, if chosen; then in fp32 where the error could change a label.

        Gives each span's logits, with their type and their error bound.
        """
        precise, reduced, error_bound, _ = self.paths
        first = reduced or precise
        for done in self.batcher.stream(first, spans):
            results = {i: (logits, first.dtype, error_bound) for i, logits in done.items()}
            if reduced:
                unstable = [i for i in done if not self.spec.is_stable(probabilities(done[i]), error_bound)]
                again = self.batcher.logits(precise, [spans[i] for i in unstable])
                results |= {
                    i: (logits, precise.dtype, 0.0) for i, logits in zip(unstable, again, strict=True)
                }
                if any(error_bound < gap(done[i], results[i][0]) < math.inf for i in unstable):
                    raise ErrorBoundError
            yield results

    def _reply(
        self, request: Request, span: Encoded, logits: Logits, dtype: str, error_bound: float
    ) -> Reply:
        if not all(map(math.isfinite, logits)):
            raise CoherenceError(
                f"{self.name} gave NaN or infinite logits on {request}, so no figure can be given; "
                "check its weights"
            )
        reply = self.encoder.read(request, span, logits)
        notes = [*span.notes, *reply.notes]
        return reply._replace(tokens=span.tokens, dtype=dtype, error_bound=error_bound, notes=notes)


def _weights_in(network: torch.nn.Module) -> int:
    """Less the embeddings, which are only looked up."""
    layers = (module for module in network.modules() if not isinstance(module, torch.nn.Embedding))
    return sum(weight.numel() for layer in layers for weight in layer.parameters(recurse=False))
