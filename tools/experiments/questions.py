"""Print the table of docs/guides/questions.md: three models on SQuAD 2.0 and HotpotQA.

python -m tools.experiments.questions dev-v2.0.json hotpot_dev_distractor_v1.json --out runs/
"""

import argparse
from pathlib import Path

import coherence

MODELS = (
    "deepset/tinyroberta-squad2",
    "distilbert/distilbert-base-cased-distilled-squad",
    "google/flan-t5-small",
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
    return " | ".join(
        ["", name, *cells, str(figures["failures"]["right_answer_without_evidence"]), ""]
    ).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("squad")
    parser.add_argument("hotpot")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    datasets = {
        "squad": coherence.read(options.squad),
        "hotpot": coherence.read(options.hotpot, context="supporting"),
    }
    for name, whole in datasets.items():
        data = short_questions(whole)
        print(row("always abstain", coherence.score(data, lambda spans: [None] * len(spans))))
        for model in MODELS:
            run = coherence.score(data, model)
            run.save(options.out / f"{name}-{Path(model).name}", overwrite=True)
            print(row(Path(model).name, run), flush=True)


if __name__ == "__main__":
    main()
