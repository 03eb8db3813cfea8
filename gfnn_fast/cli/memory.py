"""`--memory` bounds a command's whole process, whereas `memory=` bounds one step's own work."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from gfnn_fast._support.resources import (
    ALWAYS_FREE,
    NotEnoughMemoryError,
    anonymous_memory,
    format_size,
    over_bound,
    parse_size,
)

MemoryOption = Annotated[
    str | None, typer.Option(help="Bound on the memory that is not mapped from files, such as 4GB.")
]


@contextmanager
def process_bound(memory: str | None, least: int = 0) -> Iterator[int | None]:
    """What the bound leaves for the next step, which needs `least`, beside what is held by now.

    A bound that the process has passed already can only be meant for that step.
    """
    if memory is None:
        yield None
        return
    # Rounding up leaves room for threads, and gives runs that differ a little the same share.
    bound, held = parse_size(memory), ALWAYS_FREE * math.ceil(anonymous_memory() / ALWAYS_FREE + 1)
    working = bound if held >= bound else max(bound - held, ALWAYS_FREE)
    try:
        if least > max(working, ALWAYS_FREE):
            raise over_bound(least, working)
        yield working
    except NotEnoughMemoryError as error:
        if working == bound:
            raise
        note = f"--memory must also cover the {format_size(held)} that the process holds already"
        raise NotEnoughMemoryError(f"{error} ({note})") from None
