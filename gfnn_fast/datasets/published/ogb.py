"""The node property layouts of the Open Graph Benchmark: compressed CSV files, or one .npz file.

An array that is too large for the memory is streamed into a scratch file, and so is the graph.
"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from gfnn_fast._support.files import temporary_folder
from gfnn_fast._support.resources import ALWAYS_FREE, available_memory
from gfnn_fast._support.scratch import is_too_large, spooled
from gfnn_fast.data import Dataset, Split
from gfnn_fast.data.labels import has_fractions, label_array
from gfnn_fast.datasets.published.job import Job
from gfnn_fast.datasets.published.pickles import read_saved_arrays
from gfnn_fast.graph import Graph
from gfnn_fast.graph.on_disk import SHARES, Room
from gfnn_fast.io.errors import DataError, reading, require
from gfnn_fast.io.files.arrays import Npz
from gfnn_fast.io.files.content import text_blocks
from gfnn_fast.io.files.limits import check_declared
from gfnn_fast.io.formats.sizes import reading_bytes
from gfnn_fast.io.read.links import Pairs
from gfnn_fast.schema import spelled
from gfnn_fast.schema.tables import TEXT

ARRAYS, EDGES, FEATURES = "raw/data.npz", "raw/edge.csv.gz", "raw/node-feat.csv.gz"

_SIZES = "raw/num-node-list.csv.gz"
_PARTS = ("train", "valid", "test")
_BYTES_PER_EDGE = 41  # Two 64-bit ends, and the 25 bytes that building in memory takes.
_BYTES_PER_LABEL = 8
_BLOCK_BYTES = 1 << 22


def graph(job: Job) -> Graph:
    nodes = _node_count(folder := job.path)
    if job.built is not None:
        if job.built.num_nodes != nodes or job.built.has_own_ids:
            raise DataError(
                f"the graph file does not have the {nodes:,} nodes of {folder}; "
                f"make it with gfnn build {folder} -o NAME.graph"
            )
        return job.built
    if (path := folder / ARRAYS).exists():
        archive = Npz(path)
        shape = archive.shape("edge_index")
        if len(shape) != 2 or shape[0] != 2:
            raise DataError(f"{path}: 'edge_index' must have two rows, not the shape {shape}")
        room = _room_for(_BYTES_PER_EDGE * shape[1], job)
        ends = archive.mapped("edge_index", room.folder) if room else archive["edge_index"]
    else:
        require(path := folder / EDGES)
        room = _room_for(reading_bytes(path, TEXT), job)
        ends = _matrix(path, np.int32, room and room.folder).T
        if len(ends) != 2:
            raise DataError(f"{path} must have two columns, not {len(ends)}")
    if room:
        room.advance(SHARES.reading)
    check_declared(
        path if path.suffix == ".npz" else folder / _SIZES, nodes, "nodes", ends.shape[1]
    )
    return job.graph_of_pairs(path, Pairs(ends[0], ends[1]), nodes, room=room)


def dataset(job: Job) -> Dataset:
    is_binary = ((folder := job.path) / ARRAYS).exists()
    require(label_path := folder / ("raw/node-label.npz" if is_binary else "raw/node-label.csv.gz"))
    # The features come last, since unpacking them may take long.
    splits = [_split(one) for one in sorted(folder.glob("split/*")) if one.is_dir()]
    whole = graph(job)
    if is_binary:  # Labels that are nearly all NaN shrink more than the limit on inflation allows.
        labels = Npz(label_path, vouched=_BYTES_PER_LABEL * whole.num_nodes)["node_label"]
    else:
        labels = _matrix(label_path, np.float32)
    labels = label_array(labels, whole.num_nodes)
    if labels.dtype.kind == "f" and not has_fractions(labels):
        labels[np.isnan(labels)] = -1
    features = _features(folder, job.budget.memory)
    if features is None:
        features = np.empty((whole.num_nodes, 0), np.float32)
        job.notes.append("the nodes have no features, and those of the edges are not read")
    return Dataset(whole, features, labels, splits, draws_split=job.draws_split)


def _node_count(folder: Path) -> int:
    if (folder / ARRAYS).exists():
        sizes = Npz(folder / ARRAYS)["num_nodes_list"]
    else:
        sizes = _matrix(folder / _SIZES, np.int64)
    if sizes.size != 1:
        raise DataError(f"{folder} is not one graph; only OGB's node property layout is read")
    return int(sizes.item())


def _room_for(size: int, job: Job) -> Room | None:
    """Where to sort the edges, unless they can be read whole in this many bytes."""
    memory, room, *_ = job.budget
    if room is not None:
        return room if size > room.memory // 2 else None
    if size <= ALWAYS_FREE or size <= min(memory or size, available_memory()):
        return None
    job.notes.append(
        f"sorted the edges through the disk; to do that only once, run gfnn build {job.path} "
        f"-o NAME.graph, and add {spelled(edges='NAME.graph')} here"
    )
    return Room.within(memory)


def _features(folder: Path, memory: int | None) -> NDArray[Any] | None:
    if (folder / ARRAYS).exists():
        archive = Npz(folder / ARRAYS)
        return archive.within("node_feat", memory) if "node_feat" in archive else None
    path = folder / FEATURES
    # A set that describes its edges, as ogbn-proteins does, may have nothing for its nodes.
    if not path.exists() and (folder / "raw/edge-feat.csv.gz").exists():
        return None
    require(path)
    is_large = is_too_large(reading_bytes(path, TEXT) // 2, memory)
    return _matrix(path, np.float32, temporary_folder() if is_large else None)


def _split(folder: Path) -> Split:
    """OGB's writer saves one torch file, and the published sets have three CSV files."""
    if (path := folder / "split_dict.pt").exists():
        stored = read_saved_arrays(path)
        with reading(path, TypeError):
            return Split(*(stored[part] for part in _PARTS))
    return Split(*(_matrix(folder / f"{part}.csv.gz", np.int64)[:, 0] for part in _PARTS))


def _matrix(path: Path, dtype: Any, scratch: Path | None = None) -> NDArray[Any]:
    """A compressed, headerless CSV file of numbers, in memory or in a scratch folder."""
    with reading(path):
        parts = _blocks(path, dtype)
        if (first := next(parts, None)) is None:
            raise ValueError("it is empty")
        if scratch is None:
            return np.concatenate([first, *parts])
        return spooled(scratch, dtype, chain([first], parts)).reshape(-1, first.shape[1])


def _blocks(path: Path, dtype: Any) -> Iterator[NDArray[Any]]:
    names: list[str] = []
    for block, _ in text_blocks(path, "utf-8", _BLOCK_BYTES):
        names = names or [str(n) for n in range(block.partition(b"\n")[0].count(b",") + 1)]
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(block) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.from_numpy_dtype(dtype)),
                null_values=[""] if dtype == np.float32 else [],
            ),
        )
        yield np.column_stack([np.asarray(cells) for cells in table.columns])
