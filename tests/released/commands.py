"""The commands whose results a release gave in its folder here. Each runs in a copy of that folder.

A release's folder has the results of the commands that it had.
"""

import shlex

RUNS = {
    "two-way": "dialogues.jsonl --predictions answers/dialogues.jsonl --by type",
    "two-way-other": "dialogues.jsonl --predictions answers/dialogues-other.jsonl",
    "two-way-2021": "dialogues.jsonl --predictions answers/dialogues.jsonl --protocol emnlp2021",
    "three-way": "three-way.jsonl --predictions answers/three-way.jsonl --full-set three-way.jsonl",
    "choice": "stories.jsonl --predictions answers/stories.jsonl",
    "choice-fixed": "stories.jsonl --predictions answers/stories.jsonl --threshold 0.3",
    "choice-2021": "stories.jsonl --predictions answers/stories.jsonl --protocol emnlp2021",
    "classification": "topics.jsonl --predictions answers/topics.jsonl",
    "long": "dialogues.jsonl --predictions answers/dialogues.jsonl --max-spans 9 --window 14 --seed 3",
    "indices": "indices.csv --predictions answers/indices.jsonl",
    "checkpoint": "dialogues.jsonl --model trained --exact --no-cache",
    "questions": "questions.jsonl --predictions answers/questions.jsonl",
    "questions-f1": "questions.jsonl --predictions answers/questions.jsonl --match f1",
    "squad": "squad.json --predictions answers/squad.jsonl",
    "hotpot": "hotpot.json --predictions answers/hotpot.jsonl --match f1",
    "chinese-window": "chinese.jsonl --predictions answers/chinese.jsonl --window 3",
    "cutoff": "dialogues.jsonl --predictions answers/dialogues.jsonl --threshold 0.6",
    "some-topics": "topics.jsonl --predictions answers/topics.jsonl --limit 1",
    "sample": "dialogues.jsonl --predictions answers/dialogues.jsonl --sample 5 --seed 2",
}
"""By the name of its folder in `runs/`, the arguments of `coherence score`."""

OLDER_RULES = {"long", "chinese-window", "questions", "questions-f1", "squad", "hotpot"}
"""Runs that keep the rules of their release, which today's command does not follow."""

CORRECTED_RUNS = {
    "bare-template": "indices.csv --predictions answers/indices.jsonl --template {text}",
    "windowed-full-set": (
        "dialogues.jsonl --predictions answers/dialogues.jsonl --window 14 --full-set dialogues.jsonl"
    ),
}
"""Runs in which 0.1 had a fault. They must open, but scoring again gives the right value."""

TRAIN = (
    "train dialogues.jsonl --model base --dev dialogues.jsonl --test dialogues.jsonl --spans --epochs 2 "
    "--learning-rate 3e-3 --precision fp32 --template '{speaker} said {text}' --json --out"
)

JSON = {
    **{f"score-{name}": f"score {arguments}" for name, arguments in RUNS.items()},
    "score-dry-run": "score dialogues.jsonl --model m --server http://127.0.0.1:9/v1 --dry-run",
    "rescore": "rescore runs/choice --threshold 0.5",
    "validate": "validate indices.csv",
    "compare": "compare runs/two-way runs/two-way-other",
    "compare-three": "compare runs/choice runs/choice-fixed runs/choice-2021 --allow-mixed",
    "agreement": "agreement pulled.jsonl",
    "merge": "merge pulled.jsonl -o merged-again.jsonl",
    "audit": "audit dialogues.jsonl --model trained --exact --no-cache --rules rules.toml",
    "audit-choice": "audit stories.jsonl --weak --cue the",
    "audit-rules": "audit rules dialogues.jsonl --train dialogues.jsonl",
    "probe": "probe dialogues.jsonl --model trained --feature label --folds 2",
    "explain": "explain runs/two-way",
    "explain-questions": "explain runs/questions",
    "audit-rules-2": "audit rules dialogues.jsonl --rules rules-2.toml",
    "audit-questions": "audit questions.jsonl",
}
"""By the name of its file in `printed/`, a command that takes `--json`."""

TEXT = {
    "convert.jsonl": "convert indices.csv",
    "export.jsonl": "convert export.json",
    "perturb.jsonl": "audit perturb stories.jsonl shuffle-1 swap-choices random-labels",
    "table.md": "table --row A=runs/two-way --row B=runs/two-way-other --intervals --bold",
    "table.tex": "table results.tex --row A=runs/two-way",
    "model-index.yaml": "table --row A=runs/choice --format model-index",
}
"""By the name of its file in `printed/`, a command that prints a file."""

ANNOTATORS = ("first@example.org", "second@example.org")

split = shlex.split
UPGRADE_STEPS = {
    " indices.csv ": "--units sentences-0.1",
    " table results.tex ": "--allow-mismatch",
    " train dialogues.jsonl ": "--allow-leaks --sampling even",
}
"""By a part of a command, the flags that the changelog says it now needs."""


def upgraded(command):
    steps = [
        flag for part, flags in UPGRADE_STEPS.items() if part in f" {command} " for flag in flags.split()
    ]
    *start, last = words = split(command)
    return [*start, *steps, last] if last == "--out" else [*words, *steps]


def flags(command, path=()):
    """By command, its flags and its number of arguments."""
    own = sorted(flag for p in command.params for flag in (*p.opts, *p.secondary_opts) if flag[0] == "-")
    arguments = sum(p.param_type_name == "argument" for p in command.params)
    found = {" ".join(path): {"flags": own, "arguments": arguments}}
    for name, child in getattr(command, "commands", {}).items():
        found |= flags(child, (*path, name))
    return found
