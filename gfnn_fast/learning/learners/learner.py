"""The type of every learner."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gfnn_fast._support.features import row_blocks
from gfnn_fast._support.progress import Advance
from gfnn_fast.features.bank import View, total_width
from gfnn_fast.features.source import Channel, Scene
from gfnn_fast.features.workspace import Array
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.task import Task


class Effort(NamedTuple):
    """What one fit may spend."""

    rows: float = np.inf  # The most training rows.
    share: float = 1.0  # The share of its usual steps, for a learner that takes steps.
    seed: int = 0
    advance: Advance = lambda amount: None  # It takes amounts of progress that add up to 1.


class Fit(NamedTuple):
    """A learner with its state, and what the report should say about it."""

    learner: "Learner"
    settings: dict[str, Any]
    held: Array | None = None  # Its outputs for the task's held rows, each made without that row.
    outcome: Mapping[str, Any] = MappingProxyType({})  # Such as the number of epochs that it took.


@dataclass(frozen=True, eq=False)
class Learner(ABC):
    """A way to get outputs for nodes. A model file stores its fields.

    It reads `channels` from the bank. `state` is empty until `fit` returns a copy with all that was
    learned, and it never holds a record of any one node.
    """

    channels: tuple[Channel, ...] = ()
    state: dict[str, Array] = field(default_factory=dict, kw_only=True)

    takes_steps: ClassVar[bool] = False  # Whether a share of its steps gives a cheaper trial.
    has_own_threads: ClassVar[bool] = False  # If not, it is fitted side by side with others.

    @abstractmethod
    def cost(self, objective: Objective) -> float:
        """About how many multiply-adds fitting takes for each training row."""

    @abstractmethod
    def fit(self, task: Task, effort: Effort) -> Fit: ...

    @abstractmethod
    def predict(self, view: View, objective: Objective) -> Array:
        """The outputs for the view's nodes. A blend finds their factor and offset."""

    @property
    def inputs(self) -> tuple[Channel, ...]:
        """All that it reads: its channels, and any that it filters for itself.

        A candidate that reads nothing is left out.
        """
        return self.channels

    @property
    def reads_labels(self) -> bool:
        return any(one.source.reads_labels for one in self.inputs)

    def reach(self, scene: Scene) -> float:
        """How far the nodes lie that a prediction depends on."""
        return max(one.reach(scene) for one in self.inputs)


@dataclass(frozen=True, eq=False)
class RowLearner(Learner):
    """A learner that needs only a node's own row of the bank."""

    @abstractmethod
    def outputs(self, x: Array, objective: Objective) -> Array:
        """The outputs for some rows of the joined channels."""

    @property
    def width(self) -> int:
        return total_width(self.channels)

    @property
    def working_width(self) -> int:
        """How many numbers `outputs` makes of each row on the way."""
        return 0

    def predict(self, view: View, objective: Objective) -> Array:
        result = view.scene.workspace.empty(len(view), objective.width)

        def write(part: slice) -> None:
            result[part] = self.outputs(view.joined(self.channels, part), objective)

        width = max(self.width, self.working_width, objective.width)
        view.scene.workspace.each(write, row_blocks(len(view), width))
        return result
