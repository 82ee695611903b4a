"""Store what a release writes, from the starter sets and seeded answers.

    PYTHONPATH=CHECKOUT_OF_THE_RELEASE:. python -P tests/released/store.py tests/released/0.2

It needs `coherence studio start`, with COHERENCE_STUDIO_HOME set. The stored files are never made again:
they stand for what users have. A later release gets a folder of its own.
"""

import csv
import inspect
import json
import os
import subprocess
import sys
from pathlib import Path
from random import Random

import transformers
import typer.main
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import coherence
from coherence.cli import app
from tests import tiny
from tests.annotation.support import Studio, result
from tests.released import commands
from tests.support import ROOT, read_lines, write_lines

INDICES = [
    (
        "The mill shut in the '80s. The town shrank. The workers' club closed. A shop opened.",
        "A shop opened.",
        1,
    ),
    ("A: Tea?\nB: No thanks. I never drink it. It keeps me up.\nA: Fine.", "B avoids tea.", 2),
    ("The bus came. . It was full.", "The bus was full.", 2),
    ("Ann has a cat. It is cold. She naps.", "Ann has a pet.", 0),
    ("Bob has a car. It is hot.", "Bob has a pet.", None),
]
RULES = """otherwise = "not_entailment"

[[rule]]
name = "overlap"
when = { overlap = "hypothesis", in = "premise", lemmas = true, at_least = "1/3" }
label = "entailment"

[[rule]]
when = [{ length = "premise", above = 20 }, { words = ["no", "not"], in = "premise", not = true }]
label = "not_entailment"

[[rule]]
when = { column = "type", is = "fact" }
label = "entailment"
"""
RULES_2 = """version = 2

[[rule]]
when = [{ contains = "n't", in = "premise" }, { shared = ["hypothesis", "premise"], above = 1 }]
label = "entailment"

[[rule]]
when = { starts_with = ["SpeakerA"], in = "hypothesis" }
label = "not_entailment"
"""
FACTS = [
    ("How cold was it?", "-8 degrees", "8 degrees"),
    ("How much was given?", "2.5 ml", "25 ml"),
    ("Whose mill was it?", "Ida's", "Ida\u2019s"),
    ("Did it burn?", "no", "no idea"),
    ("Where was it?", "the old town", "old town"),
]
"""Questions, their answers, and answers that the rules for normalising them judge differently."""
TABLE = "\\begin{tabular}{lrr}\nModel & Acc. & Size \\\\ \\hline\nA & 50.0 & 82M \\\\\n\\end{tabular}\n"


