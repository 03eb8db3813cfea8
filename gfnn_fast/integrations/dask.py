"""Zarr stores in and out, for the lazy arrays that `propagate` takes and returns."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import distributed
import scipy.sparse as sp
import zarr
from dask.callbacks import Callback

from gfnn_fast._engine.layouts import PANEL_COLUMNS
from gfnn_fast._support.features import is_sparse
from gfnn_fast._support.files import partial_folder
from gfnn_fast._support.progress import Progress, portion, reporting

_BLOCK_COLUMNS = 2 * PANEL_COLUMNS
_STORED_CELLS = 1 << 22  # In one chunk of a store.


def read_zarr(path: str | os.PathLike[str]) -> Any:
    """Open a Zarr store as a lazy array.

    Args:
        path: The store. Every worker must see it at the same path.
    """
    return da.from_zarr(zarr.open_array(Path(path).resolve(), mode="r"))


def by_columns(features: Any) -> Any:
    """Make a lazy array whose blocks hold whole columns, as `propagate` wants them.

    Args:
        features: A NumPy array, which may be mapped, or a SciPy sparse matrix.
    """
    source = sp.csc_array(features) if is_sparse(features) else features
    # Views, since dask.array.from_array would copy a mapped file into memory.
    starts = range(0, max(source.shape[1], 1), _BLOCK_COLUMNS)
    blocks = [source[:, first : first + _BLOCK_COLUMNS] for first in starts]
    return da.hstack(
        [da.from_delayed(dask.delayed(b, traverse=False), b.shape, b.dtype) for b in blocks]
    )


def write_zarr(
    arrays: Sequence[Any],
    paths: Sequence[str | os.PathLike[str]],
    scheduler: str | None = None,
    *,
    progress: Progress = False,
) -> None:
    """Compute lazy matrices together, and store each under its name only when it is complete.

    Args:
        arrays: A list of Dask arrays with two axes.
        paths: The store to write for each.
        scheduler: The address of a Dask cluster. Without it, Dask's current scheduler runs the
            tasks.
        progress: True for a bar on standard error, or a function that takes the fraction done.
    """
    if isinstance(arrays, da.Array) or any(array.ndim != 2 for array in arrays):
        raise ValueError("give a list of matrices and a list of paths; x[:, None] is one column")
    finals = [Path(path).resolve() for path in paths]
    if len(set(finals)) != len(arrays):
        raise ValueError(f"give {len(arrays)} different paths, one for each array")
    for final in finals:
        if not final.parent.is_dir():
            raise FileNotFoundError(f"cannot write {final}: its folder does not exist")
        if final.exists() and not any(
            (final / name).is_file() for name in (".zarray", "zarr.json")
        ):
            raise FileExistsError(f"{final} exists and is no Zarr array; choose another name")
        if final.exists():
            zarr.open_array(final, mode="r")  # Refuses a group, which may hold much else.
    with ExitStack() as stack:
        folders = [stack.enter_context(partial_folder(final)) for final in finals]
        even = [array.rechunk((-1, max(*array.chunks[1], 1))) for array in arrays]
        stores = [_create(folder / "new", x) for folder, x in zip(folders, even, strict=True)]
        _compute(da.store(even, stores, lock=False, compute=False), scheduler, progress)
        # Zarr reads a missing chunk as zeros, so a worker with a disk of its own must be noticed.
        if any(store.nchunks_initialized != store.nchunks for store in stores):
            raise OSError(
                f"parts of the result are missing: the workers must share {finals[0].parent}"
            )
        for folder, final in zip(folders, finals, strict=True):
            if final.exists():
                final.rename(folder / "old")
            (folder / "new").rename(final)


def _compute(job: Any, scheduler: str | None, progress: Progress) -> None:
    with reporting(progress, "Writing") as advance, portion(advance, 1) as report:
        if scheduler is not None:
            with distributed.Client(scheduler) as client:
                futures = distributed.futures_of(client.persist(job))
                for done, future in enumerate(distributed.as_completed(futures), 1):
                    future.result()  # This raises a task's error.
                    report(done / len(futures))
            return

        def after_task(key: Any, result: Any, tasks: Any, state: Any, worker: Any) -> None:
            left = sum(len(state[stage]) for stage in ("ready", "waiting", "running"))
            report(len(state["finished"]) / (len(state["finished"]) + left))

        # A callback sees every computation in the process, so there is none unless it is wanted.
        with Callback(posttask=after_task) if progress else nullcontext():
            dask.compute(job)


def _create(path: Path, array: Any) -> Any:
    width = max(array.chunks[1][0], 1)
    return zarr.create_array(
        path,
        shape=array.shape,
        dtype=array.dtype,
        chunks=(max(1, min(len(array), _STORED_CELLS // width)), width),
        config={"write_empty_chunks": True},
    )
