"""The pictures of the report in docs/images, from two runs on the starter dialogues.

python -m tools.report_screenshots MiniLM=RUN DeBERTa=RUN

A run under subsets gives the picture of probes.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from playwright.sync_api import Page, sync_playwright

import coherence

IMAGES = Path(__file__).parents[1] / "docs/images"
WIDTH = 1120


def capture(page: Page, name: str, first: str, last: str) -> None:
    """From the top of one element to the bottom of another."""
    top = page.locator(first).first.evaluate("node => node.getBoundingClientRect().top + scrollY") - 12
    bottom = page.locator(last).first.evaluate("node => node.getBoundingClientRect().bottom + scrollY") + 4
    path = IMAGES / f"report-{name}.png"
    page.screenshot(
        path=path, full_page=True, clip={"x": 0, "y": top, "width": WIDTH, "height": bottom - top}
    )


def main(runs: list[str], search: str = "marathon", first: int = 1, last: int = 4) -> None:
    """`search` picks the example, and `first` and `last` the span that is pointed at."""
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        coherence.report(runs, output=(file := Path(folder) / "report.html"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 900}, device_scale_factor=1.5)
        page.goto(file.as_uri())
        if page.locator(".probe").count():
            page.get_by_label("Show").select_option("part")
            page.locator(".probe:has(.partial)").first.hover()
            capture(page, "probes", "#legend", ".card")
            return
        capture(page, "figures", "h1", "#coherence-chart")
        page.get_by_label("Show").select_option("wrong-reason")
        page.get_by_label("Search").fill(search)
        page.get_by_label("Search").blur()
        page.locator(".map").first.hover(position={"x": 37 + 30 * last, "y": 37 + 30 * first})
        capture(page, "example", ".controls", ".card")


if __name__ == "__main__":
    typer.run(main)
