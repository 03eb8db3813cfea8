"""The channels that `auto` reads. Directions and weights each add some."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gfnn_fast import filters
from gfnn_fast.data import Dataset
from gfnn_fast.graph import Graph
from gfnn_fast.learning.inputs import structure
from gfnn_fast.learning.inputs.bank import Channel
from gfnn_fast.learning.inputs.directions import Along, either_way, oriented
from gfnn_fast.learning.inputs.edge_weights import usual_weight
from gfnn_fast.learning.inputs.workspace import Array

Channels = tuple[Channel, ...]

_MAX_TWIN_PATHS = 2e7

RAW = Channel(filters.low_pass(0), "rw", 0.0)
# No self-loops: a node's own features stay apart, and raw minus one hop is the high-pass filter.
ONE_HOP = Channel(filters.low_pass(1), "rw", 0.0)
HUBS_DISCOUNTED = replace(ONE_HOP, norm="sym")
LOCAL = Channel(filters.low_pass(2), "rw", 1.0)
NEAR = Channel(filters.ppr(0.25, tol=1e-3), "sym", 1.0)
FAR = Channel(filters.ppr(0.1, tol=1e-3), "sym", 1.0)
VOTES = Channel(filters.ppr(0.1, tol=1e-5), "sym", 1.0, "votes")
FAR_VOTES = Channel(filters.ppr(0.01, tol=1e-5), "sym", 1.0, "votes")

_TWO_HOPS = Channel(filters.low_pass(2), "rw", 0.0)
_AROUND = (ONE_HOP, _TWO_HOPS, HUBS_DISCOUNTED)
_ROLES = replace(FAR, source="roles")
_TWINS = Channel(filters.low_pass(3), source="twins")


@dataclass(frozen=True)
class Menu:
    """The groups of channels that the candidates for one data set are made of.

    Far-reaching filters run on the undirected view, where their series are short and every node
    is in reach. Each direction adds only its nearest hops.
    """

    undirected: Along
    directions: tuple[Along, ...]  # Empty unless they differ from each other.
    features: Channels  # The raw features, and their filtered copies.
    place: Channels  # What the edges alone say about a node: degrees, weights and roles.
    context: Channels  # Degrees, weights and the known labels.
    shape: Channels  # The context, roles, and the labels of twins.

    @classmethod
    def of(cls, data: Dataset, train: Array, label_source: str | None) -> "Menu":
        """`label_source` is None if the known labels are no input."""
        graph, undirected = data.graph, (either_way(data.graph),)
        directions: tuple[Along, ...] = () if graph.is_symmetric else ("in", "out")
        features = (RAW, *along(undirected, ONE_HOP, _TWO_HOPS, FAR), *along(directions, ONE_HOP))
        # In inductive data the training subgraph has other degrees than the whole graph.
        if data.inductive and data.num_features:
            return cls(*undirected, directions, features, place=(), context=(), shape=())
        degrees = along(undirected, RAW, *_AROUND, source="degree")
        degrees += along(directions, RAW, ONE_HOP, source="degree")
        if graph.weights is not None:
            unit = usual_weight(graph.subgraph(train) if data.inductive else graph)
            degrees += along(directions or undirected, replace(RAW, unit=unit), source="weights")
        roles, context = along(undirected, _ROLES), degrees
        twins: Channels = ()
        if label_source is not None:
            context += along(undirected, *_AROUND, FAR, source=label_source)
            context += along(directions, ONE_HOP, _TWO_HOPS, source=label_source)
            # Where directions differ, sharing sources or targets is a kind of neighbourhood.
            context += _twins(graph, directions)
            twins = _twins(graph, undirected)
        shape = context + roles + twins
        return cls(*undirected, directions, features, degrees + roles, context, shape)

    def smooth(self, channel: Channel) -> Channels:
        """The channel on the undirected view."""
        return along([self.undirected], channel)

    @property
    def has_profile(self) -> bool:
        """Whether directions or weights let a node's own edges say much more than a degree."""
        return any(one.along == "out" or one.source == "weights" for one in self.context)


def along(ways: Sequence[Along], *channels: Channel, source: str | None = None) -> Channels:
    """Each channel along each of these edges, and with another source if one is given."""
    return tuple(
        replace(one, along=way, source=source or one.source) for way in ways for one in channels
    )


def _twins(graph: Graph, ways: Sequence[Along]) -> Channels:
    paths = {way: structure.two_step_paths(oriented(graph, way)) for way in ways}
    return along([way for way in ways if paths[way] <= _MAX_TWIN_PATHS], _TWINS)
