"""Write the JSON Schemas in `schemas/` from the Pydantic models: `python tools/write_schemas.py`."""

import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from coherence.schemas.predictions import Prediction
from coherence.schemas.runs import RunRecord
from coherence.schemas.training import TrainingRecord
from coherence.tasks.choice import ChoiceAnnotation, ChoiceExample
from coherence.tasks.classification import ClassificationAnnotation, ClassificationExample
from coherence.tasks.entailment import EntailmentAnnotation, EntailmentExample
from coherence.tasks.qa import QuestionAnnotation, QuestionExample

FOLDER = Path(__file__).parents[1] / "schemas"
MODELS: dict[str, Any] = {
    "example": Annotated[
        EntailmentExample | ChoiceExample | ClassificationExample | QuestionExample,
        Field(discriminator="task"),
    ],
    "annotation": EntailmentAnnotation | ChoiceAnnotation | ClassificationAnnotation | QuestionAnnotation,
    "prediction": Prediction,
    "run": RunRecord,
    "training": TrainingRecord,
}


def generate() -> dict[Path, str]:
    files = {}
    for name, model in MODELS.items():
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": name.capitalize()}
        text = json.dumps(schema | TypeAdapter(model).json_schema(), indent=2, ensure_ascii=False)
        files[FOLDER / f"{name}.schema.json"] = text + "\n"
    return files


if __name__ == "__main__":
    for path, text in generate().items():
        path.write_text(text, encoding="utf-8")
