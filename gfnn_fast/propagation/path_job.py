"""The job of `propagate_along`: the paths that start at one type of node."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._engine.layouts import Layout
from gfnn_fast._engine.paths import PreparedPaths, cut_down, tree_of
from gfnn_fast._engine.rectangular import RectangularOperator
from gfnn_fast._engine.relations import mean_operator, type_counts
from gfnn_fast._support.features import as_features
from gfnn_fast._support.progress import Progress
from gfnn_fast.graph import Graph
from gfnn_fast.graph.steps import Step
from gfnn_fast.propagation.arrays import run_jobs
from gfnn_fast.propagation.destinations import Destination
from gfnn_fast.propagation.job import Job, Kernel
from gfnn_fast.propagation.request import PathRequest


def follow_array(
    request: PathRequest, x: Any, out: Sequence[Destination | None], progress: Progress
) -> list[NDArray[Any]]:
    features, paths = as_features(x), request.paths
    by_start: dict[str, list[int]] = {}
    for place, path in enumerate(paths):
        by_start.setdefault(path[0].start, []).append(place)
    check_rows(request.graph, list(by_start), features.shape)
    jobs = [PathJob(request, [paths[i] for i in places], features) for places in by_start.values()]
    order = [place for places in by_start.values() for place in places]
    results = dict(zip(order, run_jobs(jobs, [out[i] for i in order], progress), strict=True))
    return [results[place] for place in range(len(paths))]


def check_rows(graph: Graph, starts: Sequence[str], shape: tuple[int, ...]) -> None:
    """The features have a row for each node of the graph, or of the paths' one first type."""
    count, first = type_counts(graph)[starts[0]], starts[0]
    if len(shape) in (1, 2) and shape[0] in (
        graph.num_nodes,
        graph.num_nodes if starts[1:] else count,
    ):
        return
    needed = f"each of the {graph.num_nodes:,} nodes of the graph"
    if starts[1:]:
        needed += f", since paths start at both {first!r} and {starts[1]!r}"
    elif count != graph.num_nodes:
        needed = f"each of the {count:,} nodes of the type {first!r} or for {needed}"
    raise ValueError(
        f"the features need one or two axes and a row for {needed}, but their shape is {shape}"
    )


class PathJob(Job):
    """When few rows are wanted, each step is cut down to the rows that the later ones read."""

    prepared: PreparedPaths

    def __init__(self, request: PathRequest, paths: list[tuple[Step, ...]], features: Any) -> None:
        graph, rows, start = request.graph, request.rows, paths[0][0].start
        counts = type_counts(graph)
        heights = [counts[path[-1].end] if rows is None else rows.size for path in paths]
        super().__init__(request, features, heights)
        sources = counts[start]
        if features.shape[0] != sources:
            self._read_only(graph.nodes_of(start))

        steps = dict.fromkeys(step for path in paths for step in path)
        operators = {step: _operator(request, step) for step in steps}
        first = tree_of([[operators[step] for step in path] for path in paths])
        if rows is not None:
            most_entries = partial(self.most_entries_to_cut, parts=sum(map(len, paths)))
            read, self.part_bytes = cut_down(first, rows, most_entries)
            if read is not None:
                self.nodes, sources = read if self.nodes is None else self.nodes[read], read.size
        self.prepared = PreparedPaths(
            first, sources, self.columns, self.given_type, request.threads
        )
        self.additions = self.prepared.additions

    def _read_only(self, nodes: NDArray[np.int64]) -> None:
        """Rows of an array that lie together are read where they lie."""
        is_run = nodes.size and nodes[-1] - nodes[0] == nodes.size - 1
        if is_run and isinstance(self.features, np.ndarray):
            self.features, self.first_row = self.features[nodes[0] : nodes[-1] + 1], int(nodes[0])
        else:
            self.nodes = nodes

    def kernel(self, layout: Layout) -> Kernel:
        return partial(self.prepared, layout=layout, is_bounded=self.request.memory is not None)

    def run_at_once(self) -> Sequence[NDArray[Any]]:
        out = [np.empty((height, self.columns), self.result_type) for height in self.heights]
        self.prepared(self.features, out, None, self.refusal(first_column=0))
        return out


def _operator(request: PathRequest, step: Step) -> RectangularOperator:
    if request.transposed:
        return mean_operator(request.graph, step.reversed(), request.memory).transposed
    return mean_operator(request.graph, step, request.memory)
