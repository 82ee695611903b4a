from itertools import count

import pytest

from tests.models.conftest import one_thread, only_fp32, quick_garbage_collection  # noqa: F401
from tests.support import write_lines
from tests.training.support import quickly, save_base


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    """An encoder with no head."""
    return save_base(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="session")
def steady_base(tmp_path_factory):
    """One without dropout, which runs faster and learns a planted rule in fewer steps."""
    return save_base(tmp_path_factory.mktemp("base"), hidden_dropout_prob=0, attention_probs_dropout_prob=0)


@pytest.fixture
def file(tmp_path):
    numbers = count()
    return lambda records: write_lines(tmp_path / f"data{next(numbers)}.jsonl", records)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def train(cli, base, out):
    def run(data, *options, model=base, out=out):
        return cli("train", data, "--model", model, "--out", out, "--json", *quickly(*options))

    return run
