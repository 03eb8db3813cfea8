"""Data that is unlike a model's training data: it is refused, or it gets a caution."""

from dataclasses import replace
from itertools import islice

import numpy as np

from gfnn_fast._support.text import counted, listed
from gfnn_fast.data import Dataset
from gfnn_fast.features.edge_summaries import EdgeCategories, EdgeNumbers, EdgeSummary
from gfnn_fast.features.edge_weights import typical_weight, usual_weight, with_equal_weights
from gfnn_fast.features.known_labels import KnownLabels
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph import Graph
from gfnn_fast.graph.graph import with_types
from gfnn_fast.graph.types import written
from gfnn_fast.learning.held_out import Readable
from gfnn_fast.learning.model import Model
from gfnn_fast.learning.storage.model_file import Fitted
from gfnn_fast.schema import Schema, named, spelled

_BY_ROW = ("SIF", "Pajek")
_MOST_CAUTIONS = 3  # One changed column may show in each of many relations.
_MUTUAL_BY_CHANCE = 100  # If more edges than this all have their reverse, the direction was lost.
_MOST_WEIGHT_DRIFT = 20  # A year's sums beside a month's stay within this factor, and cents do not.
_FEWEST_TELLING_WEIGHTS = 20
# A model warns when it reads this many times the labels of its training. If the user names them,
# the bound is higher, so that all the labels of a 60/20/20 split stay below it.
_FAR_MORE_LABELS, _FAR_MORE_IF_NAMED = 1.25, 1.75


def suited(fitted: Fitted, data: Dataset) -> Dataset:
    """The data as the model can use it, or an error that says how to read it."""
    _check_direction(fitted, data.graph)
    _check_weights_were_read(fitted, data)
    data = _with_the_models_sides(fitted.model, data)
    _check_relations(fitted.model, data)
    _check_edge_columns(fitted.model, data.graph)
    graph, usual = data.graph, fitted.model.usual_weight
    if usual in (None, 1) or _counts_repeats(fitted.record) or not graph.indices.size:
        return data
    assert usual is not None
    if data.reading and data.reading.options.unweighted:
        # To a model that reads their sizes, weights of 1 would all look unusually light or heavy.
        return replace(data, graph=with_equal_weights(graph, usual))
    if graph.weights is not None:
        return data
    raise ValueError(
        f"the model was trained with weights of about {usual:g} and reads their sizes, but every "
        "weight here is 1; give the graph its weights, train a model without them, or read it "
        f"with {spelled(unweighted=True)} to take every edge as a usual one"
    )


def cautions(
    fitted: Fitted, data: Dataset, given: Array, used: KnownLabels | None, default: Readable | None
) -> list[str]:
    """What may spoil a prediction that can still be made.

    The labels of `given` may be read. They come from `default`, unless the user named them.
    """
    model, found = fitted.model, []
    if model.reads_labels and given.size:
        unseen = given[~model.objective.targets(data, given)[1]]
        if unseen.size:
            names = [data.class_names[number] for number in np.unique(data.labels[unseen])]
            found.append(
                f"the model knows the classes {listed(model.objective.names)}, so it left out "
                f"{counted(unseen.size, 'label')} of {listed(names)}"
            )
    if model.reads_labels and used is None:
        found.append("there are no labels to spread, so the model used its blend without them")
    most = _FAR_MORE_LABELS if default else _FAR_MORE_IF_NAMED
    if model.reads_labels and 0 < most * fitted.held_out.trained < given.size:
        found.append(
            f"the model reads {given.size:,} known labels, far more than the "
            f"{fitted.held_out.trained:,} of its training; in a back-test, name only those that "
            "were known at the time with known= (--known)"
        )
    if model.reads_labels and default and default.lacks_new:
        found.append(
            "the nodes may be those of training in another order, so the model cannot tell new "
            "labels from those that it held out, and reads only about half of the new ones; name "
            "the labels to read with known= (such as --known labelled)"
        )
    found += _about_edges(model, data.graph)
    graph, before = data.graph, model.usual_weight or (model.reads_edges and model.unit)
    if before and graph.weights is not None and graph.indices.size >= _FEWEST_TELLING_WEIGHTS:
        now = usual_weight(graph) if model.usual_weight else typical_weight(graph)
        if max(now / before, before / now) > _MOST_WEIGHT_DRIFT:
            found.append(
                f"a typical weight is {now:g}, but it was {before:g} in training, and the model "
                "measures weights by that; check that they are in the same unit"
            )
    return found


