"""The perturbations that apply to a dataset, by name, and the sets that they make."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal, Protocol, TypeAlias

from coherence.errors import CoherenceError, count, find_name, some, warn
from coherence.options.reading import ReadingOptions
from coherence.perturbations import edits, languages
from coherence.schemas.examples import Example, as_record, text_of
from coherence.schemas.labels import label_key
from coherence.stats.folds import seeded
from coherence.tasks.base import Task

Family: TypeAlias = Literal["partial", "order", "content", "agreement", "evidence"]
FAMILIES: tuple[Family, ...] = ("partial", "order", "content", "agreement", "evidence")
RANDOM_LABELS = "random-labels"
NEEDS_EVIDENCE = "it needs evidence that leaves some units out, and stories must still differ without it"
USUAL_UNITS = 10
"""By default, only this many units are removed or kept alone. Later ones must be named."""
_POOL = 5000


class LabelledData(Protocol):
    """A dataset whose examples all have a label."""

    @property
    def name(self) -> str: ...
    @property
    def examples(self) -> Sequence[Example]: ...
    @property
    def task(self) -> Task[Any]: ...
    @property
    def options(self) -> ReadingOptions: ...


@dataclass(frozen=True)
class PerturbationOptions:
    only: Sequence[str] = ()
    """The perturbations to try, singly or by family, instead of the usual ones."""
    field: str | None = None
    """The one field in which words are shuffled or replaced."""
    sentence: str | None = None
    """The unrelated sentence to add."""
    paraphrases: LabelledData | None = None
    """The examples in other words, under the same ids."""
    seed: int = 0


@dataclass(frozen=True)
class Perturbation:
    name: str
    family: Family
    about: str
    """Completes "The model keeps its answer ..."."""
    edit: Callable[[Example], Example | None]
    usual: bool = True

    def apply(self, example: Example) -> Example | None:
        """The perturbed example. None if the edit does not apply, or makes the example invalid."""
        changed = self.edit(example.as_supported())
        return changed.unannotated() if changed is not None and changed.is_valid() else None


def field_names(examples: Iterable[Example]) -> list[str]:
    return list({name: None for example in examples for name in example.fields()})


def _words(examples: Iterable[Example]) -> Iterator[str]:
    fields = (texts for example in examples for texts in example.fields().values())
    return (word for texts in fields for units in texts for unit in units for word in text_of(unit).split())


def _partial(data: LabelledData) -> Iterator[Perturbation]:
    fields = field_names(data.examples)
    for index, field in enumerate(fields):
        usual = index < USUAL_UNITS
        alone = partial(edits.keep_fields, keeps=field.__eq__)
        yield Perturbation(f"only-{field}", "partial", f"given only the {field}", alone, usual)
        without = partial(edits.keep_fields, keeps=field.__ne__)
        # With two fields, leaving one out is the same as keeping only the other.
        usual = usual and len(fields) > 2
        yield Perturbation(f"without-{field}", "partial", f"without the {field}", without, usual)
    if data.task.example_type.fields_are_units:
        return
    for index in (*range(max(example.size for example in data.examples)), -1):
        name, words = ("last", "the last unit") if index < 0 else (f"unit{index}", f"unit {index}")
        for prefix, about in (("only", "given only"), ("without", "without")):
            edit = partial(edits.keep_unit, index=index, alone=prefix == "only")
            yield Perturbation(f"{prefix}-{name}", "partial", f"{about} {words}", edit, index < USUAL_UNITS)


def _evidence(data: LabelledData) -> Iterator[Perturbation]:
    """Sufficiency and comprehensiveness, after ERASER (DeYoung et al. 2020)."""
    usual = any(example.evidence for example in data.examples)
    for prefix, about in (("only", "given only"), ("without", "without")):
        edit = partial(edits.keep_evidence, alone=prefix == "only")
        yield Perturbation(f"{prefix}-evidence", "evidence", f"{about} the evidence", edit, usual)


def _order(field: str | None, seed: int) -> Iterator[Perturbation]:
    where = f" of the {field}" if field else ""
    for n, chunks in enumerate(("the words", "pairs of words", "triples of words"), start=1):
        edit = partial(edits.reword, edit=partial(edits.shuffle_words, n=n, seed=seed), field=field)
        yield Perturbation(f"shuffle-{n}", "order", f"with {chunks}{where} shuffled", edit)
    by_unit = partial(edits.shuffle_units, seed=seed)
    yield Perturbation("shuffle-units", "order", "with the units shuffled", by_unit)


def _language_fault(data: LabelledData, known: object) -> str | None:
    language = data.options.language
    if not known:
        return f"it needs English or Russian, not {language!r}"
    return languages.mismatch(language, list(_words(data.examples[:100])))


def _unavailable(name: str, family: Family, fault: str) -> Perturbation:
    @cache
    def say_once() -> None:
        warn(f"{name} is left out: {fault}")

    return Perturbation(name, family, "", lambda example: say_once())


def _content(data: LabelledData, field: str | None, seed: int) -> Perturbation:
    function_words = languages.function_words(data.options.language)
    if fault := _language_fault(data, function_words):
        return _unavailable("content-words", "content", fault)

    @cache
    def pool() -> list[str]:
        """The data's most frequent content words, which the model is likely to know."""
        counts = Counter(_words(data.examples))
        words: Counter[str] = Counter()
        for chunk, n in counts.items():
            for match in edits.content_words(chunk, function_words):
                words[match[0].lower()] += n
        return sorted(words, key=lambda word: (-words[word], word))[:_POOL]

    def reworded(text: str) -> str | None:
        return edits.replace_content(text, function_words, pool(), seed) if pool()[1:] else None

    about = f"with the content words{f' of the {field}' if field else ''} replaced at random"
    return Perturbation("content-words", "content", about, partial(edits.reword, edit=reworded, field=field))


