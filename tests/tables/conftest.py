from pathlib import Path

import pytest

import coherence
from tests.reporting.conftest import *  # noqa: F403 (the saved runs)
from tests.reporting.support import save_run
from tests.support import write_lines


@pytest.fixture
def rows(bert, roberta):
    return ["--row", f"BERT={bert}", "--row", f"RoBERTa={roberta}"]


@pytest.fixture
def table(cli, tmp_path):
    """Runs `coherence table` on a text, saved byte for byte under that name."""

    def run(name, text, *arguments):
        (tmp_path / name).write_bytes(text.encode())
        return cli("table", tmp_path / name, *arguments)

    return run


@pytest.fixture(scope="session")
def reader(tmp_path_factory):
    """Of two questions, one is answered right on all three spans. The other gets half of its answer.

    So EM is 1/2, F1 (1 + 2/3) / 2, strict 1/2 and lenient (1 + 1/3) / 2.
    """
    folder = tmp_path_factory.mktemp("questions")
    question = {"task": "qa", "units": ["Ida ran.", "Where to?"], "question": "Who ran?", "evidence": [[0]]}
    examples = [question | {"id": text, "answers": [text]} for text in ("Ida", "Ida Berg")]
    data = write_lines(folder / "who.jsonl", examples)
    run = coherence.score(data, lambda spans: ["Ida" if span["first"] == 0 else None for span in spans])
    run.save(folder / "run")
    return folder / "run"


@pytest.fixture(scope="session")
def runs(tmp_path_factory, bert):
    """bert has 80.0, 40.0 and 78.3; ce 62.5, 62.5 and 75.0; art 32.5, 32.5 and 55.0."""
    folder, patterns = tmp_path_factory.mktemp("runs"), {"ce": "c" * 5 + "w" * 3, "art": "c" * 13 + "w" * 27}
    return {"bert": bert} | {name: save_run(folder / name, pattern) for name, pattern in patterns.items()}


@pytest.fixture
def with_run(cli, runs, among_the_inputs):
    """Gives a row one of `runs`, in a file of `inputs/` or in one with this text."""

    def run(file, name, *more, run="bert", text=None):
        if text is not None:
            Path(file).write_text(text, encoding="utf-8")
        return cli("table", *([file] if file else []), "--row", f"{name}={runs[run]}", *more)

    return run
