"""Adapters to other libraries. Each module imports its library when it is first used."""

from typing import Any

from gfnn_fast._support.imports import lazy_attribute

_LAZY: dict[str, tuple[str, ...]] = {"": ("dask", "networkx", "pyg", "scipy", "sklearn")}


def __getattr__(name: str) -> Any:
    return lazy_attribute(globals(), _LAZY, name)


def __dir__() -> list[str]:
    return list(_LAZY[""])
