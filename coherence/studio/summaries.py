"""Agreement and the result of a merge, on the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from coherence.data.formats.base import Fields
from coherence.errors import count, some
from coherence.studio.agreement import LEVELS
from coherence.studio.merge import ACCEPTED, BEFORE, Merged
from coherence.studio.terminal import table

_FIGURES = ("accuracy", "strict", "lenient")


def describe_agreement(found: Fields) -> Iterator[RenderableType]:
    people = found["annotators"]
    # An email address for each of a pair would push the figures off the screen.
    number = {name: index for index, name in enumerate(people, start=1)}
    yield f"{count(found['examples'], 'example')} with two or more annotations; 95% intervals in brackets"
    yield ""
    rows = [["Krippendorff's α", *(_coefficient(found[level], "alpha") for level in LEVELS)]]
    by_pair = [{tuple(pair["annotators"]): pair for pair in found[level]["pairs"]} for level in LEVELS]
    for a, b in by_pair[0]:
        cells = (_coefficient(level.get((a, b), {}), "kappa") for level in by_pair)
        rows.append([f"κ, {number[a]} and {number[b]}", *cells])
    yield table(["", "Label", "Evidence", "Span labels"], rows)
    yield ""
    yield "Each annotator against the others (%), the ceiling for a model:"
    yield table(
        ["Annotator", "Examples", "Accuracy", "Strict", "Lenient"],
        [
            [f"{number[name]} {name}", f"{own['examples']:,}", *(_percent(own, key) for key in _FIGURES)]
            for name, own in people.items()
        ],
    )
    if any("-" in row for row in rows):
        yield ""
        yield "-: undefined, because nothing varies or nothing is shared"


def _coefficient(found: Fields, key: str) -> str:
    if found.get(key) is None:
        return "-"
    bounds = found["interval"]
    return f"{found[key]:z.2f}" + (f" [{bounds[0]:z.2f}, {bounds[1]:z.2f}]" if bounds else "")


def _percent(own: Fields, key: str) -> str:
    if own[key] is None:
        return "-"
    bounds = own["intervals"][key]
    return f"{100 * own[key]:.1f}" + (f" [{100 * bounds[0]:.0f}, {100 * bounds[1]:.0f}]" if bounds else "")


def describe_merge(merged: Merged, output: str) -> Iterator[str]:
    def named(ids: list[str]) -> str:
        return f"{len(ids):,} ({some([repr(name) for name in ids])})"

    ids = merged.ids
    kinds = ", ".join(f"{len(ids[outcome]):,} {outcome}" for outcome in ACCEPTED if ids[outcome])
    accepted = sum(len(ids[outcome]) for outcome in ACCEPTED)
    yield f"Accepted {accepted:,} of {count(len(merged.records), 'example')}" + (
        f": {kinds}" if kinds else ""
    )
    if merged.relabelled:
        yield f"Given another label than the file had, which is kept in {BEFORE}: {named(merged.relabelled)}"
    if ids["waiting"]:
        yield f"Too few annotations, left as they were: {named(ids['waiting'])}"
    if ids["unannotated"]:
        yield f"No annotations, left as they were: {named(ids['unannotated'])}"
    if ids["disputed"]:
        yield f"Disputed, and given no evidence: {named(ids['disputed'])}"
        yield "Coherence without the disputed examples may be too high. To settle them:"
        yield f"  coherence studio push {output} --adjudicate"
