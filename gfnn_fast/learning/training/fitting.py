"""From prepared inputs to a model: train each candidate, then choose or blend on validation."""

from dataclasses import replace

import torch

from gfnn_fast._support.progress import Advance
from gfnn_fast.data import Dataset, Split
from gfnn_fast.learning.inputs.preparing import Inputs
from gfnn_fast.learning.members import Member
from gfnn_fast.learning.model import Model
from gfnn_fast.learning.nn.randomness import seeded
from gfnn_fast.learning.recipes.named import Recipe
from gfnn_fast.learning.training.blending import blend_without_labels, blends_with_labels
from gfnn_fast.learning.training.loop import Task, train


def fit(
    data: Dataset,
    split: Split,
    recipe: Recipe,
    inputs: Inputs,
    seed: int,
    device: torch.device,
    advance: Advance,
) -> Model:
    """A model with every candidate as a member, chosen or not. No test label is read."""
    objective, members = recipe.objective, []
    train_targets, val_targets = data.labels[split.train], data.labels[split.val]
    share = 1 / len(recipe.candidates)
    for candidate in recipe.candidates:
        task = Task(
            objective,
            candidate.rows(inputs.train, device),
            train_targets,
            candidate.rows(inputs.val, device),
            val_targets,
            candidate.rows(inputs.unlabelled, device) if inputs.unlabelled else None,
        )
        with seeded(seed, device):
            network = candidate.build(inputs.scaling.width, objective.width)
            network.to(device, torch.float32)
            outcome = train(network, task, candidate.settings, lambda done: advance(done * share))
        members.append(Member(candidate, network, outcome))
    model = Model(
        objective,
        tuple(members),
        without_labels=blend_without_labels(members, objective, inputs, val_targets, recipe.blend),
        with_labels=(),
        input_scaling=inputs.scaling,
        channel_scaling=inputs.channel_scaling,
        encoding=data.encoding,
    )
    if not recipe.needs.labels:
        return model
    return replace(model, with_labels=blends_with_labels(model, inputs, train_targets, val_targets))
