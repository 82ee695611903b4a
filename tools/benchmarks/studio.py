"""Time `studio push` and `studio pull` against the bare SDK's bulk import and export, on a new local server.

    python tools/benchmarks/studio.py [--tasks 10000] [--repeats 3]

Every step is a process of its own, timed whole. The bare SDK is timed twice: on the tasks that `push` sends,
and on the examples as they stand in the file, which are smaller but have no labelling page.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from coherence.annotation.label_studio import server
from coherence.annotation.label_studio.pages import page_for
from coherence.annotation.label_studio.tasks import Presentation, new_task
from coherence.data.reader import read_examples
from coherence.io.output import write_records, writing
from coherence.schemas.examples import as_record
from coherence.tasks import task_for

SDK = """
import json, os, sys
from label_studio_sdk import LabelStudio
sdk = LabelStudio(base_url=os.environ["LABEL_STUDIO_URL"], timeout=600)
"""
IMPORT = """
given = json.load(open(sys.argv[1]))
project = sdk.projects.create(title="bare", label_config=given["config"])
assert sdk.projects.import_tasks(project.id, request=given["tasks"]).task_count == len(given["tasks"])
print(json.dumps({"project": project.id}))
"""
EXPORT = """
chunks = sdk.projects.exports.download_sync(int(sys.argv[1]), export_type="JSON", download_all_tasks=True)
open(sys.argv[2], "wb").writelines(chunks)
"""


def timed(*arguments: object) -> tuple[float, str]:
    began = time.perf_counter()
    printed = subprocess.check_output([sys.executable, *map(str, arguments)], text=True)
    return time.perf_counter() - began, printed


def prepare(folder: Path, size: int) -> None:
    starter = read_examples("starter-dialogues")
    examples = [starter[n % len(starter)].model_copy(update={"id": str(n)}) for n in range(size)]
    with writing(folder / "ours") as file:
        write_records(file, map(as_record, examples))
    page = page_for(task_for(examples))
    tasks = [new_task(one, Presentation(page, "annotation", False, {})).for_import() for one in examples]
    (folder / "same").write_text(json.dumps({"config": page.config(), "tasks": tasks}))
    plain = [{"data": as_record(one)} for one in examples]
    (folder / "plain").write_text(json.dumps({"config": "<View></View>", "tasks": plain}))


def there_and_back(source: Path, repeat: int) -> tuple[float, float]:
    result = source.with_name(f"{source.name}-{repeat}")
    if source.name != "ours":
        up, printed = timed("-c", SDK + IMPORT, source)
        return up, timed("-c", SDK + EXPORT, json.loads(printed)["project"], result)[0]
    studio = ("-m", "coherence", "studio")
    up, printed = timed(*studio, "push", source, "--title", result.name, "--json")
    down = timed(*studio, "pull", "--project", json.loads(printed)["project"], "-o", result)[0]
    if result.read_bytes() != source.read_bytes():
        sys.exit("the pulled file is not the pushed one")
    return up, down


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    names = {"ours": "coherence", "same": "SDK, the same tasks", "plain": "SDK, bare examples"}
    times: dict[str, list[tuple[float, float]]] = {way: [] for way in names}
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        prepare(folder, options.tasks)
        os.environ["COHERENCE_STUDIO_HOME"] = str(folder / "studio")
        try:
            running = server.start(None)
            os.environ.update(LABEL_STUDIO_URL=running.url, LABEL_STUDIO_API_KEY=running.token)
            for repeat in range(options.repeats):
                # Each takes its turn at going first, since the database grows.
                for way in (list(names) * 2)[repeat % len(names) :][: len(names)]:
                    times[way].append(there_and_back(folder / way, repeat))
                    print(f"{names[way]}: {sum(times[way][-1]):.1f} s", file=sys.stderr)
            again = timed("-m", "coherence", "studio", "push", folder / "ours", "--title", "ours-0")[0]
        finally:
            server.stop()

    totals = {way: median(map(sum, own)) for way, own in times.items()}
    print(f"{options.tasks:,} tasks, medians of {options.repeats}, in seconds")
    for way, own in times.items():
        up, down = map(median, zip(*own, strict=True))
        ratio = totals["ours"] / totals[way]
        print(
            f"{names[way]:20} up {up:5.1f}  down {down:5.1f}  both {totals[way]:5.1f}  ours/this {ratio:.2f}"
        )
    print(f"A second push, with nothing to do: {again:.1f}")


if __name__ == "__main__":
    main()
