"""The channels that tell a graph's relations apart, and those that read its edges' values."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from gfnn_fast.features.bank import fill_bank, total_width
from gfnn_fast.features.columns import Columns, Directions
from gfnn_fast.features.compression import highest, tellingness
from gfnn_fast.features.directions import Along
from gfnn_fast.features.edge_summaries import EdgeCounts, End, summaries, weight_summary
from gfnn_fast.features.judges import Judges
from gfnn_fast.features.labels import Labels
from gfnn_fast.features.path_search import Path, Search
from gfnn_fast.features.scaling import NEAR_KNEE, ColumnScaling
from gfnn_fast.features.source import Channel, Hop, Scene, Source
from gfnn_fast.features.typed_columns import OfType
from gfnn_fast.filters import low_pass
from gfnn_fast.graph.steps import Step

Channels = tuple[Channel, ...]

_DIRECTIONS, _TELLING_COLUMNS, _MOST_PATHS = 128, 32, 12
# The most columns that each group of channels may have in all.
_DIRECTION_BUDGET, _COLUMN_BUDGET, _LABEL_BUDGET, _EDGE_BUDGET = 768, 192, 192, 256
_SCREENING_CELLS = 1 << 21

_OWN, _ONE_HOP = Hop(low_pass(0), "rw", 0.0), Hop(low_pass(1), "rw", 0.0)


@dataclass(frozen=True)
class Relational:
    """The groups are all empty on a plain graph. Each has its most telling paths first."""

    directions: Channels = ()  # Where each type's features point, at home and along paths.
    columns: Channels = ()  # The most telling of each type's columns, along the same paths.
    labels: Channels = ()
    edges: Channels = ()  # The counts and the values of each relation's edges at a node.

    @classmethod
    def of(cls, scene: Scene, ignored: ArrayLike, use_labels: bool) -> "Relational":
        """`scene` has the known labels. The features numbered `ignored` are not read."""
        if scene.graph.types.is_plain:
            return cls()
        judges, scalings = Judges(scene), _scalings(scene, ignored)
        found = Search(judges, scalings).run()
        labels = Labels.fit(judges.labels.prior, judges.labels.share)
        paths, homes = found.of_features[:_MOST_PATHS], sorted(judges.node_types & scalings.keys())
        directions, columns = dict[str, Source](), dict[str, Source]()
        for name in dict.fromkeys([*homes, *(path[0].start for path in paths)]):
            rows = scene.rows[scene.nodes_of(name)]
            fitted = Directions.fit(scalings[name], scene.features, rows, _DIRECTIONS)
            directions[name] = OfType(fitted, name)
            if own := [path for path in paths if path[0].start == name]:
                telling = _telling(scene, scalings[name], labels, min(own, key=len))
                columns[name] = OfType(telling, name)

        def carried(budget: int, sources: dict[str, Source], paths: list[Path]) -> Channels:
            return _within(budget, (Channel(sources[p[0].start], Hop.of_path(p)) for p in paths))

        of_labels = found.of_labels[:_MOST_PATHS] if use_labels else []
        at_home = tuple(Channel(directions[name], _OWN) for name in homes)
        return cls(
            at_home + carried(_DIRECTION_BUDGET, directions, paths),
            carried(_COLUMN_BUDGET, columns, paths),
            carried(_LABEL_BUDGET, dict.fromkeys(judges.node_types, labels), of_labels),
            _best_of_edges(scene, _of_steps(scene, found.last_steps)),
        )


def edge_values(scene: Scene) -> Channels:
    """The summaries of each of the edges' columns. `scene` has the known labels.

    A column's rows have a first and a second end even in an undirected graph. Those may mean
    something, as rater and rated do, or nothing, so the two are read apart and together.
    """
    ways: list[tuple[End, ...]] = [("in",), ("out",)]
    ways += [] if scene.graph.is_directed else [("in", "out")]
    return _best_of_edges(scene, summaries(scene, None, ways))


def of_neighbours(values: Channels, ways: Sequence[Along]) -> Channels:
    """The means of the neighbours' summaries, as far as they fit."""
    hops = [replace(_ONE_HOP, along=way) for way in ways]
    return _within(_EDGE_BUDGET, (Channel(one.source, hop) for one in values for hop in hops))


def _of_steps(scene: Scene, steps: Sequence[Step]) -> Iterator[Source]:
    """The summaries of the edges that these steps take. Without a table, they are the degrees."""
    graph = scene.graph
    for relation in dict.fromkeys(step.relation for step in steps) if graph.types.table else ():
        own = [step for step in steps if step.relation == relation]
        ways: list[tuple[End, ...]] = [
            ("in", "out") if step.is_both_ways else ("out",) if step.is_against else ("in",)
            for step in own
        ]
        yield from (EdgeCounts(relation, ends, None) for ends in ways)
        if graph.relations[1:]:  # Otherwise they are the summaries of all edges.
            yield from weight_summary(scene, relation, ways)
            yield from summaries(scene, relation, [(end,) for end in dict.fromkeys(chain(*ways))])


def _best_of_edges(scene: Scene, sources: Iterable[Source]) -> Channels:
    """The summaries that fit the budget. If not all do, the most telling come first."""
    channels = [Channel(source, _OWN) for source in sources]
    if total_width(channels) > _EDGE_BUDGET:
        evidence = Judges(scene).of_channels(channels)
        channels.sort(key=lambda one: -evidence[one])
    return _within(_EDGE_BUDGET, channels)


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


def _telling(scene: Scene, columns: ColumnScaling, labels: Labels, path: Path) -> Columns:
    """The columns at the start of the path that say most about the labels at its end."""
    members = scene.nodes_of(path[0].start)
    count = _SCREENING_CELLS // max(columns.cells, labels.width)
    nodes = np.sort(np.random.default_rng(0).permutation(members)[: count + 1])
    back = Hop.of_path([step.reversed() for step in path[::-1]])
    (far,) = fill_bank(scene, [Channel(labels, back)], nodes).values()
    scores = tellingness(columns.apply(scene.features, scene.rows[nodes], NEAR_KNEE), far)
    return Columns(columns.only(highest(scores, _TELLING_COLUMNS)))
