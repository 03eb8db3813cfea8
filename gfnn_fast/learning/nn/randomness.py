"""Random numbers for training. Each fit has its own generators, so threads leave each other alone.

Outside a fit, the functions here draw from torch's global generators, as any module does.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

_thread = threading.local()


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Within the block, this thread draws from generators of its own."""
    kinds = {"cpu": torch.device("cpu"), device.type: device}
    _thread.generators = {k: torch.Generator(d).manual_seed(seed) for k, d in kinds.items()}
    _thread.bits = np.random.SFC64(seed)
    try:
        yield
    finally:
        del _thread.generators


def generator(device_type: str = "cpu") -> torch.Generator | None:
    if torch.compiler.is_compiling():
        return None
    found: torch.Generator | None = getattr(_thread, "generators", {}).get(device_type)
    return found


def drop(x: Tensor, rate: float, training: bool) -> Tensor:
    """Dropout, of a dense tensor or of the entries of a sparse one."""
    if not training or rate == 0:
        return x
    if x.is_sparse:
        x = x.coalesce()
        values = drop(x.values(), rate, training)
        return torch.sparse_coo_tensor(
            x.indices(), values, x.shape, is_coalesced=True, check_invariants=False
        )
    own = generator(x.device.type)
    if own is None or not x.is_cpu:
        draws = torch.rand_like(x) if own is None else torch.empty_like(x).uniform_(generator=own)
        return x * draws.ge_(rate).div_(1 - rate)
    # NumPy draws a byte for each cell ten times as fast as torch draws a number.
    bits, least = _thread.bits.random_raw(x.numel() // 8 + 1), min(round(256 * rate), 255)
    is_kept = torch.from_numpy((bits.view(np.uint8)[: x.numel()] >= least).view(np.uint8))
    return x * is_kept.view(x.shape).to(x.dtype).mul_(256 / (256 - least))


class Linear(nn.Linear):
    """Torch's linear layer and its initial values, drawn from the fit's own generator."""

    def reset_parameters(self) -> None:
        bound = max(self.in_features, 1) ** -0.5
        for parameter in (self.weight, self.bias):
            nn.init.uniform_(parameter, -bound, bound, generator=generator())
