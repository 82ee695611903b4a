"""Print the table of docs/guides/questions.md: two readers on SQuAD 2.0.

python -m tools.experiments.questions dev-v2.0.json --out runs/
"""

import argparse
from pathlib import Path

import coherence

MODELS = (
    "deepset/tinyroberta-squad2",
    "distilbert/distilbert-base-cased-distilled-squad",
)
QUESTIONS, MOST_SENTENCES = 200, 6


def short_questions(data: coherence.Dataset) -> coherence.Dataset:
    short = [example for example in data if example.annotated and example.size <= MOST_SENTENCES]
    print(f"{data.name}: {len(short):,} of {len(data):,} questions have at most {MOST_SENTENCES} sentences")
    return coherence.read(data.with_examples(short), sample=QUESTIONS)


def row(name: str, run: coherence.Run) -> str:
    figures = run.to_dict()
    cells = [
        "{:.1f} [{:.1f}, {:.1f}]".format(*(100 * x for x in (figures[figure], *figures["intervals"][figure])))
        for figure in ("accuracy", "strict", "lenient")
    ]
    cells += [f"{100 * figures[figure]:.1f}" for figure in ("f1", "with_evidence", "without_evidence")]
    return f"| {' | '.join([name, *cells])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("squad")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    data = short_questions(coherence.read(options.squad))
    print(row("always abstain", coherence.score(data, lambda spans: [None] * len(spans))))
    for name, model in ((Path(model).name, model) for model in MODELS):
        run = coherence.score(data, model)
        run.save(options.out / name, overwrite=True)
        print(row(name, run), flush=True)


if __name__ == "__main__":
    main()
