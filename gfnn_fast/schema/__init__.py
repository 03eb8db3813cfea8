"""Plain values that say how files are read. The readers themselves are in `io`."""

from gfnn_fast.schema.encoding import LEAST_NODES, Column, Encoding
from gfnn_fast.schema.options import SPLITTING_OPTIONS, Options, flag, named, spelled
from gfnn_fast.schema.schema import Schema
from gfnn_fast.schema.tables import EdgeValues, Layout, TableSchema

__all__ = [
    "LEAST_NODES",
    "SPLITTING_OPTIONS",
    "Column",
    "EdgeValues",
    "Encoding",
    "Layout",
    "Options",
    "Schema",
    "TableSchema",
    "flag",
    "named",
    "spelled",
]
