"""A reader for each kind of file, found by the file's first bytes or by its suffix."""

from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from gfnn_fast.datasets.archives import only_file
from gfnn_fast.datasets.array_ids import read_ids_beside
from gfnn_fast.datasets.arrays import read_rows
from gfnn_fast.datasets.files import DataError, read_text
from gfnn_fast.datasets.formats import (
    frames,
    grids,
    markup,
    matlab,
    matrices,
    neighbours,
    node_link,
    pajek,
    workbooks,
)
from gfnn_fast.datasets.formats.network import Network, array_part
from gfnn_fast.datasets.formats.signatures import TEXT, recognise
from gfnn_fast.datasets.formats.sizes import reading_bytes
from gfnn_fast.datasets.formats.streams import STREAMED, EdgeStream
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables.nodes import Part
from gfnn_fast.datasets.tables.table import Table
from gfnn_fast.datasets.tables.text import has_doubled_colons, read_delimited

_NETWORKS: dict[str, Callable[[Path, Reader], Network]] = {
    "graph file": matrices.saved_graph,
    "Matrix Market": matrices.matrix_market,
    "NumPy array": matrices.npy,
    "NumPy archive": matrices.npz,
    "MATLAB": matlab.read,
    "GraphML": markup.graphml,
    "GEXF": markup.gexf,
    "GML": markup.gml,
    "Pajek": pajek.read,
    "node-link JSON": node_link.read,
    "adjacency list": neighbours.adjacency_list,
    "NetworkX edge list": neighbours.networkx_edges,
    "SIF": neighbours.sif,
}
_NAMED_FORMATS = {"adjacency-list": "adjacency list", "sif": "SIF"}


def name_of(source: Any, role: str = "edges") -> str:
    """What messages call a path or a DataFrame."""
    return str(Path(source)) if isinstance(source, str | PathLike) else f"the {role} frame"


def open_network(source: Any, reader: Reader) -> Network:
    """Whatever holds the graph: a table of edges, a matrix, or a file in a graph format."""
    if not isinstance(source, str | PathLike):
        reader.refuse_unused(name_of(source), "names its own columns", "header")
        frames.ask_about_axes(source, reader)
        return grids.network(frames.from_frame(source, name_of(source), reader), reader)
    if Path(source).is_dir():
        raise DataError(
            f"{source} is a folder; name one file or, if it holds the parts of an edge list, join "
            f"them first: gfnn build {source} -o NAME.graph"
        )
    with only_file(Path(source)) as path:
        kind = _edge_format(path, reader)
        advice = "save it as a plain edge list, and " if kind not in STREAMED else ""
        advice += "make a graph file of it first, with the same options for reading its edges: "
        advice += f"gfnn build {source} -o NAME.graph"
        reader.require_fit(source, reading_bytes(path, kind), advice)
        if kind not in _NETWORKS:
            return grids.network(_table(path, kind, "edges", reader), reader)
        reader.found(format=kind)
        return _NETWORKS[kind](path, reader)


def open_stream(paths: list[Path], reader: Reader) -> Network:
    """The parts of an edge list, of which only the first block is read yet.

    A single file that fits the memory with ease, or that is no list, is read whole as usual.
    """
    room, kinds = reader.room, {_edge_format(path, reader): path for path in paths}
    assert room is not None
    kind = next(iter(kinds))
    is_list = kind in STREAMED and (kind != TEXT or reader.options.format in (None, "edge-list"))
    if len(paths) == 1 and not (is_list and 2 * reading_bytes(paths[0], kind) > room.memory):
        return open_network(paths[0], reader)
    if len(kinds) > 1 or not is_list:
        found = " and ".join(f"{path.name} ({kind})" for kind, path in kinds.items())
        raise DataError(
            f"{paths[0].parent} holds {found}, but the parts of an edge list must all be text, "
            "all Parquet or all .npy; move other files out of their folder"
        )
    stream = EdgeStream(paths, kind, room.memory, reader)
    if len(paths) == 1 and len(stream.first.columns) > len(stream.first):  # It may be a matrix.
        reader.files.clear()
        return open_network(paths[0], reader)
    grids.follow_konect(stream.first, reader)
    return Network(stream.first, further=stream)


def _edge_format(path: Path, reader: Reader) -> str:
    chosen = _NAMED_FORMATS.get(reader.options.format or "")
    return chosen or recognise(path, "format" in reader.given)


def open_part(source: Any, role: str, reader: Reader) -> Part:
    """A table or an array with a row for each node."""
    if not isinstance(source, str | PathLike):
        name = name_of(source, role)
        return Part(role, name, frames.from_frame(source, name, reader))
    with only_file(Path(source)) as path:
        kind = recognise(path)
        if not kind.startswith("NumPy"):
            advice = "allow more, or save its numbers as a .npy array, which is mapped"
            reader.require_fit(source, reading_bytes(path, kind), advice)
            return Part(role, str(source), _table(path, kind, role, reader))
        if role == "nodes":
            raise DataError(f"{path} is an array; pass it as --features or --label-file")
        array = read_rows(path, reader)
        return replace(array_part(role, path, array), ids=read_ids_beside(path, array))


def _table(path: Path, kind: str, role: str, reader: Reader) -> Table:
    if kind == TEXT:
        content = read_text(path, reader.options.encoding)
        if has_doubled_colons(content):
            content = content.replace(b"::", b"\t")
        return read_delimited(str(path), content, reader)
    if kind == "Parquet":
        return frames.read_parquet(path, reader)
    if kind == "Excel workbook":
        return workbooks.read_sheet(path, role, reader)
    raise DataError(
        f"{path} is in the format {kind}, which holds a graph and is no table of {role}"
    )
