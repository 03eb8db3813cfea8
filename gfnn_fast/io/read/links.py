"""The edges of one input or of several, and the ids that they name."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gfnn_fast._support.scratch import blocks
from gfnn_fast.graph import Graph
from gfnn_fast.graph.edge_table import EdgeColumn
from gfnn_fast.graph.on_disk import Room
from gfnn_fast.graph.types import NODE, TO, Relation
from gfnn_fast.io.cells.column import Array, Mask
from gfnn_fast.io.formats.contents import Part


class Pairs(NamedTuple):
    sources: NDArray[Any]
    targets: NDArray[Any]
    weights: NDArray[np.float64] | None = None
    is_two_way: Mask | bool = False  # Those that the file declares to have no direction.
    relations: EdgeColumn | None = None  # Its categories are their names.
    columns: tuple[EdgeColumn, ...] = ()

    @property
    def arrays(self) -> list[NDArray[Any]]:
        """Those with a value for each row, starting with the two ends."""
        values = (one.values for one in (self.relations, *self.columns) if one)
        return [*(one for one in self[:4] if isinstance(one, np.ndarray)), *values]

    def rows(self, part: Any) -> "Pairs":
        """The rows of a slice or of a mask."""
        ends: Any = (one[part] if isinstance(one, np.ndarray) else one for one in self[:4])
        relations, *columns = (
            one and one._replace(values=one.values[part]) for one in (self.relations, *self.columns)
        )
        return Pairs(*ends)._replace(relations=relations, columns=tuple(filter(None, columns)))


class Side(NamedTuple):
    """The nodes of one type, as far as the edges know them."""

    name: str  # It is empty in a graph with one type.
    ids: Array  # The distinct ids that the edges name, without the type's name in front.
    source: str  # What messages call the tables that name them.
    column: str = ""  # The header of the ids there.
    is_numbered: bool = False  # Whether the ids are only a matrix's row numbers.


@dataclass(frozen=True, eq=False)
class Links:
    source: str
    # `Pairs`, a sparse matrix or a finished graph. The sources of pairs are positions in the ids of
    # the first side, and their targets in those of the last. Where each relation has a table, it is
    # a dictionary from the relation to the `Links` of its table.
    edges: Any
    sides: list[Side]
    nodes: Array | None = None  # All ids, if the file lists its nodes and no table can add any.
    parts: tuple[Part, ...] = ()  # What the same file says about the nodes.
    notes: tuple[str, ...] = ()
    room: Room | None = None  # Where to sort pairs that lie on disk.
    first_rows: int = 0  # The number of rows after which a trial stopped, if it did.

    @property
    def types(self) -> tuple[str, ...]:
        """The name of each side in the graph."""
        if self.sides[1:]:
            return tuple(side.name for side in self.sides)
        if isinstance(self.edges, Graph):
            return self.edges.node_types
        return next(iter(self.edges))[:1] if isinstance(self.edges, dict) else (NODE,)

    @property
    def tables(self) -> dict[Relation, "Links"]:
        is_one = not isinstance(self.edges, dict)
        return {(self.types[0], TO, self.types[-1]): self} if is_one else self.edges

    def is_numbered(self, name: str = "") -> bool:
        """Whether that is so for the side of this name, or for all."""
        return all(side.is_numbered for side in self.sides if name in ("", side.name))


def entries_of(matrix: Any) -> Pairs:
    """A copy of the entries of a sparse matrix that are not zero."""
    entries = sp.coo_array(matrix, copy=True)
    entries.eliminate_zeros()
    return Pairs(entries.row, entries.col, entries.data)


def renumbered(
    pairs: Pairs, of_sources: NDArray[Any] | None, of_targets: NDArray[Any] | None
) -> Pairs:
    """The pairs whose ends both have a new number, written over the old ones. None changes none."""
    if of_sources is None and of_targets is None:
        return pairs
    arrays, count = pairs.arrays, 0
    for part in blocks(pairs.sources.size):
        block: list[Any] = [array[part] for array in arrays]
        for end, numbers in enumerate((of_sources, of_targets)):
            block[end] = block[end] if numbers is None else numbers.take(block[end])
        if min(block[0].min(), block[1].min()) < 0:
            kept = (block[0] >= 0) & (block[1] >= 0)
            block = [values[kept] for values in block]
        for array, values in zip(arrays, block, strict=True):
            array[count : count + values.size] = values
        count += block[0].size
    return pairs.rows(slice(count))
