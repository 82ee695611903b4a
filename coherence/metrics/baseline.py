"""The text-blind baseline: the best value of each figure that needs no reading of the text."""

from dataclasses import replace

import numpy as np

from coherence.metrics import definitions, protocols
from coherence.metrics.span_table import SpanTable
from coherence.options.settings import Settings
from coherence.schemas.figures import Baseline
from coherence.stats.intervals import mean


def text_blind(table: SpanTable, settings: Settings) -> Baseline:
    best: dict[str, tuple[float, str]] = {}
    for description, answers in table.task.blind_answers(table.positions, table.gold, settings.protocol):
        blind = replace(table, top=answers, margin=np.full(len(answers), np.inf))
        coherence = protocols.evaluate(blind, settings)
        accuracy = mean(definitions.accuracy(blind))
        figures = {"accuracy": accuracy, "strict": coherence.strict, "lenient": coherence.lenient}
        for name, value in figures.items():
            if name not in best or value > best[name][0]:
                best[name] = value, description
    values = {name: value for name, (value, _) in best.items()}
    return Baseline(**values, rules={name: rule for name, (_, rule) in best.items()})
