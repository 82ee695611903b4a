"""Accuracy and coherence on entailment, as an Inspect task.

    inspect eval examples/inspect_task.py --model hf/HuggingFaceTB/SmolLM2-135M-Instruct -M do_sample=false

`-T data=PATH` scores your own data. Give the whole path, since Inspect loads a task from the task's folder.

A sample is one example. The solver asks the model about each of its spans, and the scorer gives those answers
to `coherence.score`. The three figures are means over examples, so Inspect's `mean` gives them.
"""

import logging
import re

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import collect

import coherence

PROMPT = "{premise}\n\nDoes the text above show that this is true?\n{hypothesis}\nAnswer Yes or No."
LABELS = {"yes": "entailment", "no": "not_entailment"}
FIGURES = ("accuracy", "strict", "lenient")


@task
def entailment_coherence(data: str = "starter-dialogues") -> Task:
    """`data` is any entailment data that `coherence` reads. Its examples without evidence are left out."""
    examples = coherence.read(data, ways=2).to_dict()["examples"]
    samples = [
        Sample(
            example["hypothesis"], target=example["label"], id=example["id"], metadata={"example": example}
        )
        for example in examples
        if example.get("evidence") is not None
    ]
    config = GenerateConfig(temperature=0, max_tokens=8)
    return Task(samples, solver=ask_every_span(), scorer=coherence_figures(), config=config)


def label_of(reply: str) -> str:
    """By its first word. Any other reply is `invalid`, which is always wrong."""
    first_word = re.search(r"\w+", reply.casefold())
    return LABELS.get(first_word[0], "invalid") if first_word else "invalid"


@solver
def ask_every_span() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        spans = list(coherence.spans([state.metadata["example"]]))
        outputs = await collect(*(get_model().generate(PROMPT.format(**span)) for span in spans))
        predictions = [
            {
                "id": span["id"],
                "first": span["first"],
                "last": span["last"],
                "label": label_of(output.completion),
            }
            for span, output in zip(spans, outputs, strict=True)
        ]
        state.store.set("predictions", predictions)
        return state

    return solve


@scorer(metrics={figure: [mean(), stderr()] for figure in FIGURES})
def coherence_figures() -> Scorer:
    # Its warnings are about a whole dataset, such as a figure below the baseline, and it gets one example.
    logging.getLogger("coherence").setLevel(logging.ERROR)

    async def score(state: TaskState, target: Target) -> Score:
        labels = {(line["first"], line["last"]): line["label"] for line in state.store.get("predictions")}
        run = coherence.score(
            [state.metadata["example"]], lambda spans: [labels[span["first"], span["last"]] for span in spans]
        )
        return Score(value={figure: getattr(run, figure) for figure in FIGURES})

    return score
