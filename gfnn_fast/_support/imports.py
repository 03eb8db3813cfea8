"""Public names that are imported when they are first used."""

from importlib import import_module
from typing import Any


def lazy_attribute(package: dict[str, Any], modules: dict[str, tuple[str, ...]], name: str) -> Any:
    """The body of a package's `__getattr__`.

    `modules` lists the names that each module holds. Those under "" are modules themselves.
    """
    for module, names in modules.items():
        if name in names:
            found = import_module(f".{module or name}", package["__name__"])
            # Later uses find it among the package's globals, without coming here.
            package[name] = getattr(found, name) if module else found
            return package[name]
    raise AttributeError(f"module {package['__name__']!r} has no attribute {name!r}")
