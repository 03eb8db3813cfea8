"""What a model predicts. Only an `Objective` knows the kind of target.

A network's raw numbers are its outputs. `activate` turns them into predictions: a row of
probabilities, or a row with one value, for each node.
"""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gfnn_fast.data import Dataset
from gfnn_fast.learning import metrics
from gfnn_fast.learning.inputs.workspace import Array

Scores = dict[str, float]

_TEMPERATURES = tuple(2 ** (step / 4) for step in range(-4, 7))
_RARE_SHARE = 0.15  # With fewer labels outside the commonest class, accuracy says little.
_LEAST_RARE_EVIDENCE = 50  # Among fewer training labels, a class may be scarce by chance.
_SCARCE_SHARE = 1 / 3  # The first of two classes is the one looked for if it has less than this.
_FAINTEST_VOTE = 1e-7  # A spread label that is weaker than this is the filter's rounding error.
_VOTE_FLOOR = 0.01  # No class is ruled out by a vote.
_LABEL_FLOOR = 0.0025  # Nor is one of many labels, which are mostly scarcer.


@dataclass(frozen=True)
class Objective(ABC):
    """`names` has a name for each output."""

    names: tuple[str, ...]

    kind: ClassVar[str]
    task: ClassVar[Literal["classification", "regression"]] = "classification"
    baseline_name: ClassVar[str] = "majority"
    accuracy_title: ClassVar[str] = "accuracy"
    temperatures: ClassVar[tuple[float, ...]] = _TEMPERATURES  # Those that calibration may pick.
    is_exclusive: ClassVar[bool] = False  # Whether a prediction can be sharpened towards one class.
    has_residuals: ClassVar[bool] = False  # Whether errors can be added to other predictions.
    label_source: ClassVar[str] = "labels"  # How known labels enter the bank: summed or averaged.

    @staticmethod
    def of(data: Dataset, train: Array) -> "Objective":
        """The objective for the data's labels, fitted to those of the nodes `train`."""
        labels = data.labels[train]
        if data.task == "regression":
            names = (data.reading and data.reading.options.label) or ["value"]
            return Values((names[0],), float(labels.mean()), float(labels.std()) or 1.0)
        if data.multi_label:
            return ManyLabels(tuple(data.class_names))
        shares = np.bincount(labels, minlength=data.num_classes) / len(labels)
        has_rare = len(labels) >= _LEAST_RARE_EVIDENCE and 1 - shares.max() < _RARE_SHARE
        usual = int(shares.argmax()) if has_rare else None
        if data.num_classes == 2:
            return TwoClasses(tuple(data.class_names), usual, int(shares[0] >= _SCARCE_SHARE))
        return Classes(tuple(data.class_names), usual)

    @staticmethod
    def from_dict(stored: dict[str, Any]) -> "Objective":
        kinds = {one.kind: one for one in (Classes, TwoClasses, ManyLabels, Values)}
        fields = {name: value for name, value in stored.items() if name not in ("kind", "names")}
        return kinds[stored["kind"]](tuple(map(str, stored["names"])), **fields)

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def positive_name(self) -> str | None:
        """The class that a threshold and the average precision are about."""
        return None

    @property
    def loss_terms(self) -> int:
        """How many terms a row's loss is the mean of. Weight decay must be divided by that."""
        return 1

    @abstractmethod
    def targets(self, data: Dataset, nodes: Array) -> tuple[Array, Array]:
        """The labels of labelled `nodes` in this model's terms, and the mask of those it knows."""

    @abstractmethod
    def signal(self, targets: Array) -> Array:
        """The labels as float32 rows that can be filtered."""

    def votes(self, sums: Array, mass: Array) -> Array:
        """Outputs from the spread signal and count of the labels. With none in reach they are 0."""
        return np.asarray(sums / (mass + _FAINTEST_VOTE))

    @abstractmethod
    def from_means(self, means: Tensor) -> Tensor:
        """The outputs that predict these means of the signal."""

    @abstractmethod
    def loss(self, outputs: Tensor, targets: Array) -> Tensor: ...

    @abstractmethod
    def activate(self, outputs: Tensor) -> Array: ...

    @abstractmethod
    def mean_loss(self, predicted: Array, targets: Array) -> float:
        """`loss`, from predictions."""

    @abstractmethod
    def merit(self, predicted: Array, targets: Array) -> float:
        """The score by which the named models stop and choose. Higher is better."""

    @abstractmethod
    def decide(self, predicted: Array, threshold: float | None = None) -> Array: ...

    @abstractmethod
    def errors(self, predicted: Array, targets: Array) -> Array:
        """How wrong each row's answer is, from 0."""

    @abstractmethod
    def scores(self, predicted: Array, targets: Array, threshold: float | None = None) -> Scores:
        """Every score that is defined for these labels."""

    def threshold(self, predicted: Array, targets: Array) -> float | None:
        """What `decide` should be given, chosen on these validation rows."""
        return None

    def baseline(self, targets: Array) -> Array:
        """The best prediction for a node of which nothing is known."""
        return np.asarray(self.signal(targets).mean(axis=0, dtype=np.float64))

    @abstractmethod
    def columns(self, predicted: Array, threshold: float | None) -> list[tuple[str, list[Any]]]:
        """The named columns of a file of predictions."""

    def probability_columns(self, predicted: Array) -> list[tuple[str, list[Any]]]:
        return [(f"p({name})", _rounded(predicted[:, n])) for n, name in enumerate(self.names)]


