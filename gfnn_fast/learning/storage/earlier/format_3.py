"""The model in a file of format 2 or 3. The later one added directions, which have defaults."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from typing import Any

import numpy as np

from gfnn_fast import filters
from gfnn_fast._support.arguments import one_of, real_number
from gfnn_fast.features.scaling import Affine
from gfnn_fast.features.source import Channel, Hop, Source
from gfnn_fast.features.structure import Degrees, Roles
from gfnn_fast.features.workspace import Array
from gfnn_fast.learning.learners.gcn import Convolutional
from gfnn_fast.learning.learners.learner import Learner
from gfnn_fast.learning.learners.residual import Residual
from gfnn_fast.learning.learners.trees import Forest, Tree, packed
from gfnn_fast.learning.objectives import Classes, ManyLabels, Objective, TwoClasses, Values
from gfnn_fast.learning.settings import Settings
from gfnn_fast.learning.storage.earlier.learners import EarlierNetwork
from gfnn_fast.learning.storage.earlier.model import EarlierBlend, EarlierModel
from gfnn_fast.learning.storage.earlier.sources import (
    KINDS,
    LabelSums,
    ScaledFeatures,
    Twins,
    Votes,
    Weights,
)
from gfnn_fast.schema import Encoding

_OBJECTIVES: dict[str, Callable[..., Objective]] = {
    "classes": Classes, "two classes": TwoClasses, "many labels": ManyLabels, "values": Values,
}  # fmt: skip
_TYPICAL_LOG_DEGREE = 2.0  # A residual network reads the logarithms of the degrees, less this.


def model_of(description: dict[str, Any], tensors: dict[str, Array]) -> EarlierModel:
    stored = dict(description["objective"])
    objective = _OBJECTIVES[stored.pop("kind")](tuple(map(str, stored.pop("names"))), **stored)
    one_of(description["scaling"], "scaling", KINDS)
    features = ScaledFeatures(description["scaling"], Affine(**under("input", tensors)))

    @cache
    def source_of(name: str, unit: float) -> Source:
        plain = {
            "features": features,
            "degree": Degrees(),
            "weights": Weights(unit),
            "roles": Roles(),
        }
        of_labels: dict[str, Callable[[Objective], Source]] = {
            "labels": LabelSums,
            "votes": Votes,
            "twins": Twins,
        }
        return plain.get(name) or of_labels[name](objective)

    def channel_of(one: dict[str, Any]) -> Channel:
        hop = Hop(filters.parse(one["filter"]), one["norm"], one["gamma"], one.get("along", "in"))
        return Channel(source_of(one["source"], one.get("unit", 1.0)), hop)

    members, scaling, numbered = [], dict[Channel, Affine](), dict[Channel, int]()
    for index, one in enumerate(description["members"]):
        channels, state = tuple(map(channel_of, one["channels"])), under(f"member.{index}", tensors)
        members.append(member := _member(channels, one["settings"], state, features, scaling))
        for channel in member.channels:
            if channel not in scaling:
                number = numbered.setdefault(channel, len(numbered))
                scaling[channel] = Affine(**under(f"channel.{number}", tensors))
    outcomes = (one["outcome"] for one in description["members"])
    return EarlierModel(
        objective,
        tuple(members),
        tuple(map(_blend, (*description["with_labels"], description["without_labels"]))),
        scaling,
        len(features.columns.shift),
        description["encoding"] and Encoding.from_json(description["encoding"]),
        temperatures=tuple(
            real_number(o["temperature"], "temperature", positive=True) for o in outcomes
        ),
    )


def under(prefix: str, tensors: dict[str, Array]) -> dict[str, Array]:
    start = f"{prefix}."
    return {name.removeprefix(start): x for name, x in tensors.items() if name.startswith(start)}


def _blend(stored: dict[str, Any]) -> EarlierBlend:
    correction = stored["correction"] or {"weight": 0.0, "shares": ()}
    return EarlierBlend(
        tuple(stored["weights"]),
        np.empty(0, np.float32),
        stored["threshold"],
        label_share=stored["label_share"],
        corrected=correction["weight"],
        shares=tuple(correction["shares"]),
        along=correction.get("along", "in"),
    )


def _member(
    channels: tuple[Channel, ...],
    stored: dict[str, Any],
    state: dict[str, Array],
    features: ScaledFeatures,
    scaling: dict[Channel, Affine],
) -> Learner:
    """A residual network read unscaled inputs, so it adds channels of its own to `scaling`."""
    architecture = stored["architecture"]
    settings = Settings(**{f.name: stored[f.name] for f in fields(Settings) if f.name in stored})
    if architecture == "forest":
        parts = (
            state["columns"],
            state["cuts"],
            state["children_"],
            state["outputs"] / settings.layers,
        )
        return Forest(channels, state=packed([Tree(*one) for one in zip(*parts, strict=True)]))
    if architecture == "gcn":
        return Convolutional(settings=settings, layer=channels, state=state)
    if architecture == "residual":
        ways, stay = tuple(one.hop.along for one in channels), filters.low_pass(0)
        own = {Channel(ScaledFeatures(features.kind, features.columns), Hop(stay)): 0.0}
        own |= {Channel(Degrees(), Hop(stay, along=way)): _TYPICAL_LOG_DEGREE for way in ways}
        scaling |= {c: Affine(np.full(1, shift), np.ones(1)) for c, shift in own.items()}
        return Residual(tuple(own), settings, ways=ways, state=state)
    is_last = stored.get("filters_last", False)
    banked = tuple(one for one in channels if not (is_last and one.source is features))
    shape = architecture, settings.layers, settings.activation, stored["unit_rows"]
    return EarlierNetwork(banked, channels, *shape, state=state)
