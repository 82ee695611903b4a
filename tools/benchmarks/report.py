"""The cost of writing and using a report.

python -m tools.benchmarks.report             # two runs of 5,000 made-up dialogues
python -m tools.benchmarks.report RUN RUN --typed confidential
"""

import shutil
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from playwright.sync_api import Page, sync_playwright

import coherence
from tools.benchmarks.scoring import write_dialogues
from tools.measure import machine, measure

EXAMPLES = 5000
REPEATS = 5
_SET = """async ([id, value]) => {
  const control = document.getElementById(id), start = performance.now();
  control.value = value;
  control.dispatchEvent(new Event("input", {bubbles: true}));
  // Two frames, since a long text is filled in once its card is in view.
  for (const _ of [1, 2]) await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  if (!document.querySelector(".card")) throw Error(`${value} shows no example, so its time says nothing`);
  return performance.now() - start;
}"""


def made_up_runs(folder: Path) -> list[Path]:
    data, predictions = write_dialogues(folder, EXAMPLES)
    coherence.score(data, predictions=predictions).save(folder / "run")
    return [folder / "run"] * 2


def time_control(page: Page, control: str, values: list[str]) -> None:
    """From each change until the page is painted, with the examples in view."""
    page.locator("#examples").evaluate("node => node.scrollIntoView()")
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def processor_time() -> float:
        """Of the page's main thread, in milliseconds. Other jobs on the machine hardly change it."""
        metrics = session.send("Performance.getMetrics")["metrics"]
        return 1000 * next(float(metric["value"]) for metric in metrics if metric["name"] == "TaskDuration")

    elapsed, used = [], []
    for value in values * REPEATS:
        before = processor_time()
        elapsed.append(page.evaluate(_SET, [control, value]))
        used.append(processor_time() - before)
    for name, times in (("elapsed", elapsed), ("processor", used)):
        print(f"{control}, {name}: median {median(times):.0f} ms, slowest {max(times):.0f} ms")


def main(runs: Annotated[list[Path] | None, typer.Argument()] = None, typed: str = "the 12") -> None:
    """`typed` is entered in the search box, key by key."""
    print(machine())
    with TemporaryDirectory() as name, sync_playwright() as playwright:
        file = Path(name) / "report.html"
        cost = measure("-m", "coherence", "report", *(runs or made_up_runs(Path(name))), "-o", file)
        size = file.stat().st_size / 1e6
        print(f"write: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB; file: {size:.1f} MB")

        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        opening = []
        for _ in range(REPEATS):
            start = time.perf_counter()
            page.goto(file.as_uri())
            page.wait_for_selector(".card", state="attached")
            opening.append(time.perf_counter() - start)
        print(f"open: {median(opening):.2f} s")
        time_control(page, "show", ["wrong-reason", "coherent", "wrong", "all"])
        time_control(page, "search", [typed[:end] for end in range(1, len(typed) + 1)])


if __name__ == "__main__":
    typer.run(main)
