"""How an option is declared."""

from collections.abc import Mapping, Sequence
from enum import Flag, auto
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from coherence.errors import CoherenceError
from coherence.schemas.fields import explain


class Affects(Flag):
    """What an option can change. The cache, `rescore` and a resumed training all rely on this."""

    NOTHING = 0
    SPEED = auto()
    """Changes no result, so a training may resume with another value."""
    SIGNATURE = auto()
    """Changes what is measured, so the figures may not be comparable."""
    FIGURES = auto()
    """Changes only how figures are computed from predictions, so `rescore` accepts it."""
    CHECKPOINT = auto()
    """Changes a checkpoint's output, so it is part of the cache key."""
    SERVER = auto()
    """Changes a server's output, so it is part of the cache key."""
    LOADING = auto()
    """Changes the weights or the truncation. The cache key has those, and not the option itself."""


class About(NamedTuple):
    """What is known of an option besides its type, default, bounds and help."""

    affects: Affects
    only_for: tuple[str, ...]
    """If not empty, the kinds of model that accept it. Any other raises an error."""
    value: str | None
    """What stands for its value in help, such as `N`."""
    unset: str | None
    """What happens without it, where the default value does not say."""
    repeated: bool
    """Whether the command line takes its values one at a time, and not as a list with commas."""
    internal: bool
    """Whether it is recorded, but set by the package or by Python alone, so that it has no flag."""

    @classmethod
    def of(cls, field: FieldInfo) -> "About":
        return next(part for part in field.metadata if isinstance(part, About))


def option(
    default: Any,
    help: str,
    affects: Affects = Affects.NOTHING,
    *,
    only_for: tuple[str, ...] = (),
    value: str | None = None,
    unset: str | None = None,
    repeated: bool = False,
    internal: bool = False,
    **bounds: Any,
) -> Any:
    field = Field(default, description=help, **bounds)
    field.metadata.append(About(affects, only_for, value, unset, repeated, internal))
    return field


class Keyword(NamedTuple):
    """An option, with the topic of its group."""

    field: FieldInfo
    topic: str

    @property
    def about(self) -> About:
        return About.of(self.field)

    @property
    def default_in_words(self) -> str:
        """Empty where there is nothing to say."""
        default = self.field.default
        values = (
            () if isinstance(default, bool | None) else default if isinstance(default, tuple) else [default]
        )
        return self.about.unset or ",".join(map(str, values))


class Options(BaseModel):
    """A group of options. `topic` is its heading in help."""

    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True, defer_build=True)
    topic: ClassVar[str]

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Validate a user's options, and report a mistake as a `CoherenceError`."""
        try:
            return cls(**options)
        except ValidationError as error:
            raise CoherenceError("bad option " + "; ".join(explain(error))) from None

    @classmethod
    def keywords(cls) -> dict[str, Keyword]:
        """By keyword. That is the field's name, unless a stored record has always had another."""
        groups = (group for group in cls.__mro__ if issubclass(group, Options))
        topics = {
            name: group.topic for group in groups if hasattr(group, "topic") for name in group.model_fields
        }
        return {
            str(f.validation_alias or name): Keyword(f, topics.get(name, ""))
            for name, f in cls.model_fields.items()
        }

    @classmethod
    def among(cls, options: Any) -> Self:
        """This group, from the keywords of a function that takes several groups."""
        return cls.of(**{name: options[name] for name in cls.keywords() if name in options})

    def updated(self, **options: Any) -> Self:
        return self.of(**self.model_dump(exclude_unset=True) | options)


def split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(split_commas, json_schema_input_type=str | Sequence[str])]
"""A list, which may be written as one text with commas."""
Texts = Annotated[tuple[str, ...], BeforeValidator(_listed, json_schema_input_type=str | Sequence[str])]
"""A list whose items may hold commas. One text stands for a list of one."""


FLOAT_TYPES = {"fp32": "float32", "bf16": "bfloat16", "fp16": "float16"}


def also_spelt(spellings: Mapping[str, str]) -> BeforeValidator:
    """Accept other names for the values of a `Literal`."""
    return BeforeValidator(lambda value: spellings.get(value, value) if isinstance(value, str) else value)
