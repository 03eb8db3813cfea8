"""The one join of a pandas Series or frame with a graph's nodes, by the ids in its index."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.arguments import node_positions
from gfnn_fast._support.text import counted, listed
from gfnn_fast._support.warning import warn
from gfnn_fast.graph.ids import IdIndex, side_id, split_side_ids

if TYPE_CHECKING:
    from gfnn_fast.graph.graph import Graph

_BY_POSITION = "pass its .to_numpy() to go by position"
_TWO_SIDED = ["side", "id"]  # The columns by which our outputs name a node of a two-sided graph.


class Join(NamedTuple):
    """A Series or frame whose index names each node once."""

    table: Any
    positions: NDArray[np.int64]  # The node of each of its rows.

    @property
    def rows(self) -> NDArray[np.int64]:
        """The row of each node."""
        rows = np.empty_like(self.positions)
        rows[self.positions] = np.arange(rows.size)
        return rows

    @property
    def reorders(self) -> bool:
        return not _is_counting(self.positions)

    def values(self) -> NDArray[Any]:
        """The cells, with a row for each position."""
        cells = np.asarray(self.table)
        return cells[self.rows] if self.reorders else cells

    def labelled(self, result: NDArray[Any], nodes: NDArray[Any] | None = None) -> Any:
        """A result for all positions in the table's own order, or one for `nodes` in theirs."""
        index = self.table.index if nodes is None else self.table.index[self.rows[nodes]]
        if nodes is None and self.reorders:
            result = result[self.positions]
        return self.indexed(result, index)

    def indexed(self, result: NDArray[Any], index: Any) -> Any:
        """The result under the table's own name or columns."""
        table, pandas = self.table, sys.modules["pandas"]
        if table.ndim == 1:
            return pandas.Series(result, index, name=table.name, copy=False)
        return pandas.DataFrame(result, index, table.columns, copy=False)


def is_pandas(x: object) -> bool:
    """Imports nothing: a frame exists only once the program has imported pandas."""
    if type(x) is np.ndarray:
        return False
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(x, (pandas.Series, pandas.DataFrame))


def join(table: Any, name: str, nodes: IdIndex) -> Join | None:
    """Match the index of a pandas object with the ids. None means that its rows go by position."""
    index, count = table.index, nodes.ids.size
    is_numbered = has_row_numbers(table)
    if is_numbered and _is_counting(np.asarray(index)):
        if not nodes.are_positions and len(index) == count and _is_each_once(nodes.ids, count):
            warn(
                f"{name} has the default index, so its rows go by position, but the graph's ids "
                f"are the same numbers in another order; {_BY_POSITION}, or its "
                ".rename_axis('id') to go by id"
            )
        return None
    positions = index_positions(index, nodes)
    if _is_each_once(positions, count):
        # Sorting or shuffling a plain frame leaves such an index too.
        if is_numbered and _is_each_once(np.asarray(index), count):
            warn(
                f"the index of {name} is taken for node ids, but it has no name and may be left "
                f"from sorting the rows; {_BY_POSITION}, or its .rename_axis('id') to go by id"
            )
        return Join(table, positions)
    if is_numbered and nodes.are_positions:
        return None  # Dropping rows of a plain frame leaves these numbers.
    if (positions >= 0).any():
        raise ValueError(_mismatch(index, name, positions, nodes))
    if not is_numbered and not nodes.are_positions and len(index) == count:
        warn(
            f"the index of {name} has {listed(index[:1].tolist())} and no id of the graph, such as "
            f"{listed(nodes.ids[:1].tolist())}, so its rows go by position; index it by those ids, "
            f"or {_BY_POSITION}"
        )
    return None


class TypeIds(NamedTuple):
    """The ids of one type's nodes, with the type as in "paper:7", and without it."""

    whole: IdIndex
    own: IdIndex

    @classmethod
    def of(cls, graph: Graph, node_type: str) -> TypeIds:
        ids = graph.node_ids[graph.nodes_of(node_type)]
        own = split_side_ids(ids)[1] if graph.sides else ids
        if graph.sides:
            with suppress(ValueError, OverflowError):
                numbers = own.astype(np.int64)
                own = numbers if (numbers.astype(str) == own).all() else own
        return cls(IdIndex(ids), IdIndex(own))

    def index_for(self, table: Any, name: str, graph: Graph) -> IdIndex:
        """The kind of id that the table's index has. Ids of only other types are refused."""
        if has_row_numbers(table) or (index_positions(table.index, self.own) >= 0).any():
            return self.own
        is_unknown = (index_positions(table.index, self.whole) < 0).all()
        if is_unknown and (index_positions(table.index, graph.id_index) >= 0).any():
            raise ValueError(
                f"the index of {name} has ids such as {listed(table.index[:1].tolist())}, but the "
                f"path needs nodes such as {listed(self.whole.ids[:1].tolist())}"
            )
        return self.whole


