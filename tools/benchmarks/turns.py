"""Time several processes in short turns, so that a machine whose speed drifts slows them all alike.

Each loads what it needs, calls `wait_for_a_turn`, does its work, and calls `finish`.
"""

import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from tools.measure import Cost, peak_megabytes

_PIPE = "BENCHMARK_PIPE"


def wait_for_a_turn() -> None:
    signal.raise_signal(signal.SIGSTOP)


def finish(result: Any) -> None:
    with os.fdopen(int(os.environ[_PIPE]), "w", encoding="utf-8") as pipe:
        json.dump(result, pipe)


class _Contender:
    def __init__(self, arguments: Sequence[object], stack: ExitStack) -> None:
        reading, writing = os.pipe()
        self.pipe, self.seconds = stack.enter_context(os.fdopen(reading, encoding="utf-8")), 0.0
        self.process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            stdout=sys.stderr,
            pass_fds=[writing],
            env=os.environ | {_PIPE: str(writing)},
        )
        stack.callback(self.process.kill)
        os.close(writing)
        self.has_loaded = os.WIFSTOPPED(os.waitpid(self.process.pid, os.WUNTRACED)[1])

    def take_turn(self, seconds: float | None) -> Cost | None:
        """None until it has finished. The output is empty if it failed."""
        start = time.perf_counter()
        os.kill(self.process.pid, signal.SIGCONT)
        has_finished = select.select([self.pipe], [], [], seconds)[0]
        self.seconds += time.perf_counter() - start
        if not has_finished:
            os.kill(self.process.pid, signal.SIGSTOP)
            return None
        output = self.pipe.read()
        return Cost(self.seconds, peak_megabytes(os.wait4(self.process.pid, 0)[2]), output)


def in_turns(commands: Mapping[str, Sequence[object]], seconds: float | None) -> dict[str, Cost]:
    """The costs of those that did not fail. Each command is Python's arguments. All are in memory at once."""
    with ExitStack() as stack:
        contenders = {name: _Contender(arguments, stack) for name, arguments in commands.items()}
        costs: dict[str, Cost | None] = {name: None for name, one in contenders.items() if one.has_loaded}
        while working := [name for name, cost in costs.items() if cost is None]:
            for name in working:
                costs[name] = contenders[name].take_turn(seconds)
    return {name: cost for name, cost in costs.items() if cost and cost.output}
