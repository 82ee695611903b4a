"""The pages of docs/reference, from the commands' help, the functions' docstrings and the options."""

import inspect
import re
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from typer.main import get_command

import coherence
from coherence.cli.commands import app
from coherence.cli.flags import flag_for
from coherence.options import keywords
from coherence.options.base import Keyword

_WRITTEN = "<!-- Written by `python -m tools.generate`. -->"


def _topics() -> dict[str, dict[str, Keyword]]:
    topics: dict[str, dict[str, Keyword]] = {}
    for name, options in vars(keywords).items():
        for key, keyword in options.items() if name.endswith("Keywords") else ():
            if not keyword.about.internal:
                topics.setdefault(keyword.topic, {}).setdefault(key, keyword)
    return topics


def _table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _plain(help: str) -> str:
    """Help as Markdown: what is already code stays, and nothing else is taken for markup."""
    return re.sub(
        r"`[^`]*`|[\\<*_]", lambda m: m[0] if m[0][0] == "`" else f"\\{m[0]}", " ".join(help.split())
    )


def _links(taken: Iterable[tuple[str, str]], *, as_flags: bool) -> str:
    """Each topic, with those of its options that are taken, unless all are."""
    by_topic: dict[str, list[str]] = {}
    for topic, name in taken:
        by_topic.setdefault(topic, []).append(name)
    links = []
    for topic, names in by_topic.items():
        some = ", ".join(f"`{flag_for(name) if as_flags else name}`" for name in names)
        link = f"[{topic.lower()}](options.md#{re.sub('[^a-z -]', '', topic.lower()).replace(' ', '-')})"
        links.append(link if set(names) >= _topics()[topic].keys() else f"{link} ({some})")
    return f"Options: {'; '.join(links)}." if links else ""


def _options() -> Iterator[str]:
    yield "# Options"
    yield (
        "The options that [commands](commands.md) take as flags, and [functions](functions.md) as keywords. "
        "A keyword is its flag with `_` for `-`, unless another is given in brackets. `--no-x` is `x=False`."
    )
    flags = {
        (parameter.rich_help_panel, parameter.name): parameter
        for _, command in reversed([*_commands(get_command(app), "")])
        for parameter in command.params
    }
    for topic, options in _topics().items():
        rows = []
        for name, keyword in options.items():
            flag = flags.get((topic, name))
            spelt = f"`{_usage(flag)}`" if flag else ""
            if flag is None or flag_for(name) != f"--{name.replace('_', '-')}":
                spelt += f" (`{name}=`)"
            help = flag.help if flag else keyword.field.description or ""
            rows.append([spelt.strip(), _plain(help), _plain(keyword.default_in_words)])
        yield f"## {topic}"
        yield _table(["flag", "what it does", "default"], rows)


def _commands(command: Any, path: str) -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        yield path.strip(), command
    for name, child in getattr(command, "commands", {}).items():
        yield from _commands(child, f"{path} {name}")


def _usage(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return str(parameter.metavar or parameter.name.upper()).strip("[]")
    flag = "/".join([parameter.opts[0], *parameter.secondary_opts])
    return flag if parameter.is_flag else f"{flag} {parameter.metavar or parameter.name.upper()}"


def _command_page() -> Iterator[str]:
    yield "# Commands"
    yield (
        "`coherence COMMAND --help` gives the same. `--out` may be written `-o` or `--output`, and replaces "
        "a file only with `--overwrite`. `--json` prints one JSON object."
    )
    topics = _topics()
    for path, command in _commands(get_command(app), ""):
        shared = [p for p in command.params if p.name in topics.get(p.rich_help_panel, ())]
        own = [p for p in command.params if p not in shared]
        usage = [_usage(p) if p.required else f"[{_usage(p)}]" for p in own]
        described = [p for p in own if p.help and p.name not in ("json", "overwrite")]
        yield f"## {path}"
        yield f"```text\ncoherence {' '.join([path, *usage])}\n```"
        yield _plain(command.help)
        yield "\n".join(f"- `{_usage(p)}`: {_plain(p.help)}" for p in described)
        yield _links(((p.rich_help_panel, p.name) for p in shared), as_flags=True)


def _function_page() -> Iterator[str]:
    yield "# Functions"
    yield "All are in `coherence`. [Python](../guides/python.md) says what they take and return."
    for name in coherence.__all__:
        if not inspect.isfunction(function := inspect.unwrap(getattr(coherence, name))):
            continue
        signature = inspect.signature(function)
        bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
        rest = [p.annotation for p in signature.parameters.values() if p.kind is p.VAR_KEYWORD]
        taken: dict[str, Keyword] = get_args(rest[0])[0] if rest else {}
        yield f"## {name}"
        yield f"```text\ncoherence.{name}{inspect.Signature(bare)}\n```"
        yield (inspect.getdoc(function) or "").partition(">>>")[0].strip()
        yield _links(((k.topic, key) for key, k in taken.items() if not k.about.internal), as_flags=False)


def pages() -> dict[str, str]:
    made = {"commands": _command_page(), "functions": _function_page(), "options": _options()}
    return {name: "\n\n".join([_WRITTEN, *filter(None, parts)]) + "\n" for name, parts in made.items()}
