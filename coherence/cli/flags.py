"""Options as flags. Everywhere else an option is spelt as a Python keyword."""

import inspect
import json
import re
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from typer import Option

from coherence.cli.commands import known_flags
from coherence.errors import CoherenceError
from coherence.options.base import Keyword

C = TypeVar("C", bound=Callable[..., None])

_SPELLINGS = {
    "add_rows": "--add-row",
    "claims": "--map",
    "cues": "--cue",
    "features": "--feature",
    "headings": "--heading",
    "label": "--table",
    "label_words": "--label-word",
    "mine": "--column",
    "output": "-o",
    "parameters": "--parameter",
    "rows": "--row",
}
"""The flags that are not their keyword with hyphens. Most take one of the keyword's values at a time."""
_WAYS = {"2": "--two-way", "3": "--three-way"}


def flag_for(keyword: str, value: str = "") -> str:
    """The flag that gives the keyword this value, which is written as in Python, or left open."""
    flag = _SPELLINGS.get(keyword, f"--{keyword.replace('_', '-')}")
    if keyword == "ways":
        return _WAYS.get(value, "/".join(_WAYS.values()))
    if value in ("", "True", "False"):
        return f"--no-{flag[2:]}" if value == "False" else flag
    bare = value.strip('"')
    return f"{flag} {bare}" if re.fullmatch(r"[\w.,=:/-]+", bare) else f"{flag} {value}"


def with_flags(message: str) -> str:
    """A message names an option as `max_spans=` or `units="turns"`. Spell it as its flag, if it has one."""

    def spelt(match: re.Match[str]) -> str:
        flag = flag_for(match[1], match[2])
        return flag if re.split("[ /]", flag)[0] in known_flags() else match[0]

    return re.sub(r"`([a-z_]+)=([^`]*)`", spelt, message)


def takes(*sets: Any, without: Collection[str] = ()) -> Callable[[C], C]:
    """Add these sets of keywords as flags to a command that ends with `**flags`."""
    keywords: Mapping[str, Keyword] = {name: keyword for one in sets for name, keyword in one.items()}
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_flag(name, keyword))
        for name, keyword in keywords.items()
        if not keyword.about.internal and name not in without
    ]

    def extended(command: C) -> C:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        command.__annotations__ |= {parameter.name: parameter.annotation for parameter in added}
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        return command

    return extended


def _flag(name: str, keyword: Keyword) -> Any:
    """Its default is None, so that only the flags that were given are passed on. The option checks them."""
    field, about, types = keyword.field, keyword.about, _types_in(keyword.field.annotation)
    help, spelling = field.description or "", flag_for(name)
    kind: Any = list[str] if about.repeated else types[0] if types in ([int], [float], [bool]) else str
    if name == "ways":
        kind = bool
    elif field.default is True:
        help, spelling = f"Do not {help[0].lower()}{help[1:]}", flag_for(name, "False")
    elif kind is bool and field.default is None:
        spelling = f"{spelling}/{flag_for(name, 'False')}"
    choices = "|".join(choice for choice in types if isinstance(choice, str))
    option = Option(
        spelling,
        help=help + " Repeatable." * about.repeated,
        metavar="" if kind is bool else about.value or choices or "TEXT",
        show_default=keyword.default_in_words or False,
        rich_help_panel=keyword.topic,
    )
    return Annotated[kind | None, option]


def _types_in(annotation: Any) -> list[Any]:
    """The types that a value may have besides None, and the values of any `Literal`."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return list(parts)
    if origin is Annotated:
        return _types_in(parts[0])
    if type(None) in parts:
        return [found for part in parts if part is not type(None) for found in _types_in(part)]
    return [annotation]


def keywords(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that were given, as keywords of the public functions, which have the defaults."""
    given = {name: value for name, value in flags.items() if value not in (None, [], ())}
    return given | {name: read(given[name]) for name, read in _READERS.items() if name in given}


def _label_words(pairs: list[str]) -> dict[str, str]:
    parts = (pair.partition("=") for pair in pairs)
    words = {name.strip(): word.strip() for name, equals, word in parts if equals}
    if len(words) < len(pairs):
        raise CoherenceError("--label-word takes CLASS=WORD, once for each class, as in entailment=True")
    return words


def _parameter(pair: str) -> tuple[str, Any]:
    name, equals, value = map(str.strip, pair.partition("="))
    if not (name and equals):
        raise CoherenceError("--parameter takes NAME=JSON, as in seed=1 or reasoning_effort=low")
    try:
        return name, json.loads(value)
    except ValueError:
        if value.startswith(("{", "[")):
            raise CoherenceError(f"--parameter {name}: its value is not JSON") from None
        return name, value


_READERS: dict[str, Callable[[Any], Any]] = {
    "ways": lambda is_two_way: 2 if is_two_way else 3,
    "cache": lambda _: False,
    "chat": lambda _: False,
    "label_words": _label_words,
    "parameters": lambda pairs: dict(map(_parameter, pairs)),
}