def _agreement(data: LabelledData, options: PerturbationOptions) -> Iterator[Perturbation]:
    seed, custom = options.seed, (options.sentence or "").strip()
    sentences = (custom,) if custom else languages.unrelated_sentences(data.options.language)

    def add(example: Example) -> Example:
        return example.with_last_unit(seeded(seed, example.content()).choice(sentences))

    if not custom and (fault := _language_fault(data, sentences)):
        yield _unavailable("unrelated-sentence", "agreement", f"{fault}; or give your own with `sentence=`")
    else:
        yield Perturbation("unrelated-sentence", "agreement", "with an unrelated sentence added", add)
    rename = partial(edits.rename_speakers, seed=seed)
    yield Perturbation("rename-speakers", "agreement", "with the speakers renamed", rename)
    yield Perturbation("swap-choices", "agreement", "with the choices swapped", edits.swap_choices)
    if options.paraphrases is not None:
        by_id = _paraphrases(options.paraphrases, data)
        yield Perturbation("paraphrases", "agreement", "on your paraphrases", lambda e: by_id.get(e.id))


def _paraphrases(other: LabelledData, data: LabelledData) -> dict[str, Example]:
    originals = {example.id: example.as_supported() for example in data.examples}
    path, by_id, unknown = other.name, {}, []
    for paraphrase in other.examples:
        if (original := originals.get(paraphrase.id)) is None:
            unknown.append(repr(paraphrase.id))
            continue
        if paraphrase.task != original.task or len(paraphrase.texts) != len(original.texts):
            raise CoherenceError(
                f"{path}, id {paraphrase.id!r}: has another task or number of stories than the data"
            )
        label = data.task.adapt(paraphrase).as_supported().label
        if label is not None and label_key(label) != label_key(original.label):
            raise CoherenceError(
                f"{path}, id {paraphrase.id!r}: is {paraphrase.label}, but in the data it is "
                f"{original.label}; a paraphrase has the id and the label of its original"
            )
        if paraphrase.content() != original.content():
            by_id[paraphrase.id] = paraphrase.model_copy(update={"label": original.label})
    if not by_id:
        raise CoherenceError(f"{path} has no example with an id of {data.name} and another text")
    if unknown:
        warn(f"{path} has {count(len(unknown), 'id')} not among the audited examples: {some(unknown, 3)}")
    return by_id


