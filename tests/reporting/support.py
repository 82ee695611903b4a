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


def by_letters(pattern, examples):
    """A model that answers each example in the way that its letter says."""
    letters = {example["id"]: letter for example, letter in zip(examples, pattern, strict=True)}

    def model(spans):
        said = ((span["first"], span["last"]) in ENTAILED[letters[span["id"]]] for span in spans)
        return [{"entailment": 0.9 if yes else 0.2, "not_entailment": 0.1 if yes else 0.8} for yes in said]

    return model


def save_run(folder, pattern, examples=None, **options):
    examples = examples or dialogues(len(pattern))
    folder.mkdir(parents=True)
    data = write_lines(folder / "dogs.jsonl", examples)
    coherence.score(data, by_letters(pattern, examples), **{"cluster": "id"} | options).save(folder)
    return folder


def under_subsets(alone, without=0.2):
    """The full text gets 0.7, and the rest `without`. `alone` is what each example's evidence gets.

    One more example has no evidence, and so neither sufficiency nor comprehensiveness.
    """
    examples = [*dialogues(len(alone)), dialogue("none", label="not_entailment", evidence=[])]

    def answer(probe):
        if probe["id"] == "none":
            return 0.1
        return {1: alone[int(probe["id"][1:])], 2: without, 3: 0.7}[len(probe["units"])]

    return coherence.score(
        examples, lambda probes: list(map(answer, probes)), protocol="subsets", cluster="id"
    )


def with_open_annotated(pattern, annotated):
    """The first examples of the pattern were annotated for being open. Two more are right, and not entailed.

    An example without evidence is open under the letters c, u and m, and not under w.
    """
    size = len(pattern) + 2
    examples = [
        one | ({"open_among": size} if index < annotated else {"evidence": None})
        for index, one in enumerate(dialogues(size))
    ]
    examples[-2:] = [one | {"label": "not_entailment"} for one in examples[-2:]]
    return coherence.score(examples, by_letters(f"{pattern}ww", examples), cluster="id")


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