def run(command):
    arguments = [sys.executable, "-P", "-m", "coherence", *commands.split(command)]
    return subprocess.run(arguments, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def store_data():
    dialogues = read_lines(ROOT / "annotations/starter-dialogues.jsonl")[:12]
    stories = read_lines(ROOT / "annotations/starter-stories.jsonl")
    pairs = [one for one in stories if [len(story) for story in one["stories"]] == [3, 3]]
    pairs = [one for one in pairs if one["stories"][0][1] != one["stories"][1][1]][:12]
    three_way = [one | {"label": one["label"].replace("not_entailment", "neutral")} for one in dialogues[:5]]
    three_way[-1]["evidence"] = None
    topics = [
        {"task": "classification", "id": one["id"], "units": one["units"], "query": one["hypothesis"]}
        | {"label": one["type"], "default_label": "none", "evidence": one["evidence"]}
        for one in dialogues
        if one["evidence"]
    ]
    files = {"dialogues": dialogues, "stories": pairs, "three-way": three_way, "topics": topics}
    files |= store_questions()
    for name, records in files.items():
        write_lines(Path(f"{name}.jsonl"), records)
    with Path("indices.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["premise", "hypothesis", "label", "evidence"])
        for premise, hypothesis, unit in INDICES:
            judged = ("not_entailment", "[]") if unit is None else ("entailment", f"[[{unit}]]")
            writer.writerow([premise, hypothesis, *judged])
    Path("rules.toml").write_text(RULES)
    Path("rules-2.toml").write_text(RULES_2)
    Path("results.tex").write_text(TABLE)
    return dialogues


def store_questions():
    facts = [
        (f"q{n}", asked, gold, ["It was late.", f"She said {gold} then.", "We left."])
        for n, (asked, gold, _) in enumerate(FACTS)
    ]
    squad = [
        {
            "context": (text := " ".join(units)),
            "qas": [
                {
                    "id": id,
                    "question": asked,
                    "answers": [{"text": gold, "answer_start": text.index(gold, 13)}],
                }
            ],
        }
        for id, asked, gold, units in facts
    ]
    articles = [{"title": "Mill", "paragraphs": squad[:2]}, {"title": "Town", "paragraphs": squad[2:]}]
    Path("squad.json").write_text(json.dumps({"version": "v2.0", "data": articles}) + "\n")
    hotpot = [
        {"_id": id, "question": asked, "answer": gold, "supporting_facts": [["Mill", 1]]}
        | {"context": [["Mill", units[:2]], ["Road", units[2:]]]}
        for id, asked, gold, units in facts
    ]
    Path("hotpot.json").write_text(json.dumps(hotpot) + "\n")
    own = [
        {"task": "qa", "id": id, "units": units, "question": asked, "answers": [gold], "evidence": [[1]]}
        for id, asked, gold, units in facts
    ]
    units = ["今天下雨了。", "我没有带伞。", "衣服都湿了。", "回家以后很冷。", "妈妈煮了汤。"]
    chinese = [
        {"task": "entailment", "id": f"zh{n}", "units": units[n:] + units[:n], "unit_separator": ""}
        | {"hypothesis": "天气不好。", "label": "entailment", "evidence": [[-n % 5]]}
        for n in range(3)
    ]
    return {
        "questions": [*read_lines(ROOT / "annotations/starter-questions.jsonl")[:8], *own],
        "chinese": chinese,
    }


def store_written_answers(data, name):
    """The gold answer on each span, with noise, and in other words where `FACTS` has some."""
    reworded, rng, lines = {gold: other for _, gold, other in FACTS}, Random(0), []
    for span in map(json.loads, run(f"spans {data} --gold").splitlines()):
        gold = next(iter(span["gold"]), None)
        answer = reworded.get(gold, gold) if rng.random() < 0.9 else None if gold else "Ghent"
        lines.append({key: span[key] for key in ("id", "first", "last")} | {"answer": answer})
    write_lines(Path(f"answers/{name}.jsonl"), lines)


def store_answers(data, name, seed=0):
    """The gold answer on each span, with noise."""
    examples = {one["id"]: one for one in map(json.loads, run(f"convert {data}").splitlines())}
    classes = sorted({one["label"] for one in examples.values()})
    classes = ["entailment", "not_entailment"] if classes == ["entailment"] else classes
    default = next((one for one in ("not_entailment", "neutral") if one in classes), "none")
    classes = sorted({*classes, "contradiction"}) if default == "neutral" else classes
    rng, lines = Random(seed), []
    for span in map(json.loads, run(f"spans {data} --all-spans").splitlines()):
        example, inside = examples[span["id"]], set(range(span["first"], span["last"] + 1))
        held = any(set(one) <= inside for one in example["evidence"] or ())
        options = classes if "stories" in span else sorted({*classes, default})
        gold = example["label"] if held else None if "stories" in span else default
        weights = [rng.random() + 0.7 * (option == gold) for option in options]
        probs = [round(weight / sum(weights), 3) for weight in weights]
        place = {key: span[key] for key in ("id", "first", "last")}
        lines.append(
            place | {"probs": probs if "stories" in span else dict(zip(options, probs, strict=True))}
        )
    write_lines(Path(f"answers/{name}.jsonl"), lines)


def store_models(dialogues):
    texts = [text for one in dialogues for text in (one["hypothesis"], *(u["text"] for u in one["units"]))]
    split = pre_tokenizers.Whitespace()
    found = [word for text in texts for word, _ in split.pre_tokenize_str(text)]
    words = [*tiny.SPECIALS.values(), *sorted({word for word in found if found.count(word) > 1})]
    core = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "<unk>"))
    core.pre_tokenizer = split
    core.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", pair="<s> $A </s> $B:1 </s>:1", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "max_position_embeddings": 160}
    network = tiny.network(vocab_size=len(words), initializer_range=0.8, **sizes)
    tiny.save("base", network, transformers.PreTrainedTokenizerFast(tokenizer_object=core, **tiny.SPECIALS))
    Path("printed/train.json").write_text(run(f"{commands.TRAIN} trained"))


