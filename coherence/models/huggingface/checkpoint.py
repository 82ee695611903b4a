"""A loaded checkpoint: a classifier, a multiple-choice or extractive head, or a language model."""

import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from coherence.errors import CoherenceError
from coherence.models.base import Reply, TaskSpec
from coherence.models.huggingface import loading, placement
from coherence.models.huggingface.batching import Batcher, TooLargeError
from coherence.models.huggingface.devices import default_batch_tokens
from coherence.models.huggingface.eager import Causal, Runner
from coherence.models.huggingface.encoders import Encoded
from coherence.models.huggingface.fast import selection
from coherence.models.huggingface.files import reason
from coherence.models.huggingface.generation import Generator
from coherence.models.huggingface.in_memory import InMemory
from coherence.models.huggingface.kinds import kind_for
from coherence.models.limits import Limit
from coherence.models.precision import Logits, gap, probabilities
from coherence.options.settings import Settings
from coherence.schemas.predictions import Request
from coherence.schemas.source import Source, Truncation

BLOCK = 4096
"""Spans that are tokenised together, while the block before them is computed."""
TIMED = 48
"""About how many spans a dry run times."""
_NO_ROOM = "a second, faster copy of the model did not fit in memory; --dtype bfloat16 needs only one"


class Checkpoint:
    def __init__(self, model: str | InMemory, spec: TaskSpec, settings: Settings) -> None:
        name = model if isinstance(model, str) else model.name
        self.name, self.spec, self.settings = name, spec, settings
        # The weights come before the labels: an untrained head also has LABEL_0, and naming it is no fix.
        network, tokenizer, warnings = placement.ready_to_run(model, settings)
        model_limit = loading.token_limit(network, tokenizer)
        kind = kind_for(name, network, tokenizer, spec.task, Limit.of(model_limit, spec, settings), settings)
        self.encoder, self.paths = kind.encoder, selection.Paths(kind.runner)
        # A fast path replaces layers, and would lose their hooks.
        self.paths_chosen = settings.exact or placement.has_hooks(network)
        self.batcher = Batcher(
            settings.batch_tokens or default_batch_tokens(network.device), self.encoder.logits
        )
        self.blocks_done = 0
        prompt = self.encoder.prompt
        self.source = Source(
            kind="checkpoint",
            name=name,
            classes=list(kind.classes) or None,
            prompt=prompt.text if prompt else None,
            label_words=prompt.words or None if prompt else None,
            device=placement.devices_of(network),
            path=kind.runner.name,
            truncation=Truncation(limit=model_limit, cut=0, longest=0),
            warnings=[*warnings, *kind.warnings],
        )

    def cost(self, requests: Sequence[Request]) -> dict[str, Any]:
        """Count the tokens of these spans, and estimate their time from that of a sample."""
        lengths = [
            sum(item.size for item in span.inputs)
            for start in range(0, len(requests), BLOCK)
            for span in self.encoder.encode(requests[start : start + BLOCK])
        ]
        by_length = sorted(range(len(requests)), key=lengths.__getitem__)
        timed = by_length[:: max(1, len(requests) // TIMED)]
        spans = self.encoder.encode([requests[index] for index in timed])
        self._choose_paths(spans)
        started = time.perf_counter()
        for _ in self._answer_block([requests[index] for index in timed], spans):
            pass
        seconds = (time.perf_counter() - started) * sum(lengths) / sum(lengths[index] for index in timed)
        writes = isinstance(self.paths.precise, Generator)
        return {
            "requests": len(requests),
            "prompt_tokens": sum(lengths),
            "answer_tokens": len(requests) * self.settings.answer_tokens * writes,
            "prompt": self.source.prompt,
            "seconds": seconds,
        }

    def answer(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply]]:
        order = self._longest_first(requests)
        blocks = [order[start : start + BLOCK] for start in range(0, len(order), BLOCK)]
        with ThreadPoolExecutor(1) as pool:
            ahead = pool.submit(self.encoder.encode, [requests[i] for i in blocks[0]])
            for block, following in zip(blocks, [*blocks[1:], []], strict=True):
                spans = ahead.result()
                if following:
                    ahead = pool.submit(self.encoder.encode, [requests[i] for i in following])
                for done in self._answer_block([requests[i] for i in block], spans):
                    yield {block[index]: reply for index, reply in done.items()}

    def _longest_first(self, requests: Sequence[Request]) -> list[int]:
        """Longest first, so a text that is too long fails early. A causal model's go example by example."""
        sizes = [request.characters for request in requests]
        if isinstance(self.paths.precise, Causal):
            longest: dict[str, int] = {}
            for request, size in zip(requests, sizes, strict=True):
                longest[request.id] = max(size, longest.get(request.id, 0))
            sizes = [longest[request.id] for request in requests]
        return sorted(range(len(requests)), key=lambda i: -sizes[i])

    def _answer_block(
        self, requests: Sequence[Request], spans: Sequence[Encoded]
    ) -> Iterator[dict[int, Reply]]:
        try:
            self._choose_paths(spans)
            for done in self._two_passes(spans):
                yield {i: self._reply(requests[i], spans[i], *result) for i, result in done.items()}
            self.blocks_done += 1
        except TooLargeError as error:
            if self.paths.reduced:
                self.paths = self.paths.without_reduced(selection.OUT_OF_MEMORY)
                self._record_paths()
                yield from self._answer_block(requests, spans)
                return
            request = next(requests[i] for i, span in enumerate(spans) if error.input in span.inputs)
            raise CoherenceError(
                f"out of memory on {request} alone ({error.input.size:,} tokens); "
                "use another --device, --window, or --max-length with --truncate"
            ) from None
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
            raise CoherenceError(f"transformers cannot run {self.name}: {reason(error)}") from error

    def _choose_paths(self, spans: Sequence[Encoded]) -> None:
        if self.paths_chosen or len(spans) < selection.MIN_SPANS:
            return
        # Windows are ranked by their confidence, so any error in it could change an answer.
        may_reduce = self.encoder.allows_reduced_precision and not (
            self.settings.window or self.settings.dtype
        )
        self.paths = selection.choose(
            self.paths.precise, spans, self.batcher, self.spec if may_reduce else None
        )
        self.paths_chosen = True
        self._record_paths()

    def _record_paths(self) -> None:
        tried = list(self.paths.tried)
        failed = [path.name for path in tried if path.dropped and path.dtype == self.paths.precise.dtype]
        name = self.paths.precise.name + "".join(f" ({path} failed its check)" for path in failed)
        self.source = self.source.model_copy(update={"path": name, "paths": tried})
        if not self.paths.reduced and any(path.dropped == selection.OUT_OF_MEMORY for path in tried):
            self.source = self.source.with_warnings([_NO_ROOM] * (_NO_ROOM not in self.source.warnings))

    def _two_passes(self, spans: Sequence[Encoded]) -> Iterator[dict[int, tuple[Logits, Runner]]]:
        """Run in reduced precision, if chosen; then in fp32 where the error could change a label."""
        precise, reduced, error_bound, _ = self.paths
        for done in self.batcher.stream(reduced or precise, spans):
            results = {i: (logits, reduced or precise) for i, logits in done.items()}
            if reduced:
                unstable = [i for i in done if not self.spec.is_stable(probabilities(done[i]), error_bound)]
                again = self.batcher.logits(precise, [spans[i] for i in unstable])
                results |= {i: (logits, precise) for i, logits in zip(unstable, again, strict=True)}
                if any(error_bound < gap(done[i], results[i][0]) < math.inf for i in unstable):
                    break
            yield results
        else:
            return
        # The sample understated the error, so nothing in reduced precision can be relied on.
        self.paths = self.paths.without_reduced("the second pass found an error above that of its sample")
        self._record_paths()
        if self.blocks_done:
            warning = (
                "reduced precision proved less exact than its sample, after some spans were kept; use --exact"
            )
            self.source = self.source.with_warnings([warning])
        yield from self._two_passes(spans)

    def _reply(self, request: Request, span: Encoded, logits: Logits, runner: Runner) -> Reply:
        if not all(map(math.isfinite, logits)):
            raise CoherenceError(
                f"{self.name} gave NaN or infinite logits on {request}, so no figure can be given; "
                "check its weights"
            )
        reply = self.encoder.read(request, span, logits)
        error_bound = 0.0 if runner is self.paths.precise else self.paths.error_bound
        notes = [*span.notes, *reply.notes]
        return reply._replace(tokens=span.tokens, dtype=runner.dtype, error_bound=error_bound, notes=notes)
