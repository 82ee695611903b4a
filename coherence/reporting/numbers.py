"""Figures in the form of the 2021 paper."""

from coherence.stats.intervals import Rate, Statistic

NONE = "-"
HEADINGS = ("Accuracy (%)", "Strict Coherence (Δ; %)", "Lenient Coherence (Δ; %)")


def percent(value: float | None) -> str:
    return NONE if value is None else f"{100 * value:z.1f}"


def share(value: float) -> str:
    """As `percent`, but only all is 100.0, and only none is 0.0."""
    return percent(value if value in (0, 1) else min(max(value, 0.001), 0.999))


def signed(difference: float) -> str:
    """In points. A difference that rounds to nothing has no sign."""
    points = f"{100 * difference:+.1f}"
    return "0.0" if float(points) == 0 else points


def with_delta(value: float | None, accuracy: float | None) -> str:
    """`50.6 (-27.9)`. Δ is taken before rounding."""
    if value is None or accuracy is None:
        return percent(value)
    return f"{percent(value)} ({signed(value - accuracy)})"


def with_all(value: float | None, on_all: float | None, differs: bool) -> str:
    """`87.8 (84.2)`: in brackets, the figure on all labelled examples, where that is another set."""
    return f"{percent(value)} ({percent(on_all)})" if differs and on_all is not None else percent(value)


def interval(bounds: tuple[float, float] | None) -> str:
    return NONE if bounds is None else f"[{percent(bounds[0])}, {percent(bounds[1])}]"


def p_value(p: float | None) -> str:
    return NONE if p is None else "<0.0001" if p < 0.0001 else f"{p:.4f}"


def p_equals(p: float) -> str:
    """For a sentence: `p = 0.0066`, or `p < 0.0001`."""
    return f"p = {p_value(p)}".replace("= <", "< ")


def statistic_parts(statistic: Statistic) -> tuple[str, str, str]:
    """The value, the count and the interval."""
    if statistic.value is None:
        return NONE, "", ""
    counted = f"{round(statistic.count, 1):,.10g}/{statistic.total:,}" if isinstance(statistic, Rate) else ""
    return percent(statistic.value), counted, interval(statistic.interval) if statistic.interval else ""