def _about_edges(model: Model, graph: Graph) -> list[str]:
    """The cautions about relations, and about values other than the weights of all edges."""
    table = graph.types.table
    if table is None:
        return []
    filled = {one for one, size in zip(graph.relations, np.diff(table.starts), strict=True) if size}
    empty = [written(one) for one in model.relations if one not in filled]
    found = (
        [f"the model reads the relations {listed(empty)}, which have no edge here"] if empty else []
    )
    sources = (channel.source for channel in model.scaling)
    summaries = {
        (one.relation, one.column): one
        for one in sources
        if isinstance(one, EdgeNumbers | EdgeCategories)
        and (one.relation in filled if one.relation else one.column)
    }
    unlike = filter(None, (one.caution(graph) for one in summaries.values()))
    return found + list(islice(unlike, _MOST_CAUTIONS))


def _with_the_models_sides(model: Model, data: Dataset) -> Dataset:
    """Without directions, a graph of items by users is the same as one of users by items."""
    graph, wanted = data.graph, model.relations.keys()
    turned = graph.types.reversed()
    if graph.is_directed or wanted <= {*graph.relations} or not wanted <= {*turned.relations}:
        return data
    return replace(data, graph=with_types(graph, turned))


def _check_relations(model: Model, data: Dataset) -> None:
    """Where each row names its relation, a rare one may be absent. Elsewhere a table is missing."""
    absent = [written(one) for one in model.relations if one not in data.graph.relations]
    reading = data.reading
    is_by_row = reading and (reading.options.relation_column or reading.format in _BY_ROW)
    if absent and (not is_by_row or data.graph.types.is_plain):
        own = listed(list(map(written, data.graph.relations)))
        raise ValueError(
            f"the model reads the relations {listed(absent)}, but this graph has {own}; give the "
            "edges of each under the same names, as reading with like=model.reading does"
        )


def _check_edge_columns(model: Model, graph: Graph) -> None:
    table = graph.types.table
    for name, (channel, *_) in model.edge_columns.items():
        assert isinstance(channel.source, EdgeSummary)
        if table is None or (column := table.column(name)) is None:
            raise ValueError(
                f"the model reads the edges' column {name!r}, which this graph lacks; read it with "
                f"like=model.reading, or with {spelled(edge_columns=[*model.edge_columns])}"
            )
        if column.kind != channel.source.kind and not np.isnan(column.values).all():
            raise ValueError(
                f"the edges' column {name!r} held {channel.source.kind} in training, and holds "
                f"{column.kind} here; write it as in training, and read it with like=model.reading"
            )


def _counts_repeats(reading: Schema) -> bool:
    return "sum" in (reading.options.merge, reading.opposites) and not reading.had_weights


def _needs_reversing(trained: Schema, now: Schema | None) -> bool:
    """A graph file or a graph of the user's own making may be reversed already."""
    is_as_listed = now is not None and now.direction == "directed" and now.format != "graph file"
    return trained.direction == "reversed" and is_as_listed


def _check_direction(fitted: Fitted, graph: Graph) -> None:
    if not fitted.model.reads_edges:
        return
    if not fitted.is_directed and not graph.is_symmetric:
        raise ValueError(
            "the model was trained on edges that run both ways, and this graph is directed; use "
            f"graph.undirected(), pass {spelled(directed=False)}, or train a model on the "
            "directed graph"
        )
    if _needs_reversing(fitted.record, graph.reading) and not graph.is_symmetric:
        raise ValueError(
            "the model was trained on the reverse() of the graph that was read, and this one is "
            "not reversed; use graph.reverse(), or read it with like=model.reading"
        )
    most = _MUTUAL_BY_CHANCE if graph.is_directed else 0
    if fitted.is_directed and graph.is_symmetric and graph.indices.size > most:
        raise ValueError(
            "the model was trained on a directed graph, and every edge here runs both ways; read "
            f"the directed edges with {spelled(directed=True)}, or train a model without direction"
        )


def _check_weights_were_read(fitted: Fitted, data: Dataset) -> None:
    """Refuse files that lost the weights of training, unless the user asked for that."""
    trained, now, graph = fitted.record, data.reading, data.graph
    if (
        not fitted.is_weighted
        or now is None
        or (now.weights_were_chosen and now.options.unweighted)
    ):
        return
    for relation, name in trained.weight_columns.items():
        if name and now.weight_columns.get(relation) == "":
            raise ValueError(
                f"the model was trained with the weights in column {name!r} of {relation!r}, and "
                f"this data was read without them; add them, or pass {spelled(unweighted=True)}"
            )
    if now.weights_were_chosen:
        return
    column = trained.options.weight_column
    # Counts of repeated edges do not stand in for weights that the training files gave.
    is_lost = not now.had_weights and (trained.had_weights or graph.weights is None)
    weights = f"the weights in column {column!r}" if column else "weights"
    if _counts_repeats(trained):
        weights = "the sums of repeated edges"
        is_lost = is_lost and graph.cleaning.repeats_merged > 0
    if is_lost or column in now.unused_edge_columns:
        raise ValueError(
            f"the model was trained with {weights}, and this data was read without them; read "
            f"it with like=model.reading, name its {named('weight_column')}, or pass "
            f"{spelled(unweighted=True)}"
        )
