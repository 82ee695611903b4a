"""How often `explain` names a simulated model's fault alone.

python -m tools.experiments.simulated_faults DATA
"""

import logging
from collections import Counter
from importlib import import_module

import typer

import coherence


def main(data: str, seeds: int = 20) -> None:
    """`data` is annotated two-way entailment."""
    logging.getLogger("coherence").setLevel(logging.ERROR)
    simulated = import_module("tests.reporting.simulated")
    dataset = coherence.read(data)
    examples = dataset.to_dict()["examples"]
    for fault, cause in simulated.CAUSES.items():
        runs = (
            coherence.score(dataset, simulated.model_with(fault, examples, seed)) for seed in range(seeds)
        )
        named = Counter(" + ".join(coherence.explain(run).causes) or "none" for run in runs)
        print(f"{fault.__name__}: {named.pop(cause, 0)} of {seeds}; otherwise {dict(named)}")


if __name__ == "__main__":
    typer.run(main)
