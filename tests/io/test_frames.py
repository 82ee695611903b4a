import copy
import datetime
import json

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import coherence
from tests.data.support import (
    ROWS,
    written,
)
from tests.support import dialogue


def test_a_gap_in_a_frame_is_a_key_left_out():
    records = [dialogue("a", version=1, batch=3), dialogue("b", units=["Hi.", {"text": "Yo."}])]
    assert coherence.read(pd.DataFrame(records)).to_dict()["examples"] == records


def test_data_in_memory_is_left_as_it_was_and_can_be_saved(tmp_path):
    rows = [ROWS[0] | {"day": pd.Timestamp("2021-11-07"), "scores": np.float32([0.5]), "n": np.int64(3)}]
    before = copy.deepcopy(rows)
    coherence.score(rows, lambda spans: ["entailment"] * len(spans)).save(tmp_path / "run")
    stored = json.loads((tmp_path / "run/examples.jsonl").read_text(encoding="utf-8"))
    assert (stored["day"], stored["scores"], stored["n"], rows) == ("2021-11-07", [0.5], 3, before)
    assert coherence.load_run(tmp_path / "run").to_dict()["data"] == "list"


def test_a_class_label_names_a_story_by_its_place():
    data = datasets.Dataset.from_list([{"a": "Left.", "b": "Right.", "y": 1}])
    data = data.cast_column("y", datasets.ClassLabel(names=["choice1", "choice2"]))
    assert coherence.read(data, columns="story=a,story=b,label=y").examples[0].label == 1


def test_copa_from_hugging_face_keeps_its_numbers():
    row = {"premise": "It rained.", "choice1": "We dried.", "choice2": "We got wet.", "question": "effect"}
    data = datasets.Dataset.from_list([row | {"label": 1}])
    data = data.cast_column("label", datasets.ClassLabel(names=["choice1", "choice2"]))
    assert coherence.read(data).examples[0].label == 1


BIG = 2**60 + 1


def test_parquet_gives_its_cells_exactly(tmp_path):
    columns = {
        "text": ["Fine.", "Dull."],
        "doc": [BIG, None],
        "docs": [[BIG, None], None],
        "meta": [{"n": BIG}, {"n": None}],
        "score": pa.array([0.1, None], pa.float32()),
        "day": [datetime.date(2021, 11, 7), None],
    }
    pq.write_table(pa.table(columns), path := tmp_path / "d.parquet")
    first, second = (example.model_extra for example in coherence.read(path, columns="text=text"))
    assert first == {"doc": BIG, "docs": [BIG, None], "meta": {"n": BIG}, "score": 0.1, "day": "2021-11-07"}
    assert second == {"meta": {}}


@pytest.mark.parametrize("ids", [["a", "b"], range(7, 9)])
def test_a_frames_index_comes_back_from_parquet(ids, tmp_path):
    frame = pd.DataFrame({"text": ["Fine.", "Dull."]}, pd.Index(ids, name="id"))
    examples = coherence.read(written(tmp_path / "d.parquet", frame.to_parquet), columns="text=text")
    assert [example.id for example in examples] == list(map(str, ids))


def test_an_id_that_has_lost_digits_in_a_frame_is_refused():
    frame = pd.DataFrame({"text": ["Fine.", "Dull."], "id": [BIG, np.nan]})
    assert [problem["row"] for problem in coherence.validate(frame, columns="text=text").problems] == [1, 2]


def test_a_list_of_class_labels_is_read_by_name():
    features = datasets.Features(text=datasets.Value("string"), y=[datasets.ClassLabel(names=["neg", "pos"])])
    data = datasets.Dataset.from_dict({"text": ["Fine.", "Hm."], "y": [[1], []]}, features)
    assert [example.label for example in coherence.read(data, columns="text=text,label=y")] == ["pos", None]
