"""From a name, a path or a user's tables to the reader that understands them."""

import difflib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gfnn_fast._support.files import check_writable
from gfnn_fast._support.progress import Progress, reporting
from gfnn_fast.data import Dataset
from gfnn_fast.datasets import catalogue, downloads, generators, standins
from gfnn_fast.datasets.archives import unpacked
from gfnn_fast.datasets.assembly import ready_made
from gfnn_fast.datasets.files import DataError, blaming
from gfnn_fast.datasets.folders import descend, edge_parts, own_files
from gfnn_fast.datasets.layouts import find_layout
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables import pipeline
from gfnn_fast.datasets.tables.pipeline import Files
from gfnn_fast.graph import Graph
from gfnn_fast.graph.file import is_graph_file
from gfnn_fast.graph.graph import from_contents
from gfnn_fast.graph.on_disk import LEAST_BYTES, Room

GENERATORS: dict[str, Callable[..., Dataset]] = {
    "two-circles": generators.two_circles,
    "ba-high": generators.ba_high,
    "ppi-shape": standins.ppi_shape,
    **{name: partial(standins.dataset, name) for name in standins.SHAPES},
}
_OPTIONS_OF_ANY_DATA = ("self_loops", "merge", "unweighted", "inductive", "directed")


def read_tables(
    edges: Any, nodes: Any = None, label: Any = None, features: Any = None, **options: Any
) -> Dataset:
    """Join an edge list, a node table, features and labels by node id.

    Each input is a path, or a DataFrame of pandas, Polars or Arrow. The result's `reading` records
    every choice that was made.

    Args:
        edges: A table with a row for each edge, or a file in any graph format.
        nodes: A table with a row for each node. Its columns become features unless they have
            another job. With `bipartite=True` it may be a list, with a table for each side.
        label: The column to predict. Several columns mean multi-label data.
        features: A further table, or a `.npy` or `.npz` array, with a row for each node.
        **options: Those of `gfnn_fast.datasets.Options`, such as `directed=True`, and three more.
            `label_file` is a table or an array that holds the labels. `like` is the `reading` of
            other data or of a model, and reads these files in the same way. `memory` is a bound
            such as "4GB", under which large arrays are mapped and a table that is too large is
            refused.

    Raises:
        DataError: If a file has a fault, or allows two readings. The message names the way forward.

    Examples:
        >>> import pandas as pd
        >>> edges = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]})
        >>> nodes = pd.DataFrame({"id": list("abc"), "age": [31, 45, 27], "team": list("xyx")})
        >>> data = gf.read_tables(edges, nodes, label="team")
        >>> data.class_names, data.encoding.feature_names
        (('x', 'y'), ('age',))
    """
    files, reader = _begin(options | {"nodes": nodes, "label": label, "features": features})
    return pipeline.read_dataset(Files(edges, **files), reader)


def load_dataset(source: Any, *, seed: int = 0, progress: bool = True, **options: Any) -> Dataset:
    """Load a file, folder or archive, or generate or download a data set by its name.

    Args:
        source: A path, or a name such as "cora" or "two-circles". An existing path wins over a
            name.
        seed: The seed of generated data.
        progress: Whether to show downloads on standard error.
        **options: Those of `read_tables`. For an OGB data set, `edges` may name the graph file that
            `build_graph` made of it, which spares reading its edges again.

    Examples:
        >>> gf.load_dataset("ba-high")
        Dataset('ba-high', Graph(200 nodes, 1,900 edges), 50 features, 2 classes)
    """
    if not isinstance(source, str | Path):
        return read_tables(source, **options)
    files, reader = _begin(options)
    name = known_name(source)
    if name in GENERATORS:
        _fix_layout(source, "generated data", files, reader)
        data = GENERATORS[name](seed=seed)
        return reader.finish(replace(data, graph=ready_made(reader, name, data.graph)), name)
    title = name or Path(source).resolve().name
    with _located(source, progress) as path:
        if not (found := find_layout(path)):
            return pipeline.read_dataset(Files(**own_files(path) | files), reader, title)
        layout, stem = found
        _fix_layout(source, layout.name, files, reader, *layout.options)
        with blaming(path):
            return reader.finish(layout.dataset(path, stem, reader), title)


def read_graph(path: Any, *, progress: bool = False, **options: Any) -> Graph:
    """Read a graph without features or labels.

    Args:
        path: An edge list, a file in any graph format, a DataFrame, or a data set's name or folder.
        progress: Whether to show downloads on standard error.
        **options: Those of `read_tables`.

    Examples:
        >>> import pandas as pd
        >>> graph = gf.read_graph(pd.DataFrame({"from": [10, 20], "to": [20, 70]}), directed=True)
        >>> graph.node_ids
        array([10, 20, 70])
    """
    return _read_graph(path, progress, *_begin(options))


