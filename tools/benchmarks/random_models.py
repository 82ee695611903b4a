"""Classifiers with random weights and spans of random words, for benchmarks that need no network."""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from coherence.models.huggingface.device_check import random_config
from coherence.schemas.predictions import Request, Span

WORDS = [f"w{number}" for number in range(20_000)]
NEAR_THE_DECISION = 0.08
"""The share of spans whose two highest logits are within 0.25, about as in a trained NLI model."""


def random_requests(count: int) -> list[Request]:
    """Spans of about CE's lengths."""
    rng = Random(0)
    lengths = [min(480, 5 + int(rng.expovariate(1 / 55))) for _ in range(count)]
    texts = [(" ".join(rng.choices(WORDS, k=n)), " ".join(rng.choices(WORDS, k=10))) for n in lengths]
    return [Request(str(i), Span(0, 0), (p,), {"hypothesis": h}) for i, (p, h) in enumerate(texts)]


def save_random(folder: Path, family: str, layers: int, width: int, device: str) -> None:
    vocabulary = {word: index for index, word in enumerate(["<s>", "<pad>", "</s>", "<unk>", *WORDS])}
    core = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    core.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>")
    config = random_config(family, layers=layers, width=width, vocabulary=len(vocabulary))
    torch.manual_seed(0)
    with torch.device(device):
        network = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    pairs = [(request.texts[0], request.questions["hypothesis"]) for request in random_requests(128)]
    place_near_the_decision(network, tokenizer, pairs)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


@torch.no_grad()
def place_near_the_decision(network: Any, tokenizer: Any, pairs: Sequence[tuple[str, str]]) -> None:
    """Shift a random head's logits, so that the second pass has a usual share of the spans to do."""
    inputs = (tokenizer(*pair, return_tensors="pt").to(network.device) for pair in pairs)
    logits = torch.cat([network(**pair).logits for pair in inputs])
    last = [module for module in network.modules() if isinstance(module, torch.nn.Linear)][-1]
    lead = logits[:, 0] - logits[:, 1:].amax(1)
    last.bias[0] += 0.25 - lead.quantile(NEAR_THE_DECISION)
