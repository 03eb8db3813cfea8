"""NodeClassifier and NodeRegressor: fit, predict, score, save and load any of the named models."""

from __future__ import annotations  # Otherwise help() spells out the long type aliases.

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from gfnn_fast._engine.norms import Norm
from gfnn_fast._support.arguments import whole_number
from gfnn_fast._support.blas import single_threaded_blas
from gfnn_fast._support.progress import Advance, Progress, reporting
from gfnn_fast._support.resources import parse_size
from gfnn_fast._support.warning import warn
from gfnn_fast.data import Dataset, Split
from gfnn_fast.features.workspace import Array, Workspace
from gfnn_fast.filters import Filter
from gfnn_fast.learning import named
from gfnn_fast.learning.explaining.explanation import Explanation, explanation_of
from gfnn_fast.learning.fitting import Plan
from gfnn_fast.learning.held_out import HeldOut
from gfnn_fast.learning.objectives import ManyLabels, Objective, Scores
from gfnn_fast.learning.predicting import NO_NODES, ModelInput, Prediction, check_data, positions_of
from gfnn_fast.learning.preparing import Problem, training_split
from gfnn_fast.learning.settings import Hyperparameters
from gfnn_fast.learning.storage import model_file
from gfnn_fast.learning.storage.model_file import Fitted
from gfnn_fast.schema import Encoding, Schema

if TYPE_CHECKING:
    import pyarrow as pa

FILTERING_SHARE = 0.2  # Of the progress bar.


