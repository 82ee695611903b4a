# Written by `python -m tools.generate`, from keywords.py.
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

class ScoreKeywords(TypedDict, total=False):
    threshold: float | None
    cluster: str | None
    by: str | Sequence[str]
    match: Literal["exact", "f1"] | None
    normalize: Literal["unicode", "squad", "hotpotqa", "musique", "drop", "record", "rucos", "0.2"] | None
    truncation: int | Literal["none"] | None
    batch_size: int | None
    columns: str | None
    data_labels: str | Sequence[str] | Mapping[Any, str] | None
    ways: Literal[2, 3] | None
    language: str
    encoding: str | None
    context: Literal["all", "supporting"] | None
    units: Literal["turns", "lines", "sentences", "paragraphs", "words", "whole", "sentences-0.1"] | None
    offsets: str | Sequence[str] | None
    header: bool | None
    quoting: Literal["csv", "none"] | None
    evidence: str | Path | None
    where: str | Sequence[str]
    sample: int | None
    limit: int | None
    protocol: Literal["stated", "subsets", "emnlp2021"]
    template: str
    control: bool
    all_spans: bool
    max_spans: int | None
    window: int | None
    seed: int
    labels: str | Sequence[str] | None
    hypothesis_first: bool
    hypothesis_template: str | None
    dtype: Literal["float32", "bfloat16", "float16"] | None
    adapter: Literal["merged", "unmerged"] | None
    exact: bool
    cache: bool
    distributed: bool
    truncate: bool
    max_length: int | None
    device: str | None
    batch_tokens: int | None
    revision: str | None
    trust_remote_code: bool
    allow_unused_weights: bool
    prompt: str | None
    label_words: Mapping[str, str] | None
    chat: bool
    ask: bool
    answer_tokens: int
    server: str | None
    concurrency: int
    timeout: float
    parameters: Mapping[str, Any] | None
    api_key_env: str | None
    allow_http: bool
    served_as: str | None

class ReadKeywords(TypedDict, total=False):
    columns: str | None
    data_labels: str | Sequence[str] | Mapping[Any, str] | None
    ways: Literal[2, 3] | None
    language: str
    encoding: str | None
    context: Literal["all", "supporting"] | None
    units: Literal["turns", "lines", "sentences", "paragraphs", "words", "whole", "sentences-0.1"] | None
    offsets: str | Sequence[str] | None
    header: bool | None
    quoting: Literal["csv", "none"] | None
    evidence: str | Path | None
    where: str | Sequence[str]
    sample: int | None
    limit: int | None
    seed: int

class ValidateKeywords(TypedDict, total=False):
    columns: str | None
    data_labels: str | Sequence[str] | Mapping[Any, str] | None
    ways: Literal[2, 3] | None
    language: str
    encoding: str | None
    context: Literal["all", "supporting"] | None
    units: Literal["turns", "lines", "sentences", "paragraphs", "words", "whole", "sentences-0.1"] | None
    offsets: str | Sequence[str] | None
    header: bool | None
    quoting: Literal["csv", "none"] | None
    protocol: Literal["stated", "subsets", "emnlp2021"]
    max_spans: int | None

class SpanKeywords(TypedDict, total=False):
    columns: str | None
    data_labels: str | Sequence[str] | Mapping[Any, str] | None
    ways: Literal[2, 3] | None
    language: str
    encoding: str | None
    context: Literal["all", "supporting"] | None
    units: Literal["turns", "lines", "sentences", "paragraphs", "words", "whole", "sentences-0.1"] | None
    offsets: str | Sequence[str] | None
    header: bool | None
    quoting: Literal["csv", "none"] | None
    evidence: str | Path | None
    where: str | Sequence[str]
    sample: int | None
    limit: int | None
    protocol: Literal["stated", "subsets", "emnlp2021"]
    template: str
    control: bool
    all_spans: bool
    max_spans: int | None
    window: int | None
    seed: int

