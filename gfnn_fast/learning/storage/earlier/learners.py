"""The members of earlier formats that today's learners do not stand in for."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from scipy.special import ndtr, softmax

from gfnn_fast._support.features import row_blocks
from gfnn_fast.features.bank import View, total_width
from gfnn_fast.features.source import Channel, Signal
from gfnn_fast.features.workspace import Array
from gfnn_fast.learning.learners.learner import Learner
from gfnn_fast.learning.objectives import Objective

_GATE_SPEED, _GATE_TOTAL, _LEAST_LENGTH = 3.0, 4.0, 1e-12
_UNITS_PER_ROW = 1024  # About the most that a network makes of one row.


@dataclass(frozen=True, eq=False)
class EarlierNetwork(Learner):
    """A "perceptron", "periodic", "gated" or "vote" network on the channels `parts`.

    A part that is not among its `channels` is wide and sparse, and is filtered after the first
    layer instead of before it.
    """

    parts: tuple[Channel, ...] = ()
    architecture: str = "perceptron"
    layers: int = 2
    activation: str = "prelu"
    unit_rows: bool = False

    @property
    def inputs(self) -> tuple[Channel, ...]:
        return self.parts

    def cost(self, *_: object) -> NoReturn:
        raise TypeError("a network of an earlier format only predicts")

    def fit(self, *_: object) -> NoReturn:
        self.cost()

    def predict(self, view: View, objective: Objective) -> Array:
        is_gated = self.architecture == "gated"
        late = {
            one: self._filtered_last(view, one, f"embeddings.{n}" if is_gated else "maps.0")
            for n, one in enumerate(self.parts)
            if one not in self.channels
        }
        result = view.scene.workspace.empty(len(view), objective.width)
        for rows in row_blocks(len(view), total_width(self.channels) + _UNITS_PER_ROW):
            if is_gated:
                result[rows] = self._gated(
                    [
                        late[one][rows]
                        if one in late
                        else self._map(f"embeddings.{n}", view.bank[one][rows])
                        for n, one in enumerate(self.parts)
                    ]
                )
            elif late:
                result[rows] = self._later_layers("", late[self.parts[0]][rows])
            else:
                result[rows] = self._of_rows(view.joined(self.parts, rows))
        return result

    def _of_rows(self, x: Array) -> Array:
        state, prefix = self.state, ""
        if self.architecture == "vote":
            return np.asarray(x * np.exp(state["log_sharpness"]))
        if self.architecture == "periodic":
            waves = np.cos(state["phases"] + 2 * np.pi * state["frequencies"] * x.T[:, None])
            x = np.hstack([x, (state["mixtures"] @ waves).reshape(-1, len(x)).T])
            prefix = "perceptron."
        x = _unit_rows(x) if self.unit_rows else x
        return self._later_layers(prefix, self._map(f"{prefix}maps.0", x))

    def _later_layers(self, prefix: str, y: Array) -> Array:
        for layer in range(1, self.layers):
            y = self._activated(f"{prefix}activations.{layer - 1}", y)
            y = self._map(f"{prefix}maps.{layer}", y)
        return y

    def _gated(self, embedded: list[Array]) -> Array:
        gates = _GATE_TOTAL * softmax(_GATE_SPEED * self.state["gate_logits"])
        hidden = np.hstack([gate * _unit_rows(x) for gate, x in zip(gates, embedded, strict=True)])
        return self._map("output", self._activated("activation", hidden))

    def _filtered_last(self, view: View, channel: Channel, layer: str) -> Array:
        assert isinstance(channel.source, Signal)
        narrow = channel.source.signal(view.scene, "in") @ self.state[f"{layer}.weight"].T
        filtered = view.scene.workspace.empty(len(view), narrow.shape[1])
        view.scene.filter(narrow, [channel.hop], view.nodes, [filtered])
        filtered += self.state[f"{layer}.bias"]
        return filtered

    def _map(self, layer: str, x: Array) -> Array:
        return np.asarray(x @ self.state[f"{layer}.weight"].T + self.state[f"{layer}.bias"])

    def _activated(self, name: str, x: Array) -> Array:
        if self.activation == "gelu":
            return np.asarray(x * ndtr(x))
        slope = self.state[f"{name}.weight"] if self.activation == "prelu" else np.float32(0)
        return np.where(x > 0, x, slope * x)


def _unit_rows(x: Array) -> Array:
    return np.asarray(x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), _LEAST_LENGTH))
