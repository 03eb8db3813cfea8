"""The hyperparameters of one network and of its training."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

ACTIVATIONS = ("relu", "prelu", "gelu")
ARCHITECTURES = ("perceptron", "gated", "gcn")


@dataclass(frozen=True)
class Settings:
    """The defaults are the gfNN paper's recipe."""

    architecture: str = "perceptron"
    layers: int = 2
    hidden: int = 256
    activation: str = "prelu"
    dropout: float = 0.0
    input_dropout: float = 0.0
    learning_rate: float = 0.01
    weight_decay: float = 1e-4
    epochs: int = 500
    patience: int = 40
    batch_size: int | None = None  # None grows it with the training set
    consistency: float = 0.0  # weight of the loss on nodes outside the training set
    averaging: float = 0.0  # decay of a moving average of the weights; 0 keeps the last step's

    def __post_init__(self) -> None:
        for name in ("layers", "hidden", "epochs", "patience"):
            check_integer(name, getattr(self, name), least=1)
        if self.batch_size is not None:
            check_integer("batch_size", self.batch_size, least=1)
        for name in ("dropout", "input_dropout", "averaging"):
            check_number(name, getattr(self, name), below=1)
        for name in ("learning_rate", "weight_decay", "consistency"):
            check_number(name, getattr(self, name))
        if self.learning_rate == 0:
            raise ValueError("learning_rate must be above 0")
        check_choice("activation", self.activation, ACTIVATIONS)
        check_choice("architecture", self.architecture, ARCHITECTURES)

    def rows_per_step(self, training_rows: int) -> int:
        """The paper's 32, doubled until an epoch has at most 150 steps, up to 1,024."""
        if self.architecture == "gcn":
            return training_rows
        if self.batch_size is not None:
            return self.batch_size
        size = 32
        while size < 1024 and training_rows > 150 * size:
            size *= 2
        return size


def check_integer(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")


def check_number(name: str, value: object, below: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not 0 <= float(value) < below:
        raise ValueError(f"{name} must lie in [0, {below}), not {value}")


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")
