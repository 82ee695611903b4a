"""What an audit looks for."""

from pathlib import Path
from typing import Literal

from coherence.options.base import Options, Texts, option


class TrainingSplitOptions(Options):
    topic = "Choosing examples"

    train_where: Texts = option(
        (), "Take only these rows of the training split.", value="COLUMN=VALUE", repeated=True
    )


class CueOptions(Options):
    topic = "Cues"

    top: int = option(
        10,
        "How many to list for each field and label.",
        value="N",
        unset="10; 3 in a whole audit",
        ge=1,
        le=1000,
    )
    weak: bool = option(False, "Also list those that could be chance.")
    cues: Texts = option((), "Report this one too, however weak.", value="WORDS", repeated=True)


class RuleOptions(Options):
    topic = "Rules"

    rules: Path | None = option(
        None, "Your own, or published ones such as iazykova-rcb.", value="FILE.toml", unset="mined"
    )
    mine: Texts = option((), "Mine only this of the data's other columns.", value="NAME", repeated=True)
    figure: Literal["accuracy", "macro-f1", "mcc", "f1a"] | None = option(
        None, "The figure to mine for.", unset="the task's own"
    )


class EditOptions(Options):
    topic = "Perturbations"

    field: str | None = option(None, "Shuffle or replace words only here.", value="NAME")
    sentence: str | None = option(None, "The unrelated sentence to add.")


class BehaviourOptions(Options):
    topic = "Perturbations"

    only: Texts = option(
        (), "A perturbation, or partial, order, content, agreement or evidence.", value="NAME", repeated=True
    )


class AuditOptions(TrainingSplitOptions, CueOptions, RuleOptions, EditOptions, BehaviourOptions):
    """The options of an audit, apart from those that it shares with scoring."""

    sample: int | None = option(None, "Ask the model about N examples, drawn by the seed.", value="N", ge=1)
