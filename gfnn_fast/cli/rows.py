"""`--rows`: the nodes that a command gives results for."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import gfnn_fast as gf

LABELLED_ROWS = ("labelled", "train", "val", "test")
RowsOption = Annotated[
    str | None,
    typer.Option(
        help="Keep these: labelled, unlabelled, train, val, test, or the ids in a .npy file."
    ),
]


def rows_named(rows: str | None, graph: "gf.Graph", data: "gf.Dataset | None") -> Any:
    """Positions, or None for all."""
    from gfnn_fast.datasets.arrays import map_npy

    if rows is None:
        return None
    if rows.endswith(".npy"):
        return graph.index_of(map_npy(Path(rows)).ravel())
    if rows == "unlabelled" and data is not None:
        return np.flatnonzero(~data.labelled)
    if rows not in LABELLED_ROWS or data is None:
        words = "" if data is None else f"unlabelled, {', '.join(LABELLED_ROWS)} or "
        raise ValueError(f"--rows takes {words}a .npy file of ids, not {rows!r}")
    if rows != "labelled" and not data.splits:
        raise ValueError(
            f"{data.name} has no split, so it has no {rows} rows; pass --rows labelled"
        )
    return np.flatnonzero(data.labelled) if rows == "labelled" else getattr(data.splits[0], rows)
