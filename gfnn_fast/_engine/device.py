"""A job on a GPU, or on any other torch device, by torch's sparse product.

It takes its recurrences, precision, node order and vectors from the same places as the native
kernel does, and mirrors cpp/hop/terms.h and recurrence.h.
"""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gfnn_fast._engine.edges import Edges
from gfnn_fast._engine.layouts import PANEL_COLUMNS
from gfnn_fast._engine.operator import Operator
from gfnn_fast._engine.polynomials import Polynomials
from gfnn_fast._engine.precision import FLOAT32, FLOAT64
from gfnn_fast._support.features import refuse_non_finite
from gfnn_fast._support.progress import Advance
from gfnn_fast._support.resources import over_bound
from gfnn_fast.filters import Filter
from gfnn_fast.graph.adjacency import as_csr, entry_rows
from gfnn_fast.graph.parts import induced

_PANEL_COLUMNS = 4 * PANEL_COLUMNS  # The width at which cuSPARSE measured fastest.
# A job holds three terms and their temporaries, and a sum and a temporary for each filter.
_SHARED_PANELS = 6
_PANELS_PER_FILTER = 2


class _Plan(NamedTuple):
    """The edges on a device, renumbered by community, with weights as shares of their row."""

    matrix: Tensor
    order: Tensor  # The node of each row.
    positions: Tensor  # The row of each node.


# What has been copied to devices. It goes when its edges, or its operator, do.
_plans: WeakKeyDictionary[Edges, dict[tuple[torch.device, torch.dtype], _Plan]]
_plans = WeakKeyDictionary()
_vectors: WeakKeyDictionary[Operator, dict[torch.device, list[Any]]] = WeakKeyDictionary()


class DeviceJob:
    """Applies filters to float32 or float64 matrices on the device, and of the type, of `like`."""

    def __init__(
        self,
        operator: Operator,
        filters: Sequence[Filter],
        like: Tensor,
        memory: int | None,
        threads: int | None,
    ) -> None:
        self._expansion = operator.expand(filters)
        given = FLOAT64 if like.dtype == torch.float64 else FLOAT32
        working = operator.working_type(self._expansion, given)
        self._dtype = torch.float64 if working == FLOAT64 else torch.float32

        panels = _SHARED_PANELS + _PANELS_PER_FILTER * len(filters)
        column_bytes = max(operator.edges.nodes, 1) * working.itemsize * panels
        if memory is not None and memory < column_bytes:
            raise over_bound(column_bytes, memory)
        self._width = (
            _PANEL_COLUMNS if memory is None else min(_PANEL_COLUMNS, memory // column_bytes)
        )

        order = operator.edges.community_order(threads)
        self._plan = _plan_on(like.device, self._dtype, operator.edges, order)
        diagonal, sum_scale, panel_scale = _vectors_on(like.device, operator, order)
        self._panel_scale = None if panel_scale is None else panel_scale.to(self._dtype)
        # A step's factors for a row itself and for its neighbours are rounded only once.
        steps = {step for group in self._expansion.groups for step in group.polynomials.steps}
        self._factors = {
            step: (
                (step.identity + step.slope * diagonal).to(self._dtype),
                (step.slope * sum_scale).to(self._dtype),
            )
            for step in steps
        }

    def __call__(
        self, x: Tensor, rows: NDArray[np.int32] | None, checks_finite: bool, advance: Advance
    ) -> list[Tensor]:
        positions = self._plan.positions
        if rows is not None:
            positions = positions[torch.tensor(rows, device=x.device)]
        results = [x.new_empty(len(positions), x.shape[1]) for _ in range(self._expansion.outputs)]
        with torch.autocast(x.device.type, enabled=False):  # It would multiply in 16 bits.
            for first in range(0, x.shape[1], self._width):
                part = slice(first, first + self._width)
                panel = x[:, part].index_select(0, self._plan.order).to(self._dtype)
                for member, total in self._filter_panel(panel):
                    results[member][:, part] = total.index_select(0, positions)
                advance(panel.shape[1])
        if checks_finite and not _are_finite([x, *results]):
            refuse_non_finite(x.cpu().numpy())
        return results

    def _filter_panel(self, panel: Tensor) -> list[tuple[int, Tensor]]:
        """Each filter's place in the list, and its result."""
        if self._panel_scale is not None:
            panel /= self._panel_scale
        totals = [
            pair
            for members, polynomials in self._expansion.groups
            for pair in zip(members, self._sum_terms(polynomials, panel), strict=True)
        ]
        if self._panel_scale is None:
            return totals
        return [(member, total * self._panel_scale) for member, total in totals]

    def _sum_terms(self, polynomials: Polynomials, x: Tensor) -> list[Tensor]:
        series = polynomials.coefficients
        totals = [_add_term(None, one[0], x) for one in series]
        previous = current = x
        for term, step in enumerate(polynomials.steps, 1):
            own, neighbours = self._factors[step]
            following = (self._plan.matrix @ current).mul_(neighbours).addcmul_(own, current)
            if step.previous:
                following.add_(previous, alpha=step.previous)
            previous, current = current, following
            totals = [
                _add_term(total, one[term], current)
                for total, one in zip(totals, series, strict=True)
            ]
        return [torch.zeros_like(x) if total is None else total for total in totals]


def _add_term(total: Tensor | None, coefficient: float, term: Tensor) -> Tensor | None:
    """A total of None is zero. A total may be a term itself, so none is changed in place."""
    if coefficient == 0:
        return total
    if total is None:
        return term if coefficient == 1 else coefficient * term
    return torch.add(total, term, alpha=coefficient)


def _are_finite(tensors: list[Tensor]) -> bool:
    """Reads each tensor once and waits for the device once. A NaN spreads to both extremes."""
    extremes = [end for each in tensors if each.numel() for end in torch.aminmax(each)]
    return not extremes or bool(torch.stack(extremes).isfinite().all())


def _plan_on(
    device: torch.device, dtype: torch.dtype, edges: Edges, order: NDArray[np.int32]
) -> _Plan:
    plans = _plans.setdefault(edges, {})
    if (device, dtype) not in plans:
        renumbered = induced(edges.adjacency, order)
        matrix = as_csr(renumbered)
        if renumbered.weights is not None:
            matrix.data /= edges.row_sums[order][entry_rows(renumbered.indptr)]
        matrix.sort_indices()
        starts, columns, values, nodes = (
            torch.from_numpy(each).to(device)
            for each in (matrix.indptr, matrix.indices, matrix.data, order.copy())
        )
        with warnings.catch_warnings(action="ignore"):  # That CSR tensors are in beta.
            tensor = torch.sparse_csr_tensor(
                starts, columns, values.to(dtype), matrix.shape, device=device
            )
        plans[device, dtype] = _Plan(tensor, nodes, torch.argsort(nodes))
    return plans[device, dtype]


def _vectors_on(device: torch.device, operator: Operator, order: NDArray[np.int32]) -> list[Any]:
    """The operator's `HopVectors` as float64 columns."""
    vectors = _vectors.setdefault(operator, {})
    if device not in vectors:
        vectors[device] = [
            None if each is None else torch.tensor(each[:, None], device=device)
            for each in operator.hop_vectors(order)
        ]
    return vectors[device]
