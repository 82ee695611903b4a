"""Register commands. A flag takes its value once, and `--help` shows no type beside one that has none."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from typer import Typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_command

from coherence.errors import CoherenceError


def _with_bare_flags(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The parser would keep only the last of `--model A --model B`."""
        *_, given = self.make_parser(ctx).parse_args(args=list(args))
        for parameter, times in Counter(given).items():
            takes_one = not (
                parameter.multiple or (getattr(parameter, "is_flag", False) and not parameter.secondary_opts)
            )
            if times > 1 and takes_one:
                flag = "/".join([parameter.opts[0], *parameter.secondary_opts])
                raise CoherenceError(
                    f"{flag} is given {times} times, and takes one value; run the command once for each"
                )
        return super().parse_args(ctx, args)


class CommandGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


app = Typer(cls=CommandGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def add(group: Typer, panel: str | None, *commands: Callable[..., None]) -> None:
    for command in commands:
        group.command(cls=Command, rich_help_panel=panel)(command)


@cache
def known_flags() -> frozenset[str]:
    def within(command: Any) -> Iterator[str]:
        yield from (
            flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)
        )
        for child in getattr(command, "commands", {}).values():
            yield from within(child)

    return frozenset(within(get_command(app)))
