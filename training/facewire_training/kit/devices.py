"""Where a process trains, in what precision, and among how many others."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
import torch.distributed.nn  # Imported once a group exists, its default arguments would hold that group.
from torch import distributed

from facewire import FacewireError, Reason
from facewire_training.kit.options import DeviceName, PrecisionName


@dataclass(frozen=True)
class Place:
    device: torch.device
    dtype: torch.dtype
    rank: int
    processes: int


@contextmanager
def place(device: DeviceName, precision: PrecisionName) -> Iterator[Place]:
    """Under `torchrun`, each process takes its own GPU and joins the others for the length of the block."""
    cuda = device == "cuda" or (device == "auto" and torch.cuda.is_available())
    local = int(os.environ.get("LOCAL_RANK", 0))
    if cuda:
        if local >= torch.cuda.device_count():
            raise FacewireError(Reason.UNSUPPORTED, f"PyTorch finds no CUDA device number {local}.")
        torch.cuda.set_device(local)
    if precision == "auto" and cuda:
        precision = "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    dtype = getattr(torch, "float32" if precision == "auto" else precision)
    chosen = torch.device("cuda", local) if cuda else torch.device("cpu")
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Place(chosen, dtype, 0, 1)
        return
    distributed.init_process_group("nccl" if cuda else "gloo")
    try:
        yield Place(chosen, dtype, distributed.get_rank(), distributed.get_world_size())
    finally:
        # The group's threads stop only when nothing holds it, and one left running can abort Python's exit.
        gc.collect()
        distributed.destroy_process_group()
