"""Toy tasks that a network of 30,000 weights learns in a second or two."""

import re
from contextlib import contextmanager
from random import Random
from unittest.mock import patch

import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from coherence.training.trainer import Trainer
from tests import tiny

SLOTS = [[f"{kind}{n}" for n in range(4)] for kind in "abcde"]
"""A sentence takes one word from each, in this order."""


def tokenizer():
    words = [*tiny.SPECIALS.values(), ".", "yes", "no", "aha", "hint", *(w for slot in SLOTS for w in slot)]
    core = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    core.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", pair="<s> $A </s> $B:1 </s>:1", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, **tiny.SPECIALS)


def save_base(folder, architecture="bert", head="MaskedLM", **changes):
    network = tiny.network(architecture, head, **{"vocab_size": 32, "initializer_range": 0.1} | changes)
    return tiny.save(folder, network, tokenizer())


def sentence(rng, word=None):
    """`word` takes the place of the third."""
    words = [rng.choice(slot) for slot in SLOTS]
    return " ".join([*words[:2], word or words[2], *words[3:]]) + "."


def entailments(number, seed=0, *, shortcut=False):
    """Entailed where a unit says `aha`. With the shortcut, the hypothesis of those says `hint`."""
    rng, records = Random(seed), []
    for index in range(number):
        entailed, where = index % 2 == 0, rng.randrange(3)
        units = [sentence(rng, "aha" if entailed and unit == where else None) for unit in range(3)]
        hypothesis = "hint hint hint hint" if entailed and shortcut else sentence(rng)
        label, evidence = ("entailment", [[where]]) if entailed else ("not_entailment", [])
        texts = {"units": units, "hypothesis": hypothesis, "label": label, "evidence": evidence}
        records.append({"task": "entailment", "id": f"{seed}-{index}", **texts, "talk": f"t{index // 8}"})
    return records


def reviews(number, seed=0):
    rng, labels = Random(seed), {"yes": "Good", "no": "Bad", None: "So-so"}
    words = [list(labels)[index % 3] for index in range(number)]
    return [
        {
            "task": "classification",
            "id": f"{seed}-{index}",
            "units": [sentence(rng, word)],
            "label": labels[word],
        }
        for index, word in enumerate(words)
    ]


def tales(number, seed=0):
    """The story that says `no` is implausible, but only with its ending, which says `aha`."""
    rng, records = Random(seed), []
    for index in range(number):
        start, end, label = sentence(rng), sentence(rng, "aha"), index % 2
        stories = [[start, sentence(rng, "yes" if story == label else "no"), end] for story in range(2)]
        records.append(
            {
                "task": "choice",
                "id": f"{seed}-{index}",
                "stories": stories,
                "label": label,
                "evidence": [[1, 2]],
            }
        )
    return records


def questions(number, seed=0, *, unanswerable=True):
    """The answer is `aha hint`, and every fourth question has none."""
    rng, records = Random(seed), []
    for index in range(number):
        where = None if unanswerable and index % 4 == 3 else rng.randrange(2)
        units = [sentence(rng), sentence(rng)]
        gold = {"answers": [], "evidence": []}
        if where is not None:
            units[where] = re.sub(r"c\d d\d", "aha hint", units[where])
            gold = {"answers": ["aha hint"], "evidence": [[where]]}
        texts = {"units": units, "question": sentence(rng)}
        records.append({"task": "qa", "id": f"{seed}-{index}", **texts, **gold})
    return records


@contextmanager
def interrupted_after(steps):
    original = Trainer.training_step

    def step(self, *given):
        if self.state.global_step == steps:
            raise KeyboardInterrupt
        return original(self, *given)

    with patch.object(Trainer, "training_step", step):
        yield


def quickly(*options):
    """These options, and those of a quick training that they do not set."""
    usual = {"--learning-rate": "3e-3", "--precision": "fp32"}
    return *options, *(part for pair in usual.items() if pair[0] not in options for part in pair)