class Estimator(BaseEstimator):  # type: ignore[misc]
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
        filter: Filter | str | None = None,
        norm: Norm | None = None,
        gamma: float | None = None,
        layers: int | None = None,
        hidden: int | None = None,
        activation: str | None = None,
        dropout: float | None = None,
        input_dropout: float | None = None,
        learning_rate: float | None = None,
        weight_decay: float | None = None,
        epochs: int | None = None,
        patience: int | None = None,
        batch_size: int | None = None,
    ) -> None:
        """Choose a model. As in scikit-learn, the arguments are stored, and `fit` checks them.

        The hyperparameters start at `filter`, and None keeps a model's own value. On "auto", a
        value applies to each of the three networks. "sgc" and "logreg" are solved, so
        `learning_rate`, `patience` and `batch_size` do not change them. "quick" takes no step, and
        so meets any bound on `epochs`.

        Args:
            model: "quick", which blends small models that are solved and not descended; "auto",
                which adds three networks to those; or one of "gfnn", "gfnn-low", "gfnn-high",
                "sgc", "gcn", "mlp" and "logreg".
            seed: The seed of training. The same seed, machine and thread count give the same model.
            device: Where the networks run, such as "cuda". Filtering once and solving stay on the
                CPU, and rows are sent over in batches.
            memory: A bound such as "4GB" for filtering. Large work arrays then go to scratch files.
            use_labels: Whether "auto" and "quick" may spread the known labels over the graph.
            filter: Another filter for "gfnn-low", "gfnn-high", "sgc" or "gcn", or its text.
            norm: The Laplacian of those four models: "rw", "sym" or "none".
            gamma: The weight of the loop that those four add to every node.
            layers: The number of linear maps in the network.
            hidden: The number of units in a hidden layer.
            activation: "relu", "prelu" or "gelu".
            dropout: The share of the hidden units that are dropped in training.
            input_dropout: The share of the features that are dropped in training.
            learning_rate: Adam's step size.
            weight_decay: The L2 penalty.
            epochs: The most passes over the training nodes, or steps of a solver.
            patience: How many epochs to wait for a better validation score.
            batch_size: The number of training nodes in a step.
        """
        self.model, self.seed, self.device, self.memory = model, seed, device, memory
        self.use_labels, self.filter, self.norm, self.gamma = use_labels, filter, norm, gamma
        self.layers, self.hidden, self.activation = layers, hidden, activation
        self.dropout, self.input_dropout = dropout, input_dropout
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.epochs, self.patience, self.batch_size = epochs, patience, batch_size

    def check(self) -> None:
        """Refuse a bad argument now, as `fit` would."""
        self._options()
        self.workspace()

    def _overrides(self) -> dict[str, Any]:
        return named.checked_overrides(self.model, self.get_params())

    def _options(self) -> dict[str, Any]:
        """The arguments that decide what is learned."""
        seed = whole_number(self.seed, "seed", most=2**63 - 1)
        options = {"model": self.model, "seed": seed, "use_labels": bool(self.use_labels)}
        return options | self._overrides()

    def workspace(self) -> Workspace:
        memory = None if self.memory is None else parse_size(self.memory)
        return Workspace(memory, torch.get_num_threads(), str(_usable(self.device)))

    def fit(self, data: Dataset, split: int | Split = 0, *, progress: Progress = False) -> Self:
        """Learn from a split's training labels, and stop and choose by its validation labels.

        No test label is read. If the split has no validation nodes, a model that must choose holds
        out a fifth of the training nodes.

        Args:
            data: The graph, its features and its labels.
            split: A number in `data.splits`, or a `Split` of your own.
            progress: True for a bar on standard error, or a function that takes the fraction done.
        """
        self.check()
        data = self.trainable(data)
        if not isinstance(split, Split):
            split = data.splits[whole_number(split, "split", most=len(data.splits) - 1)]
        with reporting(progress, f"Training {self.model}") as advance:
            plan = self.plan(data, split)
            advance(FILTERING_SHARE)
            self.fit_plan(plan, split, lambda done: advance(done * (1 - FILTERING_SHARE)))
        return self

    @classmethod
    def trainable(cls, data: Dataset) -> Dataset:
        """The data with labels of this estimator's kind, and with a split."""
        check_data(data)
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
    def plan(self, data: Dataset, split: Split, scored: Array = NO_NODES) -> Plan:
        """The first half of `fit`, which no seed changes. `evaluate` shares it among its runs."""
        overrides = self._overrides()
        chosen = training_split(data, split, named.chooses(self.model, overrides))
        problem = Problem(data, chosen, self.workspace())
        return Plan.of(self.model, problem, overrides, bool(self.use_labels), scored)

    @single_threaded_blas()
    def fit_plan(self, plan: Plan, split: Split, advance: Advance) -> None:
        """The second half of `fit`. `advance` gets amounts that add up to at most 1."""
        data, options = plan.problem.data, self._options()
        model, report = plan.fit(options["seed"], advance)
        self.fitted_ = Fitted(
            model,
            report,
            options,
            HeldOut.of(data, split, model.reads_labels),
            data.reading and data.reading.without_details(),
            is_weighted=data.graph.weights is not None,
            is_directed=not data.graph.is_symmetric,
        )

    def predictions(
        self, data: Dataset, ids: Any = None, known: ArrayLike | None = None
    ) -> pa.Table:
        """The answers for nodes by their ids, as the Arrow table that `gfnn predict` writes.

        Args:
            data: The training data, or any other with the same features.
            ids: The ids of the nodes to predict, such as a column of a table. By default, all; of
                several relations, those of the types that had labels.
            known: As for `predict`. It takes a mask or positions, and never ids.

        Returns:
            A row for each id, with its `id`, the `prediction` as a class name or a value, for
            classes the `confidence` and each probability `p(NAME)`, and `label_given`.
        """
        given = self._input(data, known)
        nodes = given.usual_nodes if ids is None else data.graph.index_of(ids).ravel()
        return given.predict(nodes, self.workspace()).table()

    def predict(
        self, data: Dataset, nodes: ArrayLike | None = None, *, known: ArrayLike | None = None
    ) -> Array:
        """The answer for each node. To go by the nodes' ids, use `predictions`.

        Args:
            data: The training data, or any other with the same features.
            nodes: The positions, or a mask, of the nodes to predict. By default, all.
            known: The positions, or a mask, of the nodes whose labels the model may read. By
                default those are the training nodes of the data's split, or all if it has none,
                but never the nodes that training held out.

        Returns:
            Positions in `class_names`, a row of 0 and 1 for multi-label data, or float64 values in
            the units of the labels.
        """
        found = self.raw_prediction(data, nodes, known)
        return self.objective.decide(found.rows, found.threshold)

    def score(self, data: Dataset, nodes: ArrayLike, *, known: ArrayLike | None = None) -> Scores:
        """Every score that applies, by its name. The model is shown no label of the scored nodes.

        Args:
            data: The training data, or any other with the same features.
            nodes: The positions, or a mask, of the nodes to score. Unlabelled ones are left out.
            known: As for `predict`.
        """
        positions = positions_of(data, nodes, "nodes")
        positions = positions[data.labelled[positions]]
        if not positions.size:
            raise ValueError("none of these nodes has a label to score against")
        targets, is_known = self.objective.targets(data, positions)
        if not is_known.all():
            name = data.class_names[data.labels[positions[np.argmin(is_known)]]]
            raise ValueError(f"the model does not know the class {name!r}, so it cannot be scored")
        if trained := self.fitted.held_out.trained_test_nodes(data, positions):
            warn(
                f"the model was trained with another split, on {trained:,} of these test nodes, so "
                "the scores are too good; use the test nodes of that split, such as those of "
                "evaluate(...).split"
            )
        found = self.raw_prediction(data, positions, known, hidden=positions)
        return self.objective.scores(found.rows, targets, found.threshold)

    def explain(
        self, data: Dataset, id: int | str | None = None, *, known: ArrayLike | None = None
    ) -> Explanation:
        """Say what the predictions rest on, by taking each input away in turn.

        Args:
            data: The training data, or any other with the same features.
            id: The id of one node to explain. By default, the data as a whole is explained.
            known: As for `predict`.
        """
        given = self._input(data, known)
        return explanation_of(given, None if id is None else _only_node(data, id), self.workspace())

    def raw_prediction(
        self,
        data: Dataset,
        nodes: ArrayLike | None,
        known: ArrayLike | None = None,
        hidden: Array = NO_NODES,
    ) -> Prediction:
        """All that goes with a prediction. The labels of the positions `hidden` are not used."""
        positions = positions_of(data, nodes, "nodes")
        return self._input(data, known, hidden).predict(positions, self.workspace())

    def _input(
        self, data: Dataset, known: ArrayLike | None, hidden: Array = NO_NODES
    ) -> ModelInput:
        given = ModelInput.of(self.fitted, data, known, hidden)
        for message in given.cautions:
            warn(message)
        return given

    def labels_found(self, data: Dataset, *, known: ArrayLike | None = None) -> int:
        """How many known labels a prediction uses.

        Args:
            data: The data to predict on.
            known: As for `predict`.
        """
        return len(ModelInput.of(self.fitted, data, known).labels or ())

    @property
    def fitted(self) -> Fitted:
        if not hasattr(self, "fitted_"):
            name = type(self).__name__
            raise NotFittedError(f"the model is not trained; call fit or {name}.load")
        return self.fitted_

    @property
    def n_features_in_(self) -> int:
        return self.fitted.model.num_features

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
    def reading(self) -> Schema:
        """How the training data was read. Pass it as `like=` to read the files to predict on."""
        return replace(self.fitted.record, encoding=self.encoding)

    @property
    def report(self) -> dict[str, Any]:
        """What was trained, how each candidate validated, and what was chosen."""
        return self.fitted.report

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file. It holds no id, label or rare cell of any node.

        Args:
            path: The file to write, by convention `NAME.safetensors`.
        """
        model_file.write(path, self.fitted)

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
        cls(device=device, memory=memory).check()
        fitted = model_file.read(path)
        kind = estimator_for(fitted.model.objective.task)
        if not issubclass(kind, cls):
            raise ValueError(f"{path} holds a {kind.__name__}; load it with {kind.__name__}.load")
        with model_file.reading(path):
            loaded = kind(**fitted.options, device=device, memory=memory)
            loaded.check()
        loaded.fitted_ = fitted
        return loaded

    def __sklearn_tags__(self) -> Any:
        kind = "regressor" if self.task == "regression" else "classifier"
        return replace(super().__sklearn_tags__(), estimator_type=kind)

    def __repr__(self) -> str:
        parameters = self.get_params()
        given = {name: parameters[name] for name in ("seed", *vars(Hyperparameters()))}
        listed = (f"{name}={value!r}" for name, value in given.items() if value is not None)
        return f"{type(self).__name__}({self.model!r}, {', '.join(listed)})"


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

    def predict_proba(
        self, data: Dataset, nodes: ArrayLike | None = None, *, known: ArrayLike | None = None
    ) -> Array:
        """The probability of each class, with a float32 row for each node.

        Args:
            data: The training data, or any other with the same features.
            nodes: The positions, or a mask, of the nodes to predict. By default, all.
            known: As for `predict`.
        """
        return np.asarray(np.minimum(self.raw_prediction(data, nodes, known).rows, 1))

    @property
    def classes_(self) -> Array:
        """What `predict` gives for each column of `predict_proba`, as scikit-learn names it."""
        return np.arange(len(self.class_names))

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


def _only_node(data: Dataset, id: int | str) -> int:
    if (nodes := data.graph.index_of(id)).size != 1:
        raise ValueError(f"id names the one node to explain, not {nodes.size:,}; call it for each")
    return int(nodes.item())
