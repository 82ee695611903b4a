"""`trained-on.json` in a model's folder: hashes of the examples that the model has learnt."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from coherence.data.duplicates import normalised_input
from coherence.errors import CoherenceError, count, some
from coherence.io.files import reading
from coherence.io.output import writing
from coherence.models.huggingface.files import TRAINED_ON
from coherence.schemas.examples import Example


class _Stored(BaseModel):
    version: Literal[1] = 1
    hashes: list[str]


def _hash(example: Example) -> str:
    return sha256(normalised_input(example).encode()).hexdigest()[:16]


def hashes_in(model: str | Path) -> set[str]:
    """Empty for a model that is no folder, or that was trained elsewhere."""
    if not (path := Path(model) / TRAINED_ON).is_file():
        return set()
    try:
        with reading(path) as file:
            return set(_Stored.model_validate_json(file.read()).hashes)
    except ValidationError:
        raise CoherenceError(
            f"{path} is damaged or from a later release; upgrade coherence-eval, or move the file away"
        ) from None


def record_trained_on(folder: Path, examples: Iterable[Example], inherited: set[str]) -> None:
    with writing(folder / TRAINED_ON) as file:
        print(_Stored(hashes=sorted(inherited.union(map(_hash, examples)))).model_dump_json(), file=file)


def leak_warnings(model: str | Path, examples: Iterable[Example], name: str) -> Iterator[str]:
    hashes = hashes_in(model)
    if hashes and (ids := [repr(example.id) for example in examples if _hash(example) in hashes]):
        learnt = f"{model} was trained on {count(len(ids), 'example')} of {name}"
        yield f"{learnt}, which flatters its figures: {some(ids, 3)}"
