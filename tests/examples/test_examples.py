"""Each example runs in the real tool, and gives the figures of `coherence score`."""

import ast
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

import coherence
from tests import tiny
from tests.support import ROOT, read_lines, write_lines

EXAMPLES = ROOT / "examples"
FIGURES = ("accuracy", "strict", "lenient")


def needs(*modules):
    return [pytest.importorskip(name, reason=f"needs {name}, from the examples extra") for name in modules]


def figures(result):
    return pytest.approx([result[figure] for figure in FIGURES])


@pytest.fixture
def data(tmp_path):
    """A third of the starter dialogues, and one with no evidence, which counts in none of the figures."""
    dialogues = read_lines(ROOT / "annotations/starter-dialogues.jsonl")
    return write_lines(tmp_path / "data.jsonl", [*dialogues[::3], dialogues[1] | {"evidence": None}])


@pytest.mark.checkpoint
@pytest.mark.slow("runs the notebook with its real checkpoint")
def test_the_notebook(cli, tmp_path):
    nbclient, nbformat, _ = needs("nbclient", "nbformat", "ipykernel")
    notebook = nbformat.read(EXAMPLES / "notebook.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("run.accuracy, run.strict, run.lenient, run.signature"))
    nbclient.execute(notebook, cwd=str(tmp_path))
    *found, signature = ast.literal_eval(notebook.cells[-1].outputs[0].data["text/plain"])
    expected = cli(
        "score", "starter-dialogues", "--model", "cross-encoder/nli-MiniLM2-L6-H768", "--json"
    ).json
    assert (found, signature) == (figures(expected), expected["signature"])
    assert f"{100 * expected['strict']:.1f}" in notebook.cells[-2].outputs[0].text


@pytest.mark.slow("runs Inspect")
def test_the_inspect_task(cli, data, tmp_path, monkeypatch, caplog):
    caplog.set_level("NOTSET", "coherence")  # the task changes that level, and this restores it afterwards
    inspect_ai, model = needs("inspect_ai", "inspect_ai.model")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.chdir(EXAMPLES)  # Inspect takes a task's file only by a relative path
    replies = [("Yes.", "entailment"), (" no, it doesn't", "not_entailment")] * 3 + [("Not sure", "invalid")]

    def reply_to(prompt):
        return replies[zlib.crc32(prompt.split("\n")[0].encode()) % len(replies)]

    def generate(messages, *_):
        output = model.ModelOutput.from_content("mockllm", reply_to(messages[0].text)[0])
        return output.model_copy(update={"usage": model.ModelUsage()})  # else it fetches a tokenizer

    mock = model.get_model("mockllm/model", custom_outputs=generate)
    options = {"task_args": {"data": str(data)}, "log_dir": str(tmp_path / "logs"), "display": "none"}
    with ThreadPoolExecutor() as pool:  # playwright's event loop may be running in this thread
        (log,) = pool.submit(inspect_ai.eval, "inspect_task.py", mock, **options).result()
    assert log.status == "success", log.error
    found = {score.name: score.metrics["mean"].value for score in log.results.scores}
    spans = [span | {"label": reply_to(span["premise"])[1]} for span in coherence.spans(data)]
    expected = cli(
        "score", data, "--predictions", write_lines(tmp_path / "answers.jsonl", spans), "--json"
    ).json
    assert [found[figure] for figure in FIGURES] == figures(expected)
    assert 0 < expected["accuracy"] != expected["lenient"]


@pytest.mark.slow("runs lm-evaluation-harness")
def test_the_harness_task(data, tmp_path):
    lm_eval, tasks = needs("lm_eval", "lm_eval.tasks")
    model = tiny.save(tmp_path / "model", tiny.network("gpt2", "CausalLM"), tiny.tokenizer(framed=False))
    manager = tasks.TaskManager(
        include_path=EXAMPLES / "harness", include_defaults=False, metadata={"data": data}
    )

    def harness(limit=None):
        options = {"task_manager": manager, "device": "cpu", "batch_size": 16, "limit": limit}
        results = lm_eval.simple_evaluate(
            "hf", {"pretrained": str(model)}, ["entailment_coherence"], **options
        )
        found = results["results"]["entailment_coherence"]
        return [found[f"{metric},none"] for metric in ("accuracy", "strict_coherence", "lenient_coherence")]

    expected = coherence.score(data, model, chat=False)
    assert harness() == figures(expected.to_dict())
    assert expected.to_pandas()["prediction"].nunique() == 2
    first = coherence.score(data, model, chat=False, limit=1).to_dict()
    assert harness(limit=first["spans"] + 1) == figures(first)
