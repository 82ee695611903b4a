"""Print the tables of docs/results/protocols.md: stated and subsets on the same examples.

python -m tools.experiments.protocols HOTPOT.json SCIFACT/claims_dev.jsonl OUT

A run that is already in OUT is not made again. No prediction is cached, so that the times are whole.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np

import coherence
from coherence.reporting.numbers import interval, percent
from coherence.scoring.pipeline import planned
from tools.measure import machine

READER, WRITER = "deepset/tinyroberta-squad2", "google/flan-t5-small"
NLI = ("cross-encoder/nli-MiniLM2-L6-H768", "cross-encoder/nli-deberta-v3-xsmall")
PROTOCOLS = ("stated", "subsets")
SAMPLE = 100


def short(data: coherence.Dataset) -> coherence.Dataset:
    """A seeded sample of the annotated texts that every model can read whole."""
    words = (sum(len(str(unit).split()) for unit in example.texts[0]) for example in data)
    kept = [
        e for e, length in zip(data, words, strict=True) if e.annotated and e.size <= 10 and length <= 250
    ]
    return coherence.read(data.with_examples(kept), sample=SAMPLE)


def timed(data: coherence.Dataset, model: str, folder: Path, **options: Any) -> tuple[coherence.Run, float]:
    """The run, and its processor seconds."""
    seconds = folder.with_name(f"{folder.name}.seconds")
    if not seconds.exists():
        start = time.process_time()
        run = coherence.score(data, model, cache=False, **options)
        taken = time.process_time() - start
        run.save(folder, overwrite=True)
        seconds.write_text(str(taken))
    return coherence.load_run(folder), float(seconds.read_text())


def rows(name: str, data: coherence.Dataset, model: str, out: Path, **options: Any) -> str:
    short_name, lines, verdicts = model.partition("/")[2], [], []
    for protocol in PROTOCOLS:
        run, seconds = timed(
            data, model, out / f"{name}-{short_name}-{protocol}", protocol=protocol, **options
        )
        assert run.by_example
        verdicts.append(run.by_example.values["strict"])
        figures = run.record.figures
        strict = f"{percent(figures.strict)} {interval(figures.intervals.strict)}"
        calls = f"{run.plan.number_asked:,}"
        lines.append(
            [protocol, calls, f"{seconds:.0f}", percent(figures.accuracy), strict, percent(figures.lenient)]
        )
    agree = f"{np.sum(verdicts[0] == verdicts[1])} of {len(verdicts[0])}"
    cells = [[name, short_name, *lines[0], ""], ["", "", *lines[1], agree]]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("hotpot", "scifact", "out"):
        parser.add_argument(name, type=Path)
    paths = parser.parse_args()
    whole = coherence.read(paths.hotpot)
    calls = [planned(whole, None, {"protocol": protocol})[0].number_asked for protocol in PROTOCOLS]
    print(machine())
    print(f"{len(whole)} questions with all their paragraphs: {calls[0]:,} calls against {calls[1]:,}")
    questions, claims = (
        short(coherence.read(paths.hotpot, context="supporting")),
        short(coherence.read(paths.scifact)),
    )
    coherence.score(questions, READER, limit=1, cache=False)  # so that no time includes the imports
    print("| data | model | protocol | calls | seconds | accuracy | strict | lenient | same verdict |")
    print("|---|---|---|--:|--:|--:|--:|--:|--:|")
    for name, data, models in (("HotpotQA", questions, (READER, WRITER)), ("SciFact", claims, NLI)):
        for model in models:
            print(rows(name, data, model, paths.out), flush=True)


if __name__ == "__main__":
    main()
