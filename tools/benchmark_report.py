"""The cost of a report on two runs of 5,000 examples, and of using it: `python -m tools.benchmark_report`."""

import shutil
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import coherence
from tools.benchmark_scoring import write_dialogues
from tools.measure import machine, measure

EXAMPLES = 5000
REPEATS = 5
_SET = """async ([id, value]) => {
  const control = document.getElementById(id), start = performance.now();
  control.value = value;
  control.dispatchEvent(new Event("input", {bubbles: true}));
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  if (!document.querySelector(".card")) throw Error(`${value} shows no example, so its time says nothing`);
  return performance.now() - start;
}"""


def main() -> None:
    print(machine())
    with TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        data, predictions = write_dialogues(folder, EXAMPLES)
        run = coherence.score(data, predictions=predictions)
        run.save(folder / "run")
        file = folder / "report.html"
        cost = measure("-m", "coherence", "report", folder / "run", folder / "run", "-o", file)
        print(f"{EXAMPLES:,} examples, {run.record.figures.spans:,} spans, two runs")
        print(
            f"write: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB; file: {file.stat().st_size / 1e6:.1f} MB"
        )

        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        opening = []
        for _ in range(REPEATS):
            start = time.perf_counter()
            page.goto(file.as_uri())
            page.wait_for_selector(".card")
            opening.append(time.perf_counter() - start)
        print(f"open: {median(opening):.2f} s")
        for control, values in (("search", ["1", "12", "the", "the 3", ""]), ("filter", list("12350"))):
            print(f"{control}: {median(page.evaluate(_SET, [control, value]) for value in values):.0f} ms")


if __name__ == "__main__":
    main()
