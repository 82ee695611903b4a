"""Arguments and options that several commands share."""

import inspect
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from typer import Argument, Option

from coherence.errors import CoherenceError

C = TypeVar("C", bound=Callable[..., None])
DATA_PANEL = "Reading the data"

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A file, or a dataset: starter-dialogues, starter-stories, starter-questions, ce or art.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Output = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Write here instead of printing.")
]
DataLabels = Annotated[
    str | None,
    Option(
        metavar="NAMES",
        help="The names of the file's labels 0, 1, ... in its own order; or pairs: SUPPORTS=entailment.",
        rich_help_panel=DATA_PANEL,
    ),
]
Columns = Annotated[
    str | None,
    Option(
        metavar="ROLES",
        help="What a table's columns hold, such as premise=context,hypothesis=claim,label=gold.",
        rich_help_panel=DATA_PANEL,
    ),
]
Language = Annotated[
    str | None,
    Option(
        metavar="CODE",
        help="For splitting sentences, and for an audit's lemmas and function words.",
        show_default="en",
        rich_help_panel=DATA_PANEL,
    ),
]
Encoding = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The encoding of a text file, such as cp1252 or utf-16.",
        show_default="utf-8",
        rich_help_panel=DATA_PANEL,
    ),
]
Context = Annotated[
    str | None,
    Option(
        metavar="WHICH",
        help="The paragraphs of a multi-hop question to keep: all or supporting.",
        show_default="all",
        rich_help_panel=DATA_PANEL,
    ),
]
Units = Annotated[
    str | None,
    Option(
        metavar="KIND",
        help="The units of a multi-hop question: sentences or paragraphs.",
        show_default="those of its evidence",
        rich_help_panel=DATA_PANEL,
    ),
]
Template = Annotated[
    str | None,
    Option(
        help="How a turn is written.", show_default="Speaker{speaker}: {text}", rich_help_panel=DATA_PANEL
    ),
]
AllSpans = Annotated[
    bool,
    Option("--all-spans", help="Include every span of unannotated examples.", rich_help_panel=DATA_PANEL),
]
FullSet = Annotated[
    str | None,
    Option(
        metavar="FILE",
        help="The larger set that DATA was drawn from, for the accuracy in brackets.",
        rich_help_panel=DATA_PANEL,
    ),
]
MaxSpans = Annotated[
    int | None,
    Option(
        metavar="N", help="Score a sample of about N spans of each example.", rich_help_panel="Long texts"
    ),
]
Window = Annotated[
    int | None,
    Option(metavar="WORDS", help="Read longer spans in overlapping windows.", rich_help_panel="Long texts"),
]
Seed = Annotated[int | None, Option(help="Seeds whatever is random.", show_default="0")]
TwoWay = Annotated[
    bool | None,
    Option(
        "--two-way/--three-way",
        help="Read entailment data so, whatever its labels.",
        show_default=False,
        rich_help_panel=DATA_PANEL,
    ),
]


Many = list[str] | None
Threshold = Annotated[
    float | None,
    Option(
        metavar="R",
        help="For stories, fix ρ. For two-way entailment, the least probability that counts as entailed.",
        rich_help_panel="Figures",
    ),
]
Match = Annotated[
    str | None,
    Option(
        metavar="RULE",
        help="When the answer to a question is right: exact, or f1 for a token F1 of 0.5 or more.",
        show_default="exact",
        rich_help_panel="Figures",
    ),
]


class FileFlags(NamedTuple):
    columns: Columns = None
    data_labels: DataLabels = None
    language: Language = None
    encoding: Encoding = None
    context: Context = None
    units: Units = None


class SpanFlags(NamedTuple):
    template: Template = None
    all_spans: AllSpans = False
    full_set: FullSet = None
    two_way: TwoWay = None
    max_spans: MaxSpans = None
    window: Window = None
    seed: Seed = None


Where = Annotated[
    Many, Option(metavar="COLUMN=VALUE", help="Take only these rows. Repeatable.", rich_help_panel=DATA_PANEL)
]


class SubsetFlags(NamedTuple):
    where: Where = None
    sample: Annotated[
        int | None, Option(metavar="N", help="Take N examples, drawn by --seed.", rich_help_panel=DATA_PANEL)
    ] = None
    limit: Annotated[
        int | None, Option(metavar="N", help="Take the first N examples.", rich_help_panel=DATA_PANEL)
    ] = None


class RowFlags(NamedTuple):
    where: Where = None
    two_way: TwoWay = None
    seed: Seed = None


def in_panel(panel: str, help: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=help, rich_help_panel=panel, **more)


def takes(*kinds: type, only: Sequence[str] = ()) -> Callable[[C], C]:
    """Add the fields of these named tuples as options to a command that ends with `**flags`."""

    def with_flags(command: C) -> C:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        for kind in kinds:
            fields = inspect.signature(kind).parameters.values()
            own += [p.replace(kind=p.KEYWORD_ONLY) for p in fields if not only or p.name in only]
            command.__annotations__ |= kind.__annotations__
        command.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
        return command

    return with_flags


def keywords(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that the user gave, as keyword arguments of the public functions, which have the defaults."""
    given = {name: value for name, value in flags.items() if value not in (None, [], ())}
    if "two_way" in given:
        given["ways"] = 2 if given.pop("two_way") else 3
    for name in ("cache", "chat"):
        if given.pop(f"no_{name}", False):
            given[name] = False
    if pairs := [pair.partition("=") for pair in given.pop("label_word", ())]:
        given["label_words"] = {name.strip(): word.strip() for name, equals, word in pairs if equals}
        if len(given["label_words"]) < len(pairs):
            raise CoherenceError("--label-word takes CLASS=WORD, once for each class, as in entailment=True")
    if "parameter" in given:
        given["parameters"] = dict(map(_parameter, given.pop("parameter")))
    return given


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
