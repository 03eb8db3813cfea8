"""NodeClassifier: fit, predict, save and load any of the named models."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from gfnn_fast import filters
from gfnn_fast._engine.laplacian import Norm
from gfnn_fast._support.arguments import node_positions, one_of, whole_number
from gfnn_fast._support.progress import Progress, reporting
from gfnn_fast._support.resources import parse_size
from gfnn_fast.data import Dataset, Split, stratified_split
from gfnn_fast.learning import fitting, model_file, recipes, scores
from gfnn_fast.learning.arrays import Array, Workspace
from gfnn_fast.learning.bank import Channel
from gfnn_fast.learning.model import Model
from gfnn_fast.learning.report import describe
from gfnn_fast.learning.settings import Settings
from gfnn_fast.reading import Encoding

_HELD_OUT = 0.2


class NodeClassifier:
    """Predicts the labels of nodes from their features and the graph.

    model: "auto", "gfnn", "gfnn-low", "gfnn-high", "sgc", "gcn", "mlp" or "logreg".
    device: where the networks run, such as "cuda".
    memory: a size such as "4GB"; scaled and filtered features beyond it are memory-mapped.
    use_labels: whether "auto" may keep the training labels and spread them over the graph.
    filter, norm, gamma: replace those of "gfnn-low", "gfnn-high", "sgc" or "gcn".

    Any other hyperparameter left as None keeps the model's own value.
    """

    def __init__(
        self,
        model: str = "auto",
        *,
        seed: int = 0,
        device: str | torch.device = "cpu",
        memory: str | int | None = None,
        use_labels: bool = True,
        filter: filters.Filter | str | None = None,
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
        one_of(model, "model", recipes.MODELS)
        self.model = model
        self.seed = whole_number(seed, "seed", most=2**63 - 1)
        self.device = _usable(device)
        self.memory = None if memory is None else parse_size(memory)
        self.use_labels = bool(use_labels)
        self._channel = _checked_channel(model, filter=filter, norm=norm, gamma=gamma)
        self._settings = _checked_settings(
            model,
            layers=layers,
            hidden=hidden,
            activation=activation,
            dropout=dropout,
            input_dropout=input_dropout,
            learning_rate=learning_rate,
            weight_decay=weight_decay,
            epochs=epochs,
            patience=patience,
            batch_size=batch_size,
        )
        self._fitted: tuple[Model, dict[str, Any]] | None = None

    def fit(self, data: Dataset, split: int | Split = 0, *, progress: Progress = False) -> Self:
        """Learn from the split's training labels; stop and choose by its validation labels.

        `split` is a number in `data.splits`, or a Split. If it has no validation nodes, a model
        that must choose holds out a fifth of the training nodes.
        """
        _check_data(data)
        data.require_features()
        chosen = _training_split(data, split, recipes.chooses(self.model))
        recipe = recipes.recipe_for(
            self.model, data, chosen, self._settings, self._channel, self.use_labels
        )
        with reporting(progress, f"Training {self.model}") as advance, _cpu_by_default():
            model, tried = fitting.fit(
                data, chosen, recipe, self.seed, self.device, Workspace(self.memory), advance
            )
        self._fitted = model, describe(model, tried)
        return self

    def predict_proba(self, data: Dataset, nodes: ArrayLike | None = None) -> Array:
        """A float32 row for each node, or for the positions `nodes`; a column for each class."""
        with _cpu_by_default():
            return self._model.probabilities(data, _positions(data, nodes), Workspace(self.memory))

    def predict(self, data: Dataset, nodes: ArrayLike | None = None) -> Array:
        """Each node's position in `class_names`, or a row of 0 and 1 for multi-label data."""
        return scores.decide(self.predict_proba(data, nodes), self.multi_label)

    def score(self, data: Dataset, nodes: ArrayLike) -> dict[str, float]:
        """Every score that applies, over the labelled ones among the positions `nodes`."""
        positions = _positions(data, nodes)
        positions = positions[data.labelled[positions]]
        if not positions.size:
            raise ValueError("none of these nodes has a label to score against")
        labels = scores.renumbered(data, positions, self.class_names, self.multi_label)
        return scores.scores(self.predict_proba(data, positions), labels)

    def labels_found(self, data: Dataset) -> int:
        """How many of the stored training labels a prediction on this data uses."""
        _check_data(data)
        placed = self._model.labels_on(data, self._model.features_of(data))
        return len(placed.positions) if placed else 0

    @property
    def class_names(self) -> tuple[str, ...]:
        return self._model.class_names

    @property
    def encoding(self) -> Encoding:
        """How training turned columns and an array into features; `read_tables` takes it."""
        return self._model.encoding or Encoding((), self._model.num_features)

    @property
    def multi_label(self) -> bool:
        return self._model.multi_label

    @property
    def report(self) -> dict[str, Any]:
        """What was trained, how each candidate validated, and what was chosen."""
        return self._require_fit()[1]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file, which holds all that prediction needs."""
        options = {"model": self.model, "seed": self.seed, "use_labels": self.use_labels}
        channel = {k: str(v) if k == "filter" else v for k, v in self._channel.items()}
        about = {"options": options | channel | self._settings, "report": self.report}
        model_file.write(path, self._model, about)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        device: str | torch.device = "cpu",
        memory: str | int | None = None,
    ) -> Self:
        """Read a file written by `save`. Nothing in it is executed."""
        device, memory = _usable(device), None if memory is None else parse_size(memory)
        with _cpu_by_default():
            model, about = model_file.read(path)
        with model_file.reading(path):
            loaded = cls(**about["options"], device=device, memory=memory)
            loaded._fitted = model, dict(about["report"])
        for member in model.members:
            member.network.to(device)
        return loaded

    def __repr__(self) -> str:
        given = {"seed": self.seed} | self._channel | self._settings
        listed = ", ".join(f"{name}={value!r}" for name, value in given.items())
        return f"NodeClassifier({self.model!r}, {listed})"

    @property
    def _model(self) -> Model:
        return self._require_fit()[0]

    def _require_fit(self) -> tuple[Model, dict[str, Any]]:
        if self._fitted is None:
            raise ValueError("the model is not trained; call fit or NodeClassifier.load first")
        return self._fitted


def _cpu_by_default() -> AbstractContextManager[Any]:
    """Only `device` says where a model runs, whatever default device the program has set."""
    # Setting a default slows every torch call a little, so it is not set without need.
    return nullcontext() if torch.get_default_device().type == "cpu" else torch.device("cpu")


def _usable(name: str | torch.device) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:  # each backend has its own
        reason = str(error).partition("\n")[0][:200]
        raise ValueError(f"cannot use the device {str(name)!r} ({reason}); try 'cpu'") from None
    return device


def _checked_channel(model: str, **fields: Any) -> dict[str, Any]:
    given = {name: value for name, value in fields.items() if value is not None}
    if given and model not in recipes.WITH_ONE_FILTER:
        raise ValueError(
            f"{model} takes no {' or '.join(given)}; these models do: "
            + ", ".join(recipes.WITH_ONE_FILTER)
        )
    if isinstance(given.get("filter"), str):
        given["filter"] = filters.parse(given["filter"])
    checked = replace(Channel(filters.low_pass(0)), **given)
    return {name: getattr(checked, name) for name in given}


def _checked_settings(model: str, **fields: Any) -> dict[str, Any]:
    given = {name: value for name, value in fields.items() if value is not None}
    if unused := [name for name in given if name in recipes.UNUSED_SETTINGS.get(model, ())]:
        raise ValueError(f"{model} takes no {' or '.join(unused)}; leave it out")
    checked = Settings(**given)
    return {name: getattr(checked, name) for name in given}


def _check_data(data: object) -> None:
    if not isinstance(data, Dataset):
        raise TypeError(
            f"expected a Dataset, not {type(data).__name__}; "
            "build one with Dataset(graph, features, labels) or load_dataset"
        )


def _positions(data: Dataset, nodes: ArrayLike | None) -> Array:
    _check_data(data)
    count = data.graph.num_nodes
    return np.arange(count) if nodes is None else node_positions(nodes, "nodes", count)


def _training_split(data: Dataset, split: int | Split, needs_validation: bool) -> Split:
    """The labelled training and validation nodes; the test nodes go no further than here."""
    if not data.splits:
        raise ValueError("the data has no labelled nodes to learn from")
    if not isinstance(split, Split):
        split = data.splits[whole_number(split, "split", most=len(data.splits) - 1)]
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
        inner = stratified_split(data.labels[train], train.size - held, held)
        train, val = train[inner.train], train[inner.val]
    return Split(train, val, np.empty(0, np.int64))
