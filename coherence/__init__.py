"""Is a text classifier right for the right reason?

    run = coherence.score("starter-dialogues", model="cross-encoder/nli-MiniLM2-L6-H768")
    print(run.accuracy, run.strict, run.lenient)

The method is Storks and Chai's, "Beyond the Tip of the Iceberg: Assessing Coherence of Text
Classifiers" (Findings of EMNLP 2021).
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from coherence.errors import CoherenceError

if TYPE_CHECKING:
    from coherence.api.annotation import agreement, merge
    from coherence.api.auditing import audit, dry_run_audit, mirror, perturb
    from coherence.api.benchmarks import audit_suite
    from coherence.api.callback import CoherenceCallback
    from coherence.api.devices import check_device
    from coherence.api.files import convert, read, spans, validate
    from coherence.api.grids import grid
    from coherence.api.reporting import compare, explain, report, show
    from coherence.api.scoring import Run, dry_run, load_run, rescore, score
    from coherence.api.studio import pull, push, start, status, stop
    from coherence.api.tables import table
    from coherence.api.training import probe, train
    from coherence.data.dataset import Dataset

__version__ = "0.3.0"
_MODULES = {
    "annotation": ("agreement", "merge"),
    "auditing": ("audit", "dry_run_audit", "mirror", "perturb"),
    "benchmarks": ("audit_suite",),
    "callback": ("CoherenceCallback",),
    "devices": ("check_device",),
    "files": ("Dataset", "convert", "read", "spans", "validate"),
    "grids": ("grid",),
    "reporting": ("compare", "explain", "report", "show"),
    "scoring": ("Run", "dry_run", "load_run", "rescore", "score"),
    "studio": ("pull", "push", "start", "status", "stop"),
    "tables": ("table",),
    "training": ("probe", "train"),
}
__all__ = [
    "CoherenceCallback",
    "CoherenceError",
    "Dataset",
    "Run",
    "agreement",
    "audit",
    "audit_suite",
    "check_device",
    "compare",
    "convert",
    "dry_run",
    "dry_run_audit",
    "explain",
    "grid",
    "load_run",
    "merge",
    "mirror",
    "perturb",
    "probe",
    "pull",
    "push",
    "read",
    "report",
    "rescore",
    "score",
    "show",
    "spans",
    "start",
    "status",
    "stop",
    "table",
    "train",
    "validate",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `coherence --help` does not wait for numpy.
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"coherence.api.{module}"), name)
    raise AttributeError(f"module 'coherence' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
