"""Reading version 1 of the graph file: a fixed header, and one undirected graph."""

import json
import struct
import zlib

import numpy as np
from numpy.typing import NDArray

from gfnn_fast.graph.adjacency import MAX_NODES, Adjacency, checked_rows, find_flaw

# Magic, version, CRC-32 of the body, then counts of nodes, entries, weights and bytes of ids.
_HEADER = struct.Struct("<8sIIQQQQ")


def parse(content: NDArray[np.uint8]) -> tuple[Adjacency, list[int | str] | None]:
    if content.size < _HEADER.size:
        raise ValueError("its header is cut short")
    header, body = np.split(content, [_HEADER.size])
    _, _, checksum, nodes, entries, weights, id_bytes = _HEADER.unpack(header.tobytes())
    sizes = [8 * (nodes + 1), 8 * weights, 4 * entries, id_bytes]
    if sum(sizes) != body.size or weights not in (0, entries) or nodes > MAX_NODES:
        raise ValueError("its length does not match its header")
    if zlib.crc32(body.data) != checksum:
        raise ValueError("its checksum is wrong")
    starts, values, columns, names = np.split(body, np.cumsum(sizes[:-1]))
    indptr, indices = checked_rows(starts.view(np.int64), columns.view(np.int32), nodes)
    stored = values.view(np.float64)
    adjacency = Adjacency(indptr, indices, stored if weights else None)
    if weights and not 0 < stored.min() <= stored.max() < np.inf:
        raise ValueError("a weight is not positive and finite")
    if indices.size != entries or find_flaw(adjacency) is not None:
        raise ValueError("its edges are not symmetric and in order")
    return adjacency, json.loads(names.tobytes()) if id_bytes else None
