"""A model as one safetensors file: tensors, and versioned JSON in its metadata."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from safetensors import SafetensorError, safe_open

from gfnn_fast import filters
from gfnn_fast._support.arguments import one_of, real_number, whole_number
from gfnn_fast._support.files import atomic_path
from gfnn_fast.learning.inputs.bank import Channel
from gfnn_fast.learning.inputs.scaling import KINDS, Affine, InputScaling
from gfnn_fast.learning.inputs.workspace import Array
from gfnn_fast.learning.members import Candidate, Member, banked_channels
from gfnn_fast.learning.model import Blend, Model
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.residuals import Correction
from gfnn_fast.learning.settings import Settings
from gfnn_fast.learning.storage import format_1
from gfnn_fast.learning.training.loop import Outcome
from gfnn_fast.reading import Encoding, Options, Reading

FORMAT = "gfnn-fast model"
VERSION = 3

Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Fitted:
    """What training leaves: the model, its report, the number of its split and how it was read."""

    model: Model
    report: dict[str, Any]
    split: int
    reading: Reading | None
    is_weighted: bool  # Whether the training graph had weights.
    is_directed: bool  # Whether it differed from its reverse.
    stored_labels: format_1.StoredLabels | None = None  # They are never written again.

    @property
    def record(self) -> Reading:
        """How to read files to predict on. It names the direction, as a file may have one."""
        record = self.reading or Reading("data", Options(task=self.model.objective.task))
        if record.options.directed:
            return record
        options = replace(record.options, directed=self.is_directed)
        direction = "directed" if self.is_directed else "undirected"
        return replace(record, direction=direction, options=options)


def write(path: Path, fitted: Fitted, options: dict[str, Any]) -> None:
    """`options` are the estimator's keywords, which `read` gives back."""
    model = fitted.model
    tensors = _named("input", vars(model.input_scaling.columns))
    for index, channel in enumerate(banked_channels([one.candidate for one in model.members])):
        tensors |= _named(f"channel.{index}", vars(model.channel_scaling[channel]))
    for index, member in enumerate(model.members):
        state = {name: x.cpu().numpy() for name, x in member.network.state_dict().items()}
        tensors |= _named(f"member.{index}", state)
    description = {
        "objective": model.objective.to_dict(),
        "members": list(map(_member_json, model.members)),
        "without_labels": asdict(model.without_labels),
        "with_labels": list(map(asdict, model.with_labels)),
        "scaling": model.input_scaling.kind,
        "encoding": model.encoding and model.encoding.to_json(),
        "reading": fitted.reading and fitted.reading.to_dict(),
        "is_weighted": fitted.is_weighted,
        "is_directed": fitted.is_directed,
        "split": fitted.split,
        "options": options,
        "report": fitted.report | {"stored_labels": 0},
    }
    text = json.dumps(description, allow_nan=False)
    metadata = {"format": FORMAT, "version": str(VERSION), "model": text}
    content = safetensors.numpy.save(tensors, metadata | {"sha256": _checksum(text, tensors)})
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)


def read(path: Path) -> tuple[Fitted, dict[str, Any]]:
    open(path, "rb").close()  # the system's own error for a missing file or a folder
    with reading(path), safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
        if metadata.get("format") != FORMAT:
            raise ValueError("it holds some other program's tensors")
        version = whole_number(int(metadata["version"]), "the version", least=1)
        tensors = file.get_tensors()
    if version > VERSION:
        raise ValueError(
            f"{path} has model format {version}, but this release reads up to {VERSION}; "
            "upgrade gfnn-fast"
        )
    with reading(path):
        if _checksum(metadata["model"], tensors) != metadata["sha256"]:
            raise ValueError("its checksum does not match")
        description = json.loads(metadata["model"])
        stored_labels = None
        if version == 1:
            description, known = format_1.upgraded(description, tensors), _under("known", tensors)
            stored_labels = format_1.StoredLabels.from_tensors(known) if known else None
        record = description["reading"] and Reading.from_dict(description["reading"])
        if version <= 2:
            description["is_directed"] = record and record.direction == "directed"
        fitted = Fitted(
            _model(description, tensors),
            dict(description["report"]),
            whole_number(description["split"], "split"),
            record,
            bool(description["is_weighted"]),
            bool(description["is_directed"]),
            stored_labels,
        )
        return fitted, description["options"]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, ValueError, TypeError, LookupError, RuntimeError) as error:
        reason = "it lacks " * isinstance(error, KeyError) + " ".join(str(error).split())
        raise ValueError(
            f"{path} is damaged or is no gfnn-fast model ({reason[:200]}); "
            "copy it again, or write one with `gfnn train --save`"
        ) from error


