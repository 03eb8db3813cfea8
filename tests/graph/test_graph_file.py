from pathlib import Path

import numpy as np
import pytest

from gfnn_fast import Graph
from gfnn_fast._support.scratch import is_mapped
from tests.graphs import edgeless
from tests.oracles import random_graph

STORED = Path(__file__).parents[1] / "stored" / "version-1.graph"


@pytest.mark.parametrize(
    "graph",
    [
        random_graph(50, 99, 0),
        random_graph(50, 99, 0, weighted=True),
        edgeless(0),
        edgeless(3),
        Graph.from_edges([0], [1], node_ids=[2**60 + 1, -5]),
    ],
)
def test_round_trip(tmp_path, graph):
    graph.save(tmp_path / "g.graph")
    opened = Graph.open(tmp_path / "g.graph")
    assert is_mapped(opened.indices)
    opened.save(tmp_path / "g.graph")
    np.testing.assert_array_equal(opened.to_scipy().toarray(), graph.to_scipy().toarray())
    assert opened.node_ids.tolist() == graph.node_ids.tolist()


def test_version_1_opens():
    graph = Graph.open(STORED)
    assert graph.node_ids.tolist() == ["a", "007", "é", "lone"]
    assert graph.degrees.tolist() == [0.5, 2.5, 5, 0]


def test_every_flipped_byte_and_every_cut_is_noticed(tmp_path):
    whole, path = STORED.read_bytes(), tmp_path / "g.graph"
    for place in range(len(whole)):
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for damaged in flipped, whole[:place]:
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"damaged|not written by|upgrade"):
                Graph.open(path)
