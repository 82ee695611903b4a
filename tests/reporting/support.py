"""Runs whose figures can be worked out by hand, and tables written as a before and an after."""

import json
import re
import shutil

import coherence
from tests.support import dialogue, write_lines

ATTACK = '</script><img src=x onerror="window.ran=1"><!-- $\\x$ {{7*7}}'
EVIDENCE = {(0, 1), (0, 2), (1, 1), (1, 2)}
ENTAILED = {
    "c": EVIDENCE,  # coherent: 6 of 6 spans right
    "u": EVIDENCE | {(0, 0)},  # a label without the evidence: 5 of 6
    "m": EVIDENCE - {(1, 1)},  # missed the evidence: 5 of 6
    "b": EVIDENCE - {(1, 1)} | {(0, 0)},  # both: 4 of 6
    "w": set(),  # the full text wrong: 2 of 6
}
BERT = "ccccuumbww"  # accuracy 80, strict 40, lenient 47/60
ROBERTA = "cccccccuuw"  # accuracy 90, strict 70, lenient 54/60


def dialogues(n=10):
    return [dialogue(f"e{i}", hypothesis=f"SpeakerB has dog number {i}.") for i in range(n)]


def save_run(folder, pattern, examples=None, **options):
    """A run that answers each example in the way that its letter says."""
    examples = examples or dialogues(len(pattern))
    letters = {example["id"]: letter for example, letter in zip(examples, pattern, strict=True)}

    def model(spans):
        said = ((span["first"], span["last"]) in ENTAILED[letters[span["id"]]] for span in spans)
        return [{"entailment": 0.9 if yes else 0.2, "not_entailment": 0.1 if yes else 0.8} for yes in said]

    folder.mkdir(parents=True)
    coherence.score(write_lines(folder / "dogs.jsonl", examples), model, **{"cluster": "id"} | options).save(
        folder
    )
    return folder


def as_sampled(run, folder):
    """A copy whose signature says that its spans were sampled."""
    shutil.copytree(run, folder)
    record = json.loads((folder / "run.json").read_text())
    record["signature"] = record["signature"].replace("spans:all", "spans:6")
    (folder / "run.json").write_text(json.dumps(record))
    return folder


_CHANGE = re.compile(r"«(?:([^«»→]*)→)?([^«»]*)»")


def before(marked):
    """In a marked table, «new» is what the command adds, and «old→new» what it changes."""
    return _CHANGE.sub(lambda found: found[1] or "", marked)


def after(marked):
    return _CHANGE.sub(lambda found: found[2], marked)
