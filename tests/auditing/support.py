"""Random text, with a cue where a test plants one."""

from itertools import product
from random import Random

import coherence
from coherence.auditing import pipeline
from coherence.options.settings import Settings
from tests.support import write_lines

WORDS = ["".join(letters) for letters in product("bdfgklm", "aeiou", "nrs")]
LABELS = ("entailment", "neutral", "contradiction")


def sentence(rng, size, *more):
    words = [*rng.choices(WORDS, k=size - len(more)), *more]
    return " ".join(rng.sample(words, size)) + "."


def pairs(number, cue=None, seed=0):
    """Half of the contradictions, and nothing else, have the cue in the hypothesis."""
    rng, records = Random(seed), []
    for index in range(number):
        label = rng.choice(LABELS)
        cues = [cue] if cue and label == "contradiction" and rng.random() < 0.5 else []
        texts = {"units": [sentence(rng, 6), sentence(rng, 6)], "hypothesis": sentence(rng, 6, *cues)}
        records.append({"task": "entailment", "id": f"{seed}-{index}", **texts, "label": label})
    return records


def choices(number, cue=None, seed=0):
    """A third of the right stories have the cue in their second unit."""
    rng, records = Random(seed), []
    for index in range(number):
        label, start, end = rng.randrange(2), sentence(rng, 5), sentence(rng, 5)
        cues = [cue] if cue and index % 3 == 0 else []
        stories = [[start, sentence(rng, 6, *cues * (story == label)), end] for story in range(2)]
        records.append({"task": "choice", "id": str(index), "stories": stories, "label": label})
    return records


def corpus_of(folder, records, **options):
    return pipeline.corpus_of(
        coherence.read(write_lines(folder / "corpus.jsonl", records), **options), Settings(**options)
    )


def counts(rate):
    return rate["count"], rate["total"]
