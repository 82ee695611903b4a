"""Plant shortcuts and see which figures notice them, for docs/results/shortcuts.md.

    python -m tools.experiments.shortcuts DATA OUT

DATA holds squad2/dev-v2.0.json, as released. What is already in OUT is kept.
"""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any, get_args

import pandas as pd

import coherence
from coherence.options.training import Sampling
from coherence.reporting.charts import render
from coherence.reporting.numbers import percent
from tools.experiments.planted import Place, Record, pairs, planted
from tools.experiments.shortcut_chart import chart
from tools.experiments.squad import by_article
from tools.experiments.steps import markdown, parser_of, scored, trained
from tools.measure import machine

BASE = "cross-encoder/ms-marco-TinyBERT-L2-v2"
RECIPE: dict[str, Any] = {
    "epochs": 1,
    "learning_rate": 6e-4,
    "batch_size": 16,
    "packed": True,
    "batch_tokens": 4096,
}
AGREEMENTS = (0.5, 0.75, 0.9, 1.0)
"""How often the cue agrees with the label in training."""
WITH_SPANS = [("outside", 0.9, sampling) for sampling in get_args(Sampling)]
"""Whether span supervision undoes a shortcut."""
PROTOCOLS = ("stated", "subsets")
FIGURES = {
    "accuracy": "Accuracy",
    "stated strict": "Strict, `stated`",
    "stated lenient": "Lenient, `stated`",
    "subsets strict": "Strict, `subsets`",
    "subsets lenient": "Lenient, `subsets`",
    "comprehensiveness": "Comprehensiveness",
    "stated delta": "Δ of strict, `stated`",
    "stated tuned": "Strict at a cross-validated threshold, `stated`",
}


def measured(model: Path, examples: Sequence[Record], place: Place, folder: Path) -> dict[str, Any]:
    """The figures where the cue always agrees with the label, and the accuracy where it never does."""
    agreeing, broken = (planted(examples, place, agreement) for agreement in (1, 0))
    runs = {
        protocol: scored(agreeing, model, folder / protocol, protocol=protocol, cluster="passage")
        for protocol in PROTOCOLS
    }
    labels_only = [example | {"evidence": None} for example in broken]
    found: dict[str, Any] = {
        "broken": scored(labels_only, model, folder / "broken").record.figures.accuracy_all
    }
    for protocol, run in runs.items():
        figures, explained = run.to_dict(), coherence.explain(run).to_dict()
        found |= {name: figures[name] for name in ("accuracy", "comprehensiveness") if name in figures}
        found |= {f"{protocol} {name}": figures[name] for name in ("strict", "lenient")}
        found[f"{protocol} causes"] = " + ".join(explained["causes"]) or "none"
        found[f"{protocol} tuned"] = explained["threshold"]["cross_validated"]["strict"]
    return found | {"stated delta": found["stated strict"] - found["accuracy"]}


def by_strength(models: pd.DataFrame) -> str:
    def causes(named: "pd.Series[str]") -> str:
        return ", ".join(f"{cause} ({times})" for cause, times in Counter(named).most_common())

    return markdown(
        ["cue", "agrees (%)", "accuracy, broken", *FIGURES.values(), *PROTOCOLS],
        (
            [str(place), f"{agreement:.0%}"[:-1], *map(percent, seeds[["broken", *FIGURES]].mean())]
            + [causes(seeds[f"{protocol} causes"]) for protocol in PROTOCOLS]
            for (place, agreement), seeds in models.groupby(["place", "agreement"], sort=False)
        ),
    )


def rank_correlations(models: pd.DataFrame) -> str:
    groups = dict(list(models.groupby("place", sort=False)))
    groups |= {"question and outside": models[models.place != "inside"], "all": models}
    return markdown(
        ["Spearman's ρ with accuracy on the broken set", *map(str, groups)],
        (
            [title, *(f"{one[name].corr(one.broken, method='spearman'):.2f}" for one in groups.values())]
            for name, title in FIGURES.items()
        ),
    )


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--on", choices=["dev", "test"], default="test", help="try settings on dev only")
    options = parser.parse_args()
    logging.getLogger("coherence").setLevel(logging.ERROR)
    splits = {role: list(chain(*pairs(questions))) for role, questions in by_article(options.data).items()}
    print(machine(), {role: len(examples) for role, examples in splits.items()}, flush=True)
    rows = []
    trials = [*product(get_args(Place), AGREEMENTS, [None]), *WITH_SPANS]
    for seed, (place, agreement, sampling) in product(options.seeds, trials):
        folder = options.out / (f"{place}-{agreement}-{seed}" + (f"-{sampling}" if sampling else ""))
        examples = planted(splits["train"], place, agreement, seed)
        recipe = RECIPE | ({"spans": True, "sampling": sampling} if sampling else {})
        model = trained(examples, BASE, folder / "model", seeds=seed, **recipe)
        figures = measured(model, splits[options.on], place, folder / options.on)
        rows.append({"place": place, "agreement": agreement, "sampling": sampling, **figures})
    models = pd.DataFrame(rows)
    plain = models[models.sampling.isna()]
    print(by_strength(plain), rank_correlations(plain), sep="\n")
    for name, taught in models.groupby("sampling"):
        print(f"With --spans --sampling {name!s}:", by_strength(taught), sep="\n")
    (options.out / "shortcuts.png").write_bytes(render(partial(chart, plain), ["png"])["png"])


if __name__ == "__main__":
    main()