def in_node_order(graph: Graph, **given: Any) -> list[Any]:
    """Each argument with a row for each position. Whatever has no index of ids is left as it is."""
    joins = {name: join(x, name, graph.id_index) for name, x in given.items() if is_pandas(x)}
    if moved := [name for name, each in joins.items() if each and each.reorders]:
        for name, x in given.items():
            if x is not None and not joins.get(name) and 0 not in np.shape(x):
                warn(
                    f"the rows of {moved[0]} are joined by id, but those of {name} go by position, "
                    "which is another order; give both an index of ids, or order "
                    f"{moved[0]} by .loc[graph.node_ids] if {name} is in the graph's order"
                )
    return [each.values() if (each := joins.get(name)) else x for name, x in given.items()]


def chosen_nodes(graph: Graph, nodes: Any, name: str) -> NDArray[np.int32]:
    """`node_positions`, where a mask that is indexed by id gives its nodes in its own order."""
    if is_pandas_mask(nodes):
        nodes = masked_nodes(nodes, name, graph.id_index)
    return node_positions(nodes, name, graph.num_nodes)


def is_pandas_mask(x: Any) -> bool:
    return is_pandas(x) and x.ndim == 1 and np.asarray(x).dtype == bool


def masked_nodes(mask: Any, name: str, nodes: IdIndex) -> Any:
    """The positions that a mask with an index of ids chooses, or else the mask itself."""
    joined = join(mask, name, nodes)
    return joined.positions[np.asarray(mask)] if joined else mask


def warn_if_indexed(x: Any, name: str) -> None:
    """This is for a function that has no graph with which to join an index of ids."""
    if is_pandas(x) and not has_row_numbers(x):
        warn(
            f"{name} is read by position, and its index is not used; if that holds node ids, pass "
            "its .loc[graph.node_ids].to_numpy()"
        )


def has_row_numbers(table: Any) -> bool:
    """Whether the index may be what pandas gave the rows: whole numbers without a name."""
    return table.index.name is None and np.asarray(table.index[:1]).dtype.kind == "i"


def index_positions(index: Any, nodes: IdIndex) -> NDArray[np.int64]:
    """The position of the node that each label names, or -1."""
    if list(index.names) == _TWO_SIDED:
        return nodes.find(np.array([side_id(*pair) for pair in index], object))
    labels = np.asarray(index)
    if labels.dtype.kind != "i":
        # One gap in a column of whole numbers makes pandas store them all as floats.
        given = index.tolist()
        plain = (int(one) if isinstance(one, float) and one.is_integer() else one for one in given)
        labels = np.fromiter(plain, object, len(index))
    return nodes.find(labels)


def _is_counting(numbers: NDArray[Any]) -> bool:
    return np.array_equal(numbers, np.arange(numbers.size))


def _is_each_once(numbers: NDArray[Any], count: int) -> bool:
    """Whether they are 0 to `count` - 1 in some order."""
    return numbers.size == count and numbers.dtype.kind == "i" and _is_counting(np.sort(numbers))


def _mismatch(index: Any, name: str, positions: NDArray[np.int64], nodes: IdIndex) -> str:
    times = np.bincount(positions[positions >= 0], minlength=nodes.ids.size)
    faults = [
        f"{verb} {counted(len(ids), noun)} ({listed(ids.tolist(), 3)})"
        for verb, noun, ids in (
            ("lacks", "node", nodes.ids[times == 0]),
            ("repeats", "node", nodes.ids[times > 1]),
            ("has", "unknown id", index[positions < 0]),
        )
        if len(ids)
    ]
    return (
        f"the index of {name} holds node ids, but it {' and '.join(faults)}; give it one row for "
        f"each node, as .reindex(graph.node_ids, fill_value=...) does, or {_BY_POSITION}"
    )
