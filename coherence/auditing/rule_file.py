"""Rules as users write them: a TOML file, which is never run. Version 2 adds conditions to version 1."""

import json
import tomllib
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from coherence.errors import CoherenceError, find_name
from coherence.io.files import reading
from coherence.perturbations.words import fold, tokens
from coherence.schemas.fields import Name, explain

BOUNDS = ("above", "at_least", "below", "at_most")
_OF_A_COUNT = {*BOUNDS, "pick", "lemmas", "verbatim", "among", "having"}
_TAKES = {
    "length": {*BOUNDS, "pick"},
    "overlap": {*BOUNDS, "pick", "in", "lemmas"},
    "words": {"in", "lemmas"},
    "column": {*BOUNDS, "is"},
    "starts_with": {"in"},
    "contains": {"in"},
    "inside": {"in"},
    "shared": _OF_A_COUNT,
    "unshared": _OF_A_COUNT,
}
_TESTS = {*BOUNDS, "pick", "is"}
_PUBLISHED = Path(__file__).with_name("published")


def _fraction(value: Any) -> Any:
    try:
        return float(Fraction(value)) if isinstance(value, str) else value
    except (ValueError, ZeroDivisionError):
        raise ValueError(f'must be a number, or a fraction such as "1/3", not {value!r:.40}') from None


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Bound = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_fraction)]
Texts = Annotated[list[str], Field(min_length=1), BeforeValidator(_listed)]
TwoFields = Annotated[list[str], Field(min_length=2, max_length=2)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    def as_written(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_defaults=True)


class Condition(_Strict):
    length: str | None = None
    overlap: str | None = None
    words: Texts | None = None
    column: str | None = None
    starts_with: Texts | None = None
    contains: Texts | None = None
    inside: str | None = None
    shared: TwoFields | None = None
    unshared: TwoFields | None = None
    among: Texts | None = None
    having: str | None = None
    verbatim: bool = False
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

    @property
    def version(self) -> int:
        """The first version of the format that has this condition."""
        is_old = self.length or self.overlap or self.column or (self.words and not self.lemmas)
        return 1 if is_old else 2

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = set(self.as_written()) - {"not"}
        if len(kinds := given & set(_TAKES)) != 1:
            raise ValueError(f"needs exactly one of {', '.join(_TAKES)}")
        (kind,) = kinds
        if others := given - kinds - _TAKES[kind]:
            raise ValueError(f"{kind} does not take {min(others)}")
        if "in" in _TAKES[kind] and self.within is None:
            raise ValueError(f'{kind} needs the field to look in, as in: in = "premise"')
        if (tests := _TAKES[kind] & _TESTS) and not given & tests:
            raise ValueError(f"{kind} needs one of {', '.join(sorted(tests))}")
        if self.lemmas and self.verbatim:
            raise ValueError("give lemmas or verbatim, not both")
        if "" in (*(self.starts_with or ()), *(self.contains or ()), self.having):
            raise ValueError("an empty string is in every text")
        if self.having and not self.verbatim and tokens(self.having) != [fold(self.having)]:
            raise ValueError(f"no word has {self.having!r} once punctuation is dropped; add verbatim = true")
        for word in self.among or ():
            if (word.split() != [word]) if self.verbatim else (tokens(word) != [fold(word)]):
                raise ValueError(f"among takes single words, not {word!r}")
        if kind == "overlap" and not all(0 <= bound <= 1 for bound in self.bounds.values()):
            raise ValueError("overlap is a share, so its bounds are from 0 to 1")
        if empty := [text for text in self.words or () if not tokens(text)]:
            raise ValueError(f"{empty[0]!r} holds no word, and punctuation is not counted")
        return self

    def __str__(self) -> str:
        tests = [f"{name.replace('_', ' ')} {value:.4g}" for name, value in self.bounds.items()]
        tests += [f"the {self.pick}"] if self.pick else []
        tests += [" or ".join(str(value) or "empty" for value in self.values)] if self.values else []
        if not tests:
            return self._about_text()
        noun, subject = "lemmas" if self.lemmas else "words", self.column or f"{self.length} length"
        if self.overlap:
            subject = f"share of {self.overlap} {noun} in {self.within}"
        if fields := self.shared or self.unshared:
            where = "both {} and {}" if self.shared else "only one of {} and {}"
            which = f" ({_quoted(self.among)})" if self.among else ""
            which += f' with "{self.having}"' if self.having else ""
            subject = f"number of {noun}{which} in {where.format(*fields)}"
        test = " and ".join(tests)
        if self.negated:
            return f"{subject} is not " + (f"({test})" if len(tests) > 1 or " or " in test else test)
        return f"{subject} is {test}"

    def _about_text(self) -> str:
        if self.inside:
            return f"{self.inside} is {'not ' * self.negated}inside {self.within}"
        verbs = ("has", "does not have")
        if not self.words:
            verbs = (
                ("contains", "does not contain") if self.contains else ("starts with", "does not start with")
            )
        texts = _quoted(self.words or self.contains or self.starts_with or ())
        return f"{self.within} {verbs[self.negated]} {'the lemma ' * self.lemmas}{texts}"


def _quoted(texts: Iterable[str]) -> str:
    return " or ".join(f'"{text}"' for text in texts)


class Rule(_Strict):
    name: str | None = None
    when: Annotated[list[Condition], Field(min_length=1), BeforeValidator(_listed)]
    label: Name | None = None
    """None picks the one story that meets the conditions."""

    def __str__(self) -> str:
        return self.name or " and ".join(map(str, self.when))


class RuleFile(_Strict):
    version: Literal[1, 2] = 1
    language: str | None = None
    otherwise: Name | None = None
    rules: list[Rule] = Field([], alias="rule")

    def as_toml(self) -> str:
        needed = max((condition.version for rule in self.rules for condition in rule.when), default=1)
        top: dict[str, Any] = {"version": 1, **self.as_written()} | {"version": needed}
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


def published_rules() -> dict[str, Path]:
    """The rule files that come with the package, by name."""
    return {path.stem: path for path in sorted(_PUBLISHED.glob("*.toml"))}


def read_rules(path: Path) -> RuleFile:
    """`path` may also be the name of a published file."""
    if not path.exists() and not path.suffix:
        path = published_rules()[find_name(str(path), published_rules(), "rule file", "the package")]
    with reading(path) as file:
        text = file.read()
    try:
        document = tomllib.loads(text)
        if isinstance(version := document.get("version"), int) and version > 2:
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
