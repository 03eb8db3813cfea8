"""A model as one safetensors file: tensors, and versioned JSON in its metadata."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from safetensors import SafetensorError, safe_open

from gfnn_fast import filters
from gfnn_fast._support.arguments import one_of, real_number, whole_number
from gfnn_fast._support.files import atomic_path
from gfnn_fast.learning.arrays import Array
from gfnn_fast.learning.bank import Channel
from gfnn_fast.learning.known_labels import KnownLabels
from gfnn_fast.learning.members import Candidate, Member, banked_channels
from gfnn_fast.learning.model import Model
from gfnn_fast.learning.scaling import KINDS, Affine, InputScaling
from gfnn_fast.learning.settings import Settings
from gfnn_fast.learning.training import Outcome
from gfnn_fast.reading import Encoding

FORMAT = "gfnn-fast model"
VERSION = 2

Path = str | os.PathLike[str]


def write(path: Path, model: Model, about: dict[str, Any]) -> None:
    """`about` is any JSON, which `read` gives back."""
    tensors = _named("input", vars(model.input_scaling.columns))
    for index, channel in enumerate(banked_channels([one.candidate for one in model.members])):
        tensors |= _named(f"channel.{index}", vars(model.channel_scaling[channel]))
    for index, member in enumerate(model.members):
        state = {name: x.cpu().numpy() for name, x in member.network.state_dict().items()}
        tensors |= _named(f"member.{index}", state)
    if model.known_labels:
        tensors |= _named("known", {k: _packed(x) for k, x in vars(model.known_labels).items()})
    description = {
        "members": [_member_json(*pair) for pair in zip(model.members, model.weights, strict=True)],
        "scaling": model.input_scaling.kind,
        "encoding": model.encoding and model.encoding.to_json(),
        "class_names": model.class_names,
        "multi_label": model.multi_label,
        "about": about,
    }
    text = json.dumps(description, allow_nan=False)
    metadata = {"format": FORMAT, "version": str(VERSION), "model": text}
    content = safetensors.numpy.save(tensors, metadata | {"sha256": _checksum(text, tensors)})
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)


def read(path: Path) -> tuple[Model, dict[str, Any]]:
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
        return _model(description, tensors), description["about"]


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


def _packed(x: Array) -> Array:
    """Text ids become the bytes of a JSON list."""
    return np.frombuffer(json.dumps(x.tolist()).encode(), np.uint8) if x.dtype == object else x


def _unpacked(x: Array) -> Array:
    return np.array(json.loads(x.tobytes()), object) if x.dtype == np.uint8 else x


def _member_json(member: Member, weight: float) -> dict[str, Any]:
    candidate = member.candidate
    if any(not channel.filter.is_repeatable for channel in candidate.channels):
        raise ValueError(
            "a filter made by from_response is Python code, which a model file never holds; "
            "train with a named filter or with filters.chebyshev(coefficients)"
        )
    return {
        "name": candidate.name,
        "weight": weight,
        "channels": [vars(one) | {"filter": str(one.filter)} for one in candidate.channels],
        "settings": asdict(candidate.settings),
        "outcome": asdict(member.outcome),
    }


def _model(description: dict[str, Any], tensors: dict[str, Array]) -> Model:
    class_names = tuple(map(str, description["class_names"]))
    features, classes = len(tensors["input.shift"]), len(class_names)
    members = tuple(
        _member(stored, _under(f"member.{index}", tensors), features, classes)
        for index, stored in enumerate(description["members"])
    )
    weights = tuple(real_number(stored["weight"], "weight") for stored in description["members"])
    if not np.isclose(sum(weights), 1):
        raise ValueError("its members' weights do not add up to 1")
    one_of(description["scaling"], "scaling", KINDS)
    known = {name: _unpacked(x) for name, x in _under("known", tensors).items()}
    return Model(
        members,
        weights,
        InputScaling(description["scaling"], _affine(_under("input", tensors), features)),
        {
            channel: _affine(_under(f"channel.{index}", tensors), channel.width(features, classes))
            for index, channel in enumerate(banked_channels([one.candidate for one in members]))
        },
        KnownLabels(**known) if known else None,
        description["encoding"] and Encoding.from_json(description["encoding"]),
        class_names,
        bool(description["multi_label"]),
    )


def _member(stored: dict[str, Any], state: dict[str, Array], features: int, classes: int) -> Member:
    channels = tuple(
        Channel(**one | {"filter": filters.parse(str(one["filter"]))}) for one in stored["channels"]
    )
    candidate = Candidate(str(stored["name"]), channels, Settings(**stored["settings"]))
    real_number(stored["outcome"]["temperature"], "temperature", positive=True)
    with torch.device("meta"):  # sizes that the file only claims allocate nothing
        network = candidate.build(features, classes)
    weights = {name: torch.tensor(x, dtype=torch.float32) for name, x in state.items()}
    network.load_state_dict(weights, assign=True)
    return Member(candidate, network.eval(), Outcome(**stored["outcome"]))


def _affine(arrays: dict[str, Array], width: int) -> Affine:
    if any(x.shape != (width,) for x in arrays.values()):
        raise ValueError("its feature scaling has the wrong size")
    return Affine(**arrays)
