"""What the page of a project that its users made shows and asks: by its config, or else by its export."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self
from xml.etree import ElementTree

from coherence.data.cells import decoded, look_up, text_or_units, whole_number
from coherence.data.formats.base import Fields, without
from coherence.data.formats.label_studio.codec import Controls
from coherence.data.formats.label_studio.export import Submission, from_task, submissions_of_row
from coherence.data.formats.label_studio.highlights import Highlight
from coherence.data.sentences import UNSPACED
from coherence.data.units import Part, unit_text
from coherence.errors import CoherenceError
from coherence.io.records import Place, Record
from coherence.schemas.labels import as_digits

HYPOTHESES, QUERIES = ("hypothesis",), ("question", "query")
"""The names that say what a second text is."""
_MAY_BE_SHOWN = (*HYPOTHESES, *QUERIES, "premise", "text", "claim", "aspect", "target", "topic")
_OF_EVERY_ROW = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")
_VARIABLE = re.compile(r"\$([\w.\[\]]*[\w\]])")
_PROSE = re.compile(rf"[^\W\d]\W*\s\W*[^\W\d]|[{UNSPACED}]")
_ADDRESS = re.compile(r"(?:[a-z][a-z\d-]*://|/data/)\S+")


class CustomTask(NamedTuple):
    """Each submission's controls hold `Highlight`s, or else what was chosen or typed."""

    place: Place
    id: int
    data: Fields
    submissions: list[Submission]
    drafts: int = 0

    @classmethod
    def of(cls, record: Record, names: Mapping[int, str]) -> Self:
        """From the full JSON export. `ground_truth` decides nothing, since an import sets it by default."""
        exported, submissions = from_task(record.fields, names), []
        for submission, annotation in zip(exported.submissions, record.fields["annotations"], strict=True):
            controls: Controls = {}
            for part in annotation.get("result") or ():
                if "from_name" in part:  # a relation between two highlights has none
                    given = _given(part["value"], str(part.get("to_name")))
                    controls.setdefault(part["from_name"], []).extend(given)
            copied = {"suggestion": "parent_prediction", "answers": "parent_annotation"}
            saw = [what for what, key in copied.items() if annotation.get(key)]
            submissions.append(submission._replace(controls=controls, saw=saw))
        return cls(record.place, exported.id, dict(record.fields["data"]), submissions, exported.drafts)

    @classmethod
    def of_row(cls, record: Record) -> Self:
        """From JSON-MIN or CSV, whose columns may be controls or keys of the data, and count as both."""
        row = record.fields
        cells = {key: cell for key, cell in row.items() if key.strip().casefold() not in _OF_EVERY_ROW}
        controls = {key: list(_given(decoded(cell), key)) for key, cell in cells.items()}
        # In CSV, an id in the task's data takes the place of Label Studio's.
        number = int(whole_number(row["id"]) or -1)
        return cls(record.place, number, {"id": row["id"]} | cells, submissions_of_row(row, controls))

    @classmethod
    def joined(cls, rows: Sequence[Self]) -> list[Self]:
        """A task has a row for each annotation. What differs among those is none of its data."""
        by_id: dict[str, list[Self]] = {}
        for row in rows:
            by_id.setdefault(as_digits(row.data["id"]), []).append(row)
        return [
            own[0]._replace(
                id=own[0].id if own[0].id >= 0 else number,
                data={k: v for k, v in own[0].data.items() if all(row.data.get(k) == v for row in own)},
                submissions=[one for row in own for one in row.submissions],
            )
            for number, own in enumerate(by_id.values(), start=1)
        ]

    def without(self, keys: Iterable[str]) -> Self:
        return self._replace(data=without(self.data, *keys))

    def value(self, key: str) -> Any:
        if key in self.data:
            return self.data[key]
        with suppress(LookupError):
            return look_up(self.data, key.casefold())

    def text(self, key: str) -> Part:
        """Empty where the key holds no text."""
        with suppress(ValueError):
            return text_or_units({key: self.value(key)}, key)
        return ""

    def given(self) -> Iterator[tuple[str, Any]]:
        """All that its annotators submitted, each with the name of its control."""
        for submission in (one for one in self.submissions if not one.skipped):
            yield from ((name, one) for name, values in submission.controls.items() for one in values)


def _given(value: Any, tag: str) -> Iterator[Any]:
    if isinstance(value, list):
        yield from (one for item in value for one in _given(item, tag))
    elif highlight := Highlight.of(value, tag):
        yield highlight
    elif isinstance(value, dict):
        if "start" not in value and isinstance(listed := value.get("choices", value.get("text")), list):
            yield from listed
    elif value not in (None, ""):
        yield value


