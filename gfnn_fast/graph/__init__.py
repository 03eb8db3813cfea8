"""The graph: building, validating and storing it, and cutting parts from it."""

from gfnn_fast.graph.building import Cleaning, Merge, SelfLoops
from gfnn_fast.graph.graph import Graph, check_graph

__all__ = ["Cleaning", "Graph", "Merge", "SelfLoops", "check_graph"]
