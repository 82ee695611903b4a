"""How cost grows, at one and ten times the size of a job: `python -m tools.benchmarks.growth`."""

import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import coherence
from tools.measure import machine, measure

_SCORE = (
    "import coherence, json, sys; "
    "coherence.score(sys.argv[1], lambda spans: ['entailment'] * len(spans), **json.loads(sys.argv[2]))"
)


def write_texts(path: Path, examples: int, units: int) -> Path:
    with path.open("w") as file:
        for number in range(examples):
            texts = [f"Unit {unit} of text {number} has seven words." for unit in range(units - number % 40)]
            example = {"task": "entailment", "id": number, "units": texts, "hypothesis": "So."}
            print(json.dumps(example | {"label": "entailment", "evidence": [[3]]}), file=file)
    return path


def scoring(folder: Path, examples: int, units: int, **options: int) -> list[object]:
    return ["-c", _SCORE, write_texts(folder / "data.jsonl", examples, units), json.dumps(options)]


def tabulating(folder: Path, name: str, text: str) -> list[object]:
    run = coherence.score(write_texts(folder / "data.jsonl", 2, 6), lambda spans: ["entailment"] * len(spans))
    run.save(folder / "run")
    (folder / name).write_text(text)
    return ["-m", "coherence", "table", folder / name, "--row", f"Row 0={folder / 'run'}"]


def paper(tables: int) -> str:
    return "".join(
        "\\begin{table}\\begin{tabular}{lr}\nModel & Acc \\\\\n"
        f"Row {number} & 100.0 \\\\\n\\end{{tabular}}\\label{{t{number}}}\\end{{table}}\n"
        for number in range(tables)
    )


def wide_table(columns: int) -> str:
    header = ",".join(["Model", "Acc", *(f"Task {column}" for column in range(columns - 2))])
    return "\n".join([header, *(f"Row {row},100.0" + ",50.0" * (columns - 2) for row in range(20))]) + "\n"


JOBS: dict[str, tuple[tuple[int, int], Callable[[Path, int], list[object]]]] = {
    "examples of about 480 units, --max-spans 30": (
        (200, 2000),
        lambda f, n: scoring(f, n, 500, max_spans=30),
    ),
    "units in each of 40 examples, --max-spans 30 --window 250": (
        (1465, 14650),
        lambda f, n: scoring(f, 40, n, max_spans=30, window=250),
    ),
    "units in one example (ten times the spans), --window 40": (
        (158, 500),
        lambda f, n: scoring(f, 1, n, window=40),
    ),
    "LaTeX tables in a paper": ((1000, 10_000), lambda f, n: tabulating(f, "paper.tex", paper(n))),
    "columns in a CSV of 20 rows": ((1000, 10_000), lambda f, n: tabulating(f, "wide.csv", wide_table(n))),
}


def main() -> None:
    print(machine())
    for name, (sizes, command) in JOBS.items():
        for size in sizes:
            with TemporaryDirectory() as folder:
                cost = measure(*command(Path(folder), size))
            print(f"{size:,} {name}: {cost.seconds:.1f} s, {cost.megabytes:,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
