"""Finding the metapaths that say something about the known labels, at a bounded cost.

Paths grow backwards from the labelled nodes, a step at a time, and only the best few of each length
grow on. That is a beam search. Each is judged on a few columns of what it would carry.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from gfnn_fast.data.labels import in_turns
from gfnn_fast.features.columns import Columns
from gfnn_fast.features.judges import Judges
from gfnn_fast.features.possible_steps import PossibleSteps
from gfnn_fast.features.scaling import ColumnScaling, inverse
from gfnn_fast.features.source import Channel, Hop, Source
from gfnn_fast.features.typed_columns import OfType
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph.steps import Step
from gfnn_fast.schema import LEAST_NODES

Path: TypeAlias = tuple[Step, ...]

_LONGEST, _LONGEST_MIRRORED = 3, 2
_LAST_STEPS, _BEAM, _BRANCHES = 24, 6, 6
_PROBE_COLUMNS, _VALUE_GROUPS = 15, 8
_DISCOUNT = 0.8  # Of two paths that say as much, the shorter is cheaper and less blurred.
_CLEAR_LEAD = 5.0  # In an undirected graph, one direction must say so much more than both do.


class Found(NamedTuple):
    """Each list has the most telling first."""

    last_steps: list[Step]  # They end at labelled nodes.
    of_features: list[Path]  # They start at a type that has features.
    of_labels: list[Path]  # They start at a type that has labels.


class Search:
    """`columns` has the scaling of each type that has features."""

    def __init__(self, judges: Judges, columns: Mapping[str, ColumnScaling]) -> None:
        self._judges, self._scene = judges, judges.scene
        self._steps, self._probes = PossibleSteps(judges.scene.graph), dict[str, OfType]()
        for name, scaling in columns.items():
            rows = self._scene.rows[self._scene.nodes_of(name)]
            leading = Columns.fit(scaling, self._scene.features, rows, _PROBE_COLUMNS)
            self._probes[name] = OfType(leading, name)

    def run(self) -> Found:
        last_steps = self._last_steps()
        of_features, of_labels = dict[Path, float](), dict[Path, float]()
        paths: list[Path] = [(step,) for step in last_steps]
        for _ in range(_LONGEST):
            probed = (path for path in paths if path[0].start in self._probes)
            of_features |= self._judged({path: self._probes[path[0].start] for path in probed})
            carrying = {path: self._for_labels(path) for path in paths}
            untried = (one for each in carrying.values() for one in each if one not in of_labels)
            of_labels |= self._judged(dict.fromkeys(untried, self._judges.labels))
            merits = {
                path: max([of_features.get(path, 0), *(of_labels[one] for one in carrying[path])])
                for path in paths
            }
            beam = _varied(_best_first(merits), _BEAM)
            paths = [(step, *path) for path in beam for step in self._before(path[0])]
        return Found(last_steps, _best_first(of_features), _best_first(of_labels))

    def _for_labels(self, path: Path) -> list[Path]:
        """The path if it starts at labels, and the way there and back if that is short enough."""
        mirrored = (*(self._steps.back[step] for step in path[::-1]), *path)
        ways = [path] if path[0].start in self._judges.node_types else []
        return [*ways, mirrored] if len(path) <= _LONGEST_MIRRORED else ways

    def _judged(self, sources: Mapping[Path, Source]) -> dict[Path, float]:
        found = self._judges.of_channels(Channel(one, Hop.of_path(p)) for p, one in sources.items())
        return {one.hop.path: _DISCOUNT ** len(one.hop.path) * x for one, x in found.items()}

    def _before(self, step: Step) -> list[Step]:
        """The steps that may come before this one. The way back along its own relation is one."""
        doubtful = self._steps.without_direction.keys() - {self._steps.back[step]}
        usual = (one for one in self._steps.every if one not in doubtful)
        fitting = [(one,) for one in usual if one.end == step.start]
        fitting.sort(key=lambda path: path[0] != self._steps.back[step])
        return [one for (one,) in _varied(fitting, _BRANCHES)]

    def _last_steps(self) -> list[Step]:
        """However many relations there are, a first look at each costs one pass over its edges."""
        steps = [step for step in self._steps.every if step.end in self._judges.node_types]
        if self._scene.graph.types.table is None:
            return steps
        places = np.full(self._scene.graph.num_nodes, -1, np.int32)
        places[self._judges.nodes] = np.arange(len(self._judges.nodes))
        promise = {step: max(self._first_look(step, places), default=-np.inf) for step in steps}
        kept: dict[Path, float] = {}
        for step, found in promise.items():
            rival = self._steps.without_direction.get(step)
            if found > (promise[rival] + _CLEAR_LEAD if rival else -np.inf):
                kept[step,] = found
        return [step for (step,) in _varied(_best_first(kept), _LAST_STEPS)]

    def _first_look(self, step: Step, places: Array) -> Iterator[float]:
        """The evidence in each thing that its edges bring, unless they reach hardly any judge.

        `places` has each node's row among the judges, or -1.
        """
        judges, table = self._judges, self._scene.graph.types.table
        assert table is not None
        senders, receivers, rows = np.hstack(
            [block[:, places[block[1]] >= 0] for block in self._steps.edges(step)]
        )
        near, owners = np.unique(places[receivers], return_inverse=True)
        if near.size < LEAST_NODES:
            return
        far, others = np.unique(senders, return_inverse=True)
        is_link = (senders != receivers).astype(np.float32)  # A loop would show a node its label.
        links: Any = sp.csr_array((is_link, (owners, others))).sign()
        wanted, counts = judges.wanted[near], links.sum(axis=1)[:, None]
        theirs = judges.wanted[places[far]] * (places[far] >= 0)[:, None]
        shared = links @ (links.T @ wanted) - counts * wanted
        brought = [
            np.ones_like(counts),  # That there is such an edge.
            links @ theirs * inverse(counts),  # The labels at the far ends.
            shared * inverse(links @ (links.sum(axis=0) - 1))[:, None],  # Those of their others.
        ]
        if probe := self._probes.get(step.start):
            brought.append(links @ probe.rows_of(self._scene, far) * inverse(counts))
        values = [(one.values[rows], bool(one.categories)) for one in table.columns]
        values += [] if table.weights is None else [(table.weights[rows], False)]
        brought += [_shares(owners, *one) for one in values]
        yield from (judges.evidence(x, near) for x in brought)


def _shares(owners: Array, values: Array, are_codes: bool) -> Array:
    """For each node, the share of its edges in each category, or in each eighth of the values."""
    filled = np.flatnonzero(~np.isnan(values))
    groups = values[filled]
    if filled.size and not are_codes:
        cuts = np.quantile(groups, np.arange(1, _VALUE_GROUPS) / _VALUE_GROUPS, method="lower")
        groups = np.searchsorted(cuts, groups)
    width = _VALUE_GROUPS**2 if are_codes else _VALUE_GROUPS  # Further categories share a column.
    cells = owners[filled] * width + groups.astype(np.int64) % width
    counts = np.bincount(owners)
    return np.bincount(cells, minlength=counts.size * width).reshape(-1, width) / counts[:, None]


def _varied(paths: Sequence[Path], count: int) -> list[Path]:
    """So many of the paths, in their order. The types at which they start take turns to bring one.

    A step may say nothing itself, and lead to a type that does. It must not be crowded out.
    """
    types = list(dict.fromkeys(path[0].start for path in paths))
    starts = np.array([types.index(path[0].start) for path in paths], np.int64)
    return [paths[number] for number in np.sort(in_turns(starts)[:count]).tolist()]


def _best_first(merits: Mapping[Path, float]) -> list[Path]:
    return sorted(merits, key=lambda path: -merits[path])
