"""Typed rows as records: Parquet, a DataFrame, a `datasets.Dataset` or a list of dicts."""

import datetime
import io
import json
import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from uuid import UUID

from pydantic import BaseModel

from coherence.errors import CoherenceError, some
from coherence.io.files import MAX_BYTES, in_bytes
from coherence.io.records import Place, Problem, Record, Rows, check_size

if TYPE_CHECKING:
    import pandas as pd

_TAKEN = (
    "give a file's path, a dataset's name, a list of dicts, a pandas DataFrame, a datasets.Dataset, "
    "or what coherence.read returns"
)
EXACT = 2**53
"""Above this a float has lost the last digits of a whole number."""


class ClassName(str):
    """A cell of a `ClassLabel` column, which `data_labels=` may call by its name or its number."""

    number: int

    @classmethod
    def of(cls, name: str, number: int) -> Self:
        named = cls(name)
        named.number = number
        return named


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
    raise CoherenceError(f"cannot read data of type {type(data).__name__}; {_TAKEN}")


def memory_rows(data: Any) -> Rows:
    if isinstance(data, list | tuple):
        if others := [type(row).__name__ for row in data if not isinstance(row, Mapping | BaseModel)]:
            raise CoherenceError(f"the data is a list with an item of type {others[0]}; {_TAKEN}")
        return _records(data, {})
    if _is_a(data, "pandas", "DataFrame"):
        return _records(_rows_of(data), {})
    return _records(data.to_list(), data.features.to_dict())


def parquet_rows(path: Path, content: bytes) -> Rows:
    import pandas as pd
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file, batches, size = pq.ParquetFile(io.BytesIO(content)), [], 0
        check_size(path, file.metadata.num_rows)
        for batch in file.iter_batches(256):  # its own count of bytes has a repeated value only once
            if (size := size + batch.nbytes) > MAX_BYTES:
                raise CoherenceError(f"{path} unpacks to over {in_bytes(MAX_BYTES)}, the limit; give a part")
            batches.append(batch)
        # numpy's types would make floats of a column of integers that has a null, and lose digits.
        frame = pa.Table.from_batches(batches, file.schema_arrow).to_pandas(types_mapper=pd.ArrowDtype)
        stored = (file.schema_arrow.metadata or {}).get(b"huggingface", b"{}")
        features = json.loads(stored).get("info", {}).get("features") or {}
    except (OSError, ValueError, TypeError, NotImplementedError) as error:
        raise CoherenceError(f"{path} is a Parquet file that cannot be read ({error})") from None
    return _records(_rows_of(frame), features)


def _rows_of(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    names = list(map(str, frame.columns))
    if twice := [name for name in names if names.count(name) > 1]:
        raise CoherenceError(f"the column {twice[0]!r} appears twice; rename one")
    columns = [_cells_of(column) for _, column in frame.items()]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _cells_of(column: "pd.Series[Any]") -> list[Any]:
    cells = [None if _is_missing(cell) else cell for cell in column.tolist()]
    filled = [cell for cell in cells if cell is not None]
    if not all(isinstance(cell, float) for cell in filled):
        return cells
    # pandas turns a column of whole numbers into floats once it has a gap.
    if len(filled) < len(cells) and all(cell.is_integer() and abs(cell) < EXACT for cell in filled):
        return [None if cell is None else int(cell) for cell in cells]
    # In 32 bits, 0.1 would read as 0.10000000149.
    own_type = getattr(column.dtype, "numpy_dtype", column.dtype).type if column.dtype.kind == "f" else float
    return [None if cell is None else float(str(own_type(cell))) for cell in cells]


def _records(rows: Iterable[Any], features: Mapping[str, Any]) -> Iterator[Record | Problem]:
    """`features` are those of a Hugging Face dataset, whose `ClassLabel` columns hold numbers."""
    classes = {column: names for column in features if (names := _class_names(features[column], features))}
    for number, row in enumerate(rows, start=1):
        try:
            fields = _as_json(row, "")
        except ValueError as error:
            yield Problem(Place(number, "row"), str(error))
            continue
        named = {key: _named(cell, classes[key]) for key, cell in fields.items() if key in classes}
        if any(cell not in (None, "") for cell in fields.values()):
            yield Record(Place(number, "row"), fields | named)


def _class_names(feature: Any, columns: Iterable[str]) -> dict[int, ClassName]:
    """Of a column of classes, or of lists of them."""
    if not isinstance(feature, dict):
        return {}
    if feature.get("_type") != "ClassLabel":
        return _class_names(feature.get("feature"), columns)
    if set(feature["names"]).issubset(columns):  # as COPA's choice1 and choice2, whose reader takes numbers
        return {}
    return {number: ClassName.of(name, number) for number, name in enumerate(feature["names"])}


def _named(cell: Any, classes: Mapping[int, ClassName]) -> Any:
    return [_named(item, classes) for item in cell] if isinstance(cell, list) else classes.get(cell, cell)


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
