"""The cells of a grid, each a call of `score`, from Python's arguments or a TOML file (format version 1)."""

import os
import tomllib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from glob import glob
from pathlib import Path, PurePath
from typing import Any, NamedTuple, cast

from coherence.data.catalog import DOWNLOADS, STARTERS
from coherence.data.dataset import Dataset
from coherence.errors import CoherenceError, find_name
from coherence.io.files import plain_stem, reading
from coherence.models.function import name_of
from coherence.models.huggingface.in_memory import in_memory
from coherence.options.base import About
from coherence.options.keywords import GridKeywords
from coherence.options.reading import EvidenceOptions, ReadingOptions, SelectionOptions
from coherence.options.settings import Settings
from coherence.options.tables import StyleOptions
from coherence.schemas.examples import Example

VERSION = 1
MAX_CELLS = 1000
MAX_CHARACTERS = 1_000_000
_KEYWORDS = cast("Mapping[str, Any]", GridKeywords)
_OF_A_RUN = _KEYWORDS.keys() - StyleOptions.keywords().keys()
_OF_A_DATASET = {*_OF_A_RUN, "data", "full_set"}
_OF_A_MODEL = {*_OF_A_RUN, "model", "predictions", "tokenizer"}.difference(
    ReadingOptions.keywords(), EvidenceOptions.keywords(), SelectionOptions.keywords()
)


class Name(NamedTuple):
    given: str
    """The user's name for it, or else the argument as it was written."""
    title: str
    """For a table: without the folders of a path, unless they tell two apart."""


@dataclass(frozen=True, eq=False)
class Cell:
    dataset: Name
    row: Name
    data: Any
    kind: str
    """As a run's `Source` has it."""
    model: Any
    """For predictions, their file."""
    options: Mapping[str, Any]
    """Keywords of `score`."""
    seed: int | None = None
    """Its number from 1, where its row has several runs."""

    @property
    def label(self) -> str:
        return self.row.title + f" (seed {self.seed})" * bool(self.seed)

    def __str__(self) -> str:
        return f"{self.label} on {self.dataset.title}"


@dataclass(frozen=True)
class Arguments:
    """A grid as the user describes it."""

    data: Any
    models: Any
    shared: Mapping[str, Any]
    """Options that hold wherever a dataset or a model has none of its own."""
    overriding: Mapping[str, Any] = field(default_factory=dict)
    """Options that hold everywhere."""
    folder: Path = Path()
    """Where relative paths start."""


def read_grid(path: Path, overriding: Mapping[str, Any]) -> Arguments:
    with reading(path) as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise CoherenceError(f"{path} is over {MAX_CHARACTERS:,} characters, so it is no grid's file")
    try:
        top = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "; write a Windows path in single quotes, or with /" * ("\\" in text)
        raise CoherenceError(f"{path} is not TOML: {error}{hint}") from None
    version = top.pop("version", VERSION)
    if type(version) is not int or version != VERSION:
        way = (
            "upgrade coherence-eval"
            if type(version) is int and version > VERSION
            else f"write version = {VERSION}"
        )
        raise CoherenceError(
            f"{path} is in format version {version!r}, and this release reads {VERSION}; {way}"
        )
    _check_keys(top, {*_KEYWORDS, "data", "models"}, str(path))
    for part in ("data", "models"):
        is_listed = isinstance(top.get(part), list) and any(isinstance(one, dict) for one in top[part])
        if is_listed:
            raise CoherenceError(f"{path}: start each with [{part}.NAME], in place of [[{part}]]")
        if not top.get(part):
            raise CoherenceError(f"{path} has no {part}; start each with a line such as [{part}.NAME]")
        for name, value in top[part].items() if isinstance(top[part], dict) else ():
            if name in (*_KEYWORDS, "data", "model", "models", "version") and not isinstance(value, dict):
                raise CoherenceError(
                    f"{path}: {name} stands under [{part}], where it would be a name. Move it above the "
                    f"first heading or under [{part}.NAME]; to use it as a name, write [{part}.{name}]"
                )
    return Arguments(top.pop("data"), top.pop("models"), top, overriding, path.parent)


def _check_keys(given: Mapping[str, Any], known: Collection[str], owner: str) -> None:
    for key in (key for key in given if key not in known):
        if key in _OF_A_DATASET or key in _KEYWORDS:
            way = "it is for a dataset" if key in _OF_A_DATASET else "it is for the whole grid"
        elif key in ("out", "output", "overwrite"):
            way = f"give `{'overwrite=True' if key == 'overwrite' else 'output='}` beside the file"
        elif isinstance(given[key], Mapping) and given[key].keys() & {"data", "model", "predictions"}:
            way = 'put a name with a dot in quotes, as in [models."GPT-3.5"]'
        elif close := get_close_matches(str(key), known, 1, cutoff=0.65):
            way = f"did you mean {close[0]}?"
        else:
            own = ", ".join(name for name in ("data", "models", "model", "predictions") if name in known)
            way = f"it takes {own} and the options of score, spelt as in all_spans"
        raise CoherenceError(f"{owner} cannot have the key {key!r}; {way}")


