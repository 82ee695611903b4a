"""Share the spans among the processes that `accelerate launch` or `torchrun` started."""

import heapq
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from coherence.errors import CoherenceError
from coherence.options.settings import Settings
from coherence.schemas.predictions import Request

T = TypeVar("T")


class ProcessGroup:
    def __init__(self, device: str | None) -> None:
        import torch
        from accelerate import PartialState

        on_cpu = (device or "").lower() == "cpu" or not torch.cuda.is_available()
        # One process may find its share in the cache and wait for hours, which is no fault.
        state = PartialState(cpu=on_cpu, timeout=timedelta(days=7))
        self.rank: int = state.process_index
        self.size: int = state.num_processes
        self.device = "cpu" if on_cpu else str(state.device)

    def gather(self, work: Callable[[], T]) -> list[T]:
        """Every process's result. An error in one is raised in all, or the others would wait forever."""
        from accelerate.utils import gather_object

        result: T | CoherenceError
        try:
            result = work()
        except CoherenceError as error:
            result = error
        results: list[T] = gather_object([result])
        for gathered in results:
            if isinstance(gathered, CoherenceError):
                raise gathered
        return results


class MainProcess:
    """Work on shared files is done by the first process, while any others wait for its result."""

    def __init__(self, settings: Settings) -> None:
        self._group = ProcessGroup(settings.device) if settings.distributed else None
        self.is_main = not (self._group and self._group.rank)

    def run(self, work: Callable[[], T]) -> T:
        if self._group is None:
            return work()
        return self._group.gather(lambda: [work()] if self.is_main else [])[0][0]


def share_out(requests: dict[str, Request], processes: int) -> list[dict[str, Request]]:
    """Split the requests into shards of near-equal cost. Spans with the same start stay together."""
    groups: dict[tuple[str, int], dict[str, Request]] = {}
    for key, request in requests.items():
        groups.setdefault((request.id, request.units.first), {})[key] = request
    costed = [(sum(request.characters for request in group.values()), group) for group in groups.values()]
    shares: list[dict[str, Request]] = [{} for _ in range(processes)]
    loads = [(0, rank) for rank in range(processes)]
    for cost, group in sorted(costed, key=lambda pair: -pair[0]):
        load, rank = loads[0]
        heapq.heapreplace(loads, (load + cost, rank))
        shares[rank] |= group
    return shares
