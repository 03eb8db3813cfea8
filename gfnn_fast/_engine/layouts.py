"""Choosing how a job's edges and panels lie in memory. cpp/hop/plan.h explains the plans.

The choice depends only on the graph, the job's size and the sizes of the caches, never on the
thread count or on which plans exist already. That is why the same arguments give the same bits on
one machine. benchmarks/test_planner.py races the choice against every other layout.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from gfnn_fast import _native
from gfnn_fast._support.caches import cache_sizes

_TINY_NODES = 128  # Even the widest panel of so few nodes fits the first-level cache.
_ROW_BYTES = 128  # Of a panel whose gathers miss the cache: two lines arrive as fast as one.
# A float32 block whose width is a multiple of this fills its panels.
PANEL_COLUMNS = _ROW_BYTES // np.dtype(np.float32).itemsize

# A plan repays its building once a node's features, times the hops, have this many bytes. A gather
# of a few bytes costs as much as one of _LEAST_GATHER_BYTES.
_BYTES_THAT_REPAY_A_PLAN = 128
_LEAST_GATHER_BYTES = 16

# Each zone costs every row a visit. Zones are as small as they can be while a segment has this many
# edges on average, and tiles are given up if even the largest zones leave it fewer than the least.
_GOOD_EDGES_PER_SEGMENT = 32
_LEAST_EDGES_PER_SEGMENT = 8
# All threads read one zone at a time, so it may lie in the cache that they share. The edges and the
# sums stream through that cache too, and leave it this part.
_SHARE_OF_LAST_CACHE = 1 / 4


class Layout(NamedTuple):
    item_bytes: int
    row_bytes: int  # Of one node in a panel.
    renumbered: bool = False
    zone_nodes: int = 0  # Of a tiled plan; 0 for a plan in rows.
    mapped: bool = False  # Whether the plan and the operator's vectors lie in files.

    @property
    def panel_columns(self) -> int:
        return self.row_bytes // self.item_bytes

    def narrower(self) -> "Layout | None":
        """The same plan with panels of about half the width, which changes no bit of a result."""
        if self.row_bytes == self.item_bytes:
            return None
        return self._replace(row_bytes=_native.padded_row_bytes(self.row_bytes // 2))

    def in_files(self) -> "Layout":
        """The same panels on renumbered rows, with nothing else in memory."""
        return Layout(self.item_bytes, self.row_bytes, renumbered=True, mapped=True)

    def plain(self) -> "Layout":
        """The same panels on the edges as they stand, which needs no renumbering."""
        return Layout(self.item_bytes, self.row_bytes)


class EdgeFacts(Protocol):
    """What the choice needs to know of the edges."""

    nodes: int  # The rows.
    sources: int  # The columns.
    entries: int

    @property
    def is_local(self) -> bool: ...


def choose_layout(
    edges: EdgeFacts, item_bytes: int, columns: int, hops: int, is_product: bool = False
) -> Layout:
    """The fastest layout for a job, counting the time to build its plan.

    A job that `is_product` takes one hop of a rectangular operator. In rows it writes straight to
    its result, whereas tiles need a panel for their sums, which only long segments repay.
    """
    job_bytes = max(columns, 1) * item_bytes
    # Where gathers hit the cache anyway, the widest panels save passes over the edges.
    widest = Layout(item_bytes, _native.padded_row_bytes(min(job_bytes, _native.WIDEST_ROW_BYTES)))
    if edges.sources <= _TINY_NODES:
        return widest
    row_bytes = _native.padded_row_bytes(min(job_bytes, _ROW_BYTES))
    fits_cache = edges.sources * row_bytes <= cache_sizes().own
    if fits_cache or max(job_bytes, _LEAST_GATHER_BYTES) * hops < _BYTES_THAT_REPAY_A_PLAN:
        return Layout(item_bytes, row_bytes)
    if edges.is_local:
        return widest
    least = _GOOD_EDGES_PER_SEGMENT if is_product else _LEAST_EDGES_PER_SEGMENT
    zone_nodes = _zone_nodes(edges, row_bytes, least)
    return Layout(item_bytes, row_bytes, renumbered=True, zone_nodes=zone_nodes)


def _zone_nodes(edges: EdgeFacts, row_bytes: int, least_edges_per_segment: int) -> int:
    """The size of a tiled plan's zones, or 0 where a plan in rows is faster."""
    own, shared = cache_sizes()
    mean_degree = edges.entries / max(edges.nodes, 1)
    largest = min(max(own, _SHARE_OF_LAST_CACHE * shared) // row_bytes, _native.MOST_ZONE_NODES)
    fewest_zones = math.ceil(edges.sources / largest)
    if mean_degree / fewest_zones < least_edges_per_segment:
        return 0
    most_zones = math.ceil(edges.sources * row_bytes / own)  # Smaller zones would be no nearer.
    zones = max(min(int(mean_degree / _GOOD_EDGES_PER_SEGMENT), most_zones), fewest_zones)
    return math.ceil(edges.sources / zones)
