"""The adapters for an answer that is a class: any classes, and those of entailment."""

from collections.abc import Mapping, Sequence
from typing import Any

from coherence.errors import CoherenceError, some
from coherence.models.outputs.base import Adapter, as_fields, from_pipeline
from coherence.schemas.labels import (
    CLASSES,
    CONTRADICTION,
    ENTAILMENT,
    INVALID,
    NEUTRAL,
    NOT_ENTAILMENT,
    THREE_WAY,
    TWO_WAY,
    Label,
    as_entailment_class,
    label_key,
    read_classes,
    read_names,
)
from coherence.schemas.predictions import Request

_WORDS = {ENTAILMENT: "Yes", NOT_ENTAILMENT: "No", CONTRADICTION: "No", NEUTRAL: "Maybe"}


class ClassAdapter(Adapter):
    hub_tag = "text-classification"

    def head_classes(
        self, model: str, outputs: Sequence[str], overrides: Sequence[str] | None
    ) -> tuple[str, ...]:
        if len(outputs) == 1:
            raise CoherenceError(f"{model} gives one score for a text, not classes; use a classifier")
        classes = tuple(overrides or outputs)
        keys = set(map(label_key, classes))
        if len(keys) < len(classes) or not keys.issuperset(map(label_key, self.task.output.names)):
            raise CoherenceError(
                f"the outputs of {model} are called {some(classes)}, and the data has "
                f"{some(self.task.output.names)}. Name the outputs in order with `labels=`, "
                "in the data's terms"
            )
        return read_names(classes)

    @property
    def prompt_defaults(self) -> Mapping[str, str]:
        return {"query": "Which label fits the text above?"} if self.task.output.is_open else {}

    def default_prompt(self, words: Mapping[str, str]) -> str:
        asked = "".join(f"{{{name}}}\n" for name in self.task.example_type.question_names)
        return f"{{{self.task.example_type.text_name}}}\n\n{asked}Answer <words>."

    def label_words(self, overrides: Mapping[str, str], labels: Sequence[str] | None) -> dict[str, str]:
        named = zip(read_names(tuple(overrides)), overrides.values(), strict=True)
        usual = {label_key(name): (name, name) for name in self.task.output.names}
        words = dict((usual | {label_key(name): (name, word) for name, word in named}).values())
        if len(words) < 2:
            raise CoherenceError(
                f"the data has only the class {some([*words])}; name the others with `label_words=`"
            )
        return words

    def prediction_fields(self, result: Any, labels: Sequence[str] | None) -> Mapping[str, Any]:
        fields = dict(as_fields(self._by_name(from_pipeline(result), labels)))
        if isinstance(fields.get("probs"), Mapping):
            fields["probs"] = {self._class(name, labels): p for name, p in fields["probs"].items()}
        if fields.get("label") is not None:
            fields["label"] = self._class(fields["label"], labels)
        return fields

    def _by_name(self, result: Any, labels: Sequence[str] | None) -> Any:
        return _by_class(result, labels) if isinstance(result, list) else result

    def _class(self, name: Any, labels: Sequence[str] | None) -> Any:
        """A number may be a class of its own, so it is an index only where the classes are words."""
        are_words = not any(label.isdecimal() for label in labels or ())
        is_index = str(name).startswith("LABEL_") or (are_words and type(name) is int)
        return _indexed(name, labels) if is_index else name


