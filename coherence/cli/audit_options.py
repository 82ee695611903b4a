"""The options of `audit`, and how they become the data and the settings of one."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

from coherence.cli import options
from coherence.cli.model_options import model_settings
from coherence.cli.options import in_panel
from coherence.cli.score import Threshold
from coherence.errors import CoherenceError

if TYPE_CHECKING:
    from coherence.audit.corpus import Corpus
    from coherence.audit.options import Options


_DATA, _CUES, _RULES, _MODEL = options.DATA_PANEL, "Cues", "Rules", "Perturbations and groups"
Many = list[str] | None


class Reading(NamedTuple):
    where: Annotated[Many, in_panel(_DATA, "Take only these rows. Repeatable.", metavar="COLUMN=VALUE")] = (
        None
    )
    columns: options.Columns = None
    data_labels: options.DataLabels = None
    language: Annotated[
        str | None,
        in_panel(_DATA, "For sentences, lemmas and function words.", metavar="CODE", show_default="en"),
    ] = None
    two_way: options.TwoWay = None
    seed: options.Seed = None


class Reporting(NamedTuple):
    json: options.Json = False
    page: Annotated[Path | None, Option("--output", "-o", metavar="FILE.html", help="Write a report.")] = None


class Training(NamedTuple):
    train: Annotated[str | None, Option(metavar="FILE", help="The training split, to learn from.")] = None
    train_where: Annotated[
        Many, in_panel(_DATA, "--where for the training split.", metavar="COLUMN=VALUE")
    ] = None


class Listing(NamedTuple):
    top: Annotated[
        int | None, in_panel(_CUES, "So many for each field and label.", metavar="N", min=1, max=1000)
    ] = None
    weak: Annotated[bool, in_panel(_CUES, "Also list those that could be chance.", "--weak")] = False
    asked: Annotated[Many, in_panel(_CUES, "Report this one too. Repeatable.", "--cue", metavar="WORDS")] = (
        None
    )


class Ruling(NamedTuple):
    rules: Annotated[
        Path | None, in_panel(_RULES, "Your own, instead of mined ones.", metavar="FILE.toml")
    ] = None
    mine: Annotated[
        Many,
        in_panel(
            _RULES, "Mine only this of the data's other columns. Repeatable.", "--column", metavar="NAME"
        ),
    ] = None


class Editing(NamedTuple):
    field: Annotated[str | None, in_panel(_MODEL, "Shuffle or replace words only here.", metavar="NAME")] = (
        None
    )
    sentence: Annotated[str | None, in_panel(_MODEL, "The unrelated sentence to add.", metavar="TEXT")] = None
    paraphrases: Annotated[
        str | None, in_panel(_MODEL, "The examples in other words, under the same ids.", metavar="FILE")
    ] = None


class Choosing(NamedTuple):
    only: Annotated[
        Many,
        in_panel(
            _MODEL, "A perturbation, or partial, order, content or agreement. Repeatable.", metavar="NAME"
        ),
    ] = None


class Grouping(NamedTuple):
    by: Annotated[Many, in_panel(_MODEL, "Also group by this column. Repeatable.", metavar="COLUMN")] = None
    threshold: Threshold = None
    max_spans: options.MaxSpans = None


class Asking(NamedTuple):
    sample: Annotated[int | None, in_panel(_MODEL, "Ask the model about N examples.", metavar="N", min=1)] = (
        None
    )
    template: options.Template = None
    window: options.Window = None


def prepare(data: str, flags: dict[str, Any]) -> tuple["Corpus", "Corpus | None", "Options"]:
    """The data, the training data and the options. `flags` holds any of the above but `Reporting`."""
    from dataclasses import fields

    from coherence.audit.corpus import Corpus
    from coherence.audit.options import Options
    from coherence.schemas.settings import Settings

    where, train, train_where = (flags.pop(name, None) for name in ("where", *Training._fields))
    if train_where and train is None:
        raise CoherenceError("--train-where needs --train, which may name the same file as DATA")
    own = options.given(**{one.name: flags.pop(one.name, None) for one in fields(Options)})
    flags["ways"] = options.ways(flags.pop("two_way"))
    settings = Settings.of(**model_settings(flags) if "no_cache" in flags else options.given(**flags))
    corpus = Corpus.read(data, settings, where or ())
    return corpus, None if train is None else Corpus.read(train, settings, train_where or ()), Options(**own)
