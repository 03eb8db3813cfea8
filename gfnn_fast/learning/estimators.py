"""NodeClassifier and NodeRegressor: fit, predict, score, save and load any of the named models."""

from __future__ import annotations  # Otherwise help() spells out the long type aliases.

import os
import warnings
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from gfnn_fast._support.arguments import node_positions, whole_number
from gfnn_fast._support.blas import single_threaded_blas
from gfnn_fast._support.progress import Advance, Progress, reporting
from gfnn_fast._support.resources import parse_size
from gfnn_fast.data import Dataset, Split
from gfnn_fast.data.splits import drawn_split
from gfnn_fast.features.known_labels import KnownLabels
from gfnn_fast.features.workspace import Array, Workspace
from gfnn_fast.learning import named
from gfnn_fast.learning.fitting import Plan
from gfnn_fast.learning.mismatches import cautions, suited
from gfnn_fast.learning.objectives import ManyLabels, Objective, Scores
from gfnn_fast.learning.preparing import Problem
from gfnn_fast.learning.storage import model_file
from gfnn_fast.learning.storage.model_file import Fitted
from gfnn_fast.reading import Encoding, Reading

_HELD_OUT = 0.2
FILTERING_SHARE = 0.2  # Of the progress bar.
_NO_NODES = np.empty(0, np.int64)


class Prediction(NamedTuple):
    rows: Array  # Probabilities, or one value, for each node.
    threshold: Array | None  # For each node, the probability from which a rare class is flagged.
    given: Array  # The positions of the nodes whose labels were given.
    cautions: list[str]  # What the user should know about the data.


