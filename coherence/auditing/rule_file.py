"""Rules as users write them: a TOML file, format version 1. Nothing in it is ever run."""

import json
import tomllib
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from coherence.data.files import reading
from coherence.errors import CoherenceError
from coherence.perturbations.words import tokens
from coherence.schemas.fields import Name, explain

BOUNDS = ("above", "at_least", "below", "at_most")
_TAKES = {
    "length": {*BOUNDS, "pick"},
    "overlap": {*BOUNDS, "pick", "in", "lemmas"},
    "words": {"in"},
    "column": {*BOUNDS, "is"},
}


def _fraction(value: Any) -> Any:
    try:
        return float(Fraction(value)) if isinstance(value, str) else value
    except (ValueError, ZeroDivisionError):
        raise ValueError(f'must be a number, or a fraction such as "1/3", not {value!r:.40}') from None


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Bound = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_fraction)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    def as_written(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_defaults=True)


class Condition(_Strict):
    length: str | None = None
    overlap: str | None = None
    words: Annotated[list[str], Field(min_length=1), BeforeValidator(_listed)] | None = None
    column: str | None = None
    within: str | None = Field(None, alias="in")
    lemmas: bool = False
    values: Annotated[list[Any], Field(min_length=1), BeforeValidator(_listed)] | None = Field(
        None, alias="is"
    )
    above: Bound | None = None
    at_least: Bound | None = None
    below: Bound | None = None
    at_most: Bound | None = None
    pick: Literal["most", "least"] | None = None
    negated: bool = Field(False, alias="not")

    @property
    def bounds(self) -> dict[str, float]:
        return {name: value for name in BOUNDS if (value := getattr(self, name)) is not None}

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = set(self.as_written()) - {"not"}
        if len(kinds := given & set(_TAKES)) != 1:
            raise ValueError(f"needs exactly one of {', '.join(_TAKES)}")
        (kind,) = kinds
        if others := given - kinds - _TAKES[kind]:
            raise ValueError(f"{kind} does not take {min(others)}")
        if kind in ("overlap", "words") and self.within is None:
            raise ValueError(f'{kind} needs the field to look in, as in: in = "premise"')
        if kind != "words" and not given - kinds - {"in", "lemmas"}:
            raise ValueError(f"{kind} needs one of {', '.join(sorted(_TAKES[kind] - {'in', 'lemmas'}))}")
        if kind == "overlap" and not all(0 <= bound <= 1 for bound in self.bounds.values()):
            raise ValueError("overlap is a share, so its bounds are from 0 to 1")
        if empty := [text for text in self.words or () if not tokens(text)]:
            raise ValueError(f"{empty[0]!r} holds no word, and punctuation is not counted")
        return self

    def __str__(self) -> str:
        tests = [f"{name.replace('_', ' ')} {value:.4g}" for name, value in self.bounds.items()]
        tests += [f"the {self.pick}"] if self.pick else []
        tests += [" or ".join(str(value) or "empty" for value in self.values)] if self.values else []
        if self.words:
            quoted = " or ".join(f'"{text}"' for text in self.words)
            return f"{self.within} {'does not have' if self.negated else 'has'} {quoted}"
        subject = self.column or f"{self.length} length"
        if self.overlap:
            subject = f"share of {self.overlap} {'lemmas' if self.lemmas else 'words'} in {self.within}"
        test = " and ".join(tests)
        if self.negated:
            return f"{subject} is not " + (f"({test})" if len(tests) > 1 or " or " in test else test)
        return f"{subject} is {test}"


class Rule(_Strict):
    name: str | None = None
    when: Annotated[list[Condition], Field(min_length=1), BeforeValidator(_listed)]
    label: Name | None = None
    """None picks the one story that meets the conditions."""

    def __str__(self) -> str:
        return self.name or " and ".join(map(str, self.when))


class RuleFile(_Strict):
    version: Literal[1] = 1
    language: str | None = None
    otherwise: Name | None = None
    rules: list[Rule] = Field([], alias="rule")

    def as_toml(self) -> str:
        top = {"version": self.version, **self.as_written()}
        tables = ["\n[[rule]]\n" + _pairs(rule, "\n") + "\n" for rule in top.pop("rule", ())]
        return _pairs(top, "\n") + "\n" + "".join(tables)


def _pairs(table: dict[str, Any], between: str) -> str:
    return between.join(f"{key} = {_toml(value)}" for key, value in table.items())


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {_pairs(value, ', ')} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def read_rules(path: Path) -> RuleFile:
    with reading(path) as file:
        text = file.read()
    try:
        document = tomllib.loads(text)
        if isinstance(version := document.get("version"), int) and version > 1:
            raise CoherenceError(f"{path} is in format version {version}; upgrade coherence-eval to read it")
        found = RuleFile.model_validate(document)
    except tomllib.TOMLDecodeError as error:
        raise CoherenceError(f"{path} is not TOML: {error}") from None
    except ValidationError as error:
        faults = "; ".join(explain(error)[:5])
        raise CoherenceError(f"{path}: {faults} (rules are counted from 0)") from None
    if not found.rules and found.otherwise is None:
        raise CoherenceError(f"{path} holds no rule; each starts with the line [[rule]]")
    return found
