"""The summaries of a node's edges equal what pandas finds by grouping them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gfnn_fast as gf
from gfnn_fast import filters
from gfnn_fast.features import edge_summaries
from gfnn_fast.features.bank import around, fill_bank
from gfnn_fast.features.edge_summaries import (
    EdgeCategories,
    EdgeCounts,
    EdgeNumbers,
    summaries,
    weight_summary,
)
from gfnn_fast.features.source import Channel, Hop
from gfnn_fast.graph.edge_table import EdgeColumn, EdgeTable
from gfnn_fast.graph.graph import from_contents
from gfnn_fast.graph.typed import from_table
from gfnn_fast.graph.types import Types
from tests.learning import cases

RELATIONS = (("node", "pays", "node"), ("node", "rates", "node"))
ENDS = {("in",): ["target"], ("out",): ["source"], ("in", "out"): ["target", "source"]}
WAYS = ("card", "cash", "gift")


def listed(seed, nodes=30, rows=70):
    """A graph, and a frame of the rows that it was made from. Pairs repeat and cells are empty."""
    rng = np.random.default_rng(seed)
    sources = rng.integers(nodes, size=rows, dtype=np.int32)
    frame = pd.DataFrame(
        {
            "relation": np.arange(rows) >= rows // 3,
            "source": sources,
            "target": (sources + rng.integers(1, 4, rows, np.int32)) % nodes,
            "weight": rng.lognormal(size=rows),
            "amount": np.where(rng.random(rows) < 0.2, np.nan, 50 * rng.standard_normal(rows)),
            "day": rng.uniform(19000, 19400, rows),
            "way": np.where(rng.random(rows) < 0.2, np.nan, rng.integers(3, size=rows)),
        }
    )
    columns = (
        EdgeColumn("amount", frame.amount.to_numpy()),
        EdgeColumn.of_dates("day", frame.day.to_numpy()),
        EdgeColumn("way", frame.way.to_numpy(), WAYS),
    )
    ends = (frame[name].to_numpy() for name in ("source", "target", "weight"))
    table = EdgeTable(np.array([0, rows // 3, rows]), *ends, "sum", columns)
    types = Types(relations=RELATIONS, table=table)
    return from_contents(from_table(types, nodes, None, "drop", directed=True)), frame


def at_ends(frame, relation, ends):
    frame = frame if relation is None else frame[frame.relation == RELATIONS.index(relation)]
    return pd.concat([frame.assign(node=frame[name]) for name in ENDS[ends]])


def expected_numbers(nodes, values, usual, unit):
    grouped = values.groupby(nodes).agg(["count", "sum", "mean", "min", "max"])
    grouped = grouped[grouped["count"] > 0]
    centred = (grouped[["mean", "min", "max"]] - usual) / unit
    parts = np.log1p(grouped["count"]), np.arcsinh(grouped["sum"] / (abs(usual) + unit))
    return pd.concat([*parts, np.arcsinh(centred)], axis=1).reindex(range(30), fill_value=0)


places = given(st.integers(0, 99), st.sampled_from([None, *RELATIONS]), st.sampled_from([*ENDS]))


@places
def test_numbers_and_ages_match_a_grouped_table(seed, relation, ends):
    graph, frame = listed(seed)
    rows = at_ends(frame.assign(day=frame.day.max() - frame.day), relation, ends)
    for name in ("amount", "day"):
        found = EdgeNumbers(relation, ends, name, -3.0, 7.0).signal(cases.scene(graph), "in")
        np.testing.assert_allclose(found, expected_numbers(rows.node, rows[name], -3, 7), atol=1e-5)


@places
def test_categories_are_counted_by_name_and_the_rest_together(seed, relation, ends):
    graph, frame = listed(seed)
    rows = at_ends(frame, relation, ends)
    counts = pd.crosstab(rows.node.to_numpy(), rows.way.to_numpy())
    counts = counts.reindex(index=range(30), columns=range(3), fill_value=0)
    counts = np.column_stack([counts[2], np.zeros(30), counts[0] + counts[1]])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    found = EdgeCategories(relation, ends, "way", ("gift", "loan")).signal(cases.scene(graph), "in")
    np.testing.assert_allclose(found, np.hstack([np.log1p(counts), shares]), atol=1e-6)


@places
def test_weights_and_counts_are_those_of_the_merged_repeats(seed, relation, ends):
    graph, frame = listed(seed)
    keys = ["source", "target", *["relation"] * bool(relation)]
    rows = at_ends(frame.groupby(keys, as_index=False).weight.sum(), relation, ends)
    with pytest.MonkeyPatch.context() as patch:
        whole = edge_summaries.blocks
        patch.setattr(edge_summaries, "blocks", lambda size: whole(size, 1 + seed % 9))
        weights = EdgeNumbers(relation, ends, None, 1.0, 0.5).signal(cases.scene(graph), "in")
        counts = EdgeCounts(relation, ends, None).signal(cases.scene(graph), "in")
    expected = expected_numbers(rows.node, rows.weight, 1, 0.5).to_numpy()
    np.testing.assert_allclose(weights, expected, atol=1e-5)
    np.testing.assert_allclose(counts.T, [expected[:, 0] > 0, expected[:, 0]], atol=1e-6)


@pytest.mark.parametrize("hops", [0, 1, 2])
def test_a_cut_out_has_the_summaries_of_the_whole_graph(hops):
    whole = cases.scene(listed(3, 400, 900)[0].undirected("sum"))
    sources = [
        source
        for relation in (None, *RELATIONS)
        for fit in (summaries, weight_summary)
        for source in fit(whole, relation, [("in",)])
    ]
    channels = [Channel(source, Hop(filters.low_pass(hops))) for source in sources]
    part, nodes = around(whole, np.arange(4), channels[0].reach(whole))
    assert part.graph.num_nodes < 400
    assert len(channels) == 12
    expected, found = fill_bank(whole, channels, np.arange(4)), fill_bank(part, channels, nodes)
    for channel in channels:
        np.testing.assert_allclose(found[channel], expected[channel], atol=1e-5)


@pytest.mark.parametrize(("rows", "far"), [(3, 1), (900, 1), (5000, 8), (5000, 4000)])
def test_dates_far_in_the_future_are_not_the_present(rows, far):
    days = np.append(np.linspace(19000, 19400, rows), [2_932_896] * far)  # That is 9999-12-31.
    assert EdgeColumn.of_dates("day", days).latest == 19400


@pytest.mark.parametrize(
    "rare", [[(1, 2), (3, 4)], [(7, 1), (7, 2), (7, 3)], [(1, 7), (2, 7), (3, 7)], [(1, 2)] * 9]
)
def test_no_category_or_number_of_only_two_nodes_at_an_end_is_kept(rare):
    common = pd.DataFrame({"source": range(10, 14), "target": range(20, 24), "way": "card"})
    rare = pd.DataFrame(rare, columns=["source", "target"]).assign(way="secret", amount=123.25)
    edges = pd.concat([common.assign(amount=0), rare])
    graph = gf.read_graph(edges, edge_columns=["way", "amount"])
    way, amount = summaries(cases.scene(graph), None, [("in", "out")])
    assert way.categories == ("card",)
    assert not np.isclose([amount.usual, amount.unit], 123.25).any()


def test_the_values_of_many_payers_to_one_shop_are_kept():
    edges = pd.DataFrame({"source": range(1, 31), "target": 0, "way": ["card", "cash"] * 15})
    graph = gf.read_graph(edges.assign(amount=1000 + edges.source), edge_columns=["way", "amount"])
    way, amount = summaries(cases.scene(graph), None, [("out",)])
    assert way.categories == ("card", "cash")
    assert amount.usual == pytest.approx(1015.5, abs=0.5)
