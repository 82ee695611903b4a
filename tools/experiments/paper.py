"""Repeat a row of Storks and Chai's (2021) table at full size, for docs/results/training.md.

    python -m tools.experiments.paper DATA OUT                       # RoBERTa-large + MNLI on CE
    python -m tools.experiments.paper DATA OUT --row art/RoBERTa

DATA holds ce/ and art/ (their all_data/ConvEnt and all_data/ART), and for ART anli/train.jsonl, as released.
What is already in OUT is kept, and a killed training resumes from its last epoch.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import transformers

import coherence
from coherence.reporting.entries import FIGURES
from coherence.reporting.numbers import interval, percent
from tools.experiments.steps import markdown, parser_of, scored, trained
from tools.measure import machine


class Row(NamedTuple):
    """The settings are in the names of the notebook's checkpoints, which count epochs from 0."""

    base: str
    batch_size: int
    learning_rate: float
    epochs: int
    published: tuple[float, float, float]
    """Accuracy, strict and lenient coherence."""


ROWS = {
    "ce/BERT": Row("google-bert/bert-large-uncased", 32, 7.5e-6, 8, (55.8, 28.5, 35.7)),
    "ce/RoBERTa": Row("FacebookAI/roberta-large", 32, 7.5e-6, 10, (70.9, 39.0, 47.5)),
    "ce/RoBERTa+MNLI": Row("FacebookAI/roberta-large-mnli", 32, 7.5e-6, 8, (78.5, 50.6, 58.2)),
    "ce/DeBERTa": Row("microsoft/deberta-large", 16, 1e-5, 10, (67.4, 37.2, 45.2)),
    "art/BERT": Row("google-bert/bert-large-uncased", 64, 5e-6, 9, (66.7, 42.3, 43.7)),
    "art/RoBERTa": Row("FacebookAI/roberta-large", 64, 2.5e-6, 5, (87.8, 55.0, 59.3)),
    "art/DeBERTa": Row("microsoft/deberta-large", 32, 1e-6, 9, (88.4, 59.8, 61.8)),
}
TRAIN = {"ce": ["ce/ConvEnt_train_resplit.json", "ce/ConvEnt_dev_resplit.json"], "art": ["anli/train.jsonl"]}
TEST = {
    "ce": "ce/ConvEnt_test_annotation_merged2.json",
    "art": "art/ART_test_rand200_annotation_merged2.json",
}
SEED, TOKENS = 22, 128


def without_head(base: str, folder: Path) -> str:
    """The notebook replaces both layers of MNLI's head, where `--new-head` would keep the hidden one."""
    if not (folder / "tokenizer.json").exists():
        transformers.AutoModel.from_pretrained(base).save_pretrained(folder)
        transformers.AutoTokenizer.from_pretrained(base).save_pretrained(folder)
    return str(folder)


def fine_tuned(row: Row, train: list[Path], folder: Path) -> Path:
    return trained(
        [example for path in train for example in coherence.read(path)],
        without_head(row.base, folder / "base"),
        folder / "model",
        batch_size=row.batch_size,
        learning_rate=row.learning_rate,
        epochs=row.epochs,
        schedule="constant",  # the notebook makes a schedule, and never steps it
        seeds=SEED,
        max_length=TOKENS,
        truncate=True,
        packed="deberta" not in row.base,
        batch_tokens=4096,
    )


def cells(run: coherence.Run, row: Row) -> Iterator[str]:
    """Only under the paper's own protocol can its figures be set against ours."""
    figures, is_comparable = run.to_dict(), run.record.settings.protocol == "emnlp2021"
    for name, published in zip(FIGURES, row.published, strict=True):
        bounds = figures["intervals"][name]
        is_outside = is_comparable and bounds and not bounds[0] <= published / 100 <= bounds[1]
        yield f"{percent(figures[name])} {interval(bounds)}{'*' if is_outside else ''}"


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--row", choices=list(ROWS), default="ce/RoBERTa+MNLI")
    options = parser.parse_args()
    row, task, folder = ROWS[options.row], options.row.partition("/")[0], options.out / options.row
    print(machine(), flush=True)
    model = fine_tuned(row, [options.data / name for name in TRAIN[task]], folder)
    test, lines = coherence.read(options.data / TEST[task]).examples, [["2021", *map(str, row.published)]]
    for protocol in ("emnlp2021", "stated"):
        lines.append([protocol, *cells(scored(test, model, folder / protocol, protocol=protocol), row)])
    print(
        markdown([options.row, *FIGURES], lines), "* The published figure is outside the interval.", sep="\n"
    )


if __name__ == "__main__":
    main()
