"""The options that each public function takes as keywords, and its command as flags.

Each set is a dictionary of declarations, in the order of `--help`. For editors and type checkers,
`python -m tools.generate` writes the same sets as typed dictionaries in `keywords.pyi`.
"""

from coherence.options.annotation import MergeOptions, PushOptions
from coherence.options.answers import AnswerOptions
from coherence.options.auditing import AuditOptions, EditOptions, TrainingSplitOptions
from coherence.options.base import Affects, Keyword
from coherence.options.models import (
    CheckpointOptions,
    LoadingOptions,
    OutsideOptions,
    PromptOptions,
    ServerOptions,
)
from coherence.options.reading import EvidenceOptions, ReadingOptions, SelectionOptions
from coherence.options.scoring import MetricOptions, ProtocolOptions
from coherence.options.settings import Settings
from coherence.options.tables import MixingOptions, StyleOptions, TableOptions
from coherence.options.training import HeldOutOptions, ProbingOptions, Recipe

_reading, _selection, _answers = (
    ReadingOptions.keywords(),
    SelectionOptions.keywords(),
    AnswerOptions.keywords(),
)
_evidence = EvidenceOptions.keywords()
_loading = LoadingOptions.keywords()
_model = CheckpointOptions.keywords() | _loading | PromptOptions.keywords() | ServerOptions.keywords()
_figures = MetricOptions.keywords() | _answers | OutsideOptions.keywords()
_protocol = {name: one for name, one in ProtocolOptions.keywords().items() if name != "plan_version"}

ScoreKeywords = _figures | _reading | _evidence | _selection | _protocol | _model


def _some(*names: str) -> dict[str, Keyword]:
    return {name: ScoreKeywords[name] for name in names}


_spans = _some("template", "all_spans", "max_spans", "window", "seed")
_texts = _reading | _some("where", "template", "seed")
_intervals = _some("cluster", "seed")

ReadKeywords = _reading | _evidence | _selection | _some("seed")
ValidateKeywords = _reading | _some("protocol", "max_spans")
SpanKeywords = _reading | _evidence | _selection | _protocol
RescoreKeywords = _some(*Settings.affecting(Affects.FIGURES)) | _evidence
CompareKeywords = MixingOptions.keywords() | _intervals
ReportKeywords = MixingOptions.keywords()
TableKeywords = TableOptions.keywords()

PushKeywords = PushOptions.keywords() | _answers | _reading
PullKeywords = _some("columns", "data_labels", "units", "language", "offsets")
AgreementKeywords = _answers | _intervals | _reading
MergeKeywords = MergeOptions.keywords() | _answers | _reading

DatasetAuditKeywords = _reading | _some("where") | TrainingSplitOptions.keywords() | _intervals
AuditKeywords = (
    DatasetAuditKeywords | AuditOptions.keywords() | _figures | _spans | _some("protocol") | _model
)
SuiteKeywords = _intervals
MirrorKeywords = _texts
PerturbKeywords = EditOptions.keywords() | _texts

TrainKeywords = (
    Recipe.keywords()
    | _texts
    | HeldOutOptions.keywords()
    | _some("protocol", "threshold", "cluster", "labels", "distributed")
    | _answers
    | _loading
)
ProbeKeywords = ProbingOptions.keywords() | _texts | _some("cluster") | _loading

GridKeywords = {
    name: keyword
    for name, keyword in (StyleOptions.keywords() | ScoreKeywords).items()
    if name not in ("allow_mixed", "distributed")
}
