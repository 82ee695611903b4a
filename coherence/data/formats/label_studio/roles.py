"""Which of a project's keys and controls hold the text, the label and the evidence. Nothing is guessed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NoReturn

from coherence.data.formats.columns import Columns
from coherence.data.formats.label_studio.highlights import Highlight
from coherence.data.formats.label_studio.layout import HYPOTHESES, QUERIES, CustomTask, Layout
from coherence.data.labels import named_label
from coherence.errors import CoherenceError, some
from coherence.options.reading import ReadingOptions
from coherence.schemas.labels import CLASSES, NEUTRAL, label_key, spell

TEXT_ROLES = {
    "entailment": ("premise", "hypothesis"),
    "classification": ("text", "query"),
    "qa": ("context", "question"),
}
ROLES = frozenset({"id", "label", "answers", "offsets", "evidence"}).union(*TEXT_ROLES.values())


@dataclass
class Roles:
    task: str = "classification"
    text: str = ""
    question: str | None = None
    """The key of the hypothesis, query or question."""
    label: str = ""
    label_from: Literal["control", "data", "highlights"] = "control"
    evidence: str | None = None
    """The control whose highlights are the evidence."""
    evidence_labels: list[str] = field(default_factory=list)
    """If any, only the highlights with one of these count."""
    tags: set[str] = field(default_factory=set)
    """Those that show the text."""
    id: str | None = None

    def __str__(self) -> str:
        """As `columns=` has them."""
        offsets = "+".join(f"{self.evidence}.{name}" for name in self.evidence_labels) or self.evidence
        names = (*TEXT_ROLES[self.task], "answers" if self.task == "qa" else "label", "offsets", "id")
        values = (self.text, self.question, self.label, offsets, self.id)
        return ",".join(f"{role}={value}" for role, value in zip(names, values, strict=True) if value)

    def marks_evidence(self, highlight: Highlight) -> bool:
        labels = self.evidence_labels
        return highlight.tag in self.tags and not (labels and set(labels).isdisjoint(highlight.labels))


class RoleFinder:
    """Each role is the one in `columns=`, or else the only one that the project leaves."""

    def __init__(self, source: str, layout: Layout, tasks: Sequence[CustomTask], options: ReadingOptions):
        self._source, self._layout, self._tasks, self._names = source, layout, tasks, options.data_labels
        self._columns = Columns(options.columns) if options.columns else None
        self._roles = Roles()
        self._keys = list(dict.fromkeys(key for task in tasks for key in task.data))
        self._controls = {*layout.choices, *(name for task in tasks for name, _ in task.given())}

    def find(self) -> Roles:
        roles, columns = self._roles, self._columns
        if columns is None:
            self._find_texts()
        elif not takes(columns):
            raise CoherenceError(
                f"for a Label Studio project, `columns=` takes one name each for {some(sorted(ROLES), 20)}"
            )
        else:
            text, question = (columns.column(role) for role in TEXT_ROLES[columns.task])
            roles.task, roles.text = columns.task, self._key(str(text))
            roles.question, roles.id = (name and self._key(name) for name in (question, columns.column("id")))
        for key in {roles.text, roles.question}.intersection(self._layout.addresses):
            raise CoherenceError(
                f"{self._source} has in {key!r} only the address of each text, and coherence fetches none. "
                "Export the project as JSON, and put each text in place of its address"
            )
        self._find_label(columns.label if columns and columns.has_labels else None)
        self._find_evidence(columns.evidence if columns else None)
        return roles

    def _find_texts(self) -> None:
        layout, roles = self._layout, self._roles
        shown = layout.shown
        premise, hypothesis, query = (
            self._called(shown, names) for names in (["premise"], HYPOTHESES, QUERIES)
        )
        firsts = [key for key in shown if key not in (hypothesis, query)]
        highlighted = {layout.tags.get(tag) for tags in layout.highlights.values() for tag in tags}
        if not set(layout.tags.values()).intersection(firsts):
            firsts += [key for key in layout.addresses if key not in firsts]
        texts = [premise] if premise else [key for key in firsts if key in highlighted] or firsts
        roles.text = texts[0] if texts else "KEY"
        others = [hypothesis] if hypothesis else [key for key in shown if key != roles.text]
        roles.question = others[0] if others else None
        if hypothesis or (others and (premise or any(map(self._is_of_entailment, layout.choices)))):
            roles.task = "entailment"
        elif others == [query] and self._answer_controls() and not layout.choices:
            roles.task = "qa"
        if len(texts) != 1:
            self._stop(f"which key holds the text ({_listed(texts or self._keys)})")
        if roles.task == "entailment" and others[1:]:
            self._stop(f"which key holds the hypothesis ({_listed(others)})")
        # Evidence may be marked in a hypothesis too, so highlights alone do not make a text the premise.
        if (
            roles.task == "entailment"
            and not (premise or hypothesis)
            and self._is_shorter(roles.text, others[0])
        ):
            pairs = (others[0], roles.text), (roles.text, others[0])
            self._stop("which text is the premise", [f"premise={a},hypothesis={b}" for a, b in pairs])
        if roles.task == "classification" and others and (others != [query] or self._answer_controls()):
            text, other = roles.text, query or others[0]
            ways = [f"text={text}", f"text={text},query={other}", f"premise={text},hypothesis={other}"]
            ways += [f"context={text},question={other}"] * bool(query)
            self._stop(f"whether a model must see {_listed(others)} beside {text!r}", ways)

    def _is_shorter(self, key: str, other: str) -> bool:
        return sum(len(str(task.text(key))) - len(str(task.text(other))) for task in self._tasks) <= 0

    def _called(self, keys: Iterable[str], names: Sequence[str]) -> str | None:
        """The key that has one of these names, or whose tag has."""
        by_name = {tag.casefold(): key for tag, key in self._layout.tags.items()}
        by_name |= {key.casefold(): key for key in keys}
        return next((by_name[name] for name in names if name in by_name), None)

    def _is_of_entailment(self, control: str) -> bool:
        classes = {spell(str(named_label(one, self._names))) for one in self._layout.choices[control]}
        return bool(classes & CLASSES - {NEUTRAL})

    def _answer_controls(self) -> list[str]:
        return [name for name in self._layout.highlights if name.casefold() in ("answer", "answers")]

    def _find_label(self, name: str | None) -> None:
        layout, roles = self._layout, self._roles
        if name is None:
            found = self._answer_controls() if roles.task == "qa" else list(layout.choices)
            if roles.task == "entailment":
                found = [control for control in found if self._is_of_entailment(control)] or found
            roles.label = name = found[0] if found else "NAME"
            if not found:
                others = [key for key in self._keys if key not in (roles.text, roles.question, "id")]
                listed = _listed(dict.fromkeys([*others, *layout.highlights, *sorted(self._controls)]))
                if listed == "none":
                    raise CoherenceError(f"{self._source} has no labels in Choices, nor in its tasks' data")
                self._stop(f"what gives the label, if not Choices ({listed})")
            if found[1:]:
                self._stop(f"which control gives the label ({_listed(found)})")
        if control := _among(name, self._controls - layout.highlights.keys()):
            roles.label = control
        elif (control := _among(name, layout.highlights)) and not _among(name, self._keys_with_labels()):
            roles.label, roles.label_from = control, "highlights"
        else:
            roles.label, roles.label_from = self._key(name), "data"

    def _keys_with_labels(self) -> list[str]:
        return [] if self._roles.task == "qa" else self._keys

    def _find_evidence(self, named: str | None) -> None:
        layout, roles = self._layout, self._roles
        roles.tags = {tag for tag, key in layout.tags.items() if key == roles.text}
        if named or roles.label_from == "highlights":
            self._take_evidence(named or roles.label)
            return
        unplaced = [name for name, tags in layout.highlights.items() if tags - layout.tags.keys()]
        found = [name for name, tags in layout.highlights.items() if tags & roles.tags or name in unplaced]
        if not found:
            return
        roles.evidence = found[0]
        if found[1:] or (unplaced and (roles.question or set(layout.shown) - {roles.text, roles.label})):
            self._stop(f"which control's highlights are the evidence in {roles.text!r} ({_listed(found)})")
        self._take_evidence(found[0])
        if len(labels := self._highlight_labels(found[0])) > 1 and not self._highlights_follow_label():
            every = str(roles)
            roles.evidence_labels = labels[:1]
            self._stop(
                f"whether all highlights are evidence, or only some ({_listed(labels)})", [every, str(roles)]
            )

    def _take_evidence(self, named: str) -> None:
        """`named` is a control, or some of its labels: `why.for+why.against`."""
        layout, roles = self._layout, self._roles
        whole = _among(named, layout.highlights)
        parts = [] if whole else [part.strip().partition(".") for part in named.split("+")]
        control = roles.evidence = whole or self._known(
            parts[0][0], layout.highlights, "control for highlights"
        )
        if any(part[0] != parts[0][0] for part in parts):
            raise CoherenceError("`columns=` takes the highlights of one control as offsets=")
        labels = self._highlight_labels(control, lambda _: True)
        roles.evidence_labels = [self._known(part[2], labels, "highlights with the label") for part in parts]
        if (tags := layout.highlights[control]).isdisjoint(roles.tags):
            if len(tags) > 1 or tags <= layout.tags.keys():
                raise CoherenceError(
                    f"{self._source}: the highlights of {control!r} are not in {roles.text!r}"
                )
            roles.tags |= tags

    def _highlight_labels(self, control: str, counts: Callable[[Highlight], bool] | None = None) -> list[str]:
        given = (one for task in self._tasks for name, one in task.given() if name == control)
        highlights = (one for one in given if isinstance(one, Highlight))
        counted = filter(counts or self._roles.marks_evidence, highlights)
        return sorted({label for one in counted for label in one.labels})

    def _highlights_follow_label(self) -> bool:
        """Whether each highlight bears the label that its annotator chose, and so is evidence for that."""
        roles = self._roles
        return all(
            set(map(label_key, one.labels))
            <= {label_key(str(c)) for c in given.controls.get(roles.label, ())}
            for task in self._tasks
            for given in task.submissions
            for one in given.controls.get(str(roles.evidence), ())
            if not given.skipped and isinstance(one, Highlight) and roles.marks_evidence(one)
        )

    def _key(self, name: str) -> str:
        """A key of the tasks' data, by its own name or its tag's."""
        name, tags = name.removeprefix("data."), self._layout.tags
        if key := _among(name, [*self._keys, *tags.values()]) or tags.get(_among(name, tags) or name):
            return key
        if any(task.value(name) is not None for task in self._tasks):
            return name
        return self._known(name, dict.fromkeys([*self._keys, *sorted(self._controls)]), "key or control")

    def _known(self, name: str, names: Iterable[str], what: str) -> str:
        if found := _among(name, names):
            return found
        raise CoherenceError(f"`columns=`: {self._source} has no {what} {name!r}; it has {_listed(names)}")

    def _stop(self, doubt: str, ways: Sequence[str] = ()) -> NoReturn:
        options = " or ".join(f'`columns="{way}"`' for way in ways or [str(self._roles)])
        raise CoherenceError(f"{self._source} does not say {doubt}. Name the roles, as in {options}")


def takes(columns: Columns) -> bool:
    """Whether these roles can be a project's."""
    return columns.roles.keys() <= ROLES and len(columns.text) == 1


def _among(name: str, names: Iterable[str]) -> str | None:
    """`columns=` ignores letter case."""
    return next((known for known in names if known.strip().casefold() == name.strip().casefold()), None)


def _listed(names: Iterable[str]) -> str:
    return some([f"{name!r:.40}" for name in names], 12) or "none"
