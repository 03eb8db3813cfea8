"""What a model trained and what it chose, as plain data."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from gfnn_fast.learning.members import Member
from gfnn_fast.learning.model import Model
from gfnn_fast.learning.networks import GatedNetwork


def describe(model: Model, tried: Sequence[Member]) -> dict[str, Any]:
    weights = {one.candidate: w for one, w in zip(model.members, model.weights, strict=True)}
    candidates = [_describe(member, weights.get(member.candidate, 0.0)) for member in tried]
    ranked = sorted(candidates, key=lambda one: -one["weight"])
    return {
        "chosen": {one["name"]: one["weight"] for one in ranked if one["weight"]},
        "scaling": model.input_scaling.kind,
        "stored_labels": len(model.known_labels.ids) if model.known_labels else 0,
        "candidates": candidates,
    }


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
