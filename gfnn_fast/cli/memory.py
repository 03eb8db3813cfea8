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
    parse_size,
)

MemoryOption = Annotated[
    str | None, typer.Option(help="Bound on the memory that is not mapped from files, such as 4GB.")
]


@contextmanager
def process_bound(memory: str | None) -> Iterator[int | None]:
    """What the bound leaves for the next step, beside what the process holds by now.

    A bound that the process has passed already can only be meant for that step.
    """
    if memory is None:
        yield None
        return
    # Rounding up leaves room for threads, and gives runs that differ a little the same share.
    bound, held = parse_size(memory), ALWAYS_FREE * math.ceil(anonymous_memory() / ALWAYS_FREE + 1)
    working = bound if held >= bound else max(bound - held, ALWAYS_FREE)
    try:
        yield working
    except NotEnoughMemoryError as error:
        if working == bound:
            raise
        note = f"--memory must also cover the {format_size(held)} that the process holds already"
        raise NotEnoughMemoryError(f"{error} ({note})") from None
