"""Small tables, a way to read one back, and a run with unparsed replies."""

import coherence
from tests.reporting.support import dialogues

SIMPLE = "Model,Accuracy\nBERT,80.0\nRoBERTa,90.0\n"


FILLED = (
    "Model,Accuracy,Strict Coherence,Lenient Coherence\n"
    "BERT,80.0,40.0 (-40.0),78.3 (-1.7)\nRoBERTa,90.0,70.0 (-20.0),90.0 (0.0)\n"
)


def file_name(style):
    return "results." + style.rpartition(".")[2]


def cells(markdown):
    """By its first cell, the other cells of each row."""
    lines = (line.strip("|").split("|") for line in markdown.splitlines() if line.startswith("|"))
    return {first.strip(): [cell.strip() for cell in rest] for first, *rest in lines}


def tabular(*lines, spec="lc"):
    return (
        f"\\begin{{tabular}}{{{spec}}}\n" + "".join(f"{line} \\\\\n" for line in lines) + "\\end{tabular}\n"
    )


def save_unparsed(folder):
    """Of two examples, with six spans each, the first gets no reply that could be parsed."""
    coherence.score(dialogues(2), lambda _: ["invalid"] * 6 + ["entailment"] * 6, cluster="id").save(folder)
    record = folder / "run.json"
    record.write_text(record.read_text().replace('"unparsed": 0', '"unparsed": 6'))
    return folder
