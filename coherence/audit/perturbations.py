"""The perturbations that apply to a dataset, by name, and the sets that they make."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal, TypeAlias

from pydantic import ValidationError

from coherence.audit import edits, languages
from coherence.audit.corpus import Corpus
from coherence.audit.fields import fields_of, with_last_unit
from coherence.audit.options import Options
from coherence.data.examples import read_examples
from coherence.errors import CoherenceError, count, some, warn
from coherence.schemas.examples import ChoiceExample, Example, as_record, text_of
from coherence.schemas.labels import label_key

Family: TypeAlias = Literal["partial", "order", "content", "agreement"]
FAMILIES: tuple[Family, ...] = ("partial", "order", "content", "agreement")
RANDOM_LABELS = "random-labels"
USUAL_UNITS = 10
"""Later units are left out or taken alone only where the user names them."""
_POOL = 5000


@dataclass(frozen=True)
class Perturbation:
    name: str
    family: Family
    about: str
    """Completes "The model keeps its answer ..."."""
    edit: Callable[[Example], Example | None]
    usual: bool = True

    def apply(self, example: Example) -> Example | None:
        """None where it does not apply, or leaves no story to prefer."""
        changed = self.edit(example)
        return unannotated(changed) if changed is not None and _is_sound(changed) else None


def unannotated(example: Example) -> Example:
    """Evidence is about the text as it was, so a changed text has none."""
    stale = {key: None for key in ("evidence", "annotations") if getattr(example, key) is not None}
    return example.model_copy(update=stale) if stale else example


def _is_sound(example: Example) -> bool:
    if isinstance(example, ChoiceExample):
        try:
            ChoiceExample.model_validate(as_record(unannotated(example)))
        except ValidationError:
            return False
    return True


def _partial(corpus: Corpus) -> Iterator[Perturbation]:
    for index, field in enumerate(corpus.texts):
        usual = index < USUAL_UNITS
        alone = partial(edits.keep_fields, keeps=field.__eq__)
        yield Perturbation(f"only-{field}", "partial", f"given only the {field}", alone, usual)
        without = partial(edits.keep_fields, keeps=field.__ne__)
        # Of two fields, the one left out is the other alone.
        usual = usual and len(corpus.texts) > 2
        yield Perturbation(f"without-{field}", "partial", f"without the {field}", without, usual)
    if corpus.is_choice:
        return
    for index in (*range(max(example.size for example in corpus.examples)), -1):
        name, words = ("last", "the last unit") if index < 0 else (f"unit{index}", f"unit {index}")
        for prefix, about in (("only", "given only"), ("without", "without")):
            edit = partial(edits.keep_unit, index=index, alone=prefix == "only")
            yield Perturbation(f"{prefix}-{name}", "partial", f"{about} {words}", edit, index < USUAL_UNITS)


def _order(corpus: Corpus, field: str | None) -> Iterator[Perturbation]:
    seed, where = corpus.settings.seed, f" of the {field}" if field else ""
    for n, chunks in enumerate(("the words", "pairs of words", "triples of words"), start=1):
        edit = partial(edits.reword, edit=partial(edits.shuffle_words, n=n, seed=seed), field=field)
        yield Perturbation(f"shuffle-{n}", "order", f"with {chunks}{where} shuffled", edit)
    by_unit = partial(edits.shuffle_units, seed=seed)
    yield Perturbation("shuffle-units", "order", "with the units shuffled", by_unit)


def _language_fault(corpus: Corpus, known: object) -> str | None:
    language = corpus.settings.language
    if not known:
        return f"it needs English or Russian, not {language!r}"
    texts = (
        text_of(unit) for one in corpus.examples[:100] for own in fields_of(one).values() for unit in own
    )
    return languages.mismatch(language, " ".join(texts).split())


def _unavailable(name: str, family: Family, fault: str) -> Perturbation:
    @cache
    def say_once() -> None:
        warn(f"{name} is left out: {fault}")

    return Perturbation(name, family, "", lambda example: say_once())


def _content(corpus: Corpus, field: str | None) -> Perturbation:
    function_words = languages.function_words(corpus.settings.language)
    if fault := _language_fault(corpus, function_words):
        return _unavailable("content-words", "content", fault)

    @cache
    def pool() -> list[str]:
        """The data's most frequent content words, which the model is likely to know."""
        counts = Counter(word for texts in corpus.texts.values() for text in texts for word in text.split())
        words: Counter[str] = Counter()
        for chunk, n in counts.items():
            for match in edits.content_words(chunk, function_words):
                words[match[0].lower()] += n
        return sorted(words, key=lambda word: (-words[word], word))[:_POOL]

    def reworded(text: str) -> str | None:
        return (
            edits.replace_content(text, function_words, pool(), corpus.settings.seed) if pool()[1:] else None
        )

    about = f"with the content words{f' of the {field}' if field else ''} replaced at random"
    return Perturbation("content-words", "content", about, partial(edits.reword, edit=reworded, field=field))