class Estimator:
    """What `NodeClassifier` and `NodeRegressor` share."""

    task: ClassVar[str]

    def __init__(
        self,
        model: str = "auto",
        *,
        seed: int = 0,
        device: str | torch.device = "cpu",
        memory: str | int | None = None,
        use_labels: bool = True,
        **hyperparameters: Any,
    ) -> None:
        """Choose a model, which `fit` then trains.

        Args:
            model: "quick", which blends small models that are solved and not descended; "auto",
                which adds three networks to those; or one of "gfnn", "gfnn-low", "gfnn-high",
                "sgc", "gcn", "mlp" and "logreg".
            seed: The seed of training. The same seed, machine and thread count give the same model.
            device: Where the networks run, such as "cuda". Filtering once and solving stay on the
                CPU, and rows are sent over in batches.
            memory: A bound such as "4GB" for filtering. Large work arrays then go to scratch files.
            use_labels: Whether "auto" and "quick" may spread the known labels over the graph.
            **hyperparameters: Values to use in place of the model's own, such as `epochs=50` or
                `filter="ppr:0.1"`. `gfnn_fast.learning.settings.Hyperparameters` lists them.
        """
        self._overrides = named.checked_overrides(model, hyperparameters)
        self.model = model
        self.seed = whole_number(seed, "seed", most=2**63 - 1)
        self.device = _usable(device)
        self.memory = None if memory is None else parse_size(memory)
        self.use_labels = bool(use_labels)
        self._fitted: Fitted | None = None
        # A Split that the data lacks, under the serial of the data's graph and the data's splits.
        self._own_split: dict[tuple[int, tuple[Split, ...]], Split] = {}

    def fit(self, data: Dataset, split: int | Split = 0, *, progress: Progress = False) -> Self:
        """Learn from a split's training labels, and stop and choose by its validation labels.

        No test label is read. If the split has no validation nodes, a model that must choose holds
        out a fifth of the training nodes.

        Args:
            data: The graph, its features and its labels.
            split: A number in `data.splits`, or a `Split` of your own.
            progress: True for a bar on standard error, or a function that takes the fraction done.
        """
        trainable = self.trainable(data)
        is_own = isinstance(split, Split) and split not in data.splits
        if not isinstance(split, Split):
            split = trainable.splits[whole_number(split, "split", most=len(trainable.splits) - 1)]
        with reporting(progress, f"Training {self.model}") as advance:
            plan = self.plan(trainable, split)
            advance(FILTERING_SHARE)
            self.fit_plan(plan, split, lambda done: advance(done * (1 - FILTERING_SHARE)))
        self._own_split = {(data.graph.serial, tuple(data.splits)): split} if is_own else {}
        return self

    @classmethod
    def trainable(cls, data: Dataset) -> Dataset:
        """The data with labels of this estimator's kind, and with a split."""
        _check_data(data)
        data = data.as_regression() if cls.task == "regression" else data
        if data.task != cls.task:
            raise ValueError(
                "the labels are numbers to predict, not classes; use NodeRegressor, "
                "or read them with task='classification'"
            )
        if not data.labelled.any():
            raise ValueError("the data has no labelled nodes to learn from")
        return data if data.splits else replace(data, draws_split=True)

    @single_threaded_blas()
    def plan(self, data: Dataset, split: Split, scored: Array = _NO_NODES) -> Plan:
        """The first half of `fit`, which no seed changes. `evaluate` shares it among its runs."""
        chosen = _training_split(data, split, named.chooses(self.model, self._overrides))
        problem = Problem(data, chosen, self._workspace())
        return Plan.of(self.model, problem, self._overrides, self.use_labels, scored)

    @single_threaded_blas()
    def fit_plan(self, plan: Plan, split: Split, advance: Advance) -> None:
        """The second half of `fit`. `advance` gets amounts that add up to at most 1."""
        data = plan.problem.data
        self._fitted = Fitted(
            *plan.fit(self.seed, advance),
            next((n for n, one in enumerate(data.splits) if one == split), 0),
            data.reading and data.reading.without_details(),
            is_weighted=data.graph.weights is not None,
            is_directed=not data.graph.is_symmetric,
        )

    def _workspace(self) -> Workspace:
        return Workspace(self.memory, torch.get_num_threads(), str(self.device))

    def predict(self, data: Dataset, nodes: ArrayLike | None = None) -> Array:
        """The answer for each node.

        Args:
            data: The training data, or any other with the same features.
            nodes: The positions, or a mask, of the nodes to predict. By default, all.

        Returns:
            Positions in `class_names`, a row of 0 and 1 for multi-label data, or float64 values in
            the units of the labels.
        """
        found = self._warning(self.prediction(data, nodes))
        return self.objective.decide(found.rows, found.threshold)

    def score(self, data: Dataset, nodes: ArrayLike) -> Scores:
        """Every score that applies, by its name. The model is shown no label of the scored nodes.

        Args:
            data: The training data, or any other with the same features.
            nodes: The positions, or a mask, of the nodes to score. Unlabelled ones are left out.
        """
        positions = _positions(data, nodes)
        positions = positions[data.labelled[positions]]
        if not positions.size:
            raise ValueError("none of these nodes has a label to score against")
        targets, is_known = self.objective.targets(data, positions)
        if not is_known.all():
            name = data.class_names[data.labels[positions[np.argmin(is_known)]]]
            raise ValueError(f"the model does not know the class {name!r}, so it cannot be scored")
        found = self._warning(self.prediction(data, positions, hidden=positions))
        return self.objective.scores(found.rows, targets, found.threshold)

    @single_threaded_blas()
    def prediction(
        self, data: Dataset, nodes: ArrayLike | None, hidden: Array = _NO_NODES
    ) -> Prediction:
        """All that goes with a prediction. The labels of the positions `hidden` are not used."""
        positions, model = _positions(data, nodes), self.fitted.model
        given = np.setdiff1d(self._given(data), hidden)
        data = suited(self.fitted, data)
        known = self._known_labels(data, given, hidden)
        features = model.features_of(data)
        rows, threshold = model.predict(data.graph, features, positions, known, self._workspace())
        doubts = cautions(self.fitted, data, given, uses_labels=known is not None)
        if self.fitted.stored_labels:
            given = known.positions if known else _NO_NODES
        return Prediction(rows, threshold, given, doubts)

    def labels_found(self, data: Dataset) -> int:
        """How many known labels a prediction uses.

        Args:
            data: The data to predict on.
        """
        _check_data(data)
        return len(self._known_labels(data, self._given(data), _NO_NODES) or ())

    def _given(self, data: Dataset) -> Array:
        """The labelled nodes of the fitted split's training part, or all if there is no split."""
        if (own := self._own_split.get((data.graph.serial, tuple(data.splits)))) is not None:
            return own.among(data.labelled).train
        if not data.splits:
            return np.flatnonzero(data.labelled)
        number = self.fitted.split
        return data.splits[number if number < len(data.splits) else 0].train

    def _known_labels(self, data: Dataset, given: Array, hidden: Array) -> KnownLabels | None:
        model = self.fitted.model
        if self.fitted.stored_labels:
            placed = self.fitted.stored_labels.place(
                data.graph, model.features_of(data), model.objective
            )
            return placed and placed.without(hidden)
        if not model.reads_labels or not given.size:
            return None
        targets, is_known = model.objective.targets(data, given)
        if not is_known.any():
            return None
        return model.known(data.graph, given[is_known], targets[is_known])

    def _warning(self, found: Prediction) -> Prediction:
        for message in found.cautions:
            warnings.warn(message, stacklevel=3)
        return found

    @property
    def fitted(self) -> Fitted:
        if self._fitted is None:
            raise ValueError(f"the model is not trained; call fit or {type(self).__name__}.load")
        return self._fitted

    @property
    def objective(self) -> Objective:
        return self.fitted.model.objective

    @property
    def encoding(self) -> Encoding:
        """How training turned columns and an array into features. As `like=`, it is `reading`."""
        model = self.fitted.model
        encoding = model.encoding or Encoding((), model.num_features)
        # Without a record, a file's labels are read only if the model takes them from the data.
        takes_labels = model.reads_labels and not self.fitted.stored_labels
        if self.fitted.reading or takes_labels or self.fitted.is_directed:
            return replace(encoding, reading=self.fitted.record)
        return encoding

    @property
    def reading(self) -> Reading:
        """How the training data was read. Pass it as `like=` to read the files to predict on."""
        return replace(self.fitted.record, encoding=self.encoding)

    @property
    def report(self) -> dict[str, Any]:
        """What was trained, how each candidate validated, and what was chosen."""
        return self.fitted.report

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file, which holds no record of any one node.

        Args:
            path: The file to write, by convention `NAME.safetensors`.
        """
        options = {"model": self.model, "seed": self.seed, "use_labels": self.use_labels}
        overrides = {k: str(v) if k == "filter" else v for k, v in self._overrides.items()}
        model_file.write(path, self.fitted, options | overrides)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        device: str | torch.device = "cpu",
        memory: str | int | None = None,
    ) -> Self:
        """Read a model. Nothing in the file is executed.

        Args:
            path: A file from `save` or `gfnn train --save`.
            device: Where the networks run, such as "cuda".
            memory: A bound such as "4GB" for filtering.
        """
        device, memory = _usable(device), None if memory is None else parse_size(memory)
        fitted, options = model_file.read(path)
        kind = estimator_for(fitted.model.objective.task)
        if not issubclass(kind, cls):
            raise ValueError(f"{path} holds a {kind.__name__}; load it with {kind.__name__}.load")
        with model_file.reading(path):
            loaded = kind(**options, device=device, memory=memory)
        loaded._fitted = fitted
        return loaded

    def __repr__(self) -> str:
        given = {"seed": self.seed} | self._overrides
        listed = ", ".join(f"{name}={value!r}" for name, value in given.items())
        return f"{type(self).__name__}({self.model!r}, {listed})"


class NodeClassifier(Estimator):
    """Predicts the classes of nodes from their features, the graph and the labels that are known.

    Examples:
        >>> data = gf.load_dataset("ba-high")
        >>> model = gf.learning.NodeClassifier("gfnn-high").fit(data)
        >>> model.score(data, data.splits[0].test)["accuracy"] > 0.9
        True
        >>> model.predict_proba(data, [0, 1, 2]).shape
        (3, 2)
    """

    task = "classification"

    def predict_proba(self, data: Dataset, nodes: ArrayLike | None = None) -> Array:
        """The probability of each class, with a float32 row for each node.

        Args:
            data: The training data, or any other with the same features.
            nodes: The positions, or a mask, of the nodes to predict. By default, all.
        """
        return np.asarray(np.minimum(self._warning(self.prediction(data, nodes)).rows, 1))

    @property
    def class_names(self) -> tuple[str, ...]:
        """The name of each class, in the order of their numbers."""
        return self.objective.names

    @property
    def multi_label(self) -> bool:
        return isinstance(self.objective, ManyLabels)


class NodeRegressor(Estimator):
    """Predicts a number for each node from its features, the graph and the values that are known.

    Examples:
        >>> data = gf.load_dataset("ba-high")
        >>> values = gf.propagate(data.graph, data.features[:, 0], gf.filters.low_pass(2))
        >>> data = gf.Dataset(data.graph, data.features[:, :3], values)
        >>> model = gf.learning.NodeRegressor("sgc", norm="rw").fit(data)
        >>> model.score(data, data.splits[0].test)["r2"] > 0.99
        True
    """

    task = "regression"


def estimator_for(task: str) -> type[Estimator]:
    return NodeRegressor if task == NodeRegressor.task else NodeClassifier


def _usable(name: str | torch.device) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:  # each backend has its own
        reason = str(error).partition("\n")[0][:200]
        raise ValueError(f"cannot use the device {str(name)!r} ({reason}); try 'cpu'") from None
    return device


def _check_data(data: object) -> None:
    if not isinstance(data, Dataset):
        raise TypeError(
            f"expected a Dataset, not {type(data).__name__}; "
            "build one with Dataset(graph, features, labels), load_dataset or read_tables"
        )


def _positions(data: Dataset, nodes: ArrayLike | None) -> Array:
    _check_data(data)
    count = data.graph.num_nodes
    return np.arange(count) if nodes is None else node_positions(nodes, "nodes", count)


def _training_split(data: Dataset, split: Split, needs_validation: bool) -> Split:
    """The labelled training and validation nodes. The test nodes are left out."""
    train, val = (_positions(data, part) for part in (split.train, split.val))
    train, val = train[data.labelled[train]], val[data.labelled[val]]
    if not train.size:
        raise ValueError("the split has no labelled training nodes")
    if needs_validation and not val.size:
        if train.size < 2:
            raise ValueError(
                "this model chooses on validation nodes, so it needs at least two nodes outside "
                "the test set; label more nodes"
            )
        held = max(1, round(_HELD_OUT * train.size))
        inner = drawn_split(data.labels[train], train.size - held, held)
        train, val = train[inner.train], train[inner.val]
    return Split(train, val, _NO_NODES)
