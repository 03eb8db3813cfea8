"""Finding the data in a folder: a published layout, or files whose names say what they hold."""

import re
from pathlib import Path

from gfnn_fast.datasets.archives import data_entries
from gfnn_fast.datasets.files import DataError, plain_name
from gfnn_fast.datasets.layouts import LAYOUTS, find_layout

# The argument of `read_tables` that a file fills, by its name.
_ROLES = {
    "edges": r"edges|edge[_-]?list",
    "label_file": r"labels",
    "features": r"features",
    "nodes": r"nodes",
}
_MAX_DEPTH = 4


def descend(path: Path, given: object) -> Path:
    """The file or folder that holds the data, below any folders that only wrap it."""
    for _ in range(_MAX_DEPTH):
        if path.is_file() or find_layout(path) or own_files(path):
            return path
        # PyTorch Geometric keeps the published files in "raw".
        inner = [path / "raw"] if (path / "raw").is_dir() else data_entries(path)
        if len(inner) != 1:
            break
        path = inner[0]
    raise DataError(
        f"{given} holds no known layout ({', '.join(layout.name for layout in LAYOUTS)}, or "
        "edges.csv with nodes.csv); name one file, or use --edges FILE --nodes FILE --label COLUMN"
    )


def own_files(path: Path) -> dict[str, Path]:
    """The file arguments of `read_tables`, or nothing if no file is named as an edge list.

    Whole names, such as labels.csv, count first. Failing those, a word in a name is enough.
    """
    if path.is_file():
        return {"edges": path}
    files = [file for file in data_entries(path) if file.is_file() and ".ids." not in file.name]
    for template in (r"(?:{})(\.\w+)?", r"(.*[\W_])?(?:{})([\W_].*)?"):
        found: dict[str, list[Path]] = {}
        for file in files:
            name = plain_name(file).name
            roles = (r for r, words in _ROLES.items() if re.fullmatch(template.format(words), name))
            found.setdefault(next(roles, ""), []).append(file)
        found.pop("", None)
        if "edges" in found:
            if rivals := next((each for each in found.values() if len(each) > 1), None):
                raise DataError(
                    f"{path} holds both {rivals[0].name} and {rivals[1].name}; "
                    "name the files with --edges, --nodes, --features and --label-file"
                )
            return {role: each[0] for role, each in found.items()}
    return {}


def folder_inputs(folder: Path) -> list[Path]:
    """The files that loading may read: a folder's tables, or all those of a published layout."""
    path = descend(folder, folder)
    return (
        [*path.rglob("*")] if path.is_dir() and find_layout(path) else [*own_files(path).values()]
    )