@dataclass(frozen=True)
class Classes(Objective):
    """One class a node. `usual` is set if one class is so common that all others are rare."""

    usual: int | None = None

    kind = "classes"
    is_exclusive = True

    def targets(self, data: Dataset, nodes: Array) -> tuple[Array, Array]:
        _require_kind(data.task == "classification" and not data.multi_label, "one class a node")
        number = {name: place for place, name in enumerate(self.names)}
        matched = np.array([number.get(name, -1) for name in data.class_names])[data.labels[nodes]]
        return matched, matched >= 0

    def signal(self, targets: Array) -> Array:
        rows = np.zeros((len(targets), self.width), np.float32)
        rows[np.arange(len(targets)), targets] = 1
        return rows

    def baseline(self, targets: Array) -> Array:
        return np.bincount(targets, minlength=self.width) / len(targets)

    def votes(self, sums: Array, mass: Array) -> Array:
        counts = np.maximum(sums, 0) + _FAINTEST_VOTE
        return np.asarray(
            np.log((counts / counts.mean(1, keepdims=True) + _VOTE_FLOOR) / (1 + _VOTE_FLOOR))
        )

    def from_means(self, means: Tensor) -> Tensor:
        return (means + _VOTE_FLOOR / self.width).log()

    def loss(self, outputs: Tensor, targets: Array) -> Tensor:
        return functional.cross_entropy(outputs, torch.tensor(targets, device=outputs.device))

    def activate(self, outputs: Tensor) -> Array:
        return outputs.softmax(dim=1).numpy()

    def mean_loss(self, predicted: Array, targets: Array) -> float:
        return metrics.mean_surprise(predicted[np.arange(len(targets)), targets])

    def merit(self, predicted: Array, targets: Array) -> float:
        if self.usual is not None:
            return self.average_precision(predicted, targets)
        return float(np.mean(self.decide(predicted) == targets))

    def average_precision(self, predicted: Array, targets: Array) -> float:
        """The mean over the classes that occur, in which a rare one counts as much as any."""
        present = np.unique(targets)
        return float(
            np.mean([metrics.average_precision(predicted[:, c], targets == c) for c in present])
        )

    def decide(self, predicted: Array, threshold: float | None = None) -> Array:
        if threshold is None or self.usual is None:
            return np.asarray(predicted.argmax(axis=1), np.int64)
        rare = self._rare_only(predicted)
        return np.where(rare.sum(axis=1) >= threshold, rare.argmax(axis=1), self.usual)

    def threshold(self, predicted: Array, targets: Array) -> float | None:
        """The probability of the rare classes together, from which a node gets the likeliest."""
        if self.usual is None or (targets == self.usual).all():
            return None
        return metrics.best_threshold(self._rare_only(predicted).sum(axis=1), targets != self.usual)

    def _rare_only(self, predicted: Array) -> Array:
        return np.where(np.arange(self.width) == self.usual, 0, predicted.astype(np.float64))

    def errors(self, predicted: Array, targets: Array) -> Array:
        return np.asarray(self.decide(predicted) != targets, np.float64)

    def scores(self, predicted: Array, targets: Array, threshold: float | None = None) -> Scores:
        hits = self.decide(predicted, threshold) == targets
        recalls = [hits[targets == one].mean() for one in np.unique(targets)]
        scores = {
            "loss": self.mean_loss(predicted, targets),
            "accuracy": float(hits.mean()),
            "balanced_accuracy": float(np.mean(recalls)),
        }
        if len(recalls) > 1:
            scores["average_precision"] = self.average_precision(predicted, targets)
        return scores

    def columns(self, predicted: Array, threshold: float | None) -> list[tuple[str, list[Any]]]:
        answers = self.decide(predicted, threshold)
        confidence = _rounded(predicted[np.arange(len(answers)), answers])
        return [("prediction", [self.names[one] for one in answers]), ("confidence", confidence)]


