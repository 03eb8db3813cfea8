"""`gfnn spectrum`: eigenpairs of a graph's Laplacian."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

import gfnn_fast as gf
from gfnn_fast._support.files import atomic_path
from gfnn_fast.cli.options import (
    GammaOption,
    NormOption,
    Source,
    ThreadsOption,
    load_graph,
    reads_data,
)
from gfnn_fast.cli.outputs import STANDARD_OUTPUT, check_array_output, write_ids


@reads_data
def spectrum(
    source: Source,
    k: Annotated[int, typer.Option("-k", help="How many eigenpairs.")] = 32,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help=".npz for values, vectors and residuals.")
    ] = None,
    which: Annotated[Literal["low", "high"], typer.Option(help="End of the spectrum.")] = "low",
    skip_null: Annotated[bool, typer.Option("--skip-null", help="Leave out eigenvalue 0.")] = False,
    norm: NormOption = "rw",
    gamma: GammaOption = 1.0,
    tol: Annotated[float, typer.Option(help="Bound on each residual.")] = 1e-6,
    seed: Annotated[int, typer.Option(help="Seed of the first vectors.")] = 0,
    max_iterations: Annotated[int, typer.Option(help="Solver steps for each search.")] = 5000,
    threads: ThreadsOption = None,
) -> None:
    """Print the lowest or highest eigenvalues, and save their vectors."""
    output = None if output == STANDARD_OUTPUT else output  # The values go there in any case.
    if output is not None:
        check_array_output(output, source)
        if output.suffix != ".npz":
            raise ValueError(f"cannot write {output}: name the result NAME.npz")
    graph = load_graph(source)
    found = gf.eigenpairs(
        graph,
        k,
        which,
        norm,
        gamma,
        tol,
        seed,
        skip_null=skip_null,
        max_iterations=max_iterations,
        threads=threads,
        progress=True,
    )
    if output is not None:
        with atomic_path(output) as temporary, open(temporary, "wb") as file:
            np.savez(file, values=found.values, vectors=found.vectors, residuals=found.residuals)
        write_ids(graph, output, found.vectors)
    print("eigenvalue    residual")
    for value, residual in zip(found.values, found.residuals, strict=True):
        print(f"{value:<13.8g} {residual:.1e}")