def _checksum(text: str, tensors: dict[str, Array]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, x in sorted(tensors.items()):
        digest.update(json.dumps([name, x.dtype.name, x.shape]).encode())
        digest.update(x.tobytes())
    return digest.hexdigest()


def _named(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    return {f"{prefix}.{name}": np.ascontiguousarray(x) for name, x in arrays.items()}


def _under(prefix: str, tensors: dict[str, Array]) -> dict[str, Array]:
    start = f"{prefix}."
    return {name.removeprefix(start): x for name, x in tensors.items() if name.startswith(start)}


def _member_json(member: Member) -> dict[str, Any]:
    candidate = member.candidate
    if any(not channel.filter.is_repeatable for channel in candidate.channels):
        raise ValueError(
            "a filter made by from_response is Python code, which a model file never holds; "
            "train with a named filter or with filters.chebyshev(coefficients)"
        )
    return {
        "name": candidate.name,
        "channels": [vars(one) | {"filter": str(one.filter)} for one in candidate.channels],
        "settings": asdict(candidate.settings),
        "outcome": asdict(member.outcome),
    }


def _model(description: dict[str, Any], tensors: dict[str, Array]) -> Model:
    objective = Objective.from_dict(description["objective"])
    one_of(description["scaling"], "scaling", KINDS)
    columns = _affine(_under("input", tensors), len(tensors["input.shift"]))
    scaling = InputScaling(description["scaling"], columns)
    sizes = scaling.width, objective.width
    members = tuple(
        _member(stored, _under(f"member.{index}", tensors), *sizes)
        for index, stored in enumerate(description["members"])
    )
    return Model(
        objective,
        members,
        _blend(description["without_labels"], len(members)),
        tuple(_blend(stored, len(members)) for stored in description["with_labels"]),
        scaling,
        {
            channel: _affine(_under(f"channel.{index}", tensors), channel.width(*sizes))
            for index, channel in enumerate(banked_channels([one.candidate for one in members]))
        },
        description["encoding"] and Encoding.from_json(description["encoding"]),
    )


def _blend(stored: dict[str, Any], members: int) -> Blend:
    weights = tuple(real_number(weight, "weight") for weight in stored["weights"])
    correction = stored["correction"] and Correction(**stored["correction"])
    total = sum(weights) + (correction.weight if correction else 0)
    if len(weights) != members or not np.isclose(total, 1):
        raise ValueError("its members' weights do not add up to 1")
    return Blend(
        weights, stored["threshold"], correction, real_number(stored["label_share"], "share")
    )


def _member(stored: dict[str, Any], state: dict[str, Array], features: int, outputs: int) -> Member:
    channels = tuple(
        Channel(**one | {"filter": filters.parse(str(one["filter"]))}) for one in stored["channels"]
    )
    candidate = Candidate(str(stored["name"]), channels, Settings(**stored["settings"]))
    real_number(stored["outcome"]["temperature"], "temperature", positive=True)
    with torch.device("meta"):  # sizes that the file only claims allocate nothing
        network = candidate.build(features, outputs)
    weights = {name: torch.tensor(x, dtype=torch.float32) for name, x in state.items()}
    network.load_state_dict(weights, assign=True)
    return Member(candidate, network.eval(), Outcome(**stored["outcome"]))


def _affine(arrays: dict[str, Array], width: int) -> Affine:
    if any(x.shape != (width,) for x in arrays.values()):
        raise ValueError("its feature scaling has the wrong size")
    return Affine(**arrays)
