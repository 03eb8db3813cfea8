"""The groups of channels that the candidates of `quick` and `auto` are made of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gfnn_fast.features.bank import fill_bank
from gfnn_fast.features.columns import Columns, Directions, Lengths
from gfnn_fast.features.compression import highest, tellingness
from gfnn_fast.features.directions import Along, either_way
from gfnn_fast.features.edge_summaries import End, weight_summary
from gfnn_fast.features.labels import Labels, exposure
from gfnn_fast.features.relational import Relational, edge_values, of_neighbours
from gfnn_fast.features.scaling import NEAR_KNEE, ColumnScaling
from gfnn_fast.features.source import Channel, Hop, Source
from gfnn_fast.features.structure import Degrees, Roles
from gfnn_fast.features.workspace import Array
from gfnn_fast.filters import low_pass, ppr
from gfnn_fast.learning.preparing import Problem
from gfnn_fast.learning.task import even_sample

Channels = tuple[Channel, ...]

_DIRECTIONS, _FILTERED_COLUMNS = 256, 32
_OWN_COLUMNS = 64, 128  # Between these, as many columns are kept as a row has entries.
_NEAREST_STOP, _FARTHEST_STOPS = 0.5, (0.01, 0.15)  # The chances that a spreading walk ends.
_SCREENING_CELLS = 1 << 21

OWN = Hop(low_pass(0), "rw", 0.0)
# Without loops a node's own features stay apart, and they minus one hop are the high-pass filter.
ONE_HOP, TWO_HOPS = Hop(low_pass(1), "rw", 0.0), Hop(low_pass(2), "rw", 0.0)
LOCAL, FAR = Hop(low_pass(2), "sym"), Hop(ppr(0.1, tol=1e-2), "sym")


@dataclass(frozen=True)
class Menu:
    """A group is empty if the data lacks its kind of evidence.

    Far-reaching filters run on the undirected view, where their series are short and every node
    is in reach. Each direction adds only its nearest hop.
    """

    problem: Problem  # A source that needs fitting is fitted on `problem.seen`.
    undirected: Along
    ways: tuple[Along, ...]  # Both directions if they differ, or else the one.
    columns: ColumnScaling
    own: Channels  # The directions of the rows of features, and then those under three filters.
    near: Channels
    local: Channels
    far: Channels
    own_columns: Channels  # The most telling columns and the rows' lengths, and those filtered.
    near_columns: Channels
    smooth_columns: Channels
    degrees: Channels
    structure: Channels  # The degrees, and all else that the edges alone say.
    own_edges: Channels  # The values on a node's edges, and then those on its neighbours'.
    near_edges: Channels
    labels: Channels
    paths: Relational
    spreads: tuple[Hop, ...]  # They carry labels ever further, up to what their scarcity asks.

    @classmethod
    def of(cls, problem: Problem, use_labels: bool) -> "Menu":
        scene, graph = problem.seen, problem.data.graph
        undirected = either_way(graph)
        ways: tuple[Along, ...] = ("in",) if graph.is_symmetric else ("in", "out")
        every_way = tuple(dict.fromkeys((undirected, *ways)))

        def read(source: Source | None, *hops: Hop, along: Sequence[Along] = ()) -> Channels:
            if source is None or not source.width:
                return ()
            along = along or (undirected,)
            return tuple(Channel(source, replace(h, along=way)) for way in along for h in hops)

        columns = problem.columns
        directions = own = telling = lengths = labels = None
        if columns.width:
            directions = Directions.fit(columns, scene.features, scene.rows, _DIRECTIONS)
            own, telling = (Columns(columns.only(best)) for best in _telling(problem, columns))
        if problem.data.num_features:
            lengths = Lengths.fit(columns, scene.features, scene.rows, size=0.15)
        share = len(problem.split.train) / graph.num_nodes
        stops = np.geomspace(_NEAREST_STOP, np.clip(share / 2, *_FARTHEST_STOPS), 3)
        spreads = [Hop(ppr(float(f"{s:.1g}"), 1e-5), "sym", along=undirected) for s in stops]
        # Labels that reach no validation node cannot be judged, and would only be in the way.
        if (
            use_labels
            and exposure(problem.labelled(problem.whole), spreads[-1], problem.split.val).any()
        ):
            labels = Labels.fit(problem.prior, share)
        ends: list[tuple[End, ...]] = [("in",)] if graph.is_symmetric else [("in",), ("out",)]
        degree, values = Degrees(), edge_values(problem.labelled(scene))
        own_edges = (*(Channel(one, OWN) for one in weight_summary(scene, None, ends)), *values)
        degrees = read(degree, OWN, along=ways)
        return cls(
            problem,
            undirected,
            ways,
            columns,
            own=read(directions, OWN, along=("in",)),
            near=read(directions, ONE_HOP, along=ways),
            local=read(directions, LOCAL),
            far=read(directions, FAR),
            own_columns=read(own, OWN, along=("in",)) + read(lengths, OWN, along=("in",)),
            near_columns=read(telling, ONE_HOP, along=ways) + read(lengths, ONE_HOP, along=ways),
            smooth_columns=read(telling, replace(TWO_HOPS, gamma=1)),
            degrees=degrees,
            structure=degrees
            + read(degree, ONE_HOP, along=ways)
            + read(degree, TWO_HOPS)
            + own_edges
            + read(Roles(), FAR),
            own_edges=own_edges,
            near_edges=of_neighbours(values, ways),
            paths=Relational.of(problem.labelled(scene), columns.ignored, labels is not None),
            labels=read(labels, ONE_HOP, TWO_HOPS, along=every_way) + read(labels, FAR),
            spreads=tuple(spreads),
        )


def _telling(problem: Problem, columns: ColumnScaling) -> tuple[Array, Array]:
    """The columns that say most about a node's own label, and about those around it as well."""
    scene, objective, rng = (
        problem.labelled(problem.seen),
        problem.objective,
        np.random.default_rng(0),
    )
    order = rng.permutation(len(problem.targets))
    count = _SCREENING_CELLS // max(columns.cells, objective.width)
    rows = order[even_sample(problem.targets[order], count)]
    x = columns.apply(scene.features, problem.split.train[rows], NEAR_KNEE)
    own = tellingness(x, objective.signal(problem.targets[rows]))
    nodes = np.sort(
        rng.choice(len(scene.rows), min(count // 2 + 1, len(scene.rows)), replace=False)
    )
    share, hop = len(order) / len(scene.rows), replace(ONE_HOP, along=either_way(scene.graph))
    (nearby,) = fill_bank(scene, [Channel(Labels.fit(problem.prior, share), hop)], nodes).values()
    around = tellingness(columns.apply(scene.features, scene.rows[nodes], NEAR_KNEE), nearby)
    kept = int(np.clip(columns.entries + 1, *_OWN_COLUMNS))
    return highest(own, kept), highest(np.maximum(own, around), _FILTERED_COLUMNS)
