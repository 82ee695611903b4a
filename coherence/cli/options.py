"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

C = TypeVar("C", bound=Callable[..., None])
DATA_PANEL = "Reading the data"

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A file of examples, or a dataset: starter-dialogues, starter-stories, ce or art.",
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
        help="The language in which a plain file's premises are split into sentences.",
        show_default="en",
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


def in_panel(panel: str, help: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=help, rich_help_panel=panel, **more)


def takes(*kinds: type, only: Sequence[str] = ()) -> Callable[[C], C]:
    """Add the fields of these named tuples as options to a command that ends with `**flags`."""

    def add(command: C) -> C:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        for kind in kinds:
            fields = inspect.signature(kind).parameters.values()
            own += [p.replace(kind=p.KEYWORD_ONLY) for p in fields if not only or p.name in only]
            command.__annotations__ |= kind.__annotations__
        command.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
        return command

    return add


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set. The defaults of the rest are in `Settings`."""
    return {name: value for name, value in options.items() if value is not None}


def ways(two_way: bool | None) -> int | None:
    return None if two_way is None else 2 if two_way else 3
