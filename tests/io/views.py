"""Graphs and data sets as plain values keyed by id, which makes row order irrelevant."""

import re

import numpy as np
import pytest
import scipy.sparse as sp

from gfnn_fast.datasets import DataError


def asks(*parts):
    """Expect a refusal that has these texts, in this order."""
    return pytest.raises(DataError, match=r"(?s)" + ".*".join(map(re.escape, parts)))


def weights(graph):
    ids, upper = graph.node_ids.tolist(), sp.triu(graph.to_scipy()).tocoo()
    entries = zip(upper.row, upper.col, upper.data.tolist(), strict=True)
    return {tuple(sorted((ids[u], ids[v]))): weight for u, v, weight in entries}


def listed_rows(graph):
    """The rows of the table of edges: relation, source, target, and the value in each column."""
    table, ids = graph.types.table, graph.node_ids
    names = np.repeat([one[1] for one in graph.relations], np.diff(table.starts))
    columns = [names, ids[table.sources], ids[table.targets]]
    for one in table.columns:
        values = [None if np.isnan(x) else x for x in one.values.tolist()]
        if one.categories:
            values = [None if x is None else one.categories[int(x)] for x in values]
        columns.append(np.array(values, object))
    return list(zip(*(one.tolist() for one in columns), strict=True))


def pairs(graph):
    return set(weights(graph))


def undirected(sources, targets):
    ends = zip(np.asarray(sources).tolist(), np.asarray(targets).tolist(), strict=True)
    return {(min(u, v), max(u, v)) for u, v in ends if u != v}


def dense(features):
    return features.toarray() if sp.issparse(features) else np.asarray(features)


def rows(data):
    return dict(zip(data.graph.node_ids.tolist(), dense(data.features).tolist(), strict=True))


def classes(data):
    names = [data.class_names[label] if label >= 0 else None for label in data.labels]
    return dict(zip(data.graph.node_ids.tolist(), names, strict=True))


def parts(split):
    return [sorted(part.tolist()) for part in (split.train, split.val, split.test)]
