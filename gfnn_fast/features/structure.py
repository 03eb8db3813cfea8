"""The sources that come from the edges alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gfnn_fast.features.directions import Along
from gfnn_fast.features.scaling import inverse
from gfnn_fast.features.source import Hop, Scene, Signal, Source
from gfnn_fast.features.workspace import Array
from gfnn_fast.filters import low_pass

_FAINT = 1e-3


@dataclass(frozen=True, eq=False)
class Degrees(Signal):
    """The logarithm of a node's degree, as a number of typical edges."""

    name = "degree"
    reads_edges = True

    @property
    def spread(self) -> float:
        return 0.1

    @property
    def width(self) -> int:
        return 1

    def signal(self, scene: Scene, along: Along) -> Array:
        return np.log1p(scene.edges(along).degrees / scene.unit)[:, None].astype(np.float32)


@dataclass(frozen=True, eq=False)
class Roles(Source):
    """A node's place among hubs and leaves.

    Its columns say how much of its neighbours' edges the node holds, in the mean and in sum, and
    how much of a diffusion that starts everywhere ends up on it. The filter is that diffusion.
    """

    name = "roles"
    reads_edges = True

    @property
    def spread(self) -> float:
        return 0.15

    @property
    def width(self) -> int:
        return 3

    def fill(self, scene: Scene, hops: Sequence[Hop], nodes: Array, out: Sequence[Array]) -> None:
        degrees = scene.edges(hops[0].along).degrees / scene.unit
        mean, gathered = np.empty((2, len(nodes)))
        one_hop = replace(hops[0], filter=low_pass(1), norm="rw", gamma=0)
        scene.filter(inverse(degrees), [one_hop], nodes, [mean])
        for diffusion, x in zip(hops, out, strict=True):
            scene.filter(np.ones(len(degrees)), [diffusion], nodes, [gathered])
            shares = np.column_stack([mean * degrees[nodes], gathered])
            x[:, 0], x[:, 1:] = np.log1p(mean), np.log(shares + _FAINT)
