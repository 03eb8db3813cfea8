"""What each named model trains, and how a user's hyperparameters change that."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gfnn_fast import filters
from gfnn_fast._support.arguments import one_of
from gfnn_fast._support.features import is_sparse
from gfnn_fast.data import Dataset
from gfnn_fast.learning.inputs.bank import Channel
from gfnn_fast.learning.inputs.preparing import Needs
from gfnn_fast.learning.inputs.scaling import (
    has_long_documents,
    is_bag_of_words,
    is_wide_and_sparse,
)
from gfnn_fast.learning.inputs.workspace import LEAST_BYTES_PER_NODE, Array
from gfnn_fast.learning.members import Candidate, banked_channels, suits_sparse_tensor
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.recipes import auto
from gfnn_fast.learning.settings import MODELS, Hyperparameters, Settings

_RAW = (Channel(filters.low_pass(0)),)
_LOW = Candidate("gfnn-low", (Channel(filters.low_pass(2)),), Settings())
_HIGH = Candidate("gfnn-high", (Channel(filters.high_pass(2)),), Settings())
_GCN = Settings(
    "gcn",
    hidden=16,
    activation="relu",
    dropout=0.5,
    input_dropout=0.5,
    weight_decay=5e-4,
    epochs=200,
    patience=200,
)
_LINEAR = Settings(layers=1, learning_rate=0.2, epochs=100, patience=None, batch_size=16_384)


def _linear(name: str, channels: tuple[Channel, ...]) -> tuple[Candidate, ...]:
    """SGC's authors keep the last epoch, and tune the weight decay on validation."""
    return tuple(
        Candidate(name, channels, replace(_LINEAR, weight_decay=decay))
        for decay in (1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 1e-3)
    )


_FIXED = {
    "gfnn": (_LOW, _HIGH),
    "gfnn-low": (_LOW,),
    "gfnn-high": (_HIGH,),
    "sgc": _linear("sgc", (Channel(filters.low_pass(2), "sym"),)),
    "gcn": (Candidate("gcn", (Channel(filters.low_pass(1), "sym"),), _GCN),),
    "mlp": (Candidate("mlp", _RAW, Settings()),),
    "logreg": _linear("logreg", _RAW),
}

# The measured bytes that a GCN's step holds, with its copies for dropout and for the gradients.
_BYTES_PER_UNIT = 24
_BYTES_PER_CELL = 8  # This is for dense features, which lie in the workspace themselves.
_BYTES_PER_FILLED_IN_CELL = 20  # This is for sparse features that are made dense.
_BYTES_PER_SPARSE_ENTRY = 128
_CHANNEL_FIELDS = ("filter", "norm", "gamma")
_WITH_ONE_FILTER = ("gfnn-low", "gfnn-high", "sgc", "gcn")
_LINEAR_LACKS = ("layers", "hidden", "activation", "dropout")
_UNUSED_SETTINGS = {"sgc": _LINEAR_LACKS, "logreg": _LINEAR_LACKS, "gcn": ("batch_size",)}


@dataclass(frozen=True)
class Recipe:
    objective: Objective
    scaling: str
    candidates: tuple[Candidate, ...]
    blend: bool  # Whether the candidates are averaged. If not, the best one is kept.

    @property
    def needs(self) -> Needs:
        return Needs(
            self.scaling,
            tuple(banked_channels(self.candidates)),
            labels=any(one.reads_labels for one in self.candidates),
            features=any(one.banked != one.channels for one in self.candidates),
            unlabelled=any(one.settings.consistency for one in self.candidates),
        )


def recipe_for(
    model: str, data: Dataset, train: Array, overrides: Mapping[str, Any], use_labels: bool
) -> Recipe:
    """The model's recipe for these training nodes, with the user's values in place of its own."""
    objective, is_wide = Objective.of(data, train), is_wide_and_sparse(data.features)
    has_texts = data.encoding and any(one.is_text for one in data.encoding.columns)
    words = not has_texts and is_bag_of_words(data.features, train)
    if model == "auto":
        words = words and data.num_features >= auto.MIN_VOCABULARY
        scaling = "unit_length" if words else "robust"
        candidates = auto.candidates(data, objective, train, words, is_wide, use_labels)
    else:
        data.require_features()
        scaling, candidates = "unit_sum" if words else "standard", _FIXED[model]
        # These have no filtered rows, which `fit_channel` would spread out if they were faint.
        if words and (model == "gcn" or is_wide) and has_long_documents(data.features, train):
            scaling = "unit_length"
    scaling = "sparse_columns" if is_wide and not words else scaling
    channel, settings = _parted(overrides)
    changed = (
        Candidate(
            one.name,
            tuple(replace(each, **channel) for each in one.channels),
            one.settings
            if one.settings.architecture == "forest"
            else replace(one.settings, filters_last=is_wide, **settings),
        )
        for one in candidates
    )
    return Recipe(objective, scaling, tuple(dict.fromkeys(changed)), blend=model == "auto")


def checked_overrides(model: str, keywords: dict[str, Any]) -> dict[str, Any]:
    """The hyperparameters that the user set, refused if they are bad or the model has no such."""
    one_of(model, "model", MODELS)
    names = vars(Hyperparameters())
    if unknown := sorted(keywords.keys() - names):
        raise TypeError(f"{unknown[0]} is no hyperparameter; they are {', '.join(names)}")
    given = {name: x for name, x in vars(Hyperparameters(**keywords)).items() if x is not None}
    if isinstance(given.get("filter"), str):
        given["filter"] = filters.parse(given["filter"])
    channel, settings = _parted(given)
    if channel and model not in _WITH_ONE_FILTER:
        models = ", ".join(_WITH_ONE_FILTER)
        raise ValueError(f"{model} takes no {' or '.join(channel)}; these models do: {models}")
    if unused := [name for name in settings if name in _UNUSED_SETTINGS.get(model, ())]:
        raise ValueError(f"{model} takes no {' or '.join(unused)}; leave it out")
    checked = vars(replace(_RAW[0], **channel)) | vars(Settings(**settings))
    return {name: checked[name] for name in given}


def _parted(overrides: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those for the channel, and those for the settings."""
    channel = {name: value for name, value in overrides.items() if name in _CHANNEL_FIELDS}
    return channel, {name: value for name, value in overrides.items() if name not in channel}


def chooses(model: str) -> bool:
    """Whether the model has several candidates, and so cannot do without validation nodes."""
    return model == "auto" or len(_FIXED[model]) > 1


def least_bytes(model: str, data: Dataset, overrides: Mapping[str, Any]) -> int:
    """The least memory that training takes. A GCN holds all nodes' activations at once."""
    nodes = data.graph.num_nodes
    if model != "gcn":
        return LEAST_BYTES_PER_NODE * nodes
    settings = replace(_GCN, **_parted(overrides)[1])
    units = settings.hidden * (settings.layers - 1) + max(data.num_classes, 1)
    return (LEAST_BYTES_PER_NODE + _BYTES_PER_UNIT * units) * nodes + _gcn_input_bytes(data)


def _gcn_input_bytes(data: Dataset) -> int:
    x, nodes = data.features, data.graph.num_nodes
    if suits_sparse_tensor(x) and (is_wide_and_sparse(x) or is_bag_of_words(x, np.arange(nodes))):
        return _BYTES_PER_SPARSE_ENTRY * x.size
    per_cell = _BYTES_PER_FILLED_IN_CELL if is_sparse(x) else _BYTES_PER_CELL
    return per_cell * nodes * data.num_features
