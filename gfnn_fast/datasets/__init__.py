"""Data sets: readers for published layouts and users' tables, generators and downloads."""

from gfnn_fast.datasets.dataset import Dataset
from gfnn_fast.datasets.encoding import Encoding
from gfnn_fast.datasets.splits import Split, stratified_split

__all__ = ["Dataset", "Encoding", "Split", "stratified_split"]
