"""Random numbers for training. Each fit has its own generators, so threads leave each other alone.

Outside a fit, the functions here draw from torch's global generators, as any module does.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

_thread = threading.local()


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Within the block, this thread draws from generators of its own."""
    kinds = {"cpu": torch.device("cpu"), device.type: device}
    _thread.generators = {k: torch.Generator(d).manual_seed(seed) for k, d in kinds.items()}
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
    """Dropout. On wide inputs the CPU draws uniform numbers faster than Bernoulli ones."""
    if not training or rate == 0:
        return x
    if x.is_sparse:
        x = x.coalesce()
        values = drop(x.values(), rate, training)
        return torch.sparse_coo_tensor(
            x.indices(), values, x.shape, is_coalesced=True, check_invariants=False
        )
    own = generator(x.device.type)
    draws = torch.rand_like(x) if own is None else torch.empty_like(x).uniform_(generator=own)
    return x * draws.ge_(rate).div_(1 - rate)


class Linear(nn.Linear):
    """Torch's linear layer and its initial values, drawn from the fit's own generator."""

    def reset_parameters(self) -> None:
        bound = max(self.in_features, 1) ** -0.5
        for parameter in (self.weight, self.bias):
            nn.init.uniform_(parameter, -bound, bound, generator=generator())
