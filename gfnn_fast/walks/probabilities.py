"""The public functions: check the arguments, then choose between exact values and walks."""

from __future__ import annotations  # Otherwise help() spells out the long type aliases.

from collections.abc import Iterable
from typing import Literal, get_args

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gfnn_fast._engine.laplacian import check_laplacian, require_symmetric
from gfnn_fast._support.arguments import one_of, real_number, whole_number
from gfnn_fast._support.progress import Progress, reporting
from gfnn_fast._support.resources import parse_size, require_memory, thread_count
from gfnn_fast.graph import Graph
from gfnn_fast.walks.estimate import Estimate
from gfnn_fast.walks.exact import CHEAP_COST, exact_cost, exact_diagonals

Method = Literal["auto", "exact", "walks"]

LONGEST_WALK = 10_000
MOST_WALKS = 1 << 20

# Costs are counted in the native kernel's additions, so the choice is the same on every machine.
AFFORDABLE_COST = 3 * 10**11  # Below this, per-node values are exact.
ADDITIONS_PER_MOVE = 200  # What one random step of one walker costs.

_LAST_CLOSED_FORM = 2  # Up to this many steps, the sampler has formulas and needs no walks.
_RESULT_BYTES_PER_CELL = 6 * 8  # The values and their errors, and the copies that reorder them.


def return_probability(
    graph: Graph,
    steps: int | Iterable[int],
    *,
    gamma: float = 1.0,
    rtol: float = 0.02,
    seed: int = 0,
    method: Method = "auto",
    budget: int = 10**9,
    threads: int | None = None,
    progress: Progress = False,
) -> Estimate:
    """R(t), the chance that a walk from a uniformly random node is back there after t steps.

    Args:
        graph: The graph. A directed one has exact values only.
        steps: The lengths of the walks: whole numbers up to 10,000, in any order.
        gamma: The weight of the loop that is added to every node.
        rtol: Walks are sampled until each standard error is within this share of its value.
        seed: The seed of the walks.
        method: "exact", "walks", or "auto", which is exact where that is cheap.
        budget: The most random steps that all walkers may take together.
        threads: The most threads to use. By default, all that are available.
        progress: True for a bar on standard error, or a function that takes the fraction done.

    Examples:
        >>> triangle = gf.Graph.from_edges([0, 1, 2], [1, 2, 0])
        >>> gf.return_probability(triangle, [2, 3], gamma=0).value.round(6)
        array([0.5 , 0.25])
    """
    distinct, order = _check(graph, steps, gamma, method, seed, threads)
    if not 1e-12 <= real_number(rtol, "rtol") < 1:
        raise ValueError(f"rtol must lie in [1e-12, 1), not {rtol}; for none, use method='exact'")
    if not 1 <= real_number(budget, "budget") < 2**62:
        raise ValueError(f"budget must be a positive, finite number of moves, not {budget}")
    if graph.num_nodes == 0:
        raise ValueError("a graph without nodes has no return probability")

    value, stderr = np.zeros((2, distinct.size))
    if _is_exact(graph, method, distinct, CHEAP_COST):
        returns = exact_diagonals(
            graph,
            distinct.tolist(),
            gamma,
            dtype=np.dtype(np.float64),
            threads=threads,
            progress=progress,
        )
        value = returns.mean(0)
        return Estimate(distinct[order], value[order], stderr[order])

    from gfnn_fast.walks.sampler import Sampler
    from gfnn_fast.walks.trace import sample_trace

    sampler = Sampler(graph, float(gamma), seed, threads)
    isolated = graph.num_nodes - sampler.linked.size
    known = sampler.closed_forms(distinct, up_to=_LAST_CLOSED_FORM if method == "auto" else 1)
    for step, diagonal in known.items():
        value[distinct == step] = (isolated + diagonal.sum()) / graph.num_nodes
    open_steps = ~np.isin(distinct, list(known))
    if not open_steps.any() or sampler.linked.size == 0:
        value[open_steps] = 1
        return Estimate(distinct[order], value[order], stderr[order])
    with reporting(progress, "Walking", budget) as advance:
        value[open_steps], stderr[open_steps], met = sample_trace(
            sampler, distinct[open_steps], rtol, int(budget), advance
        )
    return Estimate(
        distinct[order], value[order], stderr[order], "rtol" if met else "budget", sampler.moves
    )


