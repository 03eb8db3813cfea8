"""The features of one node type as a source, which metapaths carry to other nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gfnn_fast.features.columns import Columns
from gfnn_fast.features.scaling import Affine
from gfnn_fast.features.source import Hop, Scene, Source
from gfnn_fast.features.workspace import Array


@dataclass(frozen=True, eq=False)
class OfType(Source):
    """`columns` on the nodes of one type. A hop is a path from that type, or else it stays."""

    columns: Columns
    node_type: str

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"{self.node_type} {self.columns.name}"

    @property
    def width(self) -> int:
        return self.columns.width

    def rows_of(self, scene: Scene, members: Array) -> Array:
        return np.asarray(self.columns.signal(replace(scene, rows=scene.rows[members]), "in"))

    def fill(self, scene: Scene, hops: Sequence[Hop], nodes: Array, out: Sequence[Array]) -> None:
        members = scene.nodes_of(self.node_type)
        paths = {hop: x for hop, x in zip(hops, out, strict=True) if hop.path}
        if paths:
            scene.filter(self.rows_of(scene, members), list(paths), nodes, list(paths.values()))
        for x in (x for hop, x in zip(hops, out, strict=True) if not hop.path):
            is_member = np.isin(nodes, members)
            x[~is_member], x[is_member] = 0, self.rows_of(scene, nodes[is_member])
        scene.workspace.each(self.columns.finish, out)

    def scaling(self, x: Array) -> Affine:
        return self.columns.scaling(x)
