"""What a model trained and what it chose, as plain data."""

from dataclasses import asdict
from typing import Any

from gfnn_fast.learning.members import Member
from gfnn_fast.learning.model import Blend, Model
from gfnn_fast.learning.nn.networks import GatedNetwork


def describe(model: Model) -> dict[str, Any]:
    """`model` still has all its candidates as members."""
    blend = model.main_blend
    return {
        "chosen": _shares(model, blend),
        "chosen_without_labels": _shares(model, model.without_labels),
        "threshold": blend.threshold,
        "positive_class": model.objective.positive_name,
        "scaling": model.input_scaling.kind,
        "stored_labels": 0,
        "candidates": list(map(_describe, model.members, blend.weights)),
    }


def _shares(model: Model, blend: Blend) -> dict[str, float]:
    """The weight of each part of a blend, largest first."""
    shares = [(one.candidate.name, w) for one, w in zip(model.members, blend.weights, strict=True)]
    shares += [("corrected", blend.correction.weight)] if blend.correction else []
    return {name: weight for name, weight in sorted(shares, key=lambda one: -one[1]) if weight}


def _describe(member: Member, weight: float) -> dict[str, Any]:
    channels = [str(channel) for channel in member.candidate.channels]
    described = {
        "name": member.candidate.name,
        "weight": weight,
        "channels": channels,
        "settings": asdict(member.candidate.settings),
        **asdict(member.outcome),
    }
    if isinstance(member.network, GatedNetwork):
        described["gates"] = dict(zip(channels, member.network.gates().tolist(), strict=True))
    return described
