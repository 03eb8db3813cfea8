"""The graph file: which arrays it holds, and what is checked as it opens (docs/formats.md)."""

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.files import atomic_file, check_writable, require_disk
from gfnn_fast._support.scratch import blocks, map_whole
from gfnn_fast.graph import format_1, renumbering
from gfnn_fast.graph.adjacency import (
    MAX_NODES,
    Adjacency,
    Degrees,
    Direction,
    are_transposes,
    find_flaw,
)
from gfnn_fast.graph.building import Cleaning
from gfnn_fast.graph.container import HEADER, MAGIC, POSITIVE, Container, ContainerWriter
from gfnn_fast.graph.ids import PackedText, checked_ids
from gfnn_fast.graph.renumbering import Renumbering
from gfnn_fast.graph.types import PLAIN, Types
from gfnn_fast.graph.types_file import read_types, write_types

VERSION = 3

# A smaller graph is renumbered in a moment, and its best plan is often tiled.
LEAST_NODES_WITH_PLAN = 1 << 18


class Origin(NamedTuple):
    """A graph file, and the checksum that tells it from a later file of the same name."""

    path: Path
    checksum: int
    is_reversed: bool = False  # Whether the graph is the reverse of the one in the file.


class Contents(NamedTuple):
    """All that makes a graph. `outgoing` is `incoming` itself if the matrix is symmetric."""

    incoming: Direction
    outgoing: Direction
    is_directed: bool
    cleaning: Cleaning
    ids: NDArray[Any] | PackedText | None
    origin: Origin | None = None
    types: Types = PLAIN

    @property
    def directions(self) -> tuple[Direction, ...]:
        """The distinct ones."""
        return (
            (self.incoming,) if self.incoming is self.outgoing else (self.incoming, self.outgoing)
        )


def write(path: str | os.PathLike[str], contents: Contents) -> None:
    require_disk([(check_writable(path).parent, _least_bytes(contents))])
    incoming, outgoing, is_directed, cleaning, ids, _, types = contents
    facts: dict[str, Any] = {
        "nodes": incoming.degrees.values.size,
        "directed": is_directed,
        "cleaning": asdict(cleaning),
    }
    with atomic_file(path) as file:
        writer = ContainerWriter(file)
        facts["in"] = _write_direction(writer, "in", incoming, outgoing)
        if outgoing is not incoming:
            facts["out"] = _write_direction(writer, "out", outgoing, incoming)
        if isinstance(ids, np.ndarray) and ids.dtype == object:
            ids = PackedText.of(ids)
        if isinstance(ids, PackedText):
            writer.add("id starts", np.int64, [ids.starts])
            writer.add("id text", np.uint8, [ids.text])
        elif ids is not None:
            writer.add("ids", np.int64, [ids])
        facts |= write_types(writer, types)
        writer.finish(VERSION, facts)


def _least_bytes(contents: Contents) -> int:
    """The size of the file, without its ids."""
    table = contents.types.table
    total = table.nbytes if table else 0
    for direction in contents.directions:
        indptr, indices, weights = direction.adjacency
        total += 2 * indptr.nbytes + indices.nbytes * (1 if weights is None else 3)
        if _deserves_plan(direction):
            total += 2 * indptr.nbytes + indices.nbytes * (1 if weights is None else 2)
    return total


def _deserves_plan(direction: Direction) -> bool:
    """Unweighted edges that are local already serve as their own plan."""
    indptr, indices, weights = direction.adjacency
    is_large = indptr.size > LEAST_NODES_WITH_PLAN
    return is_large and (weights is not None or not renumbering.is_local(indices))


def _write_direction(
    writer: ContainerWriter, name: str, direction: Direction, opposite: Direction
) -> dict[str, Any]:
    """Write its arrays, and return the facts that go with them."""
    indptr, indices, weights = direction.adjacency
    writer.add(f"{name} indptr", np.int64, [indptr])
    writer.add(f"{name} indices", np.int32, [indices])
    if weights is not None:
        writer.add(f"{name} weights", np.float64, [weights])
    writer.add(f"{name} degrees", np.float64, [direction.degrees.values])
    if _deserves_plan(direction):
        order = renumbering.community_order(direction, opposite)
        _, positions, starts = renumbering.renumbered_rows(direction, order)
        writer.add(f"{name} plan order", np.int32, [order])
        writer.add(f"{name} plan positions", np.int32, [positions])
        writer.add(f"{name} plan indptr", np.int64, [starts])
        entries = functools.partial(
            renumbering.renumbered_entries, direction, order, positions, starts
        )
        writer.add(f"{name} plan indices", np.int32, entries(np.int32))
        if weights is not None:
            writer.add(f"{name} plan shares", np.float32, entries(np.float32))
    return dict(zip(Degrees._fields[1:], direction.degrees[1:], strict=True))


