"""Finding the metapaths that say something about the known labels, at a bounded cost.

Paths grow backwards from the labelled nodes, a step at a time, and only the best few of each length
grow on. That is a beam search. Each is judged on a few columns of what it would carry.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from gfnn_fast.data.labels import in_turns
from gfnn_fast.features.bank import fill_bank
from gfnn_fast.features.columns import Columns
from gfnn_fast.features.known_labels import KnownLabels
from gfnn_fast.features.labels import Labels
from gfnn_fast.features.possible_steps import PossibleSteps
from gfnn_fast.features.scaling import ColumnScaling, inverse
from gfnn_fast.features.source import Channel, Hop, Scene, Source
from gfnn_fast.features.typed_columns import OfType
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph.steps import Step

Path: TypeAlias = tuple[Step, ...]

_LONGEST, _LONGEST_MIRRORED = 3, 2
_LAST_STEPS, _BEAM, _BRANCHES = 24, 6, 6
_PROBE_COLUMNS, _LABEL_COLUMNS, _JUDGED_ROWS = 15, 7, 1 << 14
_DISCOUNT = 0.8  # Of two paths that say as much, the shorter is cheaper and less blurred.
_CLEAR_LEAD = 5.0  # In an undirected graph, one direction must say so much more than both do.
_FLAT = 1e-6  # Beside the largest, a smaller variance is rounding error.


class Found(NamedTuple):
    """Each list has the most telling first."""

    last_steps: list[Step]  # They end at labelled nodes.
    of_features: list[Path]  # They start at a type that has features.
    of_labels: list[Path]  # They start at a type that has labels.


@dataclass(frozen=True, eq=False)
class Search:
    """`scene` has the known labels, and `columns` the scaling of each type that has features."""

    scene: Scene
    columns: Mapping[str, ColumnScaling]
    use_labels: bool = True

    def run(self) -> Found:
        last_steps = self._last_steps()
        of_features, of_labels = dict[Path, float](), dict[Path, float]()
        paths: list[Path] = [(step,) for step in last_steps]
        for length in range(1, _LONGEST + 1):
            of_features |= self._judged(
                {
                    path: self._probes[path[0].start]
                    for path in paths
                    if path[0].start in self._probes
                }
            )
            carrying = {path: self._for_labels(path) for path in paths}
            untried = (one for each in carrying.values() for one in each if one not in of_labels)
            of_labels |= self._judged(dict.fromkeys(untried, self._labels))
            merits = {
                path: max([of_features.get(path, 0), *(of_labels[one] for one in carrying[path])])
                for path in paths
            }
            beam = _varied(_best_first(merits), _BEAM * (length < _LONGEST))
            paths = [(step, *path) for path in beam for step in self._before(path[0])]
        return Found(last_steps, _best_first(of_features), _best_first(of_labels) * self.use_labels)

    def _for_labels(self, path: Path) -> list[Path]:
        """The path if it starts at labels, and the way there and back if that is short enough."""
        mirrored = (*(self._steps.back[step] for step in path[::-1]), *path)
        ways = [path] if path[0].start in self._labelled_types else []
        return [*ways, mirrored] if len(path) <= _LONGEST_MIRRORED else ways

    def _judged(self, sources: Mapping[Path, Source]) -> dict[Path, float]:
        channels = {path: Channel(one, Hop.of_path(path)) for path, one in sources.items()}
        bank = fill_bank(self._halved, channels.values(), self._known.positions[self._sample])
        return {
            path: _DISCOUNT ** len(path)
            * _evidence(bank[one] - bank[one].mean(axis=0), self._wanted)
            for path, one in channels.items()
        }

    @cached_property
    def _steps(self) -> PossibleSteps:
        return PossibleSteps(self.scene.graph)

    def _before(self, step: Step) -> list[Step]:
        """The steps that may come before this one. The way back along its own relation is one."""
        doubtful = self._steps.without_direction.keys() - {self._steps.back[step]}
        usual = (one for one in self._steps.every if one not in doubtful)
        fitting = [(one,) for one in usual if one.end == step.start]
        fitting.sort(key=lambda path: path[0] != self._steps.back[step])
        return [one for (one,) in _varied(fitting, _BRANCHES)]

    def _last_steps(self) -> list[Step]:
        """However many relations there are, a first look at each costs one pass over its edges."""
        steps = [step for step in self._steps.every if step.end in self._labelled_types]
        if self.scene.graph.types.table is None:
            return steps
        places = np.full(self.scene.graph.num_nodes, -1, np.int32)
        places[self._known.positions[self._sample]] = np.arange(len(self._sample))
        promise = {step: self._promise(step, places) for step in steps}
        kept: dict[Path, float] = {}
        for step, found in promise.items():
            rival = self._steps.without_direction.get(step)
            if found is not None and (not rival or found >= (promise[rival] or 0) + _CLEAR_LEAD):
                kept[step,] = found
        ranked = _best_first(kept)
        return [step for (step,) in _varied(ranked, _LAST_STEPS)]

    def _promise(self, step: Step, places: Array) -> float | None:
        """What its edges say by being there, and by the features and the labels at their far ends.

        Those labels are the far end's own, and those of the other nodes that it reaches. `places`
        has each node's row among the judges, or -1. Without an edge to a judge, it gives None.
        """
        senders, receivers = np.hstack(
            [
                np.stack([senders, receivers])[:, (places[receivers] >= 0) & (senders != receivers)]
                for senders, receivers, _ in self._steps.edges(step)
            ]
        )
        if not senders.size:
            return None
        far, columns = np.unique(senders, return_inverse=True)
        near, rows = np.unique(places[receivers], return_inverse=True)
        links: Any = sp.csr_array((np.ones(rows.size, np.float32), (rows, columns))).sign()
        wanted, counts = self._wanted[near], links.sum(axis=1)[:, None]
        theirs = self._wanted[places[far]] * (places[far] >= 0)[:, None]
        shared = links @ (links.T @ wanted) - counts * wanted
        company = links @ (links.sum(axis=0) - 1)
        each = [np.ones_like(counts), links @ theirs / counts, shared * inverse(company)[:, None]]
        if probe := self._probes.get(step.start):
            each.append(links @ probe.rows_of(self.scene, far) / counts)
        return max(_evidence(x, wanted) for x in each)

    @cached_property
    def _probes(self) -> dict[str, OfType]:
        """The few leading components of each type's features."""
        scene = self.scene
        return {
            name: OfType(
                Columns.fit(one, scene.features, scene.rows[scene.nodes_of(name)], _PROBE_COLUMNS),
                name,
            )
            for name, one in self.columns.items()
        }

    @property
    def _known(self) -> KnownLabels:
        assert self.scene.labels is not None
        return self.scene.labels

    @cached_property
    def _labelled_types(self) -> set[str]:
        return self.scene.types_among(self._known.positions)

    @cached_property
    def _halved(self) -> Scene:
        """Two folds of labels cost a fraction of many, and rank the paths about as well."""
        known = self._known
        return replace(
            self.scene, labels=replace(known, folds=known.folds > np.median(known.folds))
        )

    @cached_property
    def _labels(self) -> Labels:
        prior = np.asarray(self._known.signal.mean(axis=0), np.float32)
        return Labels.fit(prior, len(self._known) / self.scene.graph.num_nodes, _LABEL_COLUMNS)

    @cached_property
    def _sample(self) -> Array:
        """The places among the known labels of those that judge."""
        return np.sort(np.random.default_rng(0).permutation(len(self._known))[:_JUDGED_ROWS])

    @cached_property
    def _wanted(self) -> Array:
        """Their centred signal, scaled so that chance explains 1 of it with each column."""
        signal = np.asarray(self._known.signal[self._sample] @ self._labels.sketch, np.float32)
        signal -= signal.mean(axis=0)
        return signal / np.float32(np.sqrt(np.square(signal).sum() / len(signal)) or 1)


def _evidence(x: Array, wanted: Array) -> float:
    """By how many standard deviations a least-squares fit explains more than it would by chance.

    By chance, the explained sum of squares is about chi-squared with a degree for each column.
    """
    variances, directions = np.linalg.eigh((x.T @ x).astype(np.float64))
    kept = variances > _FLAT * variances.max(initial=0)
    explained = np.square(directions[:, kept].T @ (x.T @ wanted)).sum(axis=1) / variances[kept]
    return float((explained - 1).sum() / np.sqrt(2 * max(kept.sum(), 1)))


def _varied(paths: Sequence[Path], count: int) -> list[Path]:
    """So many of the paths, in their order. The types at which they start take turns to bring one.

    A step may say nothing itself, and lead to a type that does. It must not be crowded out.
    """
    types = list(dict.fromkeys(path[0].start for path in paths))
    starts = np.array([types.index(path[0].start) for path in paths], np.int64)
    return [paths[number] for number in np.sort(in_turns(starts)[:count]).tolist()]


def _best_first(merits: Mapping[Path, float]) -> list[Path]:
    """Rounding must not decide between equals, or the order of the nodes would."""
    return sorted(merits, key=lambda key: -round(merits[key], 2))
