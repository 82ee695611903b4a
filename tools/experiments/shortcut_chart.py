"""The README's chart: accuracy and strict coherence, as a planted shortcut grows stronger."""

import pandas as pd
from matplotlib.figure import Figure

PLACES = {
    "question": "Cue in the question",
    "outside": "Cue outside the evidence",
    "inside": "Cue inside the evidence",
}
LINES = {
    "accuracy": ("Accuracy", "#555555", "o", "-"),
    "stated strict": ("Strict coherence", "#0072b2", "s", "-"),
    "broken": ("Accuracy once the cue is reversed", "#d55e00", "^", "--"),
}


def chart(models: pd.DataFrame, figure: Figure) -> None:
    """A line joins the means, and a band covers the seeds."""
    figure.set_size_inches(7.5, 2.9)
    panels = figure.subplots(1, len(PLACES), sharey=True)
    for axes, (place, title) in zip(panels, PLACES.items(), strict=True):
        by_strength = models[models.place == place].groupby("agreement")
        for name, (label, colour, marker, style) in LINES.items():
            values = 100 * by_strength[name].agg(["mean", "min", "max"])
            x = 100 * values.index
            axes.plot(x, values["mean"], c=colour, marker=marker, ls=style, ms=4, label=label, clip_on=False)
            axes.fill_between(x, values["min"], values["max"], color=colour, alpha=0.18, lw=0)
        axes.set(title=title, xticks=x, ylim=(0, 100))
        axes.grid(axis="y")
    panels[0].set_ylabel("%")
    panels[1].set_xlabel("Training examples in which the cue agrees with the label (%)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(LINES))