class RescoreKeywords(TypedDict, total=False):
    ways: Literal[2, 3] | None
    protocol: Literal["stated", "subsets", "emnlp2021"]
    seed: int
    threshold: float | None
    cluster: str | None
    by: str | Sequence[str]
    match: Literal["exact", "f1"] | None
    normalize: Literal["unicode", "squad", "hotpotqa", "musique", "drop", "record", "rucos", "0.2"] | None
    truncation: int | Literal["none"] | None
    evidence: str | Path | None

class CompareKeywords(TypedDict, total=False):
    allow_mixed: bool
    cluster: str | None
    seed: int

class ReportKeywords(TypedDict, total=False):
    allow_mixed: bool

class TableKeywords(TypedDict, total=False):
    allow_mixed: bool
    format: Literal["latex", "markdown", "csv", "tsv", "model-index"] | None
    figures: str | Sequence[str]
    headings: Mapping[str, str] | Sequence[str]
    compact: bool | None
    bold: bool
    intervals: bool
    significance: bool | None
    baseline: str | int | None
    in_place: bool
    label: str | int | None
    after: str | int | None
    below: str | None
    allow_mismatch: bool
    keep_marks: bool

class PushKeywords(TypedDict, total=False):
    project: int | None
    title: str | None
    annotators: int | None
    reannotate: bool
    keep_annotations: bool
    only_needed: bool | None
    all_examples: bool
    labels: str | Sequence[str] | None
    show_label: bool | None
    review: bool
    adjudicate: bool
    match: Literal["exact", "f1"] | None
    normalize: Literal["unicode", "squad", "hotpotqa", "musique", "drop", "record", "rucos", "0.2"] | None
    columns: str | None
    data_labels: str | Sequence[str] | Mapping[Any, str] | None
    ways: Literal[2, 3] | None
    language: str
    encoding: str | None
    context: Literal["all", "supporting"] | None
    units: Literal["turns", "lines", "sentences", "paragraphs", "words", "whole", "sentences-0.1"] | None
    offsets: str | Sequence[str] | None
    header: bool | None
    quoting: Literal["csv", "none"] | None

class PullKeywords(TypedDict, total=False):
    columns: str | None
    data_labels: str | Sequence[str] | Mapping[Any, str] | None
    units: Literal["turns", "lines", "sentences", "paragraphs", "words", "whole", "sentences-0.1"] | None
    language: str
    offsets: str | Sequence[str] | None

class AgreementKeywords(TypedDict, total=False):
    match: Literal["exact", "f1"] | None
    normalize: Literal["unicode", "squad", "hotpotqa", "musique", "drop", "record", "rucos", "0.2"] | None
    cluster: str | None
    seed: int
    columns: str | None
    data_labels: str | Sequence[str] | Mapping[Any, str] | None
    ways: Literal[2, 3] | None
    language: str
    encoding: str | None
    context: Literal["all", "supporting"] | None
    units: Literal["turns", "lines", "sentences", "paragraphs", "words", "whole", "sentences-0.1"] | None
    offsets: str | Sequence[str] | None
    header: bool | None
    quoting: Literal["csv", "none"] | None

class MergeKeywords(TypedDict, total=False):
    majority: bool
    min_annotators: int | None
    match: Literal["exact", "f1"] | None
    normalize: Literal["unicode", "squad", "hotpotqa", "musique", "drop", "record", "rucos", "0.2"] | None
    columns: str | None
    data_labels: str | Sequence[str] | Mapping[Any, str] | None
    ways: Literal[2, 3] | None
    language: str
    encoding: str | None
    context: Literal["all", "supporting"] | None
    units: Literal["turns", "lines", "sentences", "paragraphs", "words", "whole", "sentences-0.1"] | None
    offsets: str | Sequence[str] | None
    header: bool | None
    quoting: Literal["csv", "none"] | None

class DatasetAuditKeywords(TypedDict, total=False):
    columns: str | None
    data_labels: str | Sequence[str] | Mapping[Any, str] | None
    ways: Literal[2, 3] | None
    language: str
    encoding: str | None
    context: Literal["all", "supporting"] | None
    units: Literal["turns", "lines", "sentences", "paragraphs", "words", "whole", "sentences-0.1"] | None
    offsets: str | Sequence[str] | None
    header: bool | None
    quoting: Literal["csv", "none"] | None
    where: str | Sequence[str]
    train_where: str | Sequence[str]
    cluster: str | None
    seed: int

