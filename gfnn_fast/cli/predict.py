"""`gfnn predict`: apply a saved model and write a CSV file of predictions."""

import csv
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from gfnn_fast._support.resources import thread_count
from gfnn_fast._support.scratch import blocks
from gfnn_fast._support.text import escaped
from gfnn_fast.cli.memory import Bound, MemoryOption
from gfnn_fast.cli.options import (
    DeviceOption,
    Source,
    ThreadsOption,
    load_data,
    reads_data,
    require_file,
)
from gfnn_fast.cli.outputs import STANDARD_OUTPUT, check_output, text_output
from gfnn_fast.cli.rows import RowsOption, files_named, rows_named

if TYPE_CHECKING:
    from gfnn_fast.graph import Graph
    from gfnn_fast.learning.estimators import Prediction
    from gfnn_fast.learning.objectives import Objective

_CELLS_PER_BLOCK = 1 << 17  # Each is a Python object until it is written.


@reads_data
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from gfnn train --save.")],
    source: Source,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The CSV file to write; - is standard output.")
    ],
    only: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Predict this node only; repeatable.")
    ] = None,
    rows: RowsOption = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for each class.")
    ] = False,
    device: DeviceOption = "cpu",
    memory: MemoryOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Predict the classes or values of a graph's nodes with a saved model."""
    require_file(model)
    row_files = files_named(rows)
    if only and rows:
        raise ValueError("--only and --rows both name the nodes to predict; pass one of them")
    if output != STANDARD_OUTPUT:
        check_output(output, source, model, *row_files)
    if output.suffix.lower() not in ("", ".csv", ".txt"):
        raise ValueError(f"predictions are written as CSV, so name {output} NAME.csv")

    # These take seconds to load, so they follow the checks.
    import torch

    from gfnn_fast.features.workspace import LEAST_BYTES_PER_NODE
    from gfnn_fast.learning.estimators import Estimator

    torch.set_num_threads(thread_count(threads))
    estimator = Estimator.load(model, device=device)
    bound, like = Bound(memory), estimator.encoding
    data = load_data(source, need_labels=False, need_features=False, like=like, bound=bound)
    nodes = data.graph.index_of(only) if only else rows_named(rows, data.graph, data)
    nodes = np.arange(data.graph.num_nodes) if nodes is None else nodes
    if not len(nodes):
        raise ValueError(f"{data.name} has no {f'{rows} rows' if rows else 'nodes'} to predict")
    with bound.step(LEAST_BYTES_PER_NODE * data.graph.num_nodes) as working:
        estimator.memory = working
        found, objective = estimator.prediction(data, nodes), estimator.objective
    for caution in found.cautions:
        print(f"  {caution}", file=sys.stderr)
    if known := estimator.labels_found(data):
        print(f"  using {known:,} known labels", file=sys.stderr)
    with text_output(output) as file:
        lines = _lines(data.graph, nodes, found, objective, probabilities)
        csv.writer(file).writerows(map(escaped, line) for line in lines)
    if output != STANDARD_OUTPUT:
        print(f"{output}: predictions for {len(nodes):,} nodes")


def _lines(
    graph: "Graph", nodes: Any, found: "Prediction", objective: "Objective", probabilities: bool
) -> Iterator[Sequence[Any]]:
    """The header, and then the cells of each node."""
    from gfnn_fast.datasets.array_ids import id_columns

    is_given = np.zeros(graph.num_nodes, np.int8)
    is_given[found.given] = 1
    for part in blocks(len(nodes), max(_CELLS_PER_BLOCK // len(objective.names), 1)):
        columns = [(name, ids.tolist()) for name, ids in id_columns(graph, nodes[part]).items()]
        threshold = None if found.threshold is None else found.threshold[part]
        columns += objective.columns(found.rows[part], threshold)
        columns += objective.probability_columns(found.rows[part]) if probabilities else []
        columns.append(("label_given", is_given[nodes[part]].tolist()))
        names, cells = zip(*columns, strict=True)
        if part.start == 0:
            yield names
        yield from zip(*cells, strict=True)