def catalogue(data: LabelledData, options: PerturbationOptions) -> list[Perturbation]:
    field = None
    if options.field:
        field = find_name(options.field, field_names(data.examples), "field", data.name)
    reworded = [*_order(field, options.seed), _content(data, field, options.seed)]
    return [*_partial(data), *reworded, *_agreement(data, options), *_evidence(data)]


def choose(data: LabelledData, options: PerturbationOptions) -> list[Perturbation]:
    """Those that `only` names, singly or by family. With none named, all the usual ones."""
    known = catalogue(data, options)
    chosen: dict[str, Perturbation] = {}
    for name in options.only or FAMILIES:
        key = name.strip().casefold()
        named = [p for p in known if key == p.name.casefold() or (key == p.family and p.usual)]
        if key in ("evidence", "only-evidence", "without-evidence") and not any(
            e.evidence for e in data.examples
        ):
            if options.only:
                raise CoherenceError(f"{name} needs annotated evidence, and {data.name} has none")
        elif not named:
            names = some([*FAMILIES, *(p.name for p in known if p.usual)], 60)
            raise CoherenceError(f"there is no perturbation {name!r} for {data.name}; there are {names}")
        chosen |= {p.name: p for p in named}
    return list(chosen.values())


def random_labels(data: LabelledData, share: float, seed: int) -> list[Example]:
    """Give this share of the examples a uniformly random label, maybe the same (Zhang et al. 2017)."""
    if not data.task.output.labels_for(data.examples[0]):
        raise CoherenceError(
            f"{RANDOM_LABELS} draws from classes or options, and {data.name} has free answers"
        )
    ids = sorted(example.id for example in data.examples)
    chosen = set(seeded(seed).sample(ids, round(share * len(ids))))

    def relabelled(example: Example) -> Example:
        labels = data.task.output.labels_for(example)
        label = seeded(seed, example.id).choice(labels) if example.id in chosen else example.label
        changed = example.unannotated().model_copy(update={"label": label, "original_label": example.label})
        return changed if changed.is_valid() else changed.model_copy(update={"label": example.label})

    return list(map(relabelled, data.examples))


def perturbed_records(
    data: LabelledData, options: PerturbationOptions, share: float | None
) -> Iterator[dict[str, Any]]:
    """The sets that `only` names, under new ids, so that they can be joined to the originals for training."""
    others = [name for name in options.only if name != RANDOM_LABELS]
    sets: dict[str, Iterable[Example | None]] = {}
    for perturbation in choose(data, replace(options, only=others)) if others else ():
        sets[perturbation.name] = map(perturbation.apply, data.examples)
    if RANDOM_LABELS in options.only:
        sets[RANDOM_LABELS] = random_labels(data, 1 if share is None else share, options.seed)
    elif share is not None:
        raise CoherenceError(f"`share=` applies only to {RANDOM_LABELS}")
    made = set()
    for name, examples in sets.items():
        for example in filter(None, examples):
            made.add(name)
            origin = {"id": f"{example.id}:{name}", "original_id": example.id, "perturbation": name}
            record = as_record(example) | origin
            record.pop("audit_fields", None)  # they may name columns that still hold the old text
            record.pop("passage_ids", None)  # one for each of the old units
            yield record
    unused = [name for name in options.only if name in sets and name not in made]
    if idle := unused or ([] if made else others):
        raise CoherenceError(f"{idle[0]} applies to no example of {data.name}")