class EntailmentAdapter(ClassAdapter):
    """Its classes have fixed names, and a three-way head can serve two-way data."""

    def head_classes(
        self, model: str, outputs: Sequence[str], overrides: Sequence[str] | None
    ) -> tuple[str, ...]:
        names = tuple(map(as_entailment_class, overrides or outputs))
        if len(outputs) == 1:
            names = _classes_of_one_logit(model, names[0])
        try:
            classes = read_classes(names)
        except ValueError as error:
            raise CoherenceError(
                f"`labels=`: {error}"
                if overrides
                else f"{model} calls its outputs {some(outputs)}, which does not say which is entailment. "
                "Look up their order on the model's card, and name them in that order with `labels=`. "
                "The names are entailment and not_entailment; or contradiction, entailment "
                "and neutral"
            ) from None
        if ENTAILMENT not in classes or len(set(classes) - {INVALID}) < 2:
            raise CoherenceError(
                f"an entailment model needs entailment and another class, not {some(classes)}"
            )
        if self.task.output.ways == 3 and not set(THREE_WAY) <= set(classes):
            raise CoherenceError(
                f"{model} is a two-way model ({some(classes)}), and the data is three-way; "
                "pass `ways=2` to read the data as two-way"
            )
        return classes

    def default_prompt(self, words: Mapping[str, str]) -> str:
        if len(words) == 2:
            return "{premise}\n\nDoes the text above show that this is true?\n{hypothesis}\nAnswer <words>."
        return "{premise}\n\nGiven the text above, is this true?\n{hypothesis}\nAnswer <words>."

    def label_words(self, overrides: Mapping[str, str], labels: Sequence[str] | None) -> dict[str, str]:
        names = read_classes(tuple(overrides))
        if labels:
            raise CoherenceError(
                "`labels=` orders a classifier's outputs; a language model takes `label_words=`"
            )
        three_way = self.task.output.ways == 3 or not set(names) <= set(TWO_WAY)
        order = (ENTAILMENT, CONTRADICTION, NEUTRAL) if three_way else TWO_WAY
        if unknown := [name for name in names if name not in order]:
            raise ValueError(f"{unknown[0]} is not one of {some(order)}")
        return {name: _WORDS[name] for name in order} | dict(zip(names, overrides.values(), strict=True))

    def _by_name(self, result: Any, labels: Sequence[str] | None) -> Any:
        if isinstance(result, Mapping) and {"label", "score"} <= result.keys():
            result = _from_top_class(result, labels)
        if isinstance(result, list):
            result = result[0] if len(result) == 1 else _by_class(result, labels)
        return _as_entailment(result, labels)

    def _class(self, name: Any, labels: Sequence[str] | None) -> Any:
        name = _indexed(name, labels)
        return as_entailment_class(name) if isinstance(name, str) else name

    def outputs_to_train(self, known: Sequence[str], *, invalidate: bool) -> tuple[str, ...]:
        """A three-way head keeps its three outputs: the loss, like scoring, takes the top class first."""
        return (
            *(THREE_WAY if set(THREE_WAY) <= set(known) else self.task.output.names),
            *[INVALID] * invalidate,
        )

    def logits_of(self, request: Request, outputs: Sequence[str]) -> dict[Label, tuple[int, int]]:
        logits = super().logits_of(request, outputs)
        if self.task.output.ways == 2 and NOT_ENTAILMENT not in outputs:
            logits[NOT_ENTAILMENT] = logits.pop(CONTRADICTION)[0], logits.pop(NEUTRAL)[0]
        return logits


def _classes_of_one_logit(model: str, name: str) -> tuple[str, ...]:
    """The class whose probability is the logit's sigmoid, and then the other."""
    if name not in TWO_WAY:
        raise CoherenceError(
            f"{model} gives one score, called {name}, and does not say what it means. If a high score means "
            'entailment, pass `labels="entailment"`; if the opposite, `labels="not_entailment"`. A reranker '
            "needs `hypothesis_first=True`"
        )
    return TWO_WAY[::-1] if name == NOT_ENTAILMENT else TWO_WAY


def _from_top_class(top: Mapping[str, Any], labels: Sequence[str] | None) -> Any:
    """A pipeline names its head's only output as the top class, however low the score is."""
    if labels and len(labels) == 1:
        return float(top["score"])
    if isinstance(top["score"], float) and top["score"] < 1 / len(CLASSES):
        raise ValueError(
            f"a score of {top['score']:.2g} is too low for a top class; if the head has one output, name it "
            "with `labels=`"
        )
    return top


def _by_class(row: list[Any], labels: Sequence[str] | None) -> dict[str, Any]:
    if labels is None or len(labels) != len(row):
        raise ValueError(
            f"probs must name their classes: return them in a dictionary, or name these {len(row)} in order "
            f"with `labels=`{f', which has {some(labels)}' if labels else ''}"
        )
    return dict(zip(labels, row, strict=True))


def _as_entailment(result: Any, labels: Sequence[str] | None) -> Any:
    """True, and a number from 0 to 1, speak of entailment, or of the one class that `labels` names."""
    if isinstance(result, bool | float):
        named = [as_entailment_class(label) for label in labels or [ENTAILMENT]]
        if named not in ([ENTAILMENT], [NOT_ENTAILMENT]):
            raise ValueError(
                f"{result} could be a probability or an index into `labels=`; return a whole number for an "
                "index, or name only the class that it speaks of, entailment or not_entailment"
            )
        yes, no = TWO_WAY if named == [ENTAILMENT] else TWO_WAY[::-1]
        if isinstance(result, bool):
            return yes if result else no
        if not 0 <= result <= 1:
            raise ValueError(f"{result:.4g} is no probability of {yes}; put a logit through a sigmoid")
        return {yes: result, no: 1 - result}
    if isinstance(result, int) and not labels:
        raise ValueError(
            f"label {result} could be any class; return a name, True or False, or a float for the "
            "probability of entailment, or name the classes in order with `labels=`"
        )
    return result


def _indexed(name: Any, labels: Sequence[str] | None) -> Any:
    """What an index, or a pipeline's LABEL_0, stands for among `labels`."""
    index = str(name).removeprefix("LABEL_")
    return (
        labels[int(index)]
        if labels and index.isdecimal() and int(index) < len(labels) and name not in labels
        else name
    )
