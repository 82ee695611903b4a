"""A run's spans as a data frame."""

from typing import Any

import pandas as pd

from coherence.metrics.evaluation import Evaluation, full_text_right
from coherence.schemas.predictions import Answers, UnitSet
from coherence.scoring.plan import Plan
from coherence.tasks.qa import References, as_json
from coherence.tasks.spans import full_span, requests_for

_TYPES: dict[str, Any] = {
    "first": int,
    "last": int,
    "weight": float,
    "holds_evidence": "boolean",
    "right": "boolean",
}


def span_frame(plan: Plan, answers: Answers, evaluation: Evaluation | None, template: str) -> pd.DataFrame:
    outcomes = _outcomes(evaluation) if evaluation else {}
    rows = []
    wanted = ((one.example, one.asked) for one in plan.probes.values())
    for request in requests_for(wanted, template, listed=plan.lists_units):
        example, span = plan.probes[request.id].example, request.units
        answer = answers[example.id][span]
        top = plan.task.top_class(answer)
        known = not example.annotated and example.label is not None and span == full_span(example)
        unannotated = {
            "holds_evidence": None,
            "weight": None,
            "gold": example.label if known else None,
            "prediction": top,
            "right": bool(full_text_right(plan.task, [example], answers)[0]) if known else None,
        }
        probs = answer.probs.items() if isinstance(answer.probs, dict) else enumerate(answer.probs or ())
        outcome = outcomes.get((example.id, span), unannotated)
        rows.append({**request.line, **outcome, "top": top, **{f"p_{name}": p for name, p in probs}})
    # Built as objects, or pandas would turn story 1 into 1.0 and undecided into NaN.
    frame = pd.DataFrame(map(_as_in_files, rows), dtype=object)
    return frame.astype(
        {name: _TYPES.get(name, float) for name in frame.columns if name in _TYPES or name[:2] == "p_"}
    )


def _as_in_files(row: dict[str, Any]) -> dict[str, Any]:
    """A question's gold answers are a list, and an abstention is None."""
    given = {key: None if isinstance(row[key], References) else row[key] for key in ("top", "prediction")}
    return row | given | {"gold": as_json(row["gold"])}


def _outcomes(evaluation: Evaluation) -> dict[tuple[str, UnitSet], dict[str, Any]]:
    table, per_example = evaluation.table, evaluation.coherence.per_example
    predicted = table.top if per_example is None else per_example.answers
    right = table.is_correct(predicted)
    return {
        (table.examples[table.example[row]].id, table.units[row]): {
            "holds_evidence": bool(table.holds[row]),
            "weight": table.weight[row],
            "gold": table.gold[row],
            "prediction": predicted[row],
            "right": bool(right[row]) if per_example and per_example.counted[row] else None,
        }
        for row in range(len(predicted))
    }
