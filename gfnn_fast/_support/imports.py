"""Public names that are imported when they are first used."""

import importlib
from typing import Any


def lazy_attribute(package: dict[str, Any], modules: dict[str, tuple[str, ...]], name: str) -> Any:
    """The body of a package's `__getattr__`. `modules` lists the names that each one holds."""
    for module, names in modules.items():
        if name in names:
            # Later uses find it among the package's globals, without coming here.
            package[name] = getattr(
                importlib.import_module(f".{module}", package["__name__"]), name
            )
            return package[name]
    raise AttributeError(f"module {package['__name__']!r} has no attribute {name!r}")
