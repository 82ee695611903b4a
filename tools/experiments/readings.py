"""An extractive model's best answer on each span and its lead over "no answer", for trying thresholds."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import torch
import transformers

import coherence
from coherence.errors import collecting_warnings
from coherence.io.output import writing
from coherence.models.huggingface.fast.packed import PackedBert
from coherence.schemas.examples import Example
from coherence.scoring.pipeline import planned
from coherence.tasks.spans import requests_for
from coherence.training.extractive import ExtractiveCollator

Protocol: TypeAlias = Literal["stated", "subsets"]
BATCH = 16


class Readings(NamedTuple):
    examples: Sequence[Example]
    protocol: Protocol
    by_input: dict[str, tuple[str, float]]
    """The answer, and its sum of start and end logits less the first token's."""

    def run(self, threshold: float = 0) -> coherence.Run:
        """At 0, this is what `coherence score` gives."""

        def answer(spans: list[dict[str, Any]]) -> list[str | None]:
            found = (self.by_input[_key(span)] for span in spans)
            return [text if lead > threshold else None for text, lead in found]

        with collecting_warnings(silently=True):
            return coherence.score(self.examples, answer, protocol=self.protocol)


def _key(line: dict[str, Any]) -> str:
    return f"{line['question']}\n{line['context']}"


def read(model: Path | str, examples: Sequence[Example], protocol: Protocol, kept: Path) -> Readings:
    if not kept.exists():
        found = _read(model, examples, protocol)
        with writing(kept) as file:
            json.dump(found, file)
    return Readings(examples, protocol, json.loads(kept.read_bytes()))


@torch.inference_mode()
def _read(model: Path | str, examples: Sequence[Example], protocol: Protocol) -> dict[str, tuple[str, float]]:
    plan, settings = planned(examples, None, {"protocol": protocol})
    asked = [(plan.probes[name].example, units) for name, units in plan.asked.items()]
    requests = list(requests_for(asked, settings.template))
    network = transformers.AutoModelForQuestionAnswering.from_pretrained(model)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    encoder = ExtractiveCollator.encoder_of(plan.task, network, tokenizer, None, may_cut=False)
    packed, found = PackedBert(network), {}
    for start in range(0, len(requests), BATCH):
        batch = requests[start : start + BATCH]
        encoded = encoder.encode(batch)
        rows = packed([span.inputs[0] for span in encoded]).tolist()
        for request, span, (no_answer, best, _, first, last) in zip(batch, encoded, rows, strict=True):
            text = request.texts[0][span.offsets[int(first)][0] : span.offsets[int(last)][1]]
            found[_key(request.line)] = text, best - no_answer
    return found