def store_studio(dialogues):
    studio = Studio(os.environ, "")
    write_lines(Path("pushed.jsonl"), dialogues[:6])
    Path("printed/push.json").write_text(pushed := run("studio push pushed.jsonl --title released --json"))
    project = json.loads(pushed)["project"]
    people = [studio.api("POST", "users/", json={"email": e, "username": e}) for e in commands.ANNOTATORS]
    for number, (one, task) in enumerate(zip(dialogues, studio.task_ids(project).values(), strict=False)):
        studio.submit(task, result(one["label"], *one["evidence"]), people[0], lead_time=4.0)
        other = ("entailment", [0]) if number == 2 else (one["label"], *one["evidence"])
        if number != 5:
            studio.submit(task, result(*other, note="Unsure." if number == 2 else None), people[1])
    Path("printed/pull.json").write_text(run(f"studio pull --project {project} -o pulled.jsonl --json"))
    Path("printed/status.json").write_text(run(f"studio status --project {project} --json"))
    run("merge pulled.jsonl -o merged.jsonl")
    export = studio.api("GET", f"projects/{project}/export?exportType=JSON&download_all_tasks=true")
    Path("export.json").write_text(json.dumps(export) + "\n")
    settings = studio.api("GET", f"projects/{project}")
    kept = {key: settings[key] for key in ("label_config", "maximum_annotations")}
    Path("project.json").write_text(json.dumps(kept) + "\n")
    server = json.loads((studio.home / "server.json").read_text())
    made_up = {"password": "not-a-password", "token": "not-a-token", "pid": None}
    Path("server.json").write_text(json.dumps(server | made_up, indent=2) + "\n")


def store_interface():
    functions = [coherence.score, coherence.rescore, coherence.load_run, coherence.Run.save]
    settings = json.loads(Path("runs/two-way-other/run.json").read_text())["settings"]
    public = [(name, getattr(coherence, name)) for name in coherence.__all__]
    interface = {
        "commands": commands.flags(typer.main.get_command(app)),
        "names": coherence.__all__,
        "arguments": {one.__qualname__: list(inspect.signature(one).parameters) for one in functions},
        "options": {key: value for key, value in settings.items() if key not in ("classes", "subset")},
        "functions": {
            name: list(inspect.signature(one).parameters) for name, one in public if inspect.isfunction(one)
        },
        "columns": list(coherence.load_run("runs/two-way").to_pandas().columns),
    }
    Path("interface.json").write_text(json.dumps(interface) + "\n")


def main(folder):
    for name in ("answers", "printed"):
        (folder / name).mkdir(parents=True)
    os.chdir(folder)
    dialogues = store_data()
    for data in ("dialogues.jsonl", "stories.jsonl", "three-way.jsonl", "topics.jsonl", "indices.csv"):
        store_answers(data, Path(data).stem)
    store_answers("chinese.jsonl", "chinese")
    store_answers("dialogues.jsonl", "dialogues-other", seed=1)
    for data in ("questions.jsonl", "squad.json", "hotpot.json"):
        store_written_answers(data, Path(data).stem)
    store_models(dialogues)
    store_studio(dialogues)
    for name, arguments in (commands.RUNS | commands.CORRECTED_RUNS).items():
        run(f"score {arguments} --out runs/{name}")
    for name, command in commands.JSON.items():
        Path(f"printed/{name}.json").write_text(run(f"{command} --json"))
    for name, command in commands.TEXT.items():
        Path(f"printed/{name}").write_text(run(command))
    run("audit rules dialogues.jsonl --train dialogues.jsonl --save mined.toml")
    Path("merged-again.jsonl").unlink()
    store_interface()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
