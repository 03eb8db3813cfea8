"""What readers produce and models consume: a graph with its features, labels and splits."""

from gfnn_fast.data.dataset import Dataset, Features
from gfnn_fast.data.splits import Split, stratified_split

__all__ = ["Dataset", "Features", "Split", "stratified_split"]
