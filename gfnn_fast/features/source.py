"""The three nouns of this package: a scene, the sources on it, and their filtered channels."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gfnn_fast._engine.laplacian import laplacian
from gfnn_fast._engine.norms import NORMS, Norm
from gfnn_fast._support.arguments import one_of, real_number
from gfnn_fast.data import Features
from gfnn_fast.features.directions import ALONG, Along, oriented
from gfnn_fast.features.known_labels import KnownLabels
from gfnn_fast.features.scaling import Affine
from gfnn_fast.features.workspace import Array, Workspace
from gfnn_fast.filters import Filter, low_pass
from gfnn_fast.graph import Graph
from gfnn_fast.graph.steps import Step
from gfnn_fast.graph.types import Relation
from gfnn_fast.propagation import propagate, propagate_along

# The kinds of evidence about a node, as `inspect` and `explain` both name them.
EVIDENCE = "own features", "neighbours' features", "known labels", "structure"


@dataclass(frozen=True, eq=False)
class Scene:
    """A graph with all that is known on it. Node i has the row `rows[i]` of the user's features.

    The loop that a filter adds is measured in `unit`, the typical weight of an edge. So the unit
    in which the weights are given changes nothing.
    """

    graph: Graph
    features: Features
    rows: Array
    labels: KnownLabels | None
    workspace: Workspace
    unit: float = 1.0

    def edges(self, along: Along) -> Graph:
        return oriented(self.graph, along, self.workspace.memory)

    def nodes_of(self, node_type: str) -> Array:
        """A graph that lacks the type has no such nodes."""
        has_type = node_type in self.graph.node_types
        return self.graph.nodes_of(node_type) if has_type else np.empty(0, np.int64)

    def filter(
        self, x: Any, hops: Sequence["Hop"], nodes: Array | None, out: Sequence[Array]
    ) -> None:
        """Write these nodes' rows of x under each filter. Those of one Laplacian share hops."""
        groups, paths = defaultdict(list), defaultdict(list)
        for hop, result in zip(hops, out, strict=True):
            if hop.path:
                paths[hop.path[-1].end].append((hop.path, result))
            else:
                groups[hop.along, hop.norm, hop.gamma].append((hop.filter, result))
        for end, each in paths.items():
            self._follow(x, each, self.nodes_of(end), nodes)
        for (along, norm, gamma), group in groups.items():
            graph = self.edges(along)
            propagate(
                graph,
                x,
                [one for one, _ in group],
                norm,
                gamma * self.unit,
                rows=nodes,
                dtype=out[0].dtype,
                out=[result for _, result in group],
                memory=self.workspace.for_filter(graph, x),
                threads=self.workspace.threads,
            )

    def _follow(
        self, x: Any, paths: list[tuple[tuple[Step, ...], Array]], ends: Array, nodes: Array | None
    ) -> None:
        """The paths all lead to the nodes `ends`. Others get zeros, as all do if a step is missing.

        x may have only the rows of the type at which they start.
        """
        graph = self.graph
        nodes = np.arange(graph.num_nodes) if nodes is None else nodes
        reached = np.flatnonzero(np.isin(nodes, ends))
        for _, result in paths:
            result[:] = 0
        paths = [one for one in paths if all(step.relation in graph.relations for step in one[0])]
        if not (paths and reached.size):
            return
        is_whole = len(reached) == len(nodes)
        out = [
            result if is_whole else self.workspace.empty(len(reached), result.shape[1])
            for _, result in paths
        ]
        propagate_along(
            graph,
            x,
            [path for path, _ in paths],
            rows=np.searchsorted(ends, nodes[reached]),
            dtype=out[0].dtype,
            out=out,
            memory=self.workspace.for_filter(graph, x),
            threads=self.workspace.threads,
        )
        for (_, result), found in zip(paths, [] if is_whole else out, strict=False):
            result[reached] = found


