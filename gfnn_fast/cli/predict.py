"""`gfnn predict`: apply a saved model and write a CSV file of predictions."""

import csv
import sys
from itertools import chain
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from gfnn_fast._support.files import atomic_path
from gfnn_fast._support.resources import thread_count
from gfnn_fast._support.text import escaped
from gfnn_fast.cli.memory import Bound, MemoryOption
from gfnn_fast.cli.options import Source, load_data, reads_data
from gfnn_fast.cli.outputs import check_output
from gfnn_fast.cli.propagate import ThreadsOption
from gfnn_fast.cli.train import DeviceOption


@reads_data
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from gfnn train --save.")],
    source: Source,
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")],
    only: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Predict this node only; repeatable.")
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for each class.")
    ] = False,
    device: DeviceOption = "cpu",
    memory: MemoryOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Predict the classes or values of a graph's nodes with a saved model."""
    import torch

    from gfnn_fast.datasets.array_ids import id_columns
    from gfnn_fast.learning.estimators import Estimator

    check_output(output, source, model)
    if output.suffix.lower() not in ("", ".csv", ".txt"):
        raise ValueError(f"predictions are written as CSV, so name {output} NAME.csv")
    torch.set_num_threads(thread_count(threads))
    estimator = Estimator.load(model, device=device)
    bound, like = Bound(memory), estimator.encoding
    data = load_data(source, need_labels=False, need_features=False, like=like, bound=bound)
    nodes = data.graph.index_of(only) if only else np.arange(data.graph.num_nodes)
    with bound.step() as working:
        estimator.memory = working
        found, objective = estimator.prediction(data, nodes), estimator.objective
    if found.lacks_labels:
        print(
            "  no label is known here, so the model used its blend without labels", file=sys.stderr
        )
    elif estimator.fitted.model.with_labels:
        print(f"  using {estimator.labels_found(data):,} known labels", file=sys.stderr)
    columns = [(name, ids.tolist()) for name, ids in id_columns(data.graph, nodes).items()]
    columns += objective.columns(found.rows, found.threshold)
    columns += objective.probability_columns(found.rows) if probabilities else []
    columns.append(("label_given", np.isin(nodes, found.given).astype(int).tolist()))
    names, cells = zip(*columns, strict=True)
    with atomic_path(output) as path, open(path, "w", newline="", encoding="utf-8") as file:
        rows = chain([names], zip(*cells, strict=True))
        csv.writer(file).writerows(map(escaped, row) for row in rows)
    print(f"{output}: predictions for {len(nodes):,} nodes")
