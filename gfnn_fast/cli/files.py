"""The values of the flags that name files: FILE, TYPE=FILE or TYPE:RELATION:TYPE=FILE."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gfnn_fast.schema import flag

ROLES = ("edges", "nodes", "features", "label_file")

_TYPE = r"([^:=/\\]+)"
_FOR_RELATION, _FOR_TYPE = rf"{_TYPE}:([^=]+):{_TYPE}=(.+)", rf"{_TYPE}=(.+)"


def parted(role: str, value: str) -> tuple[Any, Path]:
    """The relation or the type, or None, and the path. A path that exists is taken as it stands."""
    if os.path.exists(value) or "=" not in str(value):
        return None, Path(value)
    if not (found := re.fullmatch(_FOR_RELATION if role == "edges" else _FOR_TYPE, str(value))):
        raise FileNotFoundError(f"{value} does not exist, and is not {flag(role)} {_form(role)}")
    *names, path = found.groups()
    return tuple(names) if role == "edges" else names[0], Path(path).expanduser()


def argument(role: str, values: Sequence[str]) -> Any:
    """Files for the same relation or type are the parts of its table."""
    by_key: dict[Any, list[Path]] = {}
    for key, path in (parted(role, one) for one in values):
        by_key.setdefault(key, []).append(path)
    if None not in by_key:
        return by_key or None
    if len(by_key) > 1 or (values[1:] and role != "nodes"):
        raise ValueError(f"{flag(role)} takes one FILE, or else {_form(role)} each time")
    return by_key[None] if role == "nodes" else by_key[None][0]


def _form(role: str) -> str:
    return "TYPE:RELATION:TYPE=FILE" if role == "edges" else "TYPE=FILE"
