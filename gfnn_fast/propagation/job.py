"""One request on one array, and the feeding of the kernel.

The kernel reads and writes dense arrays of floats in place, and converts them as it packs a panel.
Anything else, such as a sparse matrix, goes through it in strips, each of which has the columns of
one panel.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gfnn_fast._engine.cpu import OnNonFinite, Prepared
from gfnn_fast._engine.layouts import Layout
from gfnn_fast._engine.paths import PreparedPaths
from gfnn_fast._engine.precision import FLOAT64, STORED_TYPES
from gfnn_fast._support.features import check_finite, is_sparse, overflow_error
from gfnn_fast._support.progress import Advance, Report, portion
from gfnn_fast._support.scratch import blocks
from gfnn_fast.graph.parts import BALL_BYTES_PER_ENTRY
from gfnn_fast.propagation.request import PathRequest, Request
from gfnn_fast.propagation.strip_file import StripFile

Sink: TypeAlias = NDArray[Any] | StripFile
Kernel: TypeAlias = Callable[[NDArray[Any], Sequence[NDArray[Any]], Report, OnNonFinite], object]
"""Fills the outputs from some columns of the features."""

# Cutting out the ball around some rows pays while it has at most this share of the entries. A ball
# of a few entries is always cut out.
_MOST_SHARE_FOR_BALL = 1 / 16
_FEW_ENTRIES = 1 << 12
TRIVIAL_ADDITIONS = 1 << 22  # A job of this size needs a few megabytes at most.


class Job(ABC):
    """What filters and paths have in common. Each result has the rows that `heights` counts.

    `nodes` lists the rows of the features that are read, or is None if all are.
    """

    prepared: Prepared | PreparedPaths
    additions: int

    def __init__(self, request: Request | PathRequest, features: Any, heights: list[int]) -> None:
        self.request, self.heights, self.rows = request, heights, request.rows
        self.features = features if features.ndim == 2 else features.reshape(-1, 1)
        self.whole_features, self.first_row = (
            self.features,
            0,
        )  # `features` may be some of its rows.
        self.columns: int = self.features.shape[1]
        self.shapes = [(height, *features.shape[1:]) for height in heights]
        self.result_type = request.result_type(features.dtype)
        self.given_type = FLOAT64 if self.result_type == FLOAT64 else features.dtype
        self.row_bytes: int = self.columns * self.result_type.itemsize  # Of a result.
        self.nodes: NDArray[np.integer] | None = None
        self.part_bytes = 0  # What is held to spare the rows that are not wanted.

    @abstractmethod
    def kernel(self, layout: Layout) -> Kernel: ...

    @abstractmethod
    def run_at_once(self) -> Sequence[NDArray[Any]]:
        """The results of a trivial job, each with two axes."""

    def result_bytes(self, is_counted: Sequence[bool]) -> int:
        """The size of some of the results together."""
        pairs = zip(self.heights, is_counted, strict=True)
        return self.row_bytes * sum(height for height, counts in pairs if counts)

    def most_entries_to_cut(self, entries: int, parts: int = 1) -> int:
        """How many of a matrix's entries are worth cutting out, as one of so many `parts`."""
        most, memory = max(int(entries * _MOST_SHARE_FOR_BALL), _FEW_ENTRIES), self.request.memory
        return most if memory is None else min(most, memory // (parts * BALL_BYTES_PER_ENTRY))

    def is_trivial(self) -> bool:
        """Whether the job is one small call of the kernel, which needs no budget."""
        return (
            self.request.rows is None
            and self.request.memory is None
            and self.nodes is None
            and self.additions <= TRIVIAL_ADDITIONS
            and self.prepared.dtype == self.result_type
            and self.kernel_can_use(self.features)
        )

    def run(
        self, layout: Layout, source: Any, sinks: Sequence[Sink], advance: Advance, amount: float
    ) -> None:
        """Filter the features, or a `StripFile` of them, into a sink for each result."""
        if self.columns == 0 or not any(self.heights):
            return
        kernel = self.kernel(layout)
        in_place = self.nodes is None and all(map(self.kernel_can_use, [source, *sinks]))
        width = self.columns if in_place else layout.panel_columns
        if is_sparse(source):
            used = source if self.nodes is None else sp.csr_array(source)[self.nodes]
            source = sp.csc_array(used)
        for part in blocks(self.columns, width):
            strip = self._read(source, part)
            places = [_columns(sink, part) for sink in sinks]
            outputs = [each if each.flags.aligned else np.empty_like(each) for each in places]
            with portion(advance, amount * strip.shape[1] / self.columns) as report:
                kernel(strip, outputs, report, self.refusal(part.start))
            for place, output in zip(places, outputs, strict=True):
                if output is not place:
                    place[:] = output
            del strip, outputs  # The next strip needs their memory.

    @staticmethod
    def kernel_can_use(array: Any) -> bool:
        """Whether the kernel can read or write the array as it stands."""
        return isinstance(array, np.ndarray) and array.dtype in STORED_TYPES and array.flags.aligned

    def _read(self, source: Any, part: slice) -> NDArray[Any]:
        dtype = self.prepared.dtype
        if is_sparse(source):
            return np.asarray(source[:, part].astype(dtype).toarray(order="C"))
        cells = _columns(source, part) if self.nodes is None else source[self.nodes, part]
        return cells if self.kernel_can_use(cells) else np.require(cells, dtype, "A")

    def refusal(self, first_column: int) -> OnNonFinite:
        """Names a bad cell of a strip by its place in the whole of the features."""

        # Unquoted, the annotation would be built anew in each call, which a tiny job would feel.
        def refuse(strip: "NDArray[Any]") -> NoReturn:
            rows = np.arange(len(strip)) if self.nodes is None else self.nodes
            check_finite(strip, self.first_row + rows, first_column)
            raise overflow_error(self.result_type)

        return refuse if self.request.checks_finite else None


def _columns(matrix: NDArray[Any] | StripFile, part: slice) -> NDArray[Any]:
    return matrix.strip(part) if isinstance(matrix, StripFile) else matrix[:, part]
