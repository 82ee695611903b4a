"""SQuAD 2.0's development set (Rajpurkar et al. 2018), split so that no article is in two roles."""

from pathlib import Path
from typing import Any

import coherence
from coherence.schemas.examples import Example, as_record, text_of
from coherence.stats.folds import hashed_folds, seeded

READER = "deepset/tinyroberta-squad2"
"""It was trained on SQuAD 2.0's training set, which has other articles."""
RECIPE: dict[str, Any] = {"epochs": 1, "batch_size": 8, "packed": True, "batch_tokens": 4096}
ROLES = ("train",) * 5 + ("dev",) + ("test",) * 2
"""Of every eight articles."""


def words_in(example: Example) -> int:
    return sum(len(text_of(unit).split()) for unit in example.texts[0])


def by_article(data: Path) -> dict[str, list[Example]]:
    """Each role's questions, in a seeded order, so that the first n are a sample."""
    questions = sorted(
        coherence.read(data / "squad2/dev-v2.0.json"), key=lambda example: seeded(0, example.id).random()
    )
    folds = hashed_folds([str(as_record(question)["title"]) for question in questions], len(ROLES))
    return {
        role: [question for question, fold in zip(questions, folds, strict=True) if ROLES[fold] == role]
        for role in dict.fromkeys(ROLES)
    }
