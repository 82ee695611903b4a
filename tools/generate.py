"""Write the files that follow from the code: `python -m tools.generate`.

They are the JSON Schemas in `schemas/`, the typed keywords that editors complete, and `docs/reference/`.
"""

import json
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import Field, TypeAdapter
from pydantic_core import PydanticUndefined

from coherence.grids.folder import GridRecord
from coherence.io.runs import RunRecord
from coherence.options import keywords
from coherence.schemas.predictions import Prediction
from coherence.tasks.choice import ChoiceAnnotation, ChoiceExample
from coherence.tasks.classification import ClassificationAnnotation, ClassificationExample
from coherence.tasks.entailment import EntailmentAnnotation, EntailmentExample
from coherence.tasks.qa import QuestionAnnotation, QuestionExample
from coherence.training.record import TrainingRecord
from tools import reference

ROOT = Path(__file__).parents[1]
MODELS: dict[str, Any] = {
    "example": Annotated[
        EntailmentExample | ChoiceExample | ClassificationExample | QuestionExample,
        Field(discriminator="task"),
    ],
    "annotation": EntailmentAnnotation | ChoiceAnnotation | ClassificationAnnotation | QuestionAnnotation,
    "prediction": Prediction,
    "run": RunRecord,
    "grid": GridRecord,
    "training": TrainingRecord,
}


def _written(annotation: Any, *metadata: Any) -> str:
    """The type of what a user may give, which a validator can widen."""
    origin, parts = get_origin(annotation), get_args(annotation)
    widened = [getattr(one, "json_schema_input_type", PydanticUndefined) for one in metadata]
    if given := [one for one in widened if one is not PydanticUndefined]:
        return _written(given[-1])
    if origin is Annotated:
        return _written(*parts)
    if origin in (Union, UnionType):
        return " | ".join(map(_written, parts))
    if origin is Literal:
        return f"Literal{json.dumps(parts)}"
    if origin:
        return f"{'Mapping' if origin is dict else origin.__name__}[{', '.join(map(_written, parts))}]"
    return {"NoneType": "None", "Path": "str | Path", "JsonValue": "Any"}.get(
        annotation.__name__, str(annotation.__name__)
    )


def _typed_keywords() -> str:
    lines = [
        "# Written by `python -m tools.generate`, from keywords.py.",
        "from collections.abc import Mapping, Sequence",
        "from pathlib import Path",
        "from typing import Any, Literal, TypedDict",
    ]
    for name, options in vars(keywords).items():
        if name.endswith("Keywords"):
            lines += ["", f"class {name}(TypedDict, total=False):"]
            lines += [f"    {key}: {_written(f.annotation, *f.metadata)}" for key, (f, _) in options.items()]
    return "\n".join(lines) + "\n"


def generate() -> dict[Path, str]:
    files = {ROOT / "coherence/options/keywords.pyi": _typed_keywords()}
    files |= {ROOT / f"docs/reference/{name}.md": text for name, text in reference.pages().items()}
    for name, model in MODELS.items():
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": name.capitalize()}
        text = json.dumps(schema | TypeAdapter(model).json_schema(), indent=2, ensure_ascii=False)
        files[ROOT / f"schemas/{name}.schema.json"] = text + "\n"
    return files


if __name__ == "__main__":
    for path, text in generate().items():
        path.write_text(text, encoding="utf-8")
