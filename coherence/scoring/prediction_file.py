"""The fourth stage without a model: the answers are read from a file of predictions."""

import hashlib
from pathlib import Path

from coherence.data.predictions import read_predictions
from coherence.errors import count, some
from coherence.io.records import Problem, Record, problems_of, refuse
from coherence.schemas.examples import Example
from coherence.schemas.predictions import Answers, UnitSet
from coherence.schemas.source import Source
from coherence.scoring.plan import Plan
from coherence.scoring.predict import Predictions, answer_reader, only_asked
from coherence.tasks.spans import requests_for


def from_file(path: Path, plan: Plan, template: str, *, outside: bool = True) -> Predictions:
    """Lines for probes that are not scored are passed over. A missing or contradictory line is an error."""
    problems: list[Problem] = []
    answers: Answers = {name: {} for name in plan.asked}
    unwanted: dict[str, None] = {}
    read = answer_reader(plan.task, outside)
    for record, prediction in read_predictions(path, problems, listed=plan.lists_units):
        if prediction.id not in answers:
            unwanted[prediction.id] = None
            continue
        try:
            example, units = plan.probes[prediction.id].example, prediction.place
            prediction.check_parts(may_have_several=plan.task.output.has_parts)
            _check_line(example, units, plan.name_of(units), record, template)
            answer = read(example, prediction.answer())
            if answers[prediction.id].setdefault(units, answer) != answer:
                raise ValueError(f"contradicts an earlier line for {plan.name_of(units)}; keep one of them")
        except ValueError as error:
            problems += problems_of(record, error)
    refuse(path, problems)

    known = {example.id for data in (plan.dataset, plan.full_dataset) if data for example in data.original}
    unknown = [repr(name) for name in unwanted if name not in known]
    ignored = f"{path} has lines for {count(len(unknown), 'id')} not in the data: {some(unknown, 3)}"
    answers = only_asked(answers, plan, str(path), f" ({ignored})" if unknown else "")
    source = Source(
        kind="predictions", name=str(path), revision=_digest(path), warnings=[ignored] * bool(unknown)
    )
    return Predictions(answers, source)


def _check_line(example: Example, units: UnitSet, name: str, record: Record, template: str) -> None:
    if not units.first <= units.last < example.size:
        raise ValueError(
            f"there is no {name}: the units are numbered 0 to {example.size - 1}, both ends included"
        )
    if example.text_name in record.fields or not record.fields.keys().isdisjoint(example.question_names):
        (request,) = requests_for([(example, [units])], template)
        for key, text in request.named_texts.items():
            if record.fields.get(key, text) != text:
                raise ValueError(
                    f"the {key} of {name} is not the data's: the data or the `template=` has changed "
                    "since these predictions were made"
                )


def _digest(path: Path) -> str | None:
    if not path.is_file():  # a pipe cannot be read twice
        return None
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
