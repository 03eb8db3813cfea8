"""From a name, a path or a user's tables to the reader that understands them."""

import difflib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gfnn_fast._support.files import check_writable
from gfnn_fast._support.progress import Progress, reporting
from gfnn_fast.data import Dataset
from gfnn_fast.datasets import catalogue, downloads, generators, standins
from gfnn_fast.datasets.fixed import generated, published
from gfnn_fast.datasets.published import find_layout
from gfnn_fast.graph import Graph
from gfnn_fast.graph.file import is_graph_file
from gfnn_fast.graph.graph import from_contents
from gfnn_fast.graph.on_disk import LEAST_BYTES, Room
from gfnn_fast.io.call import Call
from gfnn_fast.io.errors import DataError
from gfnn_fast.io.files.archives import unpacked
from gfnn_fast.io.infer.folders import descend, roles_in

GENERATORS: dict[str, Callable[..., Dataset]] = {
    "two-circles": generators.two_circles,
    "ba-high": generators.ba_high,
    "ppi-shape": standins.ppi_shape,
    **{name: partial(standins.dataset, name) for name in standins.SHAPES},
}


def read_tables(
    edges: Any, nodes: Any = None, label: Any = None, features: Any = None, **options: Any
) -> Dataset:
    """Join an edge list, a node table, features and labels by node id.

    Each input is a file, a folder of a table's parts, or a DataFrame of pandas, Polars, Arrow or
    Dask. The result's `reading` records every choice that was made.

    Args:
        edges: A table with a row for each edge, or a file in any graph format. Or a dictionary from
            each relation, such as `("paper", "by", "author")`, to its edge list or its matrix.
        nodes: A table with a row for each node. Its columns become features unless they have
            another job. A list has the parts of one table or, with `bipartite=True`, a table for
            each side. With several node types, it is a dictionary from types to their tables.
        label: The column to predict. Several columns mean multi-label data.
        features: A further table, or an array or SciPy matrix with a row for each node, which may
            be a `.npy` or `.npz` file. Or a dictionary or JSON file from each id to its tokens.
            Or a dictionary from node types to any of those.
        **options: Those of `gfnn_fast.datasets.Options`, such as `directed=True`, and three more.
            `label_file` is a table or an array that holds the labels, or a dictionary of those by
            node type. `like` is the `reading` of other data or of a model, and reads these files in
            the same way. `memory` is a bound such as "4GB", under which large arrays are mapped and
            a table that is too large is refused.

    Raises:
        DataError: If a file has a fault, or allows several readings. The message then lists the
            options for each, with the nodes and edges that they give.

    Examples:
        >>> import pandas as pd
        >>> edges = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]})
        >>> nodes = pd.DataFrame({"id": list("abc"), "age": [31, 45, 27], "team": list("xyx")})
        >>> data = gf.read_tables(edges, nodes, label="team")
        >>> data.class_names, data.encoding.feature_names
        (('x', 'y'), ('age',))
        >>> visits = pd.DataFrame({"shop_id": [7, 7], "user_id": ["a", "c"], "paid": [9.5, -2]})
        >>> tables = {("user", "knows", "user"): edges, ("user", "visits", "shop"): visits}
        >>> data = gf.read_tables(tables, {"user": nodes}, label="team", edge_columns=["paid"])
        >>> data.graph.node_ids.tolist()
        ['user:a', 'user:b', 'user:c', 'shop:7']
    """
    return Call.of(nodes=nodes, label=label, features=features, **options).dataset(edges)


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
    call = Call.of(**options)
    if (name := known_name(source)) in GENERATORS:
        data: Dataset = generated(GENERATORS[name](seed=seed), name, call)
    else:
        with _located(source, progress) as path:
            found = find_layout(path)
            data = published(found[0].dataset, *found, path, call) if found else call.dataset(path)
    return replace(data, name=name or Path(source).resolve().name)


def read_graph(path: Any, *, progress: bool = False, **options: Any) -> Graph:
    """Read a graph without features or labels.

    Args:
        path: An edge list, a file in any graph format, a DataFrame, or a data set's name or folder.
            Or a dictionary with a table for each relation, as `read_tables` takes.
        progress: Whether to show downloads on standard error.
        **options: Those of `read_tables`.

    Examples:
        >>> import pandas as pd
        >>> graph = gf.read_graph(pd.DataFrame({"from": [10, 20], "to": [20, 70]}), directed=True)
        >>> graph.node_ids
        array([10, 20, 70])
    """
    graph: Graph = _read_graph(path, progress, Call.of(**options))
    return graph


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
            These are sorted through scratch files beside `path`. Anything else is read whole. A
            dictionary has any of those for each relation, as `read_tables` takes.
        path: The graph file to write, by convention `NAME.graph`.
        memory: A bound such as "4GB" on the working memory, of which each node needs 64 bytes, or
            128 if there are several types. By default it is 80% of what is free.
        progress: True for a bar on standard error, or a function that takes the fraction done.
        **options: Those of `read_tables`. With `features` or `nodes`, the graph has their nodes in
            their order, even those that no edge names.

    Examples:
        >>> np.save("edges.npy", [[0, 1], [1, 2], [2, 0]])
        >>> gf.build_graph("edges.npy", "triangle.graph", memory="1GB")
        Graph(3 nodes, 3 edges)
    """
    call, final = Call.of(memory=memory, **options), check_writable(path)
    if final.exists() and not is_graph_file(final) and _is_among(final, [edges, call.inputs]):
        raise ValueError(f"{path} is an input; write the graph to another file")
    with reporting(progress, "Building") as advance:
        room = Room.within(call.budget.memory, final.parent)._replace(advance=advance)
        room.require_memory(LEAST_BYTES, "a build")
        call = replace(call, budget=call.budget._replace(room=room))
        graph = _read_graph(edges, bool(progress), call)
        graph.save(final)
    record = graph.reading
    del graph  # This frees its scratch files.
    return from_contents(Graph.open(final).contents, record)


def _is_among(path: Path, inputs: Any) -> bool:
    """Whether the file is an input or lies in one. Inputs may be in lists and dictionaries."""
    if isinstance(inputs, str | os.PathLike):
        return path.is_relative_to(Path(inputs).resolve())
    inner = list(inputs.values()) if isinstance(inputs, Mapping) else inputs
    return isinstance(inner, list | tuple) and any(_is_among(path, one) for one in inner)


def _read_graph(source: Any, progress: bool, call: Call) -> Any:
    if not isinstance(source, str | Path):
        return call.graph(source)
    if (name := known_name(source)) in GENERATORS:
        graph = standins.graph(name)[0] if name in standins.SHAPES else GENERATORS[name]().graph
        return generated(graph, name, call, generators.SYNTHETIC.format(0))
    with _located(source, progress) as path:
        found = find_layout(path)
        return published(found[0].graph, *found, path, call) if found else call.graph(path)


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
        yield descend(path, find_layout)


def folder_inputs(folder: Path) -> list[Path]:
    """The files that loading may read: a folder's tables, or all those of a published layout."""
    path = descend(folder, find_layout)
    if not path.is_dir() or find_layout(path):
        return [*path.rglob("*")] if path.is_dir() else [path]
    entries = [entry for entry, role in roles_in(path).items() if role]
    return [*entries, *(file for entry in entries for file in entry.rglob("*"))]
