"""Run the experiments of docs/results/training.md, through the command line.

    python -m tools.experiments.training DATA OUT

DATA holds ce/ and art/ (the files of Storks and Chai's all_data/ConvEnt and all_data/ART), anli/ (ART as
released) and cb/cb_nli_feature.csv. What is already in OUT is kept, and a killed training resumes.
"""

import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from coherence.data.reader import read_examples
from coherence.io.output import write_records, writing
from coherence.schemas.examples import as_record
from tools.experiments.steps import parser_of
from tools.measure import machine

MINILM = "cross-encoder/nli-MiniLM2-L6-H768"
PROTOCOLS = ("stated", "emnlp2021")


class Setting(NamedTuple):
    base: str
    batch_size: int
    learning_rate: float | str
    """Or several, as a grid."""


def coherence(*arguments: object) -> None:
    words = list(map(str, arguments))
    print(f"\n$ coherence {shlex.join(words)}", flush=True)
    if subprocess.run([sys.executable, "-m", "coherence", *words], check=False).returncode:
        sys.exit(1)


class Experiments:
    def __init__(self, data: Path, out: Path) -> None:
        self.data, self.out = data, out
        self.ce_train, self.ce_dev = (data / f"ce/ConvEnt_{name}_resplit.json" for name in ("train", "dev"))
        self.ce = data / "ce/ConvEnt_test_annotation_merged2.json"
        self.art = data / "art/ART_test_rand200_annotation_merged2.json"

    def _train(self, name: str, data: Path, setting: Setting, *options: object) -> Path:
        if not (self.out / name / "training.json").exists():
            sizes = ("--batch-size", setting.batch_size, "--learning-rate", setting.learning_rate)
            coherence("train", data, "--model", setting.base, "--out", self.out / name, *sizes, *options)
        return self.out / name

    def _tables(self, data: Path, models: dict[str, Path | str]) -> None:
        for protocol in PROTOCOLS:
            rows = []
            for name, model in models.items():
                run = self.out / "runs" / f"{name}-{protocol}"
                if not (run / "run.json").exists():
                    coherence("score", data, "--model", model, "--protocol", protocol, "--out", run)
                rows.append(f"{name}={run}")
            coherence("table", "--intervals", *(part for row in rows for part in ("--row", row)))
            if rows[1:] and protocol == "stated":
                coherence("compare", *rows)

    def _on_ce(self, name: str, rates: float | str = 2e-5, *options: object) -> Path:
        shared = ("--dev", self.ce_dev, "--epochs", 4, "--truncate")
        return self._train(name, self.ce_train, Setting(MINILM, 8, rates), *shared, *options)

    def _unannotated_art(self) -> Path:
        """The annotated item `val_N` is line N of the released validation set."""
        annotated = {example.id for example in read_examples(self.art)}
        released = enumerate(read_examples(self.data / "anli/dev.jsonl"))
        with writing(path := self.out / "art-unannotated.jsonl") as file:
            write_records(file, (as_record(item) for n, item in released if f"val_{n}" not in annotated))
        return path

    def fine_tune(self) -> None:
        self._tables(self.ce, {"base": MINILM, "ce": self._on_ce("ce")})

    def invalidate(self) -> None:
        plain, forced = self._on_ce("ce"), self._on_ce("ce-invalidate", "2e-5,8e-5", "--invalidate")
        self._tables(self.ce, {"ce": plain, "ce-invalidate": forced})
        shuffles = [part for n in (1, 2, 3) for part in ("--only", f"shuffle-{n}")]
        for field in ((), ("--field", "premise"), ("--field", "hypothesis")):
            coherence("audit", "model", self.ce, "--model", forced, *shuffles, *field)

    def spans(self) -> None:
        shared = (
            self.ce,
            Setting(MINILM, 8, 2e-5),
            "--folds",
            5,
            "--group-by",
            "dialog_source",
            "--epochs",
            3,
        )
        plain = self._train("folds", *shared)
        taught = self._train("folds-spans", *shared, "--spans", "--sampling", "even")
        coherence("table", "--intervals", "--row", f"folds={plain}", "--row", f"folds-spans={taught}")
        coherence("compare", plain, taught)

    def stories(self) -> None:
        model = self._train("art", self._unannotated_art(), Setting(MINILM, 16, 2e-5), "--test", self.art)
        self._tables(self.art, {"art": model})

    def probe(self) -> None:
        features = ("--feature", "factive", "--feature", "environment")
        data = self.data / "cb/cb_nli_feature.csv"
        coherence("probe", data, "--model", MINILM, *features, "-o", self.out / "probe.png")
        coherence("probe", data, "--model", MINILM, *features, "--group-by", "Verb")


def main() -> None:
    names = ["fine-tune", "invalidate", "spans", "stories", "probe"]
    parser = parser_of(__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    print(machine())
    for name in options.only:
        getattr(Experiments(options.data, options.out), name.replace("-", "_"))()


if __name__ == "__main__":
    main()
