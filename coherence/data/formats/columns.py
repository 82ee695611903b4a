"""The value of `columns=`, such as `premise=context,hypothesis=claim,label=gold`."""

from collections.abc import Iterable

from coherence.data.cells import spellings, steps_of
from coherence.data.evidence import ROLES
from coherence.errors import CoherenceError, some

_TEXTS = {
    "entailment": {"premise", "hypothesis"},
    "classification": {"text"},
    "choice": {"story"},
    "qa": {"context", "question"},
}
_OPTIONAL = {
    "entailment": {"label", "offsets"},
    "classification": {"label", "offsets", "query"},
    "choice": {"label", "label_from_1"},
    "qa": {"answers", "answer_start", "offsets", "passage_ids", "gold_ids"},
}
_COMMON = {"id", "evidence", "quotes"}
_JOINED = {"premise", "text", "story", "context"}
_ALIASES = {"stories": "story", "answer": "answers", "passage_id": "passage_ids", "gold_id": "gold_ids"}
_LABELS = ("label", "label_from_1", "answers")
_USAGE = (
    "write premise=A,hypothesis=B,label=C; or text=A,label=B; or story=A+B,story=A+C,label=D; "
    "or context=A,question=B,answers=C, where the capitals are the file's columns"
)


def _key(name: str) -> str:
    return name.strip().casefold()


class Columns:
    def __init__(self, option: str) -> None:
        self.roles: dict[str, list[str]] = {}
        self.stories: list[list[str]] = []
        for pair in filter(str.strip, option.split(",")):
            role, _, value = map(_key, pair.partition("="))
            role = _ALIASES.get(role, role)
            names = [_key(name) for name in value.split("+")] if role in _JOINED else [value]
            if not all(names) or role in self.roles:
                raise CoherenceError(f"`columns=`: {pair!r} lacks a column or repeats a role; {_USAGE}")
            if role == "story":
                self.stories.append(names)
            else:
                self.roles[role] = names
        roles = {*self.roles, *(["story"] if self.stories else [])}
        fitting = [t for t, texts in _TEXTS.items() if texts <= roles <= texts | _OPTIONAL[t] | _COMMON]
        if not fitting or ("answer_start" in roles and "answers" not in roles):
            raise CoherenceError(f"`columns=`: no task takes just {some(sorted(roles), 9)}; {_USAGE}")
        if "gold_ids" in roles and "passage_ids" not in roles:
            raise CoherenceError("`columns=` has gold_ids=, so it needs passage_ids=, the id of each passage")
        for rivals in (_LABELS, (*ROLES, "answer_start", "passage_ids")):
            if len(given := [role for role in rivals if role in roles]) > 1:
                raise CoherenceError(f"`columns=` takes {given[0]}= or {given[1]}=, and not both")
        self.task = fitting[0]
        self.is_log = "passage_ids" in roles
        """Whether its texts are passages that were retrieved."""
        self.label_role = "answers" if self.task == "qa" else "label"
        self.has_labels = not roles.isdisjoint(_LABELS)
        self.label = next(filter(None, map(self.column, _LABELS)), self.label_role)
        self.evidence_role = next((kind for kind in ROLES if kind in roles), "evidence")
        self.evidence = self.column(self.evidence_role)
        self.text = self.roles.get("premise") or self.roles.get("text") or self.roles.get("context") or []
        """The columns that are split into units."""
        self.used = {name for names in (*self.roles.values(), *self.stories) for name in names}

    def __str__(self) -> str:
        pairs = [*(("story", names) for names in self.stories), *self.roles.items()]
        return ",".join(f"{role}={'+'.join(names)}" for role, names in pairs)

    def column(self, role: str) -> str | None:
        return self.roles[role][0] if role in self.roles else None

    @property
    def numbered(self) -> int:
        """The highest column number, if all columns are given by number (so there is no header). Else 0."""
        return max(map(int, self.used)) if all(map(str.isdecimal, self.used)) else 0

    def missing(self, names: Iterable[str]) -> list[str]:
        """For a nested field, such as `meta.claim`, its column is enough."""
        have = {spelling for name in names for spelling in spellings(name)}
        return sorted(name for name in self.used if have.isdisjoint({name, steps_of(name)[0]}))