@dataclass(frozen=True)
class TwoClasses(Classes):
    """`positive` is the class that is looked for: the second, unless the first is much scarcer."""

    positive: int = 1

    kind = "two classes"

    @property
    def positive_name(self) -> str | None:
        return self.names[self.positive]

    def average_precision(self, predicted: Array, targets: Array) -> float:
        return metrics.average_precision(predicted[:, self.positive], targets == self.positive)

    def scores(self, predicted: Array, targets: Array, threshold: float | None = None) -> Scores:
        from sklearn.metrics import roc_auc_score

        scores = super().scores(predicted, targets, threshold)
        is_positive = targets == self.positive
        if is_positive.any() and not is_positive.all():
            flagged = self.decide(predicted, threshold) == self.positive
            scores["roc_auc"] = float(roc_auc_score(is_positive, predicted[:, self.positive]))
            scores["f1"] = metrics.f1(flagged, is_positive)
        return scores


@dataclass(frozen=True)
class ManyLabels(Objective):
    """Any number of labels a node, each decided on its own."""

    kind = "many labels"
    accuracy_title = "all labels right"

    @property
    def loss_terms(self) -> int:
        return self.width

    def targets(self, data: Dataset, nodes: Array) -> tuple[Array, Array]:
        _require_kind(data.multi_label, "multi-label")
        place = {name: number for number, name in enumerate(data.class_names)}
        if missing := [name for name in self.names if name not in place]:
            raise ValueError(f"the data lacks the model's label {missing[0]!r}")
        columns = [place[name] for name in self.names]
        return data.labels[nodes][:, columns], np.ones(len(nodes), bool)

    def signal(self, targets: Array) -> Array:
        return targets.astype(np.float32)

    def votes(self, sums: Array, mass: Array) -> Array:
        means = torch.from_numpy(super().votes(sums, mass))
        return np.asarray(self.from_means(means).numpy() * (mass > 0))

    def from_means(self, means: Tensor) -> Tensor:
        return means.logit(_LABEL_FLOOR)

    def loss(self, outputs: Tensor, targets: Array) -> Tensor:
        wanted = torch.tensor(targets, dtype=torch.float32, device=outputs.device)
        return functional.binary_cross_entropy_with_logits(outputs, wanted)

    def activate(self, outputs: Tensor) -> Array:
        return outputs.sigmoid().numpy()

    def mean_loss(self, predicted: Array, targets: Array) -> float:
        return metrics.mean_surprise(np.where(targets == 1, predicted, 1 - predicted))

    def merit(self, predicted: Array, targets: Array) -> float:
        return metrics.f1(self.decide(predicted) == 1, targets == 1)

    def decide(self, predicted: Array, threshold: float | None = None) -> Array:
        return (predicted > 0.5).astype(np.int64)

    def errors(self, predicted: Array, targets: Array) -> Array:
        return np.asarray(np.mean(self.decide(predicted) != targets, axis=1))

    def scores(self, predicted: Array, targets: Array, threshold: float | None = None) -> Scores:
        return {
            "loss": self.mean_loss(predicted, targets),
            "accuracy": float((self.decide(predicted) == targets).all(axis=1).mean()),
            "micro_f1": self.merit(predicted, targets),
        }

    def columns(self, predicted: Array, threshold: float | None) -> list[tuple[str, list[Any]]]:
        return list(zip(self.names, self.decide(predicted).T.tolist(), strict=True))


