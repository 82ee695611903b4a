import gc

import pytest
import torch

from tests.support import ROOT, read_lines, write_lines


@pytest.fixture
def dialogues(tmp_path):
    return write_lines(
        tmp_path / "dialogues.jsonl", read_lines(ROOT / "annotations/starter-dialogues.jsonl")[:4]
    )


@pytest.fixture
def pairs(tmp_path):
    return write_lines(
        tmp_path / "stories.jsonl", read_lines(ROOT / "annotations/starter-stories.jsonl")[:10]
    )


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "model"


@pytest.fixture(autouse=True)
def only_fp32(request, monkeypatch):
    """Probabilities are compared closely, on whatever processor the tests run."""
    if not request.node.get_closest_marker("gpu"):
        monkeypatch.setattr(
            "coherence.models.huggingface.fast.selection.reduced_precision", lambda device: None
        )


@pytest.fixture(autouse=True)
def one_thread(request):
    """Tiny networks spend their time waiting for threads."""
    threads = torch.get_num_threads()
    if not request.node.get_closest_marker("checkpoint"):
        torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def questions(tmp_path):
    dialogues = read_lines(ROOT / "annotations/starter-dialogues.jsonl")[:5]
    records = [
        {"task": "qa", "id": d["id"], "units": d["units"], "question": d["hypothesis"]}
        | {"answers": ["yes"], "evidence": [[0]]}
        for d in dialogues
    ]
    return write_lines(tmp_path / "questions.jsonl", records)


@pytest.fixture(scope="module", autouse=True)
def quick_garbage_collection():
    """A dropped network is collected at once, and going through the libraries' objects would take seconds."""
    gc.freeze()