def node_return_probabilities(
    graph: Graph,
    steps: int | Iterable[int],
    *,
    gamma: float = 1.0,
    method: Method = "auto",
    walks: int = 256,
    seed: int = 0,
    dtype: DTypeLike | None = None,
    memory: int | str | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> Estimate:
    """Each node's chance that a walk from it is back there, with a column for each length.

    A step is that of `low_pass(1)`, so on a directed graph a walk goes back along incoming edges.
    Pass `graph.reverse()` for walks along outgoing ones.

    Args:
        graph: The graph. A directed one has exact values only.
        steps: The lengths of the walks: whole numbers up to 10,000, in any order.
        gamma: The weight of the loop that is added to every node. Structural encodings use 0.
        method: "exact", "walks", or "auto", which is exact where that is affordable.
        walks: How many walks start from each node, if they are sampled.
        seed: The seed of the walks.
        dtype: The precision of the exact method. By default it is float64 for a small job and
            float32 for a large one.
        memory: A bound on the exact method's blocks of columns. By default it is 256 MiB.
        threads: The most threads to use. By default, all that are available.
        progress: True for a bar on standard error, or a function that takes the fraction done.
    """
    distinct, order = _check(graph, steps, gamma, method, seed, threads)
    walks = whole_number(walks, "walks", 4, MOST_WALKS)
    if dtype is not None and np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, not {np.dtype(dtype)}")
    allowance = None if memory is None else parse_size(memory)
    moves_per_node = walks * int(distinct[-1])
    path_bytes = 8 * moves_per_node * thread_count(threads)  # Each thread holds one node's walks.
    needed = _RESULT_BYTES_PER_CELL * graph.num_nodes * order.size + path_bytes
    job = f"{order.size:,} steps on {graph.num_nodes:,} nodes"
    require_memory(needed, f"the result of {job}", "ask for fewer steps or walks")

    limit = max(AFFORDABLE_COST, ADDITIONS_PER_MOVE * graph.num_nodes * moves_per_node)
    if _is_exact(graph, method, distinct, limit):
        value = exact_diagonals(
            graph,
            distinct.tolist(),
            gamma,
            dtype=None if dtype is None else np.dtype(dtype),
            memory=allowance,
            threads=threads,
            progress=progress,
        )[:, order]
        return Estimate(distinct[order], value, np.zeros(value.shape))

    from gfnn_fast.walks.sampler import Sampler

    sampler = Sampler(graph, float(gamma), seed, threads)
    value = np.ones((graph.num_nodes, distinct.size))
    stderr = np.zeros(value.shape)
    known = sampler.closed_forms(distinct, up_to=_LAST_CLOSED_FORM)
    for step, diagonal in known.items():
        value[sampler.linked, np.searchsorted(distinct, step)] = diagonal
    open_steps = ~np.isin(distinct, list(known))
    if open_steps.any():
        cells = sampler.linked[:, None], np.flatnonzero(open_steps)
        total = sampler.linked.size * walks * int(distinct[open_steps][-1])
        with reporting(progress, "Walking", total) as advance:
            value[cells], stderr[cells] = sampler.node_samples(distinct[open_steps], walks, advance)
    stopped: Literal["budget", "exact"] = "budget" if sampler.moves else "exact"
    return Estimate(distinct[order], value[:, order], stderr[:, order], stopped, sampler.moves)


def _check(
    graph: Graph,
    steps: int | Iterable[int],
    gamma: float,
    method: str,
    seed: int,
    threads: int | None,
) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """Return the distinct steps in ascending order, and the index that restores the caller's."""
    check_laplacian(graph, "rw", gamma)
    thread_count(threads)
    one_of(method, "method", get_args(Method))
    whole_number(seed, "seed")
    listed = steps if isinstance(steps, Iterable) else [steps]
    checked = [whole_number(step, "a step", most=LONGEST_WALK) for step in listed]
    if not checked:
        raise ValueError("steps is empty; name at least one, such as [2, 4, 8]")
    return np.unique(np.array(checked, np.int64), return_inverse=True)


def _is_exact(graph: Graph, method: Method, steps: NDArray[np.int64], limit: int) -> bool:
    """Whether to compute exact values, which "auto" does up to a cost of `limit`."""
    longest = int(steps[-1])
    if not graph.is_symmetric:
        limit = max(limit, AFFORDABLE_COST)  # There is no other method.
    elif longest <= _LAST_CLOSED_FORM:
        limit = CHEAP_COST  # The formulas beat any exact job that is not small.
    if method == "exact" or (method == "auto" and exact_cost(graph, longest) <= limit):
        return True
    slow = "method='exact' works here, but slowly; " if method == "auto" else ""
    require_symmetric(graph, f"{slow}sampled walks need")
    return False
