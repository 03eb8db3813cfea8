"""A seeded stand-in for ogbn-papers100M, written to disk in pieces, at any scale.

It has that set's mean degree, share of labels, classes and columns, and no real data. Each paper
cites a log-normal number of others, mostly of its own class, and picks them by a power law, so a
few are cited very often. Ids are shuffled, and the labelled papers lie anywhere. Results on it are
timings, never accuracies of the real data set.
"""

import gzip
import math
import os
import struct
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gfnn_fast._support.arguments import real_number, whole_number
from gfnn_fast._support.files import atomic_file, require_disk
from gfnn_fast._support.scratch import blocks

NODES, EDGES, COLUMNS, CLASSES = 111_059_956, 1_615_685_872, 128, 172
SPLIT = {"train": 1_207_179, "valid": 125_265, "test": 214_338}

_HOMOPHILY = 0.65  # That of ogbn-arxiv, whose papers are the labelled ones.
_SPREAD = 1.1  # The deviation of the logarithm of a paper's citations.
_SKEW = 3  # The paper of rank r in its class is cited in proportion to r^(1 / _SKEW - 1).
_SIGNAL = 0.1  # The deviation of the class means, under noise of deviation 1.
_NODES_PER_PIECE = 1 << 16
_ALIGNMENT = 64
_LOCAL_HEADER_BYTES = 30 + 20  # Of a zip member, with its 64-bit sizes but without its name.
_PADDING_FIELD = 0xD935  # The kind of extra field that Android's zipalign pads with.


def write(
    folder: str | os.PathLike[str],
    scale: float = 1.0,
    *,
    seed: int = 0,
    columns: int = COLUMNS,
    compressed: bool = False,
) -> None:
    """Write a stand-in for ogbn-papers100M in OGB's binary layout.

    Features are float16, and the ends of edges int32. It holds about 20 bytes a node in memory.

    Args:
        folder: A new folder to write to.
        scale: The size, as a share of the real set's. At 1 it takes 41 GB.
        seed: The seed of all draws.
        columns: The number of features.
        compressed: Whether to compress the arrays, as the real set does.
    """
    papers = _Papers(real_number(scale, "scale", positive=True), seed)
    columns, root = whole_number(columns, "columns"), Path(folder)
    require_disk([(root.parent, 8 * papers.edges + 2 * papers.nodes * columns)])
    for inner in "", "raw", "split/time":
        (root / inner).mkdir(parents=True)
    labels = np.full((papers.nodes, 1), np.nan, np.float32)
    for part, nodes in papers.split().items():
        labels[nodes, 0] = papers.classes[nodes]
        with gzip.open(root / f"split/time/{part}.csv.gz", "wt") as file:
            np.savetxt(file, nodes, "%d")
    np.savez_compressed(root / "raw/node-label.npz", node_label=labels)
    del labels

    method = zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED
    with atomic_file(root / "raw/data.npz") as raw, zipfile.ZipFile(raw, "w", method) as archive:
        ends = (piece for side in (papers.sources(), papers.targets()) for piece in side)
        _add(archive, "edge_index", (2, papers.edges), np.int32, ends)
        _add(archive, "node_feat", (papers.nodes, columns), np.float16, papers.features(columns))
        _add(archive, "num_nodes_list", (1,), np.int64, [np.array([papers.nodes])])
        _add(archive, "num_edges_list", (1,), np.int64, [np.array([papers.edges])])


class _Papers:
    """A paper's place orders it by class, and then by how often it is cited."""

    def __init__(self, scale: float, seed: int) -> None:
        self.nodes, self.edges = max(round(NODES * scale), CLASSES), round(EDGES * scale)
        self._scale, self._rng = scale, np.random.default_rng(seed)
        shares = self._rng.lognormal(0, 0.7, CLASSES)
        self._sizes = 1 + self._rng.multinomial(self.nodes - CLASSES, shares / shares.sum())
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._ids = np.arange(self.nodes, dtype=np.int32)  # By place.
        self._rng.shuffle(self._ids)
        self.classes = np.empty(self.nodes, np.uint8)  # By id.
        self.classes[self._ids] = np.repeat(np.arange(CLASSES, dtype=np.uint8), self._sizes)
        self._citations = np.empty(self.nodes, np.int32)  # By id.
        for part in blocks(self.nodes, _NODES_PER_PIECE):
            total = self.edges * part.stop // self.nodes - self.edges * part.start // self.nodes
            wishes = self._rng.lognormal(0, _SPREAD, part.stop - part.start)
            self._citations[part] = self._rng.multinomial(total, wishes / wishes.sum())

    def split(self) -> dict[str, NDArray[np.int64]]:
        sizes = [math.ceil(size * self._scale) for size in SPLIT.values()]
        chosen = self._rng.choice(self.nodes, sum(sizes), replace=False)
        return dict(zip(SPLIT, map(np.sort, np.split(chosen, np.cumsum(sizes)[:-1])), strict=True))

    def sources(self) -> Iterator[NDArray[np.int32]]:
        for part in blocks(self.nodes, _NODES_PER_PIECE):
            yield np.arange(part.start, part.stop, dtype=np.int32).repeat(self._citations[part])

    def targets(self) -> Iterator[NDArray[np.int32]]:
        for part in blocks(self.nodes, _NODES_PER_PIECE):
            classes = self.classes[part].repeat(self._citations[part])
            strays = np.flatnonzero(self._rng.random(classes.size, np.float32) > _HOMOPHILY)
            classes[strays] = self.classes[self._rng.integers(self.nodes, size=strays.size)]
            ranks = self._sizes[classes] * self._rng.random(classes.size) ** _SKEW
            yield self._ids[self._starts[classes] + ranks.astype(np.int64)]

    def features(self, columns: int) -> Iterator[NDArray[np.float32]]:
        means = _SIGNAL * self._rng.standard_normal((CLASSES, columns), np.float32)
        for part in blocks(self.nodes, _NODES_PER_PIECE // 16):
            own = means[self.classes[part]]
            yield own + self._rng.standard_normal(own.shape, np.float32)


def _add(
    archive: zipfile.ZipFile,
    name: str,
    shape: tuple[int, ...],
    dtype: DTypeLike,
    pieces: Iterable[NDArray[Any]],
) -> None:
    """Add a .npy member. It is aligned, so that an uncompressed one can be mapped where it lies."""
    member = zipfile.ZipInfo(f"{name}.npy")
    member.compress_type = archive.compression
    header = struct.Struct("<HH")
    padding = -(archive.start_dir + _LOCAL_HEADER_BYTES + len(member.filename) + header.size)
    member.extra = header.pack(_PADDING_FIELD, padding % _ALIGNMENT) + bytes(padding % _ALIGNMENT)
    with archive.open(member, "w", force_zip64=True) as file:
        about = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, about)
        for piece in pieces:
            file.write(piece.astype(dtype, copy=False).tobytes())
