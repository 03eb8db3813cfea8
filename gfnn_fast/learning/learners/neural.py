"""What the learners that descend share, and the perceptron on the bank."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gfnn_fast.features.bank import View, total_width
from gfnn_fast.features.workspace import Array
from gfnn_fast.learning.learners.learner import Effort, Fit, Learner
from gfnn_fast.learning.nn.loop import Lesson, Rows, train
from gfnn_fast.learning.nn.networks import Perceptron
from gfnn_fast.learning.nn.randomness import seeded
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.settings import Settings
from gfnn_fast.learning.task import Task


@dataclass(frozen=True, eq=False)
class Network(Learner):
    """A torch module that Adam trains. Its state is the module's weights."""

    settings: Settings = field(default_factory=Settings)
    gains: tuple[float, ...] = ()  # A factor for each channel, if they need any.

    takes_steps = has_own_threads = True

    @abstractmethod
    def build(self, outputs: int) -> nn.Module: ...

    @abstractmethod
    def lesson(self, task: Task, effort: Effort) -> Lesson: ...

    def fit(self, task: Task, effort: Effort) -> Fit:
        device = torch.device(task.train.scene.workspace.device)
        settings = replace(self.settings, epochs=max(round(effort.share * self.settings.epochs), 1))
        with plain_torch(device.type), torch.enable_grad(), seeded(effort.seed, device):
            network = self.build(task.objective.width).to(device, torch.float32)
            outcome = train(network, self.lesson(task, effort), settings, effort.advance)
        state = {name: x.cpu().numpy() for name, x in network.state_dict().items()}
        notes = {"epochs": outcome.epochs, "best_epoch": outcome.best_epoch}
        return Fit(replace(self, state=state), asdict(settings), outcome=notes)

    @contextmanager
    def running(self, view: View, objective: Objective) -> Iterator[Any]:
        """The trained module, on the view's device."""
        device = torch.device(view.scene.workspace.device)
        with plain_torch(device.type), torch.no_grad():
            with torch.device("meta"):  # Sizes that a file only claims allocate nothing.
                network = self.build(objective.width)
            weights = {
                name: torch.tensor(x, dtype=torch.float32, device=device)
                for name, x in self.state.items()
            }
            network.load_state_dict(weights, assign=True)
            yield network.eval()

    def _gained(self, x: Array) -> Array:
        if not self.gains:
            return x
        widths = [one.source.width for one in self.channels]
        return np.asarray(x * np.array(self.gains, np.float32).repeat(widths))


@dataclass(frozen=True, eq=False)
class RowNetwork(Network):
    """A perceptron on a node's row of the bank."""

    def cost(self, objective: Objective) -> float:
        hidden, layers = self.settings.hidden, self.settings.layers
        width = total_width(self.channels)
        return (
            3
            * self.settings.epochs
            * hidden
            * (width + objective.width + hidden * max(layers - 2, 0))
        )

    def build(self, outputs: int) -> nn.Module:
        return Perceptron(total_width(self.channels), outputs, self.settings)

    def lesson(self, task: Task, effort: Effort) -> Lesson:
        rows = task.sample(effort.rows) if effort.rows < len(task.train) else None
        val = task.judges if self.settings.calibrated else task.val
        pulls = self.settings.consistency and len(task.unlabelled)
        return Lesson(
            task.objective,
            self._rows(task.train, rows),
            task.targets if rows is None else task.targets[rows],
            self._rows(val),
            task.val_targets[: len(val)],
            self._rows(task.unlabelled) if pulls else None,
        )

    def predict(self, view: View, objective: Objective) -> Array:
        result = view.scene.workspace.empty(len(view), objective.width)
        with self.running(view, objective) as network:
            for part, x in view.blocks(self.channels, max(self.settings.hidden, objective.width)):
                result[part] = network(tensor(self._gained(x), view)).cpu().numpy()
        return result

    def _rows(self, view: View, rows: Array | None = None) -> Rows:
        """The channels are joined once, since every epoch reads them."""
        x = view.gathered(self.channels, np.arange(len(view)) if rows is None else rows)
        return Rows(len(x), lambda chosen: (tensor(self._gained(x[chosen]), view),))


def tensor(x: Array, view: View) -> Tensor:
    return torch.from_numpy(x).to(view.scene.workspace.device)


@contextmanager
def plain_torch(device_type: str) -> Iterator[None]:
    """Undoes the modes that the caller may have set: inference, autocast and a default device."""
    with torch.inference_mode(False), torch.autocast(device_type, enabled=False):
        if torch.empty(0).is_cpu:  # Setting a default slows every call, so it is not set idly.
            yield
        else:
            with torch.device("cpu"):
                yield