@dataclass
class Layout:
    tags: dict[str, str] = field(default_factory=dict)
    """By the name of a tag, the key of the task's data that it shows, where that is known."""
    shown: list[str] = field(default_factory=list)
    """The keys that annotators saw, or may have."""
    addresses: list[str] = field(default_factory=list)
    """The keys that hold where a text is, and not the text."""
    choices: dict[str, set[str]] = field(default_factory=dict)
    """By control that may give the label, its options."""
    highlights: dict[str, set[str]] = field(default_factory=dict)
    """By control, the tags in which it highlights."""
    prefixes: dict[str, int] = field(default_factory=dict)
    """By tag, the characters that it shows before the text, which offsets count too."""
    turn_keys: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By key, where its paragraphs have their speaker and their text."""
    is_flat: bool = False
    """Whether the controls are among the keys of the data, as in JSON-MIN and CSV."""

    @classmethod
    def of_config(cls, config: str, tasks: Sequence[CustomTask]) -> Self:
        layout = cls()
        for element in _elements(config):
            kind, about = element.tag.casefold(), {key.casefold(): v for key, v in element.attrib.items()}
            name, value = about.get("name", ""), about.get("value", "")
            if kind in ("text", "paragraphs", "hypertext", "header", "markdown"):
                variables = list(_VARIABLE.finditer(value))
                layout.shown += [one[1] for one in variables if one[1] not in layout.shown]
                if len(variables) == 1:
                    key = layout.tags[name] = variables[0][1]
                    layout.prefixes[name] = variables[0].start()
                    layout.addresses += [key] * (about.get("valuetype") == "url")
                    if kind == "paragraphs":
                        layout.turn_keys[key] = about.get("namekey", "author"), about.get("textkey", "text")
            elif kind == "choices" and about.get("perregion", "").casefold() != "true":
                options = (
                    one.get("alias") or one.get("value") for one in element.iter() if one is not element
                )
                layout.choices[name] = set(filter(None, options))
            elif kind in ("labels", "paragraphlabels", "hypertextlabels"):
                layout.highlights[name] = set(map(str.strip, about.get("toname", "").split(",")))
        for name, one in (pair for task in tasks for pair in task.given()):
            if isinstance(one, Highlight):
                layout.highlights.setdefault(name, set()).add(one.tag)
        return layout

    @classmethod
    def of_export(cls, source: str, tasks: Sequence[CustomTask], results: Sequence[Fields] | None) -> Self:
        """`results` are those of the full JSON export, and None for JSON-MIN and CSV."""
        layout, by_tag = cls(is_flat=results is None), dict[str, list[tuple[CustomTask, Highlight]]]()
        for task in tasks:
            for name, one in task.given():
                if isinstance(one, Highlight):
                    layout.highlights.setdefault(name, set()).add(one.tag)
                    by_tag.setdefault(one.tag, []).append((task, one))
                else:
                    layout.choices.setdefault(name, set()).add(str(one))
        keys = list(dict.fromkeys(key for task in tasks for key in task.data if key != "id"))
        if results is None:
            keys = [key for key in keys if key not in layout.highlights]
        else:
            choosing = {part.get("from_name") for part in results if part.get("type") == "choices"}
            layout.choices = {name: options for name, options in layout.choices.items() if name in choosing}
            named = {part.get("to_name") for part in results}
            layout.tags = {key: key for key in keys if key in named}
        texts = {key: [task.text(key) for task in tasks] for key in keys}
        layout.addresses = [key for key in keys if 2 * sum(map(_is_address, texts[key])) > len(tasks)]
        layout.shown = [k for k in keys if k.casefold() in _MAY_BE_SHOWN or any(map(_is_prose, texts[k]))]
        for tag, highlights in by_tag.items():
            fitting = [{key for key in keys if one.quote and one.mark(t.text(key))} for t, one in highlights]
            counts = Counter(key for own in fitting for key in own)
            best = [key for key in counts if counts[key] == max(counts.values())]
            if results is None and any(own and own.isdisjoint(best) for own in fitting):
                raise CoherenceError(
                    f"{source} does not say in which text each highlight of {tag!r} is; export the project "
                    "as JSON, or run `coherence studio pull`"
                )
            if len(best) == 1:
                layout.tags[tag] = best[0]
        layout.shown += [key for key in dict.fromkeys(layout.tags.values()) if key not in layout.shown]
        if results is None:
            layout.choices = _columns_of_labels(layout, tasks)
            layout.shown = [key for key in layout.shown if [key] != list(layout.choices)]
        return layout


def has_controls(config: str) -> bool:
    """Whether anyone has set up a page. A new project's is empty."""
    return any(element.tag.casefold() != "view" for element in _elements(config))


def _elements(config: str) -> Iterator[ElementTree.Element]:
    try:
        return ElementTree.fromstring((config or "").strip() or "<View/>").iter()
    except ElementTree.ParseError as error:
        raise CoherenceError(f"cannot read the project's labelling config: {error}") from None


def _is_address(text: Part) -> bool:
    return isinstance(text, str) and bool(_ADDRESS.fullmatch(text.strip()))


def _is_prose(text: Part) -> bool:
    return any(_PROSE.search(unit_text(unit)) for unit in (text if isinstance(text, list) else [text]))


def _columns_of_labels(layout: Layout, tasks: Sequence[CustomTask]) -> dict[str, set[str]]:
    """Those with a few short values. Rows do not say which of them are controls, and which data."""

    def is_class(value: str) -> bool:
        return len(value.split()) < 6 and len(value) < 60 and not value.endswith((".", "?", "!", "\u3002"))

    return {
        name: values
        for name, values in layout.choices.items()
        if all(map(is_class, values))
        and len(values) < max(len(tasks), 10)
        and name.casefold() not in _MAY_BE_SHOWN
        and name not in (*layout.tags.values(), *layout.addresses)
    }
