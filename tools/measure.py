"""What the benchmarks share: the time and memory of a command, and the machine that they were taken on."""

import os
import platform
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak resident memory."""
    output: str


def measure(*arguments: object) -> Cost:
    """Run Python with these arguments in a new process. Its peak memory is never below this process's own."""
    with TemporaryFile("w+", encoding="utf-8") as output:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit(f"failed: {process.args!r}")
        output.seek(0)
        return Cost(seconds, peak_megabytes(usage), output.read())


def peak_megabytes(usage: resource.struct_rusage) -> float:
    return float(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.machine())
    return f"{name}, {os.cpu_count()} cores, Python {platform.python_version()}"
