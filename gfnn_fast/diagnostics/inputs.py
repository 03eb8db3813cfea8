"""What the judge is given about a node. All of it comes from the sources of `quick`."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gfnn_fast._support.features import check_finite
from gfnn_fast.diagnostics.sketches import sketch_matrix
from gfnn_fast.features.bank import fill_bank
from gfnn_fast.features.columns import Columns, Directions
from gfnn_fast.features.directions import Along, either_way
from gfnn_fast.features.edge_summaries import End, weight_summary
from gfnn_fast.features.known_labels import KnownLabels
from gfnn_fast.features.labels import Labels
from gfnn_fast.features.relational import Relational, edge_values
from gfnn_fast.features.scaling import ColumnScaling
from gfnn_fast.features.source import EVIDENCE, Channel, Hop, Scene, Signal, Source
from gfnn_fast.features.structure import Degrees, Roles
from gfnn_fast.features.workspace import Array
from gfnn_fast.filters import low_pass, ppr

PRINCIPAL_COMPONENTS = 128  # Wider features are cut to this many columns, to bound the work.
SAMPLE_ROWS = 1 << 14  # The columns' scales and components are found on this many rows.

OWN, ONE_HOP, TWO_HOPS = (Hop(low_pass(hops), gamma=0) for hops in range(3))
FAR = Hop(ppr(0.1, tol=1e-2), "sym")


class Neighbourhood(NamedTuple):
    """What some edges bring the judged nodes. `features` has an input for each hop."""

    structure: Array
    labels: Array
    features: list[Array]


@dataclass(frozen=True, eq=False)
class Components(Signal):
    """The centred rows of `source`, which are kept because several graphs filter them."""

    source: Columns
    values: Array

    name = "components"

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def signal(self, scene: Scene, along: Along) -> Array:
        return self.values

    def finish(self, x: Array) -> None:
        self.source.finish(x)


def reduced_features(
    scene: Scene, sketch_columns: int, rng: np.random.Generator
) -> tuple[Components | None, Array]:
    """The principal components of the scaled columns, and a random sketch of them, in one pass.

    The components keep what a classifier can use, and the sketch keeps the balance of signal and
    noise. A narrow matrix is kept whole, and a constant one has no components. The rows of a wide
    one get a length of 1 first, or a few long documents would take up the components.
    """
    features = scene.features
    check_finite(features)
    rows = np.sort(rng.permutation(scene.rows)[:SAMPLE_ROWS])
    scaling = ColumnScaling.fit(features, rows, least=1)
    if not scaling.width:
        return None, np.empty((len(scene.rows), 0))
    kind = Columns if scaling.width <= PRINCIPAL_COMPONENTS else Directions
    source = kind.fit(scaling, features, rows, PRINCIPAL_COMPONENTS)
    basis = np.eye(scaling.width, dtype=np.float32) if source.basis is None else source.basis
    both = np.hstack([basis, sketch_matrix(scaling.width, sketch_columns, rng)])
    values = kind(scaling, both).signal(scene, "in")
    values -= values[rows].mean(0)
    return Components(source, values[:, : basis.shape[1]]), values[:, basis.shape[1] :]


def one_way(scene: Scene, nodes: Array, along: Along, features: Components | None) -> Neighbourhood:
    """What the nearest edges of one way bring."""
    means: list[Array] = []
    if features is not None:
        channels = [Channel(features, replace(hop, along=along)) for hop in (ONE_HOP, TWO_HOPS)]
        means = list(fill_bank(scene, channels, nodes).values())
        # The filter leaves such a node its own features, which must not pass for its neighbours'.
        for block in means:
            block[scene.edges(along).degrees[nodes] == 0] = 0
    return Neighbourhood(
        structure=_read(scene, nodes, along, *_own_edges(scene, along)),
        labels=_read(scene, nodes, along, (_labels(scene), ONE_HOP)),
        features=means,
    )


def far_and_near(scene: Scene, nodes: Array, features: list[Array]) -> Neighbourhood:
    """What the undirected view brings from any distance, beside `features` that are filtered."""
    along, degrees, labels = either_way(scene.graph), Degrees(), _labels(scene)
    structure = *_own_edges(scene, along), (degrees, ONE_HOP), (degrees, TWO_HOPS), (Roles(), FAR)
    return Neighbourhood(
        structure=_read(scene, nodes, along, *structure),
        labels=_read(scene, nodes, along, *((labels, hop) for hop in (ONE_HOP, TWO_HOPS, FAR))),
        features=features,
    )


def beyond_the_merged_graph(scene: Scene, nodes: Array, judges: Array) -> dict[str, list[Array]]:
    """What metapaths and the edges' columns bring, by their kind of evidence.

    The paths are chosen without the labels of the `judges`, which can therefore test them fairly.
    """
    assert scene.labels is not None
    choosing = scene.labels.without(judges)
    if not choosing or (scene.graph.types.is_plain and not scene.graph.types.table):
        return {}
    dealt = replace(scene, labels=KnownLabels.on(scene.graph, choosing.positions, choosing.signal))
    paths, values = Relational.of(dealt, (), use_labels=True), edge_values(dealt)
    groups = [one for one in paths.directions if one.hop.path] + [*paths.columns[:1]], paths.labels
    return {
        kind: [_scaled(scene, nodes, [one]) for one in group]
        for kind, group in zip(EVIDENCE[1:], (*groups, [*values, *paths.edges]), strict=True)
        if group
    }


def _own_edges(scene: Scene, along: Along) -> list[tuple[Source, Hop]]:
    """A node's degree, and the summary of those weights."""
    ends: tuple[End, ...] = (along,) if along in ("in", "out") else ("in", "out")
    return [(source, OWN) for source in (Degrees(), *weight_summary(scene, None, [ends]))]


def _labels(scene: Scene) -> Labels:
    assert scene.labels is not None
    prior: Any = scene.labels.signal.mean(axis=0)
    return Labels.fit(prior, len(scene.labels) / scene.graph.num_nodes)


def _read(scene: Scene, nodes: Array, along: Along, *wanted: tuple[Source, Hop]) -> Array:
    """The sources under their filters side by side, each scaled as `quick` scales it."""
    return _scaled(scene, nodes, [Channel(one, replace(hop, along=along)) for one, hop in wanted])


def _scaled(scene: Scene, nodes: Array, channels: list[Channel]) -> Array:
    bank = fill_bank(scene, channels, nodes)
    for channel, x in bank.items():
        channel.source.scaling(x).apply_in_place(x)
    return np.hstack(list(bank.values()))