def _agreement(corpus: Corpus, options: Options) -> Iterator[Perturbation]:
    seed, own = corpus.settings.seed, (options.sentence or "").strip()
    sentences = (own,) if own else languages.unrelated_sentences(corpus.settings.language)

    def add(example: Example) -> Example:
        return with_last_unit(example, edits.chance(seed, corpus.task.content(example)).choice(sentences))

    if not own and (fault := _language_fault(corpus, sentences)):
        yield _unavailable("unrelated-sentence", "agreement", f"{fault}; or give your own with --sentence")
    else:
        yield Perturbation("unrelated-sentence", "agreement", "with an unrelated sentence added", add)
    rename = partial(edits.rename_speakers, seed=seed)
    yield Perturbation("rename-speakers", "agreement", "with the speakers renamed", rename)
    yield Perturbation("swap-choices", "agreement", "with the choices swapped", edits.swap_choices)
    if options.paraphrases:
        by_id = _paraphrases(options.paraphrases, corpus)
        yield Perturbation("paraphrases", "agreement", "on your paraphrases", lambda one: by_id.get(one.id))


def _paraphrases(path: str, corpus: Corpus) -> dict[str, Example]:
    originals, found, strangers = {one.id: one for one in corpus.examples}, {}, []
    for given in read_examples(path, corpus.settings):
        if (original := originals.get(given.id)) is None:
            strangers.append(repr(given.id))
            continue
        stories = [len(one.stories) if isinstance(one, ChoiceExample) else 0 for one in (given, original)]
        if given.task != original.task or len(set(stories)) > 1:
            raise CoherenceError(
                f"{path}, id {given.id!r}: has another task or number of stories than the data"
            )
        if given.label is not None and label_key(corpus.task.adapt(given).label) != label_key(original.label):
            raise CoherenceError(
                f"{path}, id {given.id!r}: is {given.label}, but in the data it is {original.label}; "
                "a paraphrase has the id and the label of its original"
            )
        if corpus.task.content(given) != corpus.task.content(original):
            found[given.id] = given.model_copy(update={"label": original.label})
    if not found:
        raise CoherenceError(f"{path} has no example with an id of {corpus.name} and another text")
    if strangers:
        warn(f"{path} has {count(len(strangers), 'id')} not among the audited examples: {some(strangers, 3)}")
    return found


def catalogue(corpus: Corpus, options: Options) -> list[Perturbation]:
    field = corpus.field(options.field) if options.field else None
    return [*_partial(corpus), *_order(corpus, field), _content(corpus, field), *_agreement(corpus, options)]


def choose(corpus: Corpus, options: Options) -> list[Perturbation]:
    """Those that `only` names, singly or by family. With none named, all the usual ones."""
    known = catalogue(corpus, options)
    chosen: dict[str, Perturbation] = {}
    for name in options.only or FAMILIES:
        key = name.strip().casefold()
        named = [one for one in known if key == one.name.casefold() or (key == one.family and one.usual)]
        if not named:
            names = some([*FAMILIES, *(one.name for one in known if one.usual)], 60)
            raise CoherenceError(f"there is no perturbation {name!r} for {corpus.name}; there are {names}")
        chosen |= {one.name: one for one in named}
    return list(chosen.values())


def random_labels(corpus: Corpus, share: float) -> Iterator[Example]:
    """So great a share get a label drawn evenly from all, which may be their own (Zhang et al. 2017)."""
    seed = corpus.settings.seed
    ids = sorted(example.id for example in corpus.examples)
    chosen = set(edits.chance(seed).sample(ids, round(share * len(ids))))
    for example, size in zip(corpus.examples, corpus.sizes, strict=True):
        labels: Sequence[Any] = range(size) if corpus.is_choice else corpus.classes
        label = edits.chance(seed, example.id).choice(labels) if example.id in chosen else example.label
        changed = unannotated(example).model_copy(update={"label": label, "original_label": example.label})
        yield changed if _is_sound(changed) else changed.model_copy(update={"label": example.label})


def perturbed_records(corpus: Corpus, options: Options, share: float | None) -> Iterator[dict[str, Any]]:
    """The sets that `only` names, under new ids, so that they can be joined to the originals for training."""
    others = [name for name in options.only if name != RANDOM_LABELS]
    sets: dict[str, Iterable[Example | None]] = {}
    for one in choose(corpus, replace(options, only=others)) if others else ():
        sets[one.name] = map(one.apply, corpus.examples)
    if RANDOM_LABELS in options.only:
        sets[RANDOM_LABELS] = random_labels(corpus, 1 if share is None else share)
    elif share is not None:
        raise CoherenceError(f"--share applies only to {RANDOM_LABELS}")
    made = set()
    for name, examples in sets.items():
        for example in filter(None, examples):
            made.add(name)
            origin = {"id": f"{example.id}:{name}", "original_id": example.id, "perturbation": name}
            yield as_record(example) | origin
    if idle := [name for name in options.only if name in sets and name not in made] or (
        [] if made else others
    ):
        raise CoherenceError(f"{idle[0]} applies to no example of {corpus.name}")