@dataclass(frozen=True)
class Hop:
    """A filter with its Laplacian, which gathers along the edges that `along` names.

    With a `path`, it takes the mean along that metapath instead.
    """

    filter: Filter
    norm: Norm = "rw"
    gamma: float = 1.0
    along: Along = "in"
    path: tuple[Step, ...] = ()

    @classmethod
    def of_path(cls, steps: Sequence[Step]) -> "Hop":
        return cls(low_pass(0), path=tuple(steps))

    def __post_init__(self) -> None:
        if not isinstance(self.filter, Filter):
            raise TypeError(f"filter must be a Filter or text such as 'low:2', not {self.filter!r}")
        one_of(self.norm, "norm", NORMS)
        one_of(self.along, "along", ALONG)
        object.__setattr__(self, "gamma", real_number(self.gamma, "gamma"))
        object.__setattr__(self, "path", tuple(Step(*step) for step in self.path))

    @property
    def stays(self) -> bool:
        """Whether it leaves a signal as it is."""
        return self.filter == low_pass(0) and not self.path

    def reach(self, scene: Scene) -> float:
        """How far the nodes lie that a row depends on. Some series follow every node's degree."""
        if self.path:
            return len(self.path)
        if self.norm == "none" or (self.norm == "rw" and self.filter.tol is not None):
            return np.inf
        operator = laplacian(scene.edges(self.along), self.norm, self.gamma * scene.unit)
        return operator.expand([self.filter]).hops

    def __str__(self) -> str:
        if self.path:
            words = (word for step in self.path for word in (step.name, step.end))
            return " ".join(["along", self.path[0].start, *words])
        way = {"in": [], "out": ["reversed"]}.get(self.along, ["undirected"])
        response = [] if self.stays else [f"{self.filter} ({self.norm}, gamma {self.gamma:g})"]
        return " ".join(way + response)


@dataclass(frozen=True, eq=False)
class Source(ABC):
    """One kind of evidence, as a row of numbers for each node.

    A model file stores its fields. Sources are told apart by identity, so give a subclass
    `@dataclass(frozen=True, eq=False)`.
    """

    name: ClassVar[str]
    reads_labels: ClassVar[bool] = False
    reads_edges: ClassVar[bool] = False
    has_own_edges: ClassVar[bool] = False  # Whether it reads the same ones under any filter.
    reach: ClassVar[int] = 0  # The hops that it looks along before any filter.

    @property
    def spread(self) -> float:
        """How far from their mean its scaled rows lie.

        To a learner with one penalty for all columns, a larger spread says that it matters more.
        """
        return 1.0

    @property
    def usual_weight(self) -> float | None:
        """The usual weight of an edge in training, if it reads the weights' sizes."""
        return None

    @property
    def relations(self) -> tuple[Relation, ...]:
        """Those that it singles out."""
        return ()

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def fill(self, scene: Scene, hops: Sequence[Hop], nodes: Array, out: Sequence[Array]) -> None:
        """Write these nodes' rows under each of the filters.

        If the source reads the filters' edges, they all gather along the same ones.
        """

    def scaling(self, x: Array) -> Affine:
        """What is done to a filtered channel, given its training rows."""
        return Affine.by_column(x, self.spread / max(self.width, 1) ** 0.5)


@dataclass(frozen=True, eq=False)
class Signal(Source):
    """A source that is a plain matrix, to which the filters are applied."""

    @abstractmethod
    def signal(self, scene: Scene, along: Along) -> Any:
        """A row for each node. One that comes from edges comes from those that `along` names."""

    def fill(self, scene: Scene, hops: Sequence[Hop], nodes: Array, out: Sequence[Array]) -> None:
        scene.filter(self.signal(scene, hops[0].along), hops, nodes, out)
        scene.workspace.each(self.finish, out)

    def finish(self, x: Array) -> None:
        """Change filtered rows in place, in a way that needs no fitting."""


@dataclass(frozen=True)
class Channel:
    """One source through one filter."""

    source: Source
    hop: Hop

    @property
    def reads_edges(self) -> bool:
        return self.source.reads_edges or not self.hop.stays

    @property
    def relations(self) -> set[Relation]:
        """Those that it singles out. The graph as a whole is none of them."""
        return {*self.source.relations, *(step.relation for step in self.hop.path)}

    def reach(self, scene: Scene) -> float:
        return self.hop.reach(scene) + self.source.reach

    def __str__(self) -> str:
        return f"{self.source.name} {self.hop}".strip()
