"""From a name, a path or a user's tables to the reader that understands them."""

import difflib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gfnn_fast.data import Dataset
from gfnn_fast.datasets import downloads, generators, standins
from gfnn_fast.datasets.archives import unpacked
from gfnn_fast.datasets.files import DataError, blaming
from gfnn_fast.datasets.folders import descend, own_files
from gfnn_fast.datasets.layouts import find_layout
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables import pipeline
from gfnn_fast.datasets.tables.pipeline import Files
from gfnn_fast.graph import Graph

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
    """Join a graph, a node table, features and a `label_file` by node id.

    Each is a path or a DataFrame of pandas, Polars or Arrow. With `bipartite=True`, `nodes` may be
    a table for each side. The node columns that have no other job become features. The keywords
    are those of `gfnn_fast.datasets.Options`; where the files allow two readings, a `DataError`
    names the one that settles it.

    The result's `reading` records every choice, and `like=data.reading` reads other files in the
    same way. `like=model.reading` reads files to predict on as those of training were read.
    """
    files, reader = _begin(options | {"nodes": nodes, "label": label, "features": features})
    return pipeline.read_dataset(Files(edges, **files), reader)


def load_dataset(source: Any, *, seed: int = 0, progress: bool = True, **options: Any) -> Dataset:
    """Load a file, folder or archive, or generate or download a data set by name.

    An existing path wins over a name. `seed` is for the generators, and `progress` shows downloads
    on standard error. The other keywords are those of `read_tables`.
    """
    if not isinstance(source, str | Path):
        return read_tables(source, **options)
    files, reader = _begin(options)
    name = _known_name(source)
    if name in GENERATORS:
        _fix_layout(source, "generated data", files, reader)
        data = GENERATORS[name](seed=seed)
        return reader.finish(replace(data, graph=reader.ready_made(name, data.graph)), name)
    title = name or Path(source).resolve().name
    with _located(source, progress) as path:
        if not (found := find_layout(path)):
            return pipeline.read_dataset(Files(**own_files(path) | files), reader, title)
        layout, stem = found
        _fix_layout(source, layout.name, files, reader, *layout.options)
        with blaming(path):
            return reader.finish(layout.dataset(path, stem, reader), title)


def read_graph(path: Any, *, progress: bool = False, **options: Any) -> Graph:
    """Read a graph from a file or a DataFrame, or the graph alone of a data set.

    The keywords are those of `read_tables`, and the graph's `reading` records every choice.
    """
    files, reader = _begin(options)
    if not isinstance(path, str | Path):
        return pipeline.read_graph(Files(path, **files), reader)
    if (name := _known_name(path)) in GENERATORS:
        _fix_layout(path, "generated data", files, reader)
        reader.notes.append(generators.SYNTHETIC.format(0))
        graph = standins.graph(name)[0] if name in standins.SHAPES else GENERATORS[name]().graph
        return reader.finish_graph(reader.ready_made(name, graph))
    with _located(path, progress) as place:
        if not (found := find_layout(place)):
            return pipeline.read_graph(Files(**own_files(place) | files), reader)
        layout, stem = found
        _fix_layout(path, layout.name, files, reader, *layout.options)
        return reader.finish_graph(layout.graph(place, stem, reader))


def _begin(keywords: dict[str, Any]) -> tuple[dict[str, Any], Reader]:
    """The files among the keywords, and a reader with the rest."""
    files = {name: keywords.pop(name, None) for name in Files._fields[1:]}
    return {name: file for name, file in files.items() if file is not None}, Reader(**keywords)


def _fix_layout(
    source: object, layout: str, files: dict[str, Any], reader: Reader, *own_options: str
) -> None:
    reader.given |= files
    unused = reader.given.keys() - {*_OPTIONS_OF_ANY_DATA, *own_options}
    reader.refuse_unused(source, "has a fixed layout", *sorted(unused))
    reader.found(format=layout)


def _known_name(location: str | Path) -> str:
    """The data set's name, or "" for an existing path."""
    if Path(location).exists():
        return ""
    if not isinstance(location, str) or set(location) & set("./\\"):
        raise DataError(f"{location} does not exist")
    name, names = location.lower().replace("_", "-"), sorted([*GENERATORS, *downloads.ADDRESSES])
    if name not in names:
        close = difflib.get_close_matches(name, names, 1)
        advice = f"did you mean {close[0]}?" if close else f"the names are {', '.join(names)}"
        raise DataError(f"{location!r} is neither a path nor a known data set; {advice}")
    return name


@contextmanager
def _located(location: str | Path, progress: bool) -> Iterator[Path]:
    """The file or folder to read: downloaded, unpacked, and below any wrapping folders."""
    name = _known_name(location)
    with unpacked(downloads.fetch(name, progress) if name else Path(location)) as path:
        yield descend(path, location)
