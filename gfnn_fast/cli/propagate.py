"""`gfnn propagate`: filter a data set's features into `.npy` files."""

from pathlib import Path
from typing import Annotated

import typer

import gfnn_fast as gf
from gfnn_fast.cli.options import Source, load_data, reads_data
from gfnn_fast.cli.outputs import write_ids
from gfnn_fast.laplacian import Norm

NormOption = Annotated[Norm, typer.Option(help="Normalisation of the Laplacian.")]
GammaOption = Annotated[float, typer.Option(help="Weight of the loop added to every node.")]
ThreadsOption = Annotated[int | None, typer.Option(help="By default, all that are available.")]


@reads_data
def propagate(
    source: Source,
    output: Annotated[
        list[Path], typer.Option("--output", "-o", help="A .npy file for each filter.")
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
    memory: Annotated[
        str | None, typer.Option(help="Bound on working memory, such as 2GB.")
    ] = None,
    threads: ThreadsOption = None,
) -> None:
    """Filter the features once and save them."""
    chosen = [gf.filters.parse(text) for text in filters]
    if len(output) != len(chosen):
        raise ValueError(f"give one -o FILE for each of the {len(chosen)} filters")
    data = load_data(source, need_labels=False)
    results = gf.propagate(
        data.graph,
        data.features,
        chosen,
        norm,
        gamma,
        out=output,
        memory=memory,
        threads=threads,
        progress=True,
    )
    for each, path, result in zip(chosen, output, results, strict=True):
        write_ids(data.graph, path)
        print(f"{path}: {each}, {result.shape[0]:,} x {result.shape[1]:,} {result.dtype}")
