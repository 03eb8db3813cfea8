"""`gfnn predict`: apply a saved model and write a CSV file of predictions."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gfnn_fast._support.scratch import blocks
from gfnn_fast._support.text import escaped
from gfnn_fast.cli.memory import MemoryOption
from gfnn_fast.cli.models import KnownOption, ModelArgument, applying, input_for
from gfnn_fast.cli.options import DeviceOption, Source, ThreadsOption, reads_data, require_file
from gfnn_fast.cli.outputs import STANDARD_OUTPUT, check_output, text_output
from gfnn_fast.cli.rows import RowsOption, files_named, rows_named

if TYPE_CHECKING:
    from gfnn_fast.learning.predicting import Prediction

_CELLS_PER_BLOCK = 1 << 17  # Each is a Python object until it is written.


@reads_data
def predict(
    model: ModelArgument,
    source: Source,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The CSV file to write; - is standard output.")
    ],
    only: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Predict this node only; repeatable.")
    ] = None,
    rows: RowsOption = None,
    known: KnownOption = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for each class.")
    ] = False,
    device: DeviceOption = "cpu",
    memory: MemoryOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Predict the classes or values of a graph's nodes with a saved model."""
    require_file(model)
    id_files = [*files_named(rows), *files_named(known)]
    if only and rows:
        raise ValueError("--only and --rows both name the nodes to predict; pass one of them")
    if output != STANDARD_OUTPUT:
        check_output(output, source, model, *id_files)
    if output.suffix.lower() not in ("", ".csv", ".txt"):
        raise ValueError(f"predictions are written as CSV, so name {output} NAME.csv")

    with applying(model, source, device, memory, threads) as (estimator, data):
        if probabilities and estimator.task == "regression":
            raise ValueError("the model predicts numbers, which have no probabilities")
        nodes = data.graph.index_of(only) if only else rows_named(rows, data.graph, data)
        given = input_for(estimator, data, known)
        nodes = given.usual_nodes if nodes is None else nodes
        if not len(nodes):
            raise ValueError(f"{data.name} has no {f'{rows} rows' if rows else 'nodes'} to predict")
        found = given.predict(nodes, estimator.workspace())
    with text_output(output) as file:
        csv.writer(file).writerows(map(escaped, line) for line in _lines(found, probabilities))
    if output != STANDARD_OUTPUT:
        print(f"{output}: predictions for {len(nodes):,} nodes")


def _lines(found: "Prediction", probabilities: bool) -> Iterator[Sequence[Any]]:
    """The header, and then the cells of each node."""
    objective = found.given.model.objective
    form = f".{objective.digits}g"
    for part in blocks(len(found.nodes), max(_CELLS_PER_BLOCK // len(objective.names), 1)):
        table = found.table(part, probabilities)
        if part.start == 0:
            yield table.column_names
        columns = (column.to_numpy() for column in table.columns)
        cells = (
            [float(f"{one:{form}}") for one in x.tolist()] if x.dtype.kind == "f" else x.tolist()
            for x in columns
        )
        yield from zip(*cells, strict=True)
