"""Steps along relations: how a path names them, and the rectangular matrix of each."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.scratch import blocks, collected
from gfnn_fast._support.text import listed
from gfnn_fast.graph.adjacency import Adjacency, Direction, entry_rows
from gfnn_fast.graph.building import Builder, Merge
from gfnn_fast.graph.on_disk import Room, build_directions
from gfnn_fast.graph.types import AGAINST, Relation, Types, written

if TYPE_CHECKING:
    from gfnn_fast.graph.graph import Graph

_ROWS_PER_BLOCK = 1 << 12


class Step(NamedTuple):
    """From a relation's sources to its targets or, if it `is_against`, the other way.

    A relation within one type can also be followed both ways at once, as if it had no direction.
    """

    relation: Relation
    is_against: bool = False
    is_both_ways: bool = False

    @property
    def start(self) -> str:
        return self.relation[2 if self.is_against else 0]

    @property
    def end(self) -> str:
        return self.relation[0 if self.is_against else 2]

    @property
    def name(self) -> str:
        return AGAINST * self.is_against + self.relation[1] + " (both ways)" * self.is_both_ways

    def reversed(self) -> "Step":
        return self if self.is_both_ways else Step(self.relation, not self.is_against)


def steps_of(types: Types, path: Sequence[Any]) -> tuple[Step, ...]:
    """The steps of a user's path, which `propagate_along` describes."""
    if isinstance(path, Step):
        path = [path]
    if isinstance(path, str) or not hasattr(path, "__len__") or not len(path):
        raise TypeError(f"a path is a list such as ['venue', 'paper', 'author'], not {path!r}")
    if all(isinstance(one, str) for one in path):
        steps = tuple(_between(types, *hop) for hop in _hops(types, path))
    else:
        steps = tuple(_of_triple(types, one) for one in path)
    if not steps:
        raise ValueError(f"the path {list(path)!r} takes no step; name at least two node types")
    for before, after in pairwise(steps):
        if before.end != after.start:
            raise ValueError(
                f"a step of the path ends at {before.end!r}, but the next starts at {after.start!r}"
            )
    return steps


def is_list_of_paths(given: Sequence[Any]) -> bool:
    """Whether each item is a whole path. A tuple of three strings is one step, and no path."""

    def is_path(item: Any) -> bool:
        if isinstance(item, (str, Step)):
            return False
        is_triple = isinstance(item, tuple) and len(item) == 3
        return not (is_triple and all(isinstance(word, str) for word in item))

    return isinstance(given, (list, tuple)) and (not given or any(map(is_path, given)))


def _hops(types: Types, words: Sequence[str]) -> Iterator[tuple[str, str | None, str]]:
    """A word that names both a type and a relation is a relation if that fits between two types."""
    start, *rest = words
    while rest:
        word, *rest = rest
        is_relation = bool(rest) and (
            word not in types.names or bool(_fitting(types, start, word, rest[0]))
        )
        name, end = (word, rest.pop(0)) if is_relation else (None, word)
        yield start, name, end
        start = end


def _of_triple(types: Types, triple: Any) -> Step:
    if isinstance(triple, Step):
        if triple.relation not in types.relations:
            raise ValueError(f"the graph has no relation {written(triple.relation)}")
        return triple
    if isinstance(triple, str) or len(triple) != 3:
        raise TypeError(
            "a path lists node types, or relations such as ('paper', 'by', 'author'), and "
            f"{triple!r} does not fit with the rest"
        )
    if all(word in types.names for word in triple) and not _fitting(types, *triple):
        raise ValueError(
            f"the tuple {triple!r} stands for one step, but no relation of that name joins the two "
            f"types; write a path through three types as a list, {list(triple)!r}"
        )
    return _between(types, *triple)


def _fitting(types: Types, start: str, name: str | None, end: str) -> list[Step]:
    """The steps of this name, or of any. Those along a relation win over those against one."""
    for is_against in (False, True):
        steps = (Step(relation, is_against) for relation in types.relations)
        between = (step for step in steps if (step.start, step.end) == (start, end))
        if found := [step for step in between if name in (None, step.name, step.relation[1])]:
            return found
    return []


def _between(types: Types, start: str, name: str | None, end: str) -> Step:
    types.require(start, end)
    found = _fitting(types, start, name, end)
    if not found:
        called = "" if name is None else f" {name!r}"
        relations = listed(list(map(written, types.relations)), 12)
        raise ValueError(f"no relation{called} joins {start!r} and {end!r}; there are {relations}")
    if found[1:]:
        names = [step.relation[1] for step in found]
        raise ValueError(
            f"the relations {listed(names, 12)} all join {start!r} and {end!r}; name one between "
            f"the two types, as in {[start, names[0], end]!r}"
        )
    return found[0]


def relation_rows(
    graph: "Graph", relation: Relation, memory: int | None = None, both_ways: bool = False
) -> tuple[Direction, Direction]:
    """A relation's edges with a row for each target, and with a row for each source.

    Rows and columns count the nodes within their type. A relation that is too large for the bound
    `memory`, or for the machine, is sorted in scratch files. With `both_ways`, the edges of a named
    relation within one type lose their directions.
    """
    types = graph.types
    if types.is_plain or (types.table is None and types.codes is None):
        return graph.incoming, graph.outgoing
    counts, ranks = types.counts(graph.num_nodes), types.ranks(graph.num_nodes)
    heights = counts[relation[2]], counts[relation[0]]
    if types.table is None:
        merge: Merge = None
        room = Room.if_needed(graph.indices.size, memory)
        sources, targets, weights = _from_adjacency(graph, relation, room is not None)
    else:
        table, rows = types.table, types.table.rows_of(types.relations.index(relation))
        merge, room = table.merge, Room.if_needed(rows.stop - rows.start, memory)
        sources, targets = table.sources[rows], table.targets[rows]
        weights = None if table.weights is None else table.weights[rows]
    sources, targets = (
        collected((ranks[ends[part]] for part in blocks(ends.size)), np.int32, room is not None)
        for ends in (sources, targets)
    )
    # It is built as a square matrix, whose surplus rows are empty.
    builder = Builder("keep", merge or ("max" if both_ways else None), directed=not both_ways)
    *squares, _ = build_directions(builder, max(heights), sources, targets, weights, room)
    incoming, outgoing = map(_first_rows, squares, heights)
    return incoming, outgoing


def _from_adjacency(graph: "Graph", relation: Relation, in_files: bool) -> list[Any]:
    """The sources, targets and weights of the graph's edges from one type to another."""
    types, (indptr, indices, weights) = graph.types, graph.outgoing.adjacency
    codes, (start, end) = types.codes, map(types.names.index, relation[::2])
    assert codes is not None

    def parts(values: NDArray[Any] | None) -> Iterator[NDArray[Any]]:
        for rows in blocks(graph.num_nodes, _ROWS_PER_BLOCK):
            bounds = indptr[rows.start : rows.stop + 1]
            sources, entries = entry_rows(bounds) + rows.start, slice(bounds[0], bounds[-1])
            is_kept = (codes[sources] == start) & (codes[indices[entries]] == end)
            yield (sources if values is None else values[entries])[is_kept]

    return [
        collected(parts(None), np.int32, in_files),
        collected(parts(indices), np.int32, in_files),
        None if weights is None else collected(parts(weights), np.float64, in_files),
    ]


def _first_rows(square: Direction, height: int) -> Direction:
    indptr, indices, weights = square.adjacency
    if indptr.size == height + 1:
        return square
    return Direction.of(Adjacency(indptr[: height + 1], indices, weights))