def cells_of(arguments: Arguments) -> list[Cell]:
    """By dataset, then by row, then by seed."""
    folder = arguments.folder
    datasets, rows = _datasets(arguments.data, folder), _rows(arguments.models, folder)
    shared, overriding = (
        {key: value for key, value in options.items() if key in _OF_A_RUN}
        for options in (arguments.shared, arguments.overriding)
    )
    cells, own_keys = [], []
    for dataset, entry in datasets.items():
        options = _located({**shared, **entry}, folder)
        data = options.pop("data")
        for row, given in rows.items():
            seeds = []
            for key, model, own in _sources(given, row, dataset, list(datasets)):
                if both := [k for k in own.keys() & entry.keys() - overriding.keys() if own[k] != entry[k]]:
                    raise CoherenceError(
                        f"{dataset.given!r} and {row.given!r} each have their own {min(both)}; keep one"
                    )
                cell = Cell(dataset, row, data, key, model, {**options, **own, **overriding})
                seeds += [(one, own.keys()) for one in _expanded(cell, folder)]
            _check_seeds([cell for cell, _ in seeds])
            cells += [replace(cell, seed=n if seeds[1:] else None) for n, (cell, _) in enumerate(seeds, 1)]
            own_keys += [keys for _, keys in seeds]
            if len(cells) > MAX_CELLS:
                raise CoherenceError(f"the grid has over {MAX_CELLS:,} runs, the limit; split it")
    for name in (*datasets, *rows):
        if not any(name is cell.dataset or name is cell.row for cell in cells):
            raise CoherenceError(f"{name.given!r} is in no cell of the grid; give it a model, or take it out")
    kinds = {cell.kind for cell in cells}
    return [_with_what_applies(cell, keys, kinds) for cell, keys in zip(cells, own_keys, strict=True)]


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _matches(pattern: Any, folder: Path) -> list[Path]:
    path = Path(pattern).expanduser()
    if os.path.exists(folder / path):  # noqa: PTH110 (Path.exists raises for a name that is too long)
        return [folder / path]
    return [folder / match for match in sorted(glob(str(path), root_dir=folder))]  # noqa: PTH207


def _split(argument: Any, folder: Path) -> tuple[str | None, Any]:
    """`NAME=VALUE`, unless the whole is a path, since a folder's name may hold `=`."""
    if not isinstance(argument, str) or "=" not in argument or _matches(argument, folder):
        return None, argument
    name, _, value = argument.partition("=")
    return name.strip(), value.strip()


def _names(pairs: Sequence[tuple[Any, str]], what: str) -> list[Name]:
    """From each one's given name and the title that it would like."""
    if not pairs:
        raise CoherenceError(f"give the grid at least one {what}")
    for given, times in Counter(given for given, _ in pairs).items():
        if not (isinstance(given, str) and given.strip()):
            raise CoherenceError(f"the name of a {what} must be a text that is not empty, and not {given!r}")
        if times > 1:
            raise CoherenceError(f"{given!r} is the name of {times} {what}s; give each its own")
    titles = Counter(title for _, title in pairs) + Counter(given for given, title in pairs if given != title)
    return [Name(given, title if title and titles[title] == 1 else given) for given, title in pairs]