def read(path: str | os.PathLike[str]) -> Contents:
    with open(path, "rb") as file:
        version, checksum = _header(path, file.read(HEADER.size))
        content = np.asarray(map_whole(file))
    origin = Origin(Path(path).resolve(), checksum)
    with _blaming(path):
        if version == 1:
            adjacency, names = format_1.parse(content)
            both, ids = Direction.of(adjacency), checked_ids(names, adjacency.indptr.size - 1)
            return Contents(both, both, False, Cleaning(), ids, origin)
        return _parse(Container(content), origin, version)


def is_graph_file(path: Path) -> bool:
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def is_unchanged(origin: Origin) -> bool:
    """Whether the path still leads to the file that was opened."""
    try:
        with open(origin.path, "rb") as file:
            return _header(origin.path, file.read(HEADER.size))[1] == origin.checksum
    except (OSError, ValueError):
        return False


def _header(path: str | os.PathLike[str], header: bytes) -> tuple[int, int]:
    """The version and the checksum, which have the same places in every version."""
    if len(header) < HEADER.size or not header.startswith(MAGIC):
        raise ValueError(f"{path} was not written by Graph.save; read_graph opens edge lists")
    _, version, checksum, _ = HEADER.unpack(header)
    if not 1 <= version <= VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this release reads up to {VERSION}; "
            "upgrade gfnn-fast"
        )
    return version, checksum


@contextmanager
def _blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged: {cause}") from None


def _parse(container: Container, origin: Origin, version: int) -> Contents:
    facts, nodes = container.facts, container.facts["nodes"]
    if not 0 <= nodes <= MAX_NODES:
        raise ValueError("its number of nodes is out of range")
    incoming = outgoing = _read_direction(container, "in", nodes, origin.path)
    if "out" in facts:
        outgoing = _read_direction(container, "out", nodes, origin.path)
        if not (facts["directed"] and are_transposes(incoming.adjacency, outgoing.adjacency)):
            raise ValueError("its incoming and outgoing edges do not match, or are out of order")
    elif find_flaw(incoming.adjacency) is not None:
        raise ValueError("its edges are not symmetric and in order")

    ids: NDArray[Any] | PackedText | None = None
    if "ids" in container:
        ids = container.read("ids", np.int64, nodes)
    elif "id starts" in container:
        starts = container.read_starts("id starts", nodes)
        ids = PackedText(starts, container.read("id text", np.uint8, starts[-1]))
    cleaning = Cleaning(**facts["cleaning"])
    if ("types" in facts) != (version > 2):  # Format 2 lacks only these.
        raise ValueError("its table does not match its version")
    types = read_types(container, nodes) if version > 2 else PLAIN
    return Contents(incoming, outgoing, bool(facts["directed"]), cleaning, ids, origin, types)


def _read_direction(container: Container, name: str, nodes: int, path: Path) -> Direction:
    indptr = container.read_starts(f"{name} indptr", nodes)
    indices = container.read(f"{name} indices", np.int32, indptr[-1], (0, nodes - 1))
    weights = None
    if f"{name} weights" in container:
        weights = container.read(f"{name} weights", np.float64, indices.size, POSITIVE)
    degrees = container.read(f"{name} degrees", np.float64, nodes, (0, POSITIVE[1]))
    adjacency = Adjacency(indptr, indices, weights)

    @functools.cache
    def stored() -> Renumbering:
        with _blaming(path):
            return _read_plan(container, f"{name} plan", adjacency)

    summary = Degrees(degrees, **container.facts[name])
    return Direction(adjacency, summary, stored if f"{name} plan order" in container else None)


def _read_plan(container: Container, name: str, adjacency: Adjacency) -> Renumbering:
    nodes, entries = adjacency.indptr.size - 1, adjacency.indices.size
    order = container.read(f"{name} order", np.int32, nodes, (0, nodes - 1))
    positions = container.read(f"{name} positions", np.int32, nodes, (0, nodes - 1))
    indptr = container.read_starts(f"{name} indptr", nodes)
    if indptr[-1] != entries or any(
        (positions[order[rows]] != np.arange(rows.start, rows.stop)).any() for rows in blocks(nodes)
    ):
        raise ValueError("its plan does not match its edges")
    indices = container.read(f"{name} indices", np.int32, entries, (0, nodes - 1))
    shares = None
    if adjacency.weights is not None:
        shares = container.read(f"{name} shares", np.float32, entries, (0, 1))
    return Renumbering(order, positions, indptr, indices, shares)
