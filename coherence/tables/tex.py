r"""Just enough of TeX's syntax to find a table, its labels and its cells, and to read their text.

pylatexenc turns a cell into text, but does not find the groups: it reads what stands in one, and so loses
its end in `>{$}c<{$}` or `\newcommand{\bt}{\begin{tabular}}`.
"""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from pylatexenc.latex2text import LatexNodes2Text

from coherence.errors import CoherenceError
from coherence.tables.layout import LINE_END

_HIDDEN = re.compile(
    r"""(?P<address>\\(?:url|href)\{)[^{}]*
    | (?P<hidden> %[^\r\n]*
        | \\begin\{(?P<name>verbatim\*?|Verbatim|lstlisting|minted|comment)\}.*?\\end\{(?P=name)\}
        | \\end\{document\}.*
        | (?<![^\r\n])\\endinput\b.*
        | \\iffalse\b.*?\\(?:fi|else)\b )
    | (?P<verbatim>\\verb\*?(?P<fence>[^a-zA-Z\s])[^\r\n]*?(?P=fence))
    | \\.""",
    re.DOTALL | re.VERBOSE,
)
_BRACKET = re.compile(r"\\.|[{}\[\]()]", re.DOTALL)
_SPACE = re.compile(r"\s*")
_COMMAND = re.compile(r"\\([a-zA-Z]+)\*?|\\.", re.DOTALL)
_DEFINITION = re.compile(
    r"""\\(?:(?:new|renew|provide)command\*?|DeclareRobustCommand\*?|[gex]?def)\s*\{?\\(?P<name>[a-zA-Z]+)\}?\s*
    (?:(?P<parameters>(?:\#\d)+) | \[(?P<count>\d)\]\s*(?:\[(?P<default>[^\[\]]*)\])?)?\s*(?=\{)""",
    re.VERBOSE,
)
_ALIAS = re.compile(r"\\let\s*\\([a-zA-Z]+)\s*=?\s*(\\[a-zA-Z]+)")
INPUT = re.compile(
    r"""\\(?P<command>input|include|InputIfFileExists|subfile|(?:sub)?(?:import|inputfrom|includefrom))\*?
    (?:\s*\{(?P<first>[^{}]*)\} (?:\s*\{(?P<second>[^{}]*)\})? | [ \t]+(?P<bare>[^\s{}\\]+))""",
    re.VERBOSE,
)
_LONGEST_CELL = 10_000
_CLOSING = {"{": "}", "[": "]", "(": ")"}

_HIDDEN_ARGUMENTS = (
    dict.fromkeys(("footnotemark", "xspace", "boldmath", "strut"), 0)
    | dict.fromkeys(("footnote", "tnote", "textsuperscript", "label", "href", "phantom", "hphantom"), 1)
    | dict.fromkeys(("color", "cellcolor", "textcolor", "colorbox", "hspace", "vspace"), 1)
    | dict.fromkeys(("rotatebox", "raisebox", "scalebox", "parbox", "multirowcell"), 1)
    | dict.fromkeys(("multirow", "resizebox", "rule"), 2)
)
"""Commands, and how many of their first arguments are not shown as text."""
_WRAPPERS = ("makecell", "thead", "shortstack", "mbox", "textsc", "texttt", "textsf", "num", "tablenum")
_TO_TEXT = LatexNodes2Text()


class Extent(NamedTuple):
    """What stands between a pair of brackets. The closing one is at `end`."""

    start: int
    end: int


def without_comments(source: str) -> str:
    """The source with whatever TeX would not read as code blanked out. Every offset stays."""

    def blank(found: re.Match[str]) -> str:
        if found["address"]:
            return found["address"].ljust(len(found[0]), "x")
        if found["verbatim"]:
            return re.sub(r"[\\&{}%$]", "?", "~" * 5 + found[0][5:]).replace(found["fence"], "~")
        return re.sub(r"[^\r\n]", " ", found[0]) if found["hidden"] else found[0]

    return _HIDDEN.sub(blank, source)


@lru_cache(maxsize=1)
def _line_starts(code: str) -> list[int]:
    return [found.end() for found in LINE_END.finditer(code)]


def line_of(code: str, offset: int) -> int:
    return bisect_right(_line_starts(code), offset) + 1


def skip_space(code: str, at: int) -> int:
    found = _SPACE.match(code, at)
    return found.end() if found else at


def group(code: str, at: int, opening: str = "{") -> Extent | None:
    """The argument that comes next, if it opens with that bracket."""
    at = skip_space(code, at)
    if not code.startswith(opening, at):
        return None
    depth = 0
    for found in _BRACKET.finditer(code, at + 1):
        if found[0] == _CLOSING[opening] and depth == 0:
            return Extent(at + 1, found.start())
        depth += {"{": 1, "}": -1}.get(found[0], 0)
    raise CoherenceError(f"the {opening} on line {line_of(code, at)} is never closed")


def arguments(code: str, at: int, count: int) -> tuple[list[Extent], int]:
    """The next arguments in braces, passing over optional ones, and where they end."""
    found: list[Extent] = []
    while len(found) < count:
        if optional := group(code, at, "[") or group(code, at, "("):
            at = optional.end + 1
        elif braced := group(code, at):
            found.append(braced)
            at = braced.end + 1
        elif (at := skip_space(code, at)) < len(code):  # one token needs no braces: \multirow{2}*{...}
            command = _COMMAND.match(code, at)
            found.append(Extent(at, at := command.end() if command else at + 1))
        else:
            break
    return found, at


