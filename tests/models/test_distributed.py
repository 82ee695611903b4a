import json
import subprocess
import sys

import pytest

import coherence
from coherence.models.distributed import share_out
from coherence.schemas.predictions import Request, Span
from tests import tiny
from tests.support import free_port


def test_shares_hold_each_line_once_at_near_equal_cost():
    requests = {str(n): Request(str(n // 3), Span(n % 2, 2), ("x" * n,), {}) for n in range(1, 100)}
    shares = share_out(requests, 4)
    assert sorted(key for share in shares for key in share) == sorted(requests)
    costs = [sum(request.characters for request in share.values()) for share in shares]
    assert max(costs) / min(costs) < 1.02


@pytest.mark.slow("starts several processes")
@pytest.mark.parametrize(
    "launcher",
    [
        "torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port",
        "accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port",
    ],
    ids=["torchrun", "accelerate"],
)
def test_two_processes_give_the_figures_of_one(launcher, folder, tmp_path):
    tiny.save(folder, tiny.network())
    command = [sys.executable, "-m", *launcher.split(), str(free_port()), "-m", "coherence", "score"]
    command += [
        "starter-dialogues",
        "--model",
        folder,
        "--device",
        "cpu",
        "--exact",
        "--json",
        "--out",
        tmp_path / "run",
    ]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=300).stdout)
    alone = coherence.score("starter-dialogues", folder, device="cpu", exact=True, cache=False).to_dict()
    assert result == alone
    assert coherence.load_run(tmp_path / "run").strict == alone["strict"]
