"""`gfnn predict`: apply a saved model and write a CSV file of predictions."""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

from gfnn_fast._support.files import atomic_path
from gfnn_fast._support.resources import thread_count
from gfnn_fast._support.text import escaped
from gfnn_fast.cli.options import Source, load_data, reads_data
from gfnn_fast.cli.outputs import check_output
from gfnn_fast.cli.propagate import ThreadsOption
from gfnn_fast.cli.train import DeviceOption, MemoryOption

if TYPE_CHECKING:
    from gfnn_fast.learning import NodeClassifier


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
    """Predict the labels of a graph's nodes with a saved model."""
    import torch

    from gfnn_fast.datasets.array_ids import id_columns
    from gfnn_fast.learning import NodeClassifier

    check_output(output, source, model)
    if output.suffix.lower() not in ("", ".csv", ".txt"):
        raise ValueError(f"predictions are written as CSV, so name {output} NAME.csv")
    torch.set_num_threads(thread_count(threads))
    classifier = NodeClassifier.load(model, device=device, memory=memory)
    data = load_data(source, need_labels=False, need_features=False, like=classifier.encoding)
    nodes = data.graph.index_of(only) if only else np.arange(data.graph.num_nodes)
    predicted = classifier.predict_proba(data, nodes)
    if stored := classifier.report["stored_labels"]:
        found = classifier.labels_found(data)
        why = "" if found else ": their nodes are absent, or have other features or edges now"
        print(f"  using {found:,} of the model's {stored:,} training labels{why}", file=sys.stderr)
    with atomic_path(output) as path, open(path, "w", newline="", encoding="utf-8") as file:
        ids = {name: cells[nodes].tolist() for name, cells in id_columns(data.graph).items()}
        rows = _rows(classifier, ids, predicted, probabilities)
        csv.writer(file).writerows(map(escaped, row) for row in rows)
    print(f"{output}: predictions for {len(nodes):,} nodes")


def _rows(
    classifier: "NodeClassifier",
    ids: dict[str, list[Any]],
    predicted: NDArray[Any],
    probabilities: bool,
) -> Iterator[list[Any]]:
    from gfnn_fast.learning.scores import decide

    names, multi_label = classifier.class_names, classifier.multi_label
    extra = [f"p({name})" for name in names] * probabilities
    yield [*ids, *(names if multi_label else ["prediction", "confidence"]), *extra]
    nodes = zip(*ids.values(), strict=True)
    for node, answer, row in zip(nodes, decide(predicted, multi_label), predicted, strict=True):
        cells = answer.tolist() if multi_label else [names[answer], f"{row[answer]:.6g}"]
        yield [*node, *cells, *(f"{p:.6g}" for p in (row if probabilities else ()))]