@dataclass(frozen=True)
class Values(Objective):
    """A number for each node. Networks learn it in units of `spread` from `centre`."""

    centre: float = 0.0
    spread: float = 1.0

    kind = "values"
    task = "regression"
    baseline_name = "mean"
    temperatures = (1.0,)
    has_residuals = True
    label_source = "votes"  # A sum of values would grow with the number of labels that are known.

    def targets(self, data: Dataset, nodes: Array) -> tuple[Array, Array]:
        return data.as_regression().labels[nodes], np.ones(len(nodes), bool)

    def signal(self, targets: Array) -> Array:
        return ((targets[:, None] - self.centre) / self.spread).astype(np.float32)

    def baseline(self, targets: Array) -> Array:
        return np.array([targets.mean()])

    def from_means(self, means: Tensor) -> Tensor:
        return means

    def loss(self, outputs: Tensor, targets: Array) -> Tensor:
        wanted = torch.from_numpy(self.signal(targets)).to(outputs.device)
        return functional.mse_loss(outputs, wanted)

    def activate(self, outputs: Tensor) -> Array:
        return np.asarray(self.centre + self.spread * outputs.double().numpy())

    def mean_loss(self, predicted: Array, targets: Array) -> float:
        return float(self.errors(predicted, targets).mean())

    def errors(self, predicted: Array, targets: Array) -> Array:
        return np.asarray(((predicted[:, 0] - targets) / self.spread) ** 2)

    def merit(self, predicted: Array, targets: Array) -> float:
        return 1 - self.mean_loss(predicted, targets)

    def decide(self, predicted: Array, threshold: float | None = None) -> Array:
        return predicted[:, 0]

    def scores(self, predicted: Array, targets: Array, threshold: float | None = None) -> Scores:
        errors = self.decide(predicted) - targets
        scores = {"loss": self.mean_loss(predicted, targets)}
        if np.ptp(targets):
            scores["r2"] = float(1 - np.mean(errors**2) / targets.var())
        return scores | {"rmse": float(np.mean(errors**2) ** 0.5), "mae": float(abs(errors).mean())}

    def columns(self, predicted: Array, threshold: float | None) -> list[tuple[str, list[Any]]]:
        digits = 6 + max(0, int(np.log10(abs(self.centre) / self.spread + 1)))
        return [("prediction", [float(f"{value:.{digits}g}") for value in self.decide(predicted)])]

    def probability_columns(self, predicted: Array) -> list[tuple[str, list[Any]]]:
        raise ValueError("the model predicts numbers, which have no probabilities")


def _require_kind(holds: bool, kind: str) -> None:
    if not holds:
        raise ValueError(f"the model's labels are {kind}, and the data's are not")


def _rounded(probabilities: Array) -> list[str]:
    return [f"{probability:.6g}" for probability in probabilities]
