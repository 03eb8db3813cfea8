"""`gfnn build`: from an edge list of any size to a graph file."""

from pathlib import Path
from typing import Annotated

import typer

from gfnn_fast._support.resources import format_size
from gfnn_fast.cli.memory import Bound, MemoryOption
from gfnn_fast.cli.options import Source, reads_data, report_graph
from gfnn_fast.cli.outputs import refuse_standard_output


@reads_data
def build(
    source: Source,
    output: Annotated[Path, typer.Option("--output", "-o", help="The NAME.graph file to write.")],
    memory: MemoryOption = None,
) -> None:
    """Sort an edge list of any size, or a folder of its parts, into a graph file."""
    from gfnn_fast.datasets import build_graph

    refuse_standard_output(output)
    keywords = source.keywords()
    with Bound(memory).step() as working:
        graph = build_graph(source.location, output, memory=working, progress=True, **keywords)
    report_graph(source.name, graph, [])
    size = format_size(output.stat().st_size)
    print(f"{output}: {graph.num_nodes:,} nodes, {graph.num_edges:,} edges, {size}")
