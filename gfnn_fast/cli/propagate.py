"""`gfnn propagate`: filter a data set's features into `.npy` files."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import typer

import gfnn_fast as gf
from gfnn_fast.cli.memory import Bound, MemoryOption
from gfnn_fast.cli.options import (
    GammaOption,
    NormOption,
    Source,
    ThreadsOption,
    load_data,
    load_graph,
    reads_data,
)
from gfnn_fast.cli.outputs import check_array_output, write_ids
from gfnn_fast.cli.rows import ROWS_BY_LABEL, RowsOption, files_named, rows_named


@reads_data
def propagate(
    source: Source,
    output: Annotated[
        list[Path],
        typer.Option("--output", "-o", help="A .npy file or .zarr store for each filter."),
    ],
    filters: Annotated[
        list[str],
        typer.Option(
            "--filter",
            help="low:K, high:K, ppr:ALPHA, heat:T, tikhonov:MU, band:LOW,HIGH or "
            "polynomial:C0,C1,... Repeat it to share hops.",
        ),
    ] = ["low:2"],  # noqa: B006
    norm: NormOption = "rw",
    gamma: GammaOption = 1.0,
    rows: RowsOption = None,
    dtype: Annotated[
        Literal["float16", "float32", "float64"] | None,
        typer.Option(help="Type of the results. Sums are in float32 or better."),
    ] = None,
    memory: MemoryOption = None,
    threads: ThreadsOption = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on this Dask cluster; results are .zarr stores."),
    ] = None,
) -> None:
    """Filter the features once and save them."""
    chosen = [gf.filters.parse(text) for text in filters]
    if len(output) != len(chosen):
        raise ValueError(f"give one -o FILE for each of the {len(chosen)} filters")
    for path in output:
        check_array_output(path, source, *files_named(rows))
        if path.suffix not in (".npy", ".zarr"):
            raise ValueError(f"cannot write {path}: name the result NAME.npy or NAME.zarr")
    features = source.files("features")
    from_zarr = isinstance(features, Path) and features.suffix == ".zarr"
    stores = [path.suffix == ".zarr" for path in output]
    if (scheduler or from_zarr or any(stores)) and not all(stores):
        raise ValueError("with --scheduler or any Zarr store, name every result NAME.zarr")
    if all(stores):
        from gfnn_fast.integrations import dask

    bound = Bound(memory)
    if from_zarr:
        graph, x = _with_store(source, features, bound)
        kept = rows_named(rows, graph, None)
    else:
        graph, x, kept = _loaded(source, rows, bound)
        x = dask.by_columns(x) if all(stores) else x
    out = None if all(stores) else output
    # On Dask the bound is each task's own.
    with _logging_to_stderr(not all(stores)), bound.step() as working:
        results = gf.propagate(
            graph, x, chosen, norm, gamma, rows=kept, dtype=dtype, out=out,
            memory=memory if all(stores) else working, threads=threads, progress=True,
        )  # fmt: skip
    if all(stores):
        dask.write_zarr(results, output, scheduler, progress=True)
    for each, path, result in zip(chosen, output, results, strict=True):
        write_ids(graph, path, dask.read_zarr(path) if all(stores) else result, kept)
        print(f"{path}: {each}, {result.shape[0]:,} x {result.shape[1]:,} {result.dtype}")


def _loaded(source: Source, rows: str | None, bound: Bound) -> "tuple[gf.Graph, Any, Any]":
    """The graph, the features and the rows to keep. The rest of the data set is let go."""
    is_array = any(path.suffix in (".npy", ".npz") for path in source.paths_of("features"))
    if is_array and source.nodes and "columns" not in source.options:
        # The table only names the array's rows.
        source = replace(source, options=source.options | {"ignore": ["*"]})
    data = load_data(source, need_labels=rows in ROWS_BY_LABEL, bound=bound)
    return data.graph, data.features, rows_named(rows, data.graph, data)


@contextmanager
def _logging_to_stderr(is_wanted: bool) -> Iterator[None]:
    """Show what pruning saves, and how many bytes the job moves."""
    logger, handler = logging.getLogger("gfnn_fast"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter("  %(message)s"))
    level = logger.level
    logger.setLevel(logging.INFO if is_wanted else level)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _with_store(source: Source, store: Path, bound: Bound) -> "tuple[gf.Graph, Any]":
    """The graph, and the store as a lazy array with a row for each of its nodes in order."""
    import pyarrow as pa

    from gfnn_fast.integrations import dask
    from gfnn_fast.io.formats.array_ids import read_ids_beside

    x = dask.read_zarr(store)
    ids = read_ids_beside(store, x)
    if ids is None:
        graph = load_graph(source, features=None, bound=bound)
        if graph.has_own_ids and not source.nodes:
            raise ValueError(
                f"the node ids are not 0 to {graph.num_nodes - 1}, so the rows of {store} "
                "cannot be matched; list the ids in row order with --nodes FILE"
            )
        return graph, x
    # As a table, the ids give the nodes their order and add those that have no edge.
    rows = pa.table({"id": ids, "place": np.arange(ids.size) + 0.5})
    graph = load_graph(
        source, features=None if source.options.get("bipartite") else rows, bound=bound
    )
    if ids.size != graph.num_nodes:
        raise ValueError(f"{store} has {ids.size:,} rows for {graph.num_nodes:,} nodes")
    order = np.argsort(graph.index_of(ids))
    return graph, x if (np.diff(order) == 1).all() else x[order]
