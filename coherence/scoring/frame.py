"""A run's spans as a data frame."""

from typing import Any

import pandas as pd

from coherence.metrics.figures import Judged
from coherence.schemas.predictions import Answers, Span
from coherence.scoring.dataset import Dataset
from coherence.spans.task import full_span


def span_frame(dataset: Dataset, answers: Answers, judged: Judged | None) -> pd.DataFrame:
    judgements = _judgements(judged) if judged else {}
    rows = []
    for line in dataset.task.lines(dataset.scored.values(), dataset.settings.template):
        example, span = dataset.scored[line["id"]][0], Span(line["first"], line["last"])
        answer = answers[example.id][span]
        top = dataset.task.top_class(answer)
        known = example.label is not None and span == full_span(example)
        unannotated = {
            "holds_evidence": None,
            "weight": None,
            "gold": example.label if known else None,
            "prediction": top,
            "right": top == example.label if known else None,
        }
        probs = answer.probs.items() if isinstance(answer.probs, dict) else enumerate(answer.probs or ())
        judgement = judgements.get((example.id, span), unannotated)
        rows.append({**line, **judgement, "top": top, **{f"p_{name}": p for name, p in probs}})
    # Built as objects, or pandas would turn story 1 into 1.0 and undecided into NaN.
    frame = pd.DataFrame(rows, dtype=object)
    types: dict[str, Any] = {
        "first": int,
        "last": int,
        "weight": float,
        "holds_evidence": "boolean",
        "right": "boolean",
    }
    return frame.astype(types | {name: float for name in frame.columns if name.startswith("p_")})


def _judgements(judged: Judged) -> dict[tuple[str, Span], dict[str, Any]]:
    table, detail = judged.table, judged.verdict.detail
    given = table.top if detail is None else detail.answers
    return {
        (table.examples[table.example[row]].id, Span(int(table.first[row]), int(table.last[row]))): {
            "holds_evidence": bool(table.holds[row]),
            "weight": table.weight[row],
            "gold": table.gold[row],
            "prediction": given[row],
            "right": given[row] == table.gold[row] if detail and detail.counted[row] else None,
        }
        for row in range(len(given))
    }