def _datasets(given: Any, folder: Path) -> dict[Name, dict[str, Any]]:
    """Each one's keys, `data` among them."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        is_a_list = isinstance(given, list | tuple) and not any(
            isinstance(x, Mapping | Example) for x in given
        )
        pairs = [_split(one, folder) for one in (given if is_a_list else [given])]

    def usual(data: Any) -> tuple[str, str]:
        text = os.fspath(data) if _is_path(data) else data.name if isinstance(data, Dataset) else "data"
        return text, plain_stem(Path(text))

    names = _names([usual(value) if name is None else (name, name) for name, value in pairs], "dataset")
    entries = {
        name: dict(value) if isinstance(value, Mapping) else {"data": value}
        for name, (_, value) in zip(names, pairs, strict=True)
    }
    for name, entry in entries.items():
        _check_keys(entry, _OF_A_DATASET, f"the dataset {name.given!r}")
        if isinstance(data := entry.get("data"), int | float | None) or (isinstance(data, str) and not data):
            raise CoherenceError(
                f'the dataset {name.given!r} needs its file or name, as in data = "dev.jsonl"'
            )
    return entries


def _rows(given: Any, folder: Path) -> dict[Name, Any]:
    """Models that are given one name are its seeds. A wildcard with no name gives a row for each folder."""
    if isinstance(given, Mapping):
        return dict(zip(_names([(name, name) for name in given], "model"), given.values(), strict=True))
    rows: list[tuple[str, str, list[Any]]] = []
    seeds: dict[str, list[Any]] = {}
    for name, model in (
        _split(one, folder) for one in (given if isinstance(given, list | tuple) else [given])
    ):
        if name is not None:
            if name not in seeds:
                rows.append((name, name, seeds.setdefault(name, [])))
            seeds[name].append(model)
        elif isinstance(model, Mapping):
            raise CoherenceError(
                "a model with options of its own needs a name; give the models by their names"
            )
        elif not _is_path(model):
            text = loaded.name if (loaded := in_memory(model, None)) else name_of(model)
            rows.append((text, text, [model]))
        elif (folders := _matches(model, folder)) and not (folder / model).exists():
            rows += [(str(path), path.name, [path.absolute()]) for path in folders if path.is_dir()]
        else:
            text = os.fspath(model)
            rows.append((text, PurePath(text).name, [model]))
    return dict(zip(_names([row[:2] for row in rows], "model"), (row[2] for row in rows), strict=True))


def _sources(
    given: Any, row: Name, dataset: Name, datasets: Sequence[Name]
) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """For each seed on this dataset: `model` or `predictions`, its value, and the model's own options."""
    owner = f"the model {row.given!r}"
    for entry in given if isinstance(given, list | tuple) else [given]:
        own = dict(entry) if isinstance(entry, Mapping) else {"model": entry}
        _check_keys(own, _OF_A_MODEL, owner)
        if ("model" in own) == ("predictions" in own):
            raise CoherenceError(f"{owner} needs either the key model or the key predictions, and not both")
        value = own.pop(key := "model" if "model" in own else "predictions")
        if isinstance(value, Mapping):
            known = [name.given for name in datasets]
            value = {
                find_name(str(name), known, "dataset", f"{owner}: the grid"): x for name, x in value.items()
            }
            value = value.get(dataset.given, [])
        elif key == "predictions" and datasets[1:]:
            raise CoherenceError(
                f"{owner} needs its predictions by dataset, as in "
                f'predictions = {{"{dataset.given}" = "FILE"}}'
            )
        for one in value if isinstance(value, list | tuple) else [value]:
            if not (os.fspath(one) if _is_path(one) else key == "model" and callable(one)):
                raise CoherenceError(f"{owner} cannot have {one!r:.60} as its {key}")
            yield key, one, own


def _located(options: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """With paths from the file's folder. A dataset's name stays, unless a file there has it."""

    def located(value: Any) -> Any:
        if not _is_path(value):
            return value
        path = folder / Path(value).expanduser()
        if value not in (*STARTERS, *DOWNLOADS) or path.is_file():
            return str(path)
        if Path(value).is_file():
            raise _in_another_folder(value, folder)
        return value

    return {
        key: located(value) if key in ("data", "full_set", "evidence") else value
        for key, value in options.items()
    }


def _in_another_folder(name: str, folder: Path) -> CoherenceError:
    return CoherenceError(
        f"{name} is in the current folder, but the grid's paths start from {folder}; write it from there"
    )


def _expanded(cell: Cell, folder: Path) -> list[Cell]:
    """With its kind, and with one cell for each match of a wildcard."""
    model, is_file = cell.model, cell.kind == "predictions"
    if not _is_path(model):
        kind = "checkpoint" if in_memory(model, cell.options.get("tokenizer")) else "callable"
        return [replace(cell, kind=kind)]
    if not is_file and cell.options.get("server"):
        return [replace(cell, kind="server", model=os.fspath(model))]
    text, kind = os.fspath(model), "predictions" if is_file else "checkpoint"
    found = _matches(text, folder)
    if is_pattern := not set(text).isdisjoint("*?[") and found != [folder / text]:
        found = [path for path in found if path.is_file() == is_file]
    if is_pattern and not found:
        raise CoherenceError(f"no {'file' if is_file else 'folder'} matches {folder / text}")
    if not found and os.path.exists(text):  # noqa: PTH110
        raise _in_another_folder(text, folder)
    return [replace(cell, kind=kind, model=str(one)) for one in found or [folder / text if is_file else text]]


def _check_seeds(seeds: Sequence[Cell]) -> None:
    seen = []
    for cell in seeds:
        is_local = cell.kind != "server" and _is_path(cell.model)
        if (key := (Path(cell.model).resolve() if is_local else cell.model, cell.options)) in seen:
            raise CoherenceError(
                f"{cell.model!s:.80} is given twice as {cell.row.given!r}, and would count as two seeds"
            )
        seen.append(key)


def _with_what_applies(cell: Cell, own: Collection[str], kinds: Collection[str]) -> Cell:
    """An option that several models share goes to those of the kinds that take it, if the grid has any.

    `labels` always stays, since it may name the data's classes.
    """

    def applies(key: str) -> bool:
        only_for = About.of(Settings.model_fields[key]).only_for if key in Settings.model_fields else ()
        return key in (*own, "labels") or cell.kind in only_for or set(only_for).isdisjoint(kinds)

    return replace(cell, options={key: value for key, value in cell.options.items() if applies(key)})
