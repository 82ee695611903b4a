"""Choose the device, and manage its arithmetic, its memory and its random numbers."""

import gc
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch

from coherence.errors import CoherenceError, warn
from coherence.models.huggingface.in_memory import accelerate_hooks


def choose_device(name: str | None) -> torch.device:
    """The named device, or else CUDA, MPS or the CPU, whichever comes first."""
    available = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    usable = [kind for kind, number in available.items() if number]
    if name is None or name == "auto":
        if usable[0] == "cpu":
            _warn_of_an_unusable_gpu()
        return torch.device(usable[0])
    kind, _, index = name.lower().partition(":")
    if not (index or "0").isdecimal() or int(index or 0) >= available.get(kind, 0):
        names = [f"cuda:{i}" for i in range(available["cuda"])] + [kind for kind in usable if kind != "cuda"]
        raise CoherenceError(f'`device="{name}"` is not available; torch finds {", ".join(names)}')
    return torch.device(kind, int(index)) if index else torch.device(kind)


@cache
def _warn_of_an_unusable_gpu() -> None:
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if is_hidden or not (program := shutil.which("nvidia-smi")):
        return
    if subprocess.run([program, "-L"], capture_output=True, check=False).stdout.startswith(b"GPU"):
        build = f"for CUDA {torch.version.cuda}" if torch.version.cuda else "without CUDA"
        warn(
            f"the CPU is used, though this machine has an NVIDIA GPU: torch {torch.__version__}, built "
            f'{build}, cannot use it. Install a build that suits its driver, or pass `device="cpu"`'
        )


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def input_device(network: Any) -> torch.device:
    """Weights that accelerate has offloaded have no device, and its hooks fetch the inputs from the CPU."""
    device: torch.device = network.device
    return torch.device("cpu") if device.type == "meta" and accelerate_hooks(network) else device


def default_batch_tokens(device: torch.device) -> int:
    return {"cuda": 32_768, "mps": 8_192}.get(device.type, 1_024)


def reduced_precision(device: torch.device) -> torch.dtype | None:
    """A 16-bit type that the hardware multiplies faster than fp32."""
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else None
    if device.type == "cpu":
        has = torch.cpu.get_capabilities()
        # Intel's AVX-512 bf16 is slower than its fp32, and a virtual machine may hide the AMX that is faster.
        in_vectors = has.get("avx512_bf16") and "intel" not in str(has.get("cpu_name")).lower()
        return torch.bfloat16 if in_vectors or has.get("amx_bf16") else None
    return None


def seconds_per_weight(device: torch.device, dtype: torch.dtype | None, *, tokens: int) -> float:
    """What one token takes in a linear layer, in a batch of so many."""
    width = 1024 if device.type == "cpu" and tokens > 1 else 4096
    weights, times = torch.ones(width, width, device=device, dtype=dtype), []
    for _ in range(5):
        started = time.perf_counter()
        (weights[:tokens] @ weights.T)[0, 0].item()
        times.append(time.perf_counter() - started)
    return min(times) / (tokens * width**2)


@contextmanager
def in_stated_precision() -> Iterator[None]:
    """Switch off the caller's autocast and TF32, under which a pass that is recorded as fp32 would not be."""
    with ExitStack() as stack:
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps")):
            stack.enter_context(torch.autocast(kind, enabled=False))
        products: list[Any] = [torch.backends.cuda.matmul, torch.backends.mkldnn.matmul]  # type: ignore[attr-defined]
        if any(product.fp32_precision not in ("ieee", "none") for product in products):
            # torch has an older switch too, which can be read only where these two do not contradict it.
            for product in products:
                stack.callback(setattr, product, "fp32_precision", product.fp32_precision)
                product.fp32_precision = "ieee"
            stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
            torch.set_float32_matmul_precision("highest")
        yield


def restoring_random_state(device: torch.device) -> AbstractContextManager[None]:
    """Of the CPU and of this device. With none named, torch would touch every GPU."""
    if device.type == "cpu":
        return torch.random.fork_rng([])
    return torch.random.fork_rng([device], device_type=device.type)


def to_device(values: Any, device: torch.device) -> torch.Tensor:
    """From pinned memory the copy to a GPU does not make the host wait for the batches before it."""
    tensor = torch.from_numpy(np.asarray(values))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA has an exception for it. MPS and the CPU allocator raise a plain RuntimeError.
    phrases = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(p in str(error) for p in phrases)


@contextmanager
def explaining_out_of_memory(advice: str) -> Iterator[None]:
    """`advice` completes the message "out of memory ..."."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise CoherenceError(f"out of memory {advice}") from None


def free_memory() -> None:
    """A network with hooks, or in a `Trainer`, is in a reference cycle, which only the collector can free."""
    gc.collect()
    torch.cuda.empty_cache()
