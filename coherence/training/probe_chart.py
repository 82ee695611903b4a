"""A probe's accuracy by layer, as a table and as a plot."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from coherence.errors import count, some
from coherence.io.output import PLOT, Output
from coherence.reporting.charts import render
from coherence.reporting.display import Block, Result, Table, frame, printable
from coherence.reporting.numbers import interval, percent, signed
from coherence.stats.intervals import Rate
from coherence.training.probe import Probe

if TYPE_CHECKING:
    import pandas as pd

_HEADINGS = ("Layer", "Accuracy", "95% CI", "Over majority", "Shuffled labels", "95% CI")


@dataclass(repr=False)
class Probes(Result):
    """The result of `probe`."""

    probes: Sequence[Probe]
    about: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        return self.about | {"probes": list(map(asdict, self.probes))}

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each layer of each probe."""
        return frame(
            {"feature": probe.feature, "layer": layer.layer, "accuracy": layer.accuracy.value}
            | {
                "interval": layer.accuracy.interval,
                "control": layer.control.value,
                "majority": probe.majority.value,
            }
            for probe in self.probes
            for layer in probe.layers
        )

    def blocks(self) -> Iterator[Block]:
        return _blocks(self.probes)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Plot the accuracy by layer."""
        output = Output.named_for(path, PLOT, overwrite=overwrite)
        kind = output.suffix[1:]
        output.write(render(partial(_chart, self.probes), [kind])[kind])


def _blocks(probes: Sequence[Probe]) -> Iterator[Block]:
    for probe in probes:
        values = some([f"{printable(value)} {number:,}" for value, number in probe.values.items()], 8)
        yield f"{printable(probe.feature)}: {count(probe.majority.total, 'example')} ({values})"
        yield f"Majority: {percent(probe.majority.value)} {interval(probe.majority.interval)}"
        rows = (
            [
                str(layer.layer),
                *_cells(layer.accuracy),
                signed((layer.accuracy.count - probe.majority.count) / probe.majority.total),
                *_cells(layer.control),
            ]
            for layer in probe.layers
        )
        yield Table(_HEADINGS, list(rows))
        yield ""
    yield "Layer 0 is the embeddings. The model may not use a feature, even if a probe can read it."


def _cells(rate: Rate) -> tuple[str, str]:
    return percent(rate.value), interval(rate.interval)


def _chart(probes: Sequence[Probe], figure: Figure) -> None:
    columns = min(len(probes), 2)
    rows = -(-len(probes) // columns)
    figure.set_size_inches(0.8 + 3.2 * columns + 0.8 * (columns == 1), 0.4 + 2.6 * rows)
    for index, probe in enumerate(probes, start=1):
        axes, layers = figure.add_subplot(rows, columns, index), [layer.layer for layer in probe.layers]
        series = {
            "Probe": ([layer.accuracy for layer in probe.layers], "#0072b2", "o"),
            "Shuffled labels": ([layer.control for layer in probe.layers], "#d55e00", "s"),
        }
        for label, (rates, colour, marker) in series.items():
            values = [100 * rate.count / rate.total for rate in rates]
            low, high = ([100 * (rate.interval or (0, 1))[end] for rate in rates] for end in (0, 1))
            axes.plot(layers, values, marker=marker, c=colour, ms=4, label=label, clip_on=False)
            axes.fill_between(layers, low, high, color=colour, alpha=0.18, lw=0)
        majority = 100 * probe.majority.count / probe.majority.total
        axes.axhline(majority, c="black", ls="--", lw=1, label="Majority")
        axes.set(title=printable(probe.feature), xlabel="Layer (0: embeddings)", ylabel="Accuracy (%)")
        axes.set_ylim(0, 100)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(axis="y")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