def build_graph(
    edges: Any,
    path: str | os.PathLike[str],
    *,
    memory: str | int | None = None,
    progress: Progress = False,
    **options: Any,
) -> Graph:
    """Write the graph of an edge list of any size to a graph file, and return it opened.

    The graph equals that of `read_graph`.

    Args:
        edges: Text, compressed text, Parquet or `.npy`, a folder of such parts, or an OGB data set.
            These are sorted through scratch files beside `path`. Anything else is read whole.
        path: The graph file to write, by convention `NAME.graph`.
        memory: A bound such as "4GB" on the working memory, of which each node needs 64 bytes. By
            default it is 80% of what is free.
        progress: True for a bar on standard error, or a function that takes the fraction done.
        **options: Those of `read_tables`. With `features` or `nodes`, the graph has their nodes in
            their order, even those that no edge names.

    Examples:
        >>> np.save("edges.npy", [[0, 1], [1, 2], [2, 0]])
        >>> gf.build_graph("edges.npy", "triangle.graph", memory="1GB")
        Graph(3 nodes, 3 edges)
    """
    files, reader = _begin(options | {"memory": memory})
    final = check_writable(path)
    parts = edge_parts(Path(edges)) if isinstance(edges, str | Path) else []
    given = [one for one in (edges, *files.values()) if isinstance(one, str | Path)]
    if final.exists() and not is_graph_file(final) and _is_among(final, [*given, *parts]):
        raise ValueError(f"{path} is an input; write the graph to another file")
    with reporting(progress, "Building") as advance:
        reader.room = Room.within(reader.memory, final.parent)._replace(advance=advance)
        reader.room.require_memory(LEAST_BYTES, "a build")
        if parts:
            graph = pipeline.read_graph(Files(parts, **files), reader)
        else:
            graph = _read_graph(edges, bool(progress), files, reader)
        graph.save(final)
    record = graph.reading
    del graph  # This frees its scratch files.
    return from_contents(Graph.open(final).contents, record)


def _is_among(path: Path, inputs: list[Any]) -> bool:
    """Whether the file is one of these, or lies in one that is a folder."""
    return any(path.is_relative_to(Path(one).resolve()) for one in inputs)


def _read_graph(path: Any, progress: bool, files: dict[str, Any], reader: Reader) -> Graph:
    if not isinstance(path, str | Path):
        return pipeline.read_graph(Files(path, **files), reader)
    if (name := known_name(path)) in GENERATORS:
        _fix_layout(path, "generated data", files, reader)
        reader.notes.append(generators.SYNTHETIC.format(0))
        graph = standins.graph(name)[0] if name in standins.SHAPES else GENERATORS[name]().graph
        return reader.finish_graph(ready_made(reader, name, graph))
    with _located(path, progress) as place:
        if not (found := find_layout(place)):
            return pipeline.read_graph(Files(**own_files(place) | files), reader)
        layout, stem = found
        _fix_layout(path, layout.name, files, reader, *layout.options)
        return reader.finish_graph(layout.graph(place, stem, reader))


def _begin(keywords: dict[str, Any]) -> tuple[dict[str, Any], Reader]:
    """The files among the keywords, and a reader with the rest."""
    files = {name: keywords.pop(name, None) for name in Files._fields}
    reader = Reader(**keywords)
    reader.edges_file = files["edges"] and Path(files["edges"])
    return {name: file for name, file in files.items() if file is not None}, reader


def _fix_layout(
    source: object, layout: str, files: dict[str, Any], reader: Reader, *own_options: str
) -> None:
    reader.given |= files
    unused = reader.given.keys() - {*_OPTIONS_OF_ANY_DATA, *own_options}
    reader.refuse_unused(source, "has a fixed layout", *sorted(unused))
    reader.found(format=layout)


def known_name(location: str | Path) -> str:
    """The data set's name, or "" for an existing path."""
    if Path(location).exists():
        return ""
    if not isinstance(location, str) or set(location) & set("./\\"):
        raise DataError(f"{location} does not exist")
    name, names = location.lower().replace("_", "-"), sorted([*GENERATORS, *catalogue.ADDRESSES])
    if name not in names:
        close = difflib.get_close_matches(name, names, 1)
        advice = f"did you mean {close[0]}?" if close else f"the names are {', '.join(names)}"
        raise DataError(f"{location!r} is neither a path nor a known data set; {advice}")
    return name


@contextmanager
def _located(location: str | Path, progress: bool) -> Iterator[Path]:
    """The file or folder to read: downloaded, unpacked, and below any wrapping folders."""
    name = known_name(location)
    with unpacked(downloads.fetch(name, progress) if name else Path(location)) as path:
        yield descend(path, location)