class AuditKeywords(TypedDict, total=False):
    columns: str | None
    data_labels: str | Sequence[str] | Mapping[Any, str] | None
    ways: Literal[2, 3] | None
    language: str
    encoding: str | None
    context: Literal["all", "supporting"] | None
    units: Literal["turns", "lines", "sentences", "paragraphs", "words", "whole", "sentences-0.1"] | None
    offsets: str | Sequence[str] | None
    header: bool | None
    quoting: Literal["csv", "none"] | None
    where: str | Sequence[str]
    train_where: str | Sequence[str]
    cluster: str | None
    seed: int
    only: str | Sequence[str]
    field: str | None
    sentence: str | None
    rules: str | Path | None
    mine: str | Sequence[str]
    figure: Literal["accuracy", "macro-f1", "mcc", "f1a"] | None
    top: int
    weak: bool
    cues: str | Sequence[str]
    sample: int | None
    threshold: float | None
    by: str | Sequence[str]
    match: Literal["exact", "f1"] | None
    normalize: Literal["unicode", "squad", "hotpotqa", "musique", "drop", "record", "rucos", "0.2"] | None
    truncation: int | Literal["none"] | None
    batch_size: int | None
    template: str
    all_spans: bool
    max_spans: int | None
    window: int | None
    protocol: Literal["stated", "subsets", "emnlp2021"]
    labels: str | Sequence[str] | None
    hypothesis_first: bool
    hypothesis_template: str | None
    dtype: Literal["float32", "bfloat16", "float16"] | None
    adapter: Literal["merged", "unmerged"] | None
    exact: bool
    cache: bool
    distributed: bool
    truncate: bool
    max_length: int | None
    device: str | None
    batch_tokens: int | None
    revision: str | None
    trust_remote_code: bool
    allow_unused_weights: bool
    prompt: str | None
    label_words: Mapping[str, str] | None
    chat: bool
    ask: bool
    answer_tokens: int
    server: str | None
    concurrency: int
    timeout: float
    parameters: Mapping[str, Any] | None
    api_key_env: str | None
    allow_http: bool
    served_as: str | None

class SuiteKeywords(TypedDict, total=False):
    cluster: str | None
    seed: int

class MirrorKeywords(TypedDict, total=False):
    columns: str | None
    data_labels: str | Sequence[str] | Mapping[Any, str] | None
    ways: Literal[2, 3] | None
    language: str
    encoding: str | None
    context: Literal["all", "supporting"] | None
    units: Literal["turns", "lines", "sentences", "paragraphs", "words", "whole", "sentences-0.1"] | None
    offsets: str | Sequence[str] | None
    header: bool | None
    quoting: Literal["csv", "none"] | None
    where: str | Sequence[str]
    template: str
    seed: int

class PerturbKeywords(TypedDict, total=False):
    field: str | None
    sentence: str | None
    columns: str | None
    data_labels: str | Sequence[str] | Mapping[Any, str] | None
    ways: Literal[2, 3] | None
    language: str
    encoding: str | None
    context: Literal["all", "supporting"] | None
    units: Literal["turns", "lines", "sentences", "paragraphs", "words", "whole", "sentences-0.1"] | None
    offsets: str | Sequence[str] | None
    header: bool | None
    quoting: Literal["csv", "none"] | None
    where: str | Sequence[str]
    template: str
    seed: int

