"""The layouts that are delimited text: Geom-GCN and LINQS."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gfnn_fast.data import Dataset, Split
from gfnn_fast.data.splits import PARTS
from gfnn_fast.datasets.arrays import Npz
from gfnn_fast.datasets.files import (
    DataError,
    check_declared,
    read_text,
    reading,
    require,
)
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables.alignment import aligned_table
from gfnn_fast.datasets.tables.edges import EdgeList, Side
from gfnn_fast.datasets.tables.ids import number_nodes, read_ids
from gfnn_fast.datasets.tables.join import join
from gfnn_fast.datasets.tables.labels import read_labels
from gfnn_fast.datasets.tables.nodes import Part, with_id_column
from gfnn_fast.datasets.tables.numbers import require_numbers
from gfnn_fast.datasets.tables.table import Table
from gfnn_fast.datasets.tables.text import read_delimited
from gfnn_fast.graph import Graph
from gfnn_fast.graph.ids import IdIndex

GEOM_EDGES = "out1_graph_edges.txt"
GEOM_NODES = "out1_node_feature_label.txt"


def _joined(
    edge_path: Path, node_path: Path, headed: bool, reader: Reader, target_first: bool = False
) -> tuple[Graph, Table]:
    """The graph in the order of the node file, if there is one, and that file's columns."""

    def read(path: Path) -> Table:
        table = read_delimited(str(path), read_text(path, "utf-8"), reader)
        if table.titles or len(table.columns) < 2:
            raise DataError(f"{path} is truncated or damaged: its rows are not of one length")
        return table.below(headed, table.rows(0, 1)[0] if headed else None)

    links = read(edge_path)
    ids, (sources, targets) = number_nodes(
        *(read_ids(links, reader.options, name) for name in links.names[:2])
    )
    if target_first:
        sources, targets = targets, sources
    edges, parts = EdgeList(str(edge_path), [Side("", ids)], sources, targets, None), []
    if node_path.exists():
        table = read(node_path)
        part = Part("nodes", table.source, table)
        parts.append(with_id_column(part, table, table.names[0], IdIndex(ids), reader))
    graph, parts = join(edges, parts, False, reader)
    return graph, aligned_table(parts, graph, reader)


def geom_gcn_graph(folder: Path, stem: str, reader: Reader) -> Graph:
    return _joined(folder / GEOM_EDGES, folder / GEOM_NODES, True, reader)[0]


def geom_gcn(folder: Path, stem: str, reader: Reader) -> Dataset:
    require(folder / GEOM_EDGES, node_path := folder / GEOM_NODES)
    graph, table = _joined(folder / GEOM_EDGES, node_path, True, reader)
    with reading(node_path):
        _, feature_name, label_name = table.names
        lists = pc.split_pattern(table.text(feature_name), ",")
        values = np.asarray(pc.cast(pc.list_flatten(lists), pa.float32()))
        if "feature_amount" in feature_name:  # Actor lists the places of its ones
            width = int(values.max()) + 1
            check_declared(node_path, width * len(table) // 64, "feature blocks", values.size)
            features = np.zeros((len(table), width), np.float32)
            features[np.asarray(pc.list_parent_indices(lists)), values.astype(np.uint32)] = 1
        elif len(pc.unique(pc.list_value_length(lists))) == 1:
            features = values.reshape(len(table), -1).copy()
        else:
            raise ValueError("its feature lists differ in length")
    splits = []
    for path in sorted(folder.glob("*_split_*.npz"), key=lambda one: (len(one.name), one.name)):
        archive = Npz(path)
        with reading(path):  # the masks are indexed by id, which need not be the row
            splits.append(Split(*(archive[f"{p}_mask"][graph.node_ids] != 0 for p in PARTS)))
    labels, classes = read_labels(replace(table, is_array=True), [label_name], reader)
    return Dataset(graph, features, labels, splits, classes, draws_split=reader.draws_split)


def _linqs_parts(folder: Path, stem: str, reader: Reader) -> tuple[Graph, Table]:
    # The published Citeseer cites 15 papers that it does not describe.
    reader.choose(unknown_nodes=reader.options.unknown_nodes or "drop")
    # A line names the cited paper first, and its edge runs from the citing one.
    files = folder / f"{stem}.cites", folder / f"{stem}.content"
    return _joined(*files, False, reader, target_first=True)


def linqs_graph(folder: Path, stem: str, reader: Reader) -> Graph:
    return _linqs_parts(folder, stem, reader)[0]


def linqs(folder: Path, stem: str, reader: Reader) -> Dataset:
    require(folder / f"{stem}.cites", folder / f"{stem}.content")
    graph, table = _linqs_parts(folder, stem, reader)
    _, *words, label_name = table.names
    features = np.empty((len(table), len(words)), np.float32)
    for number, name in enumerate(words):
        features[:, number] = require_numbers(table, name, "the word columns must hold numbers")
    labels, classes = read_labels(table, [label_name], reader)
    np.nan_to_num(features, copy=False)
    return Dataset(graph, features, labels, (), classes, draws_split=reader.draws_split)
