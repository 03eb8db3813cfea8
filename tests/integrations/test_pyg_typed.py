import numpy as np
import pytest
import torch
from torch_geometric.data import HeteroData
from torch_geometric.nn import SimpleConv
from torch_geometric.transforms import ToUndirected

import gfnn_fast as gf
from gfnn_fast.integrations.pyg import from_pyg, graph_from_pyg

BY, CITES = ("paper", "by", "author"), ("paper", "cites", "paper")


def library():
    generator, data = torch.Generator().manual_seed(0), HeteroData()
    data["venue"].num_nodes = 2  # No relation names it.
    data["author"].x = torch.randn(5, 2, generator=generator)
    data["paper"].x = torch.randn(7, 3, generator=generator)
    data["paper"].y = torch.arange(7) % 2
    data["paper"].train_mask, data["paper"].test_idx = torch.arange(7) < 4, torch.tensor([6])
    data[BY].edge_index = torch.tensor([[0, 0, 1, 1, 1, 5], [0, 3, 3, 2, 2, 0]])
    data[CITES].edge_index = torch.tensor([[0, 1, 6], [1, 2, 1]])
    return data


def test_types_features_labels_and_masks_line_up_with_pygs_own_merge():
    theirs = library()
    data = from_pyg(theirs)
    assert data.graph.node_types == tuple(theirs.node_types)
    assert data.graph.relations == (BY, CITES)
    ends = theirs.to_homogeneous(node_attrs=[]).edge_index.numpy()
    assert {*zip(*data.graph.to_scipy().nonzero(), strict=True)} == {
        *map(tuple, np.hstack([ends, ends[::-1]]).T)
    }
    expected = torch.block_diag(torch.empty(2, 0), theirs["author"].x, theirs["paper"].x)
    assert np.array_equal(data.features, expected)
    assert data.labels.tolist() == [-1] * 7 + [0, 1, 0, 1, 0, 1, 0]
    assert (data.splits[0].train.tolist(), data.splits[0].test.tolist()) == ([7, 8, 9, 10], [13])


@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_order_in_which_types_were_added_moves_no_column(is_sparse):
    first, second = library(), HeteroData()
    first["paper"].x = first["paper"].x.to_sparse() if is_sparse else first["paper"].x
    for key in (*first.node_types[::-1], *first.edge_types):
        second[key].update(first[key])
    first, second = from_pyg(first), from_pyg(second)
    rows = second.graph.index_of(first.graph.node_ids)
    assert rows[0] == 12
    assert not (first.features != second.features[rows]).sum()


def test_a_step_is_pygs_mean_of_the_messages():
    data = ToUndirected()(library())
    graph = graph_from_pyg(data)
    for relation in data.edge_types:
        x, others = data[relation[0]].x, data[relation[2]].x
        expected = SimpleConv("mean")(
            (x, None), data[relation].edge_index, size=(len(x), len(others))
        )
        np.testing.assert_allclose(gf.propagate_along(graph, x, [relation]), expected, atol=1e-6)


def test_sparse_features_stay_sparse_and_weights_apply():
    data = library()
    data["paper"].x, data[CITES].edge_weight = (
        data["paper"].x.to_sparse(),
        torch.tensor([1, 2, 3.0]),
    )
    ours = from_pyg(data)
    assert ours.features.nnz == 31
    assert ours.graph.to_scipy(CITES)[6, 1] == 3


def test_the_labelled_type_is_asked_for_if_there_are_several():
    data = library()
    data["author"].y = torch.linspace(0.5, 2.5, 5)
    with pytest.raises(ValueError, match="each have a y; choose one with label="):
        from_pyg(data)
    assert np.flatnonzero(from_pyg(data, label="author").labelled).tolist() == [2, 3, 4, 5, 6]
    with pytest.raises(ValueError, match="a node type that has a y"):
        from_pyg(data, label="venue")


def test_an_end_beyond_its_type_is_refused():
    data = library()
    data[BY].edge_index[1, 0] = 5
    with pytest.raises(ValueError, match=r"edge_index of .*'by'"):
        graph_from_pyg(data)