class Macro(NamedTuple):
    body: str
    parameters: int = 0
    default: str | None = None
    """Of a first parameter that is optional."""


def definitions(code: str) -> dict[str, Macro]:
    r"""The document's own commands, such as `\newcommand{\ours}{Our model}` or `\def\b#1{\textbf{#1}}`."""
    macros = {name: Macro(other + " ") for name, other in _ALIAS.findall(code)}
    for found in _DEFINITION.finditer(code):
        if body := group(code, found.end()):
            parameters = int(found["count"] or (found["parameters"] or "").count("#"))
            macros[found["name"]] = Macro(code[body.start : body.end], parameters, found["default"])
    return macros


def expanded(code: str, macros: Mapping[str, Macro]) -> str:
    parts, at = [], 0
    while found := _COMMAND.search(code, at):
        if (macro := macros.get(found[1])) is None:
            parts.append(code[at : found.end()])
            at = found.end()
            continue
        given, end = list[str](), found.end()
        if macro.default is not None:
            optional = group(code, end, "[")
            given, end = ([code[slice(*optional)]], optional.end + 1) if optional else ([macro.default], end)
        places, end = arguments(code, end, macro.parameters - len(given))
        values = {
            f"#{number}": text for number, text in enumerate([*given, *(code[slice(*p)] for p in places)], 1)
        }
        parts += [
            code[at : found.start()],
            *(values.get(part, part) for part in re.split(r"(#\d)", macro.body)),
        ]
        at = end
    return "".join([*parts, code[at:]])


def plain(code: str, macros: Mapping[str, Macro]) -> str:
    """What a cell says, without its markup, citations and footnote marks."""
    if re.search(r"[\\{$~]|--", code):
        for _ in range(3):  # a definition may use another
            with suppress(CoherenceError):  # an argument is never closed
                code = expanded(code, macros) if len(code) < _LONGEST_CELL else code
        code = re.sub(r"\\(?:begin\{tabular\}(?:\[.\])?\{(?:[^{}]|\{[^{}]*\})*\}|end\{tabular\})", " ", code)
        code = re.sub(r"\^(?:\{[^{}\d]*\}|\\[a-zA-Z]+|\*)", "", _without_hidden_arguments(code))
        with suppress(LookupError):  # pylatexenc's answer to a command that lacks an argument
            code = _TO_TEXT.latex_to_text(code)
    return " ".join(code.split())


def _without_hidden_arguments(code: str) -> str:
    parts, at = [], 0
    while found := _COMMAND.search(code, at):
        name = found[1] or ""
        hidden = 1 if "cite" in name else 0 if name in _WRAPPERS else _HIDDEN_ARGUMENTS.get(name)
        if hidden is None:
            parts.append(code[at : found.end()])
            at = found.end()
            continue
        parts.append(code[at : found.start()] + "{}")
        at = arguments(code, found.end(), hidden)[1]
        if "cite" not in name and (optional := group(code, at, "[")):
            at = optional.end + 1
    return "".join([*parts, code[at:]])


_ENVIRONMENT = re.compile(r"\\(begin|end)\s*\{([^{}]*)\}|\\.", re.DOTALL)
_FLOAT = re.compile(r"(?<!threepart)table|minipage|figure|xltabular")
_LABEL = re.compile(r"\\label\s*\{([^{}]*)\}")


class Environment(NamedTuple):
    name: str
    start: int
    end: int


def find_environments(code: str) -> tuple[list[Environment], dict[str, list[int]]]:
    """The closed environments in order, and the offsets of the unclosed ones by name."""
    closed, opened = [], dict[str, list[int]]()
    for found in _ENVIRONMENT.finditer(code):
        if found[1] == "begin":
            opened.setdefault(found[2], []).append(found.end())
        elif found[1] and opened.get(found[2]):
            closed.append(Environment(found[2], opened[found[2]].pop(), found.start()))
    return sorted(closed, key=lambda environment: environment.start), opened


def float_labels(
    code: str, places: Sequence[Environment], outer_labels: list[str] | None
) -> dict[Environment, list[str]]:
    r"""For each place in a float, the labels of the floats around it, but not of a subtable beside it.

    `outer_labels` are those of the float whose `\input` takes this file in, if there is one.
    """
    labels: dict[Environment, list[str]] = {place: [] for place in places if _FLOAT.search(place.name)}
    around: list[Environment] = []
    if outer_labels is not None:
        around.append(Environment("table", 0, len(code)))
        labels[around[0]] = list(outer_labels)
    commands = [Environment(found[1].strip(), *found.span()) for found in _LABEL.finditer(code)]
    floats_around: dict[Environment, list[Environment]] = {}
    for item, is_label in sorted(
        [*((place, False) for place in places), *((label, True) for label in commands)],
        key=lambda pair: (pair[0].start, pair[1]),
    ):
        around = [outer for outer in around if item.start <= outer.end]
        if not is_label:
            floats_around[item] = around = around + [item] * (item in labels)
        elif around:
            labels[around[-1]].append(item.name)
    return {
        place: [label for outer in floats[::-1] for label in labels[outer]]
        for place, floats in floats_around.items()
        if floats
    }
