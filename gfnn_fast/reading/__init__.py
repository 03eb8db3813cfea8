"""Plain values that say how data is to be read, and how it was. The readers are in `datasets`."""

from gfnn_fast.reading.encoding import Column, Encoding
from gfnn_fast.reading.options import Options, flag
from gfnn_fast.reading.record import Reading

__all__ = ["Column", "Encoding", "Options", "Reading", "flag"]
