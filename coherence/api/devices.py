"""`check_device`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from coherence.errors import count
from coherence.reporting.display import Block, Result, Table

if TYPE_CHECKING:
    from coherence.models.huggingface.device_check import PathChecked


@dataclass(frozen=True, repr=False)
class DeviceCheck(Result):
    """The result of `check_device`. It is true if every path passed."""

    machine: dict[str, str]
    paths: Sequence["PathChecked"]

    def __bool__(self) -> bool:
        return not any(path.failure for path in self.paths)

    def to_dict(self) -> dict[str, Any]:
        paths = [path._asdict() for path in self.paths]
        return {"passed": bool(self), "machine": self.machine, "paths": paths}

    def blocks(self) -> Iterator[Block]:
        yield from (f"{name}: {value}" for name, value in self.machine.items())
        yield ""
        rows = [
            (model, path, dtype, f"FAILED: {failure}" if failure else f"{difference:.0e}")
            for model, path, dtype, difference, failure in self.paths
        ]
        yield Table(("Model", "Path", "Type", "Difference in logits"), rows, figures=False, ruled=True)
        failed = sum(bool(path.failure) for path in self.paths)
        yield (
            f"\n{failed} of {count(len(self.paths), 'check')} failed. Please send this in a bug report. "
            "A run drops a fast path that fails on its own model, and `--exact` uses none."
            if failed
            else f"\nAll {count(len(self.paths), 'check')} passed."
        )


def check_device(device: str | None = None) -> DeviceCheck:
    """Check every fast path against the eager pass on this device, with small random models.

    It needs no network. `device` is cuda, cuda:N, mps or cpu; by default, the first that is found.

    >>> coherence.check_device("cpu").to_dict()["passed"]
    True
    """
    from coherence.models.huggingface.device_check import check_paths, describe
    from coherence.models.huggingface.devices import choose_device

    chosen = choose_device(device)
    return DeviceCheck(describe(chosen), list(check_paths(chosen)))
