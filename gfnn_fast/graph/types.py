"""A graph's node types and relations. A plain graph has one of each."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.text import listed
from gfnn_fast.graph.edge_table import EdgeTable
from gfnn_fast.graph.ids import side_id

# The type of its sources, its own name, and the type of its targets.
Relation: TypeAlias = tuple[str, str, str]

NODE, TO = "node", "to"  # The names of a type and of a relation that the user has not named.
TWO_SIDES = ("left", "right")
AGAINST = "~"  # In a path, it stands before the name of a relation that is followed backwards.


class Types(NamedTuple):
    """`codes` has each node's place in `names`, and is None if there is only one type.

    Without a `table` there is one relation, and it has all of the graph's edges.
    """

    names: tuple[str, ...] = (NODE,)
    codes: NDArray[np.int32] | None = None
    relations: tuple[Relation, ...] = ((NODE, TO, NODE),)
    table: EdgeTable | None = None

    @classmethod
    def in_turn(
        cls,
        counts: dict[str, int],
        relations: Sequence[Relation] | None = None,
        table: EdgeTable | None = None,
    ) -> "Types":
        """So many nodes of each type in turn. By default, edges run from the first to the last."""
        names = tuple(counts)
        codes = np.arange(len(names), dtype=np.int32).repeat(list(counts.values()))
        relations = [(names[0], TO, names[-1])] if relations is None else relations
        return cls(names, codes if names[1:] else None, tuple(relations), table)

    @property
    def is_plain(self) -> bool:
        """Whether it says nothing that the adjacency does not, apart from any edge columns."""
        return self.relations == PLAIN.relations and self.names == PLAIN.names

    def require(self, *names: str) -> None:
        if unknown := [name for name in names if name not in self.names]:
            known = listed(self.names, 12)
            raise ValueError(f"the graph has no node type {unknown[0]!r}; its types are {known}")

    def nodes_of(self, name: str, num_nodes: int) -> NDArray[np.int64]:
        self.require(name)
        if self.codes is None:
            return np.arange(num_nodes)
        return np.flatnonzero(self.codes == self.names.index(name))

    def names_among(self, nodes: NDArray[np.integer]) -> set[str]:
        codes = [0] if self.codes is None else np.unique(self.codes[nodes]).tolist()
        return {self.names[code] for code in codes}

    def counts(self, num_nodes: int) -> dict[str, int]:
        """The number of nodes of each type."""
        if self.codes is None:
            return {self.names[0]: num_nodes}
        sizes = np.bincount(self.codes, minlength=len(self.names))
        return dict(zip(self.names, sizes.tolist(), strict=True))

    def ranks(self, num_nodes: int) -> NDArray[np.int32]:
        """Each node's place among the nodes of its type."""
        ranks = np.empty(num_nodes, np.int32)
        for name in self.names:
            nodes = self.nodes_of(name, num_nodes)
            ranks[nodes] = np.arange(nodes.size)
        return ranks

    def ids(self, own: NDArray[Any]) -> NDArray[Any]:
        """Ids such as "paper:7", from each node's id within its type."""
        if self.codes is None:
            return own
        pairs = zip(self.codes.tolist(), own.tolist(), strict=True)
        return np.array([side_id(self.names[code], one) for code, one in pairs], object)

    def among(self, nodes: NDArray[np.integer], num_nodes: int) -> "Types":
        """The types of a subgraph. It keeps every name, even if nothing is left of it."""
        codes = None if self.codes is None else self.codes[nodes]
        return self._replace(codes=codes, table=self.table and self.table.among(nodes, num_nodes))

    def reversed(self) -> "Types":
        table = self.table
        return self._replace(
            relations=tuple((target, name, source) for source, name, target in self.relations),
            table=table and table._replace(sources=table.targets, targets=table.sources),
        )

    def without_weights(self) -> "Types":
        return self._replace(table=self.table and self.table._replace(weights=None, merge=None))


PLAIN = Types()


def checked_relation(key: object) -> Relation:
    """A user's name for a relation. A colon in a type's name would make the ids ambiguous."""
    if not (isinstance(key, tuple) and len(key) == 3 and all(isinstance(one, str) for one in key)):
        raise TypeError(
            "a relation is named by the type of its sources, its own name and the type of its "
            f"targets, such as ('paper', 'by', 'author'), and not {key!r}"
        )
    source, name, target = map(str, key)
    if not all(key) or ":" in source + target:
        raise ValueError(f"the relation {key!r} has an empty name, or a colon in a node type")
    return source, name, target


def types_in(relations: Sequence[Relation]) -> tuple[str, ...]:
    """The node types, in the order in which the relations first name them."""
    return tuple(dict.fromkeys(name for one in relations for name in one[::2]))


def written(relation: Relation) -> str:
    """As a command takes it, such as "paper:by:author"."""
    return ":".join(relation)
