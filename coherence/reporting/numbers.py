"""Figures in the form of the 2021 paper."""

NONE = "-"
HEADINGS = ("Accuracy (%)", "Strict Coherence (Δ; %)", "Lenient Coherence (Δ; %)")


def percent(value: float | None) -> str:
    return NONE if value is None else f"{100 * value:.1f}"


def with_delta(value: float | None, accuracy: float | None) -> str:
    """`50.6 (-27.9)`. Δ is taken before rounding."""
    if value is None or accuracy is None:
        return percent(value)
    delta = f"{100 * (value - accuracy):+.1f}"
    return f"{percent(value)} ({'0.0' if float(delta) == 0 else delta})"


def with_all(value: float | None, on_all: float | None, differs: bool) -> str:
    """`87.8 (84.2)`: in brackets, the figure on all labelled examples, where that is another set."""
    return f"{percent(value)} ({percent(on_all)})" if differs and on_all is not None else percent(value)


def interval(bounds: tuple[float, float] | None) -> str:
    return NONE if bounds is None else f"[{percent(bounds[0])}, {percent(bounds[1])}]"
