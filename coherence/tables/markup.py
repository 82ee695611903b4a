"""How each format writes text, bold, and a table of its own."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import TypeAlias

from pylatexenc.latexencode import unicode_to_latex
from rich.cells import cell_len

from coherence.reporting.display import printable

RowGroup: TypeAlias = Sequence[Sequence[str]]
"""Rows that belong together: the headings, the baselines or the systems."""
ColumnGroups: TypeAlias = Mapping[str, int]
"""By its name, the number of columns in each group. They follow the column of names."""
HIGHER, LOWER = "⇑", "⇓"
"""Our marks of significance. Authors seldom use these, so theirs can be told from ours."""


class Markup:
    """Plain text, on which the other formats build."""

    dash = "-"
    has_bold = False

    def escape(self, text: str) -> str:
        """Escape a user's text, so that it is shown as it was typed."""
        return printable(text)

    def symbols(self, text: str) -> str:
        """Write Δ, ±, ≤ and the like in this format. For our own text, which needs no other escaping."""
        return text

    def number(self, digits: str, *, math: bool) -> str:
        return digits

    def code(self, text: str) -> str:
        return text

    def heading(self, name: str, *, delta: bool, percent: bool) -> str:
        units = "; ".join(["Δ"] * delta + ["%"] * percent)
        return self.symbols(f"{name} ({units})" if units else name)

    def stacked(self, words: Sequence[str]) -> str:
        """A heading that is as narrow as the format allows."""
        return " ".join(words)

    def bold(self, text: str) -> str:
        return text

    def is_bold(self, source: str) -> bool:
        return False

    def without_bold(self, source: str) -> str:
        return source

    def without_arrows(self, source: str) -> str:
        """Without our marks of significance, which are ours only as we spell them."""
        return source.replace(self.symbols(HIGHER), "").replace(self.symbols(LOWER), "")

    def table(self, blocks: Sequence[RowGroup]) -> str:
        raise NotImplementedError

    def grouped_table(self, blocks: Sequence[RowGroup], groups: ColumnGroups) -> str:
        """With one row of headings, each has its group's name."""
        ((first, *headings),), *body = blocks
        names = (self.escape(name) for name, columns in groups.items() for _ in range(columns))
        return self.table([[[first, *map(" ".join, zip(names, headings, strict=True))]], *body])


class Delimited(Markup):
    def __init__(self, separator: str) -> None:
        self.separator = separator

    def escape(self, text: str) -> str:
        text = super().escape(text)
        # Spreadsheets run a cell that starts so, also after a separator other than the one we wrote.
        return re.sub(r'(^|[,;] *)(?="*[-=+@])', r"\1'", text)

    def heading(self, name: str, *, delta: bool, percent: bool) -> str:
        return name  # programs read these, and Excel garbles Δ in a file with no byte-order mark

    def table(self, blocks: Sequence[RowGroup]) -> str:
        file = io.StringIO()
        writer = csv.writer(file, delimiter=self.separator, lineterminator="\n")
        writer.writerows(row for block in blocks for row in block)
        return file.getvalue()


class Markdown(Markup):
    has_bold = True

    def escape(self, text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", super().escape(text))

    def code(self, text: str) -> str:
        return f"`{text}`"

    def bold(self, text: str) -> str:
        return f"**{text}**"

    def is_bold(self, source: str) -> bool:
        return source.startswith(("**", "__"))

    def without_bold(self, source: str) -> str:
        return re.sub(r"(\*\*|__)(.+?)\1", r"\2", source)

    def table(self, blocks: Sequence[RowGroup]) -> str:
        head, *body = _padded([row for block in blocks for row in block])
        rule = ["-" * cell_len(head[0]), *("-" * (cell_len(text) - 1) + ":" for text in head[1:])]
        return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *body))


class Latex(Markup):
    dash = "--"
    has_bold = True
    _SYMBOLS = str.maketrans(
        {
            "%": r"\%",
            "Δ": r"$\Delta$",
            "±": r"$\pm$",
            "≤": r"${\leq}$",
            "≈": r"${\approx}$",
            "†": r"$^\dagger$",
            "‡": r"$^\ddagger$",
            "§": r"$^\S$",
            "¶": r"$^\P$",
            HIGHER: r"\textsuperscript{$\Uparrow$}",  # unlike $^x$, these may stand in a formula too
            LOWER: r"\textsuperscript{$\Downarrow$}",
        }
    )

    def escape(self, text: str) -> str:
        escaped: str = unicode_to_latex(super().escape(text), unknown_char_warning=False)
        escaped = re.sub("-(?=-)", "-{}", escaped.replace("|", r"{\textbar}"))
        # At the start of a row, these would be read as an argument of the \\ or the rule before it.
        return "{}" + escaped if escaped.startswith(("[", "*")) else escaped

    def symbols(self, text: str) -> str:
        return text.translate(self._SYMBOLS)

    def number(self, digits: str, *, math: bool) -> str:
        return f"${digits.replace(',', '{,}')}$" if math else digits

    def code(self, text: str) -> str:
        return r"\texttt{" + r"|\allowbreak ".join(map(self.escape, text.split("|"))) + "}"

    def stacked(self, words: Sequence[str]) -> str:
        return r"\shortstack{\strut " + r"\\".join(words) + "}" if words[1:] else words[0]

    def bold(self, text: str) -> str:
        return rf"\textbf{{\boldmath {text}}}" if "$" in text else rf"\textbf{{{text}}}"

    def is_bold(self, source: str) -> bool:
        return bool(re.search(r"\\(textbf|mathbf|bf|bfseries)\b", source))

    def without_bold(self, source: str) -> str:
        source = re.sub(r"\\bf(?:series)?\b\s*", "", source)
        return re.sub(r"\\(?:text|math)bf\{(?:\\boldmath )?((?:[^{}]|\{[^{}]*\})*)\}", r"\1", source)

    def table(self, blocks: Sequence[RowGroup]) -> str:
        rows = iter(_padded([row for block in blocks for row in block]))
        parts = ["".join(f"{' & '.join(next(rows))} \\\\\n" for _ in block) for block in blocks]
        spec, body = "l" + "r" * (len(blocks[0][0]) - 1), "\\midrule\n".join(parts)
        return f"\\begin{{tabular}}{{{spec}}}\n\\toprule\n{body}\\bottomrule\n\\end{{tabular}}\n"

    def grouped_table(self, blocks: Sequence[RowGroup], groups: ColumnGroups) -> str:
        names = "".join(rf" & \multicolumn{{{n}}}{{c}}{{{self.escape(name)}}}" for name, n in groups.items())
        edges = pairwise(accumulate(groups.values(), initial=1))
        rules = " ".join(rf"\cmidrule(lr){{{before + 1}-{last}}}" for before, last in edges)
        return self.table(blocks).replace("\\toprule\n", f"\\toprule\n{names} \\\\\n{rules}\n", 1)


def _padded(rows: RowGroup) -> list[list[str]]:
    """Pad each column to one width, so that the source is aligned too."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [[pad(text, widths[i], right=i > 0) for i, text in enumerate(row)] for row in rows]


def pad(text: str, width: int, *, right: bool) -> str:
    spaces = " " * (width - cell_len(text))
    return spaces + text if right else text + spaces
