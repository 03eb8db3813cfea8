"""The channels that tell a graph's relations apart, and those that read its edges' values."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from gfnn_fast.features.bank import fill_bank
from gfnn_fast.features.columns import Columns, Directions
from gfnn_fast.features.compression import highest, tellingness
from gfnn_fast.features.directions import Along
from gfnn_fast.features.edge_summaries import (
    EdgeCounts,
    EdgeSummary,
    End,
    summaries,
    weight_summary,
)
from gfnn_fast.features.labels import Labels
from gfnn_fast.features.path_search import Path, Search
from gfnn_fast.features.scaling import NEAR_KNEE, ColumnScaling
from gfnn_fast.features.source import Channel, Hop, Scene
from gfnn_fast.features.typed_columns import OfType
from gfnn_fast.filters import low_pass
from gfnn_fast.graph.steps import Step

Channels = tuple[Channel, ...]

_DIRECTIONS, _TELLING_COLUMNS = 128, 32
# The most columns that each group of channels may have in all, and the most paths.
_DIRECTION_BUDGET, _COLUMN_BUDGET, _LABEL_BUDGET, _EDGE_BUDGET, _MOST_PATHS = 768, 192, 192, 256, 12
_SCREENING_CELLS = 1 << 21

_OWN, _ONE_HOP = Hop(low_pass(0), "rw", 0.0), Hop(low_pass(1), "rw", 0.0)


@dataclass(frozen=True)
class Relational:
    """The groups are all empty on a plain graph. Each has its most telling channels first."""

    directions: Channels = ()  # Where each type's features point, at home and along paths.
    columns: Channels = ()  # The most telling of each type's columns, along the same paths.
    labels: Channels = ()
    edges: Channels = ()  # The counts and the values of each relation's edges at a node.

    @classmethod
    def of(cls, scene: Scene, ignored: ArrayLike, use_labels: bool) -> "Relational":
        """`scene` has the known labels. The features numbered `ignored` are not read."""
        graph, known = scene.graph, scene.labels
        assert known is not None
        if graph.types.is_plain:
            return cls()
        scalings = _scalings(scene, ignored)
        found = Search(scene, scalings, use_labels).run()
        prior = np.asarray(known.signal.mean(axis=0), np.float32)
        labels = Labels.fit(prior, len(known) / graph.num_nodes)
        carried: dict[str, list[Path]] = {}
        for path in found.of_features[:_MOST_PATHS]:
            carried.setdefault(path[0].start, []).append(path)
        homes = [name for name in sorted(scene.types_among(known.positions)) if name in scalings]
        directions = {
            name: OfType(
                Directions.fit(
                    scalings[name], scene.features, scene.rows[scene.nodes_of(name)], _DIRECTIONS
                ),
                name,
            )
            for name in (*homes, *carried)
        }
        columns = {
            name: OfType(_telling(scene, scalings[name], labels, paths), name)
            for name, paths in carried.items()
        }
        hops = {Hop.of_path(path): path[0].start for path in found.of_features[:_MOST_PATHS]}
        return cls(
            tuple(Channel(directions[name], _OWN) for name in homes)
            + _within(_DIRECTION_BUDGET, (Channel(directions[n], hop) for hop, n in hops.items())),
            _within(_COLUMN_BUDGET, (Channel(columns[name], hop) for hop, name in hops.items())),
            _within(
                _LABEL_BUDGET,
                (Channel(labels, Hop.of_path(path)) for path in found.of_labels[:_MOST_PATHS]),
            ),
            _within(_EDGE_BUDGET, (Channel(one, _OWN) for one in _edges(scene, found.last_steps))),
        )


def edge_values(scene: Scene, ways: Sequence[Along]) -> tuple[Channels, Channels]:
    """The summaries of all of a node's edges, and the means of those of its neighbours.

    A column's rows have a first and a second end even in an undirected graph. Those may mean
    something, as rater and rated do, or nothing, so the two are read apart and together.
    """
    graph = scene.graph
    apart: list[tuple[End, ...]] = [("in",), ("out",)]
    own = [one for ends in apart[: len(ways)] for one in weight_summary(scene, None, ends)]
    columns = [one for ends in apart for one in summaries(scene, None, ends)]
    together = [] if graph.is_directed else summaries(scene, None, ("in", "out"))
    near = (Channel(one, replace(_ONE_HOP, along=way)) for one in columns for way in ways)
    return tuple(Channel(one, _OWN) for one in own + columns + together), _within(
        _EDGE_BUDGET, near
    )


def _edges(scene: Scene, steps: Sequence[Step]) -> Iterator[EdgeSummary]:
    """The summaries of the edges that these steps take. Without a table, they are the degrees."""
    graph, done = scene.graph, set()
    for step in steps if graph.types.table else ():
        one_end: End = "out" if step.is_against else "in"
        ends: tuple[End, ...] = ("in", "out") if step.is_both_ways else (one_end,)
        yield EdgeCounts(step.relation, ends, None)
        if graph.relations[1:]:  # Otherwise `edge_values` has them.
            yield from weight_summary(scene, step.relation, ends)
            for end in (end for end in ends if (step.relation, end) not in done):
                done.add((step.relation, end))
                yield from summaries(scene, step.relation, (end,))


def _within(budget: int, channels: Iterable[Channel]) -> Channels:
    """Each of the channels in turn that still fits into so many columns."""
    kept = []
    for one in channels:
        if 0 < one.source.width <= budget:
            kept.append(one)
            budget -= one.source.width
    return tuple(kept)


def _scalings(scene: Scene, ignored: ArrayLike) -> dict[str, ColumnScaling]:
    """A type's features are the columns that vary among its nodes."""
    found = {}
    for name in scene.graph.node_types:
        rows = scene.rows[scene.nodes_of(name)]
        if rows.size and scene.features.shape[1]:
            scaling = ColumnScaling.fit(scene.features, rows)
            kept = np.flatnonzero(~np.isin(scaling.used, ignored))
            if kept.size:
                found[name] = replace(scaling.only(kept), entries=min(scaling.entries, kept.size))
    return found


def _telling(scene: Scene, columns: ColumnScaling, labels: Labels, paths: list[Path]) -> Columns:
    """The columns that say most about the labels at the far ends of the best of these paths."""
    members = scene.nodes_of(paths[0][0].start)
    count = _SCREENING_CELLS // max(columns.cells, labels.width)
    nodes = np.sort(np.random.default_rng(0).permutation(members)[: count + 1])
    back = Hop.of_path([step.reversed() for step in min(paths, key=len)[::-1]])
    (far,) = fill_bank(scene, [Channel(labels, back)], nodes).values()
    scores = tellingness(columns.apply(scene.features, scene.rows[nodes], NEAR_KNEE), far)
    return Columns(columns.only(highest(scores, _TELLING_COLUMNS)))