class TrainKeywords(TypedDict, total=False):
    epochs: int
    learning_rate: float | Sequence[float] | str
    batch_size: int | Sequence[int] | str
    seeds: int | Sequence[int] | str
    schedule: Literal["linear", "constant"]
    select: Literal["accuracy", "strict", "lenient"]
    precision: Literal["auto", "fp32", "bf16", "fp16"]
    packed: bool
    new_head: bool
    invalidate: bool
    spans: bool
    sampling: Literal["edges", "even"]
    folds: int | None
    group_by: str | None
    allow_leaks: bool
    ablate: str | Sequence[str]
    share: float | None
    columns: str | None
    data_labels: str | Sequence[str] | Mapping[Any, str] | None
    ways: Literal[2, 3] | None
    language: str
    encoding: str | None
    context: Literal["all", "supporting"] | None
    units: Literal["turns", "lines", "sentences", "paragraphs", "words", "whole", "sentences-0.1"] | None
    offsets: str | Sequence[str] | None
    header: bool | None
    quoting: Literal["csv", "none"] | None
    where: str | Sequence[str]
    template: str
    seed: int
    dev_where: str | Sequence[str]
    test_where: str | Sequence[str]
    protocol: Literal["stated", "subsets", "emnlp2021"]
    threshold: float | None
    cluster: str | None
    labels: str | Sequence[str] | None
    distributed: bool
    match: Literal["exact", "f1"] | None
    normalize: Literal["unicode", "squad", "hotpotqa", "musique", "drop", "record", "rucos", "0.2"] | None
    truncate: bool
    max_length: int | None
    device: str | None
    batch_tokens: int | None
    revision: str | None
    trust_remote_code: bool
    allow_unused_weights: bool

class ProbeKeywords(TypedDict, total=False):
    pooling: Literal["mean", "first", "last"]
    folds: int
    group_by: str | None
    columns: str | None
    data_labels: str | Sequence[str] | Mapping[Any, str] | None
    ways: Literal[2, 3] | None
    language: str
    encoding: str | None
    context: Literal["all", "supporting"] | None
    units: Literal["turns", "lines", "sentences", "paragraphs", "words", "whole", "sentences-0.1"] | None
    offsets: str | Sequence[str] | None
    header: bool | None
    quoting: Literal["csv", "none"] | None
    where: str | Sequence[str]
    template: str
    seed: int
    cluster: str | None
    truncate: bool
    max_length: int | None
    device: str | None
    batch_tokens: int | None
    revision: str | None
    trust_remote_code: bool
    allow_unused_weights: bool

class GridKeywords(TypedDict, total=False):
    format: Literal["latex", "markdown", "csv", "tsv", "model-index"] | None
    figures: str | Sequence[str]
    headings: Mapping[str, str] | Sequence[str]
    compact: bool | None
    bold: bool
    intervals: bool
    significance: bool | None
    baseline: str | int | None
    threshold: float | None
    cluster: str | None
    by: str | Sequence[str]
    match: Literal["exact", "f1"] | None
    normalize: Literal["unicode", "squad", "hotpotqa", "musique", "drop", "record", "rucos", "0.2"] | None
    truncation: int | Literal["none"] | None
    batch_size: int | None
    columns: str | None
    data_labels: str | Sequence[str] | Mapping[Any, str] | None
    ways: Literal[2, 3] | None
    language: str
    encoding: str | None
    context: Literal["all", "supporting"] | None
    units: Literal["turns", "lines", "sentences", "paragraphs", "words", "whole", "sentences-0.1"] | None
    offsets: str | Sequence[str] | None
    header: bool | None
    quoting: Literal["csv", "none"] | None
    evidence: str | Path | None
    where: str | Sequence[str]
    sample: int | None
    limit: int | None
    protocol: Literal["stated", "subsets", "emnlp2021"]
    template: str
    control: bool
    all_spans: bool
    max_spans: int | None
    window: int | None
    seed: int
    labels: str | Sequence[str] | None
    hypothesis_first: bool
    hypothesis_template: str | None
    dtype: Literal["float32", "bfloat16", "float16"] | None
    adapter: Literal["merged", "unmerged"] | None
    exact: bool
    cache: bool
    truncate: bool
    max_length: int | None
    device: str | None
    batch_tokens: int | None
    revision: str | None
    trust_remote_code: bool
    allow_unused_weights: bool
    prompt: str | None
    label_words: Mapping[str, str] | None
    chat: bool
    ask: bool
    answer_tokens: int
    server: str | None
    concurrency: int
    timeout: float
    parameters: Mapping[str, Any] | None
    api_key_env: str | None
    allow_http: bool
    served_as: str | None
