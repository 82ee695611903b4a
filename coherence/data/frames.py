"""Data in memory as records: a list of dicts, a DataFrame or a `datasets.Dataset`; and Parquet."""

import datetime
import io
import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import UUID

from pydantic import BaseModel

from coherence.data.labels import class_names
from coherence.data.records import Place, Problem, Record
from coherence.errors import CoherenceError, some

if TYPE_CHECKING:
    import pandas as pd

TAKEN = (
    "give a file's path, a dataset's name, a list of dicts, a pandas DataFrame, a datasets.Dataset, "
    "or what coherence.read returns"
)


def _is_a(data: object, module: str, name: str) -> bool:
    """Whoever has such an object has imported its module already."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def name_of(data: object) -> str:
    """What messages and runs call data in memory. Raises an error if it is of no kind that we take."""
    if isinstance(data, list | tuple):
        return "list"
    if _is_a(data, "pandas", "DataFrame"):
        return "DataFrame"
    if _is_a(data, "datasets", "Dataset"):
        return "datasets.Dataset"
    if isinstance(data, dict) and data and _is_a(data, "datasets", "DatasetDict"):
        splits = list(map(str, data))
        raise CoherenceError(
            f"the data is a DatasetDict with the splits {some(splits)}; give one, as in data[{splits[-1]!r}]"
        )
    raise CoherenceError(f"cannot read data of type {type(data).__name__}; {TAKEN}")


def memory_records(data: Any, problems: list[Problem]) -> list[Record]:
    if isinstance(data, list | tuple):
        if not all(isinstance(row, Mapping | BaseModel) for row in data):
            kind = next(type(row).__name__ for row in data if not isinstance(row, Mapping | BaseModel))
            raise CoherenceError(f"the data is a list with an item of type {kind}; {TAKEN}")
        return _records(data, {}, problems)
    if _is_a(data, "pandas", "DataFrame"):
        return _records(_rows_of(data), {}, problems)
    return _records(data.to_list(), data.features.to_dict(), problems)


def parquet_records(path: Path, content: bytes, problems: list[Problem]) -> list[Record]:
    import pandas as pd
    import pyarrow.parquet as pq

    try:
        frame = pd.read_parquet(io.BytesIO(content))
        stored = (pq.read_schema(io.BytesIO(content)).metadata or {}).get(b"huggingface", b"{}")
        features = json.loads(stored).get("info", {}).get("features") or {}
    except (OSError, ValueError, TypeError, NotImplementedError) as error:
        raise CoherenceError(f"{path} is a Parquet file that cannot be read ({error})") from None
    return _records(_rows_of(frame), features, problems)


def _rows_of(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    names = list(map(str, frame.columns))
    if twice := [name for name in names if names.count(name) > 1]:
        raise CoherenceError(f"the column {twice[0]!r} appears twice; rename one")
    columns = [column.tolist() for _, column in frame.items()]
    return [dict(zip(names, row, strict=True)) for row in zip(*map(_restored, columns), strict=True)]


def _restored(cells: list[Any]) -> list[Any]:
    """pandas turns a column of whole numbers into floats once it has a gap."""
    filled = [cell for cell in cells if not _is_missing(cell)]
    if len(filled) < len(cells) and all(isinstance(cell, float) and cell.is_integer() for cell in filled):
        return [None if _is_missing(cell) else int(cell) for cell in cells]
    return cells


def _records(rows: Iterable[Any], features: Mapping[str, Any], problems: list[Problem]) -> list[Record]:
    """`features` are those of a Hugging Face dataset, whose `ClassLabel` columns hold numbers."""
    classes = {
        column: class_names(feature["names"])
        for column, feature in features.items()
        if isinstance(feature, dict)
        and feature.get("_type") == "ClassLabel"
        # COPA's classes are the columns choice1 and choice2, and its reader takes their numbers.
        and not features.keys() >= set(feature["names"])
    }
    records = []
    for number, row in enumerate(rows, start=1):
        try:
            fields = _as_json(row, "")
        except ValueError as error:
            problems.append(Problem(Place(number, "row"), str(error)))
            continue
        named = {key: classes[key].get(cell, cell) for key, cell in fields.items() if key in classes}
        if any(cell not in (None, "") for cell in fields.values()):
            records.append(Record(Place(number, "row"), fields | named))
    return records


def _is_missing(value: Any) -> bool:
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def _as_json(value: Any, column: str) -> Any:
    """A copy made only of what JSON has, so that a run can store it and the user's object stays as it is."""
    if _is_missing(value):
        return None
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_unset=True)
    if isinstance(value, Mapping):
        return {str(key): _as_json(item, column or str(key)) for key, item in value.items()}
    if hasattr(value, "tolist"):  # numpy's arrays and scalars, and tensors
        return _as_json(value.tolist(), column)
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray):
        return [_as_json(item, column) for item in value]
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta | Decimal | Path | UUID):
        return str(value).removesuffix(" 00:00:00")
    raise ValueError(
        f"{column}: holds an object of type {type(value).__name__}, and only text, numbers, dates, lists and "
        "dicts are taken; drop the column, or turn it into text"
    )


def without_gaps(value: Any) -> Any:
    """A frame has every column in every row, with a gap where a line of JSON would leave out the key."""
    if isinstance(value, dict):
        return {key: without_gaps(item) for key, item in value.items() if item is not None}
    return list(map(without_gaps, value)) if isinstance(value, list) else value
