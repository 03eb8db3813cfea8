"""From what the user named to `Files`: the files of a folder or an archive, each with its role."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from gfnn_fast._support.text import listed
from gfnn_fast.graph.file import is_graph_file
from gfnn_fast.graph.types import TWO_SIDES, Relation, checked_relation, types_in, written
from gfnn_fast.io.errors import DataError, Doubt
from gfnn_fast.io.files.archives import unpacked
from gfnn_fast.io.files.content import plain_name
from gfnn_fast.io.formats.frames import from_frame
from gfnn_fast.io.formats.networks import saved_graph
from gfnn_fast.io.formats.tables import sheet_names
from gfnn_fast.io.infer.names import sheets_for
from gfnn_fast.io.infer.signatures import recognise
from gfnn_fast.io.inputs import Budget, Files, Input, Source, kept
from gfnn_fast.schema import Options, spelled
from gfnn_fast.schema.tables import WORKBOOK

_WORDS = {
    "edges": "edges|edge[_-]?list",
    "labels": "labels",
    "features": "features",
    "nodes": "nodes",
}
_JUST_EDGES = rf"(?:{_WORDS['edges']})(\.\w+)?"
# Hidden files, the markers of Spark and its kin, the ids beside an array, and the papers that come
# with a data set. KONECT calls its own meta.* and ent.*.
_NO_DATA = re.compile(
    r"\.|_[^.]*$|.*\.ids\.(csv|json)$|(readme|licen[cs]e|copying|meta|ent)\b", re.IGNORECASE
)
# The parts of one table differ in a number, a UUID or the value of a key, as in "year=2024".
_NUMBERING = r"[0-9a-f-]{32,}|\d+|(?<==).*"
_MOST_WRAPPERS, _MOST_CHOICES = 4, 8


class Finder:
    """It holds the unpacked archives and the parsed files, for every attempt of one call."""

    def __init__(self, data: Any, given: dict[str, Any], archives: ExitStack) -> None:
        """`data` has the edges, and a folder may have more. What is `given` for a role wins."""
        self._data, self._given, self._archives = data, given, archives
        self._contents: dict[Any, Any] = {}
        is_by_relation = isinstance(data, Mapping) and not sp.issparse(data)
        self._relations = list(map(checked_relation, data)) if is_by_relation else []
        if is_by_relation and not data:
            raise ValueError("give a table for at least one relation")

    def files(self, options: Options, budget: Budget) -> Files:
        data, unread = self._opened(self._data), list[Path]()
        tables: dict[Relation, Input] = {}
        if self._relations:
            tables = {
                r: self._whole("edges", data[r], written(r), options) for r in self._relations
            }
            found = {"edges": [Input("edges", "the typed graph", ())]}
        elif isinstance(data, Path) and data.is_dir():
            by_role, unread = in_folder(data, options)
            found = {role: [_of_paths(role, data, paths)] for role, paths in by_role.items()}
        else:
            found = {"edges": [self._input("edges", data, "the edges", options)]}
            if self._has_node_sheet(data, options):
                found["nodes"] = self._inputs("nodes", data, options)
        for role, given in self._given.items():
            found |= {} if given is None else {role: self._inputs(role, given, options)}
        about = [one for role in ("nodes", "features", "labels") for one in found.get(role, [])]
        _require_used(options.parts or (), [*found["edges"], *tables.values(), *about])
        notes = (f"did not read {listed([path.name for path in unread])}",) if unread else ()
        files = Files(found["edges"][0], tuple(about), budget, notes, self._contents)
        shared = replace(files, budget=budget._replace(tables=len(tables)))
        each = {key: replace(shared, edges=one, steps={}) for key, one in tables.items()}
        return replace(files, relations=each)

    def _inputs(self, role: str, given: Any, options: Options) -> list[Input]:
        """A list of node tables has one for each type, or else it has the parts of one."""
        is_listed = role == "nodes" and isinstance(given, list | tuple)
        if sp.issparse(given) or not (is_listed or isinstance(given, Mapping)):
            return [self._input(role, given, f"the {role}", options)]
        types = self._node_types() or (TWO_SIDES if options.bipartite else ())
        if not is_listed and _is_by_type(given, types):
            return [
                self._whole(role, one, str(name), options)._replace(node_type=str(name))
                for name, one in given.items()
                if one is not None
            ]
        inputs = self._each(role, given if is_listed else [given], f"the {role}", options)
        return inputs if types[1:] or not inputs else [_as_parts(inputs)]

    def _whole(self, role: str, given: Any, key: str, options: Options) -> Input:
        """The table of one relation or one type, which may be a list of its parts."""
        parts = given if isinstance(given, list | tuple) and given else [given]
        return _as_parts(self._each(role, parts, f"the {key} {role}", options))

    def _each(self, role: str, given: Any, name: str, options: Options) -> list[Input]:
        names = (f"{name}{f' ({n + 1})' if n else ''}" for n in range(len(given)))
        return [self._input(role, *each, options) for each in zip(given, names, strict=True)]

    def _input(self, role: str, given: Any, name: str, options: Options) -> Input:
        if isinstance(path := self._opened(given), Path):
            paths = _chosen(role, _entries(path), options) if path.is_dir() else [path]
            return _of_paths(role, path, paths)
        takes_arrays = role in ("features", "labels") or (role == "edges" and self._relations)
        if takes_arrays and (sp.issparse(given) or isinstance(given, np.ndarray)):
            return Input(role, f"{name} array", (Source(f"{name} array", given),))
        name += " frame"
        table = kept(self._contents, name, lambda: from_frame(given, name))
        return Input(role, name, (Source(name, table),))

    def _has_node_sheet(self, data: Any, options: Options) -> bool:
        """Whether it is a workbook with a second sheet that is chosen or named for the nodes."""
        is_alone = isinstance(data, Path) and all(one is None for one in self._given.values())
        if not is_alone or recognise(data, bool(options.format)) != WORKBOOK:
            return False
        sheets = sheet_names(self._contents, data)
        if options.sheet:
            return len({*options.sheet} & {*sheets}) > 1
        of_edges, of_nodes = sheets_for("edges", sheets), sheets_for("nodes", sheets)
        return len(of_edges) == len(of_nodes) == 1 and of_edges != of_nodes

    def _node_types(self) -> tuple[str, ...]:
        """Those that are named before any table is read."""
        path = self._opened(self._data)
        if isinstance(path, Path) and path.is_file() and is_graph_file(path):
            graph = saved_graph(self._contents, path)
            return () if graph.types.is_plain else graph.node_types
        return types_in(self._relations)

    def _opened(self, given: Any) -> Any:
        if not isinstance(given, str | PathLike):
            return given
        unpack = self._archives.enter_context
        return kept(self._contents, Path(given), lambda: descend(unpack(unpacked(Path(given)))))


def _as_parts(inputs: list[Input]) -> Input:
    sources = tuple(source for one in inputs for source in one.sources)
    return Input(inputs[0].role, " with ".join(one.name for one in inputs), sources)


def _is_by_type(given: Mapping[Any, Any], types: tuple[str, ...]) -> bool:
    """Whether a dictionary has an input for each type, and not tokens or a value for each id."""

    def is_input(value: Any) -> bool:
        if isinstance(value, list | tuple):  # These may be the parts of a table.
            return bool(value) and not isinstance(value[0], np.ndarray) and is_input(value[0])
        if isinstance(value, str):
            return len(given) <= max(len(types), 1) and "." in value and os.path.exists(value)
        if isinstance(value, np.ndarray):
            return value.ndim > 1 or len(given) <= len(types)
        return isinstance(value, PathLike) or hasattr(value, "columns") or sp.issparse(value)

    return given.keys() <= {*types} or any(map(is_input, islice(given.values(), len(types) + 1)))


def descend(path: Path, is_wanted: Callable[[Path], object] = lambda _: False) -> Path:
    """The file or folder that holds the data, below any folders that only wrap it."""
    for _ in range(_MOST_WRAPPERS):
        if not path.is_dir() or is_wanted(path):
            break
        inner = _entries(path)
        if (path / "raw").is_dir() and not any(_role(one) == "edges" for one in inner):
            inner = [path / "raw"]  # PyTorch Geometric keeps the published files there.
        if len(inner) != 1 or "=" in inner[0].name:
            break
        path = inner[0]
    return path


def in_folder(folder: Path, options: Options) -> tuple[dict[str, list[Path]], list[Path]]:
    """The files and folders of each role, and the others."""
    roles = roles_in(folder)
    by_role = {role: [one for one in roles if roles[one] == role] for role in _WORDS}
    chosen = {role: _chosen(role, each, options) for role, each in by_role.items() if each}
    if "edges" not in chosen:
        raise DataError(
            f"{folder} holds no known layout, and no file of edges; name the files one by one"
        )
    used = {entry for each in chosen.values() for entry in each}
    return chosen, [entry for entry in roles if entry not in used]


def roles_in(folder: Path) -> dict[Path, str]:
    """The role that each entry's name gives it, or "".

    Beside a file that is called just "edges", a name must start with its word. Otherwise the word
    may stand anywhere. If no name has the word "edges", all that have no other may hold the edges.
    If that is the only word in the folder, so may all files with the same suffix.
    """
    entries = [one for one in _entries(folder) if one.is_dir() or not is_graph_file(one)]
    is_strict = any(re.fullmatch(_JUST_EDGES, plain_name(one).name) for one in entries)
    roles = {entry: _role(entry, is_strict) for entry in entries}
    suffixes = {plain_name(entry).suffix for entry in entries if roles[entry] == "edges"}
    if not suffixes:
        return {entry: role or "edges" for entry, role in roles.items()}
    if is_strict or {*roles.values()} - {"edges", ""}:
        return roles
    return {entry: "edges" if plain_name(entry).suffix in suffixes else "" for entry in entries}


def choices_of_parts(paths: Sequence[Path], options: Options) -> list[dict[str, Any]]:
    groups = _groups(paths)[:_MOST_CHOICES]
    return [{"parts": [*(options.parts or ()), *group]} for group in groups]


def _groups(paths: Sequence[Path]) -> list[list[str]]:
    """The names that differ only in their numbers, as one pattern where that fits no others."""
    names = list(dict.fromkeys(path.name for path in paths))
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(re.sub(_NUMBERING, "*", name), []).append(name)
    return [
        [pattern] if len(own) > 1 and fnmatch.filter(names, pattern) == own else own
        for pattern, own in groups.items()
    ]


def _chosen(role: str, paths: list[Path], options: Options) -> list[Path]:
    """Files that are numbered alike are the parts of one table, but "edges (1)" may be a copy."""
    patterns = options.parts or ()
    if wanted := [path for path in paths if any(_is_named(path, one) for one in patterns)]:
        return wanted
    choices = choices_of_parts(paths, options)
    if len(choices) > 1:
        every = [*patterns, *chain.from_iterable(_groups(paths))]
        raise Doubt(
            f"{paths[0].parent} holds {listed([path.name for path in paths])}, which may or may "
            f"not all be parts of the {role}",
            [*choices, {"parts": every}],
        )
    return paths


def _is_named(path: Path, pattern: str) -> bool:
    return path.name == pattern or fnmatch.fnmatch(path.name, pattern)


def _require_used(patterns: Sequence[str], inputs: list[Input]) -> None:
    files = [source.path for one in inputs for source in one.sources if source.is_file]
    for pattern in patterns:
        if not any(_is_named(path, pattern) for file in files for path in (file, *file.parents)):
            raise DataError(f"{spelled(parts=pattern)} names no file that can be a part here")


def _of_paths(role: str, folder: Path, paths: list[Path]) -> Input:
    files = [file for path in paths for file in (_below(path) if path.is_dir() else [path])]
    if not (files := [file for file in files if not file.exists() or file.stat().st_size] or files):
        raise DataError(f"{folder} holds no file with the {role}")
    sources = []
    for file in files:
        names = file.parent.relative_to(folder).parts if file != folder else ()
        keys = tuple((one.partition("=")[::2]) for one in names if "=" in one)
        sources.append(Source(str(file), file, keys))
    return Input(role, str(files[0] if len(files) == 1 else folder), tuple(sources))


def _below(folder: Path) -> Iterator[Path]:
    for entry in _entries(folder):
        yield from _below(entry) if entry.is_dir() else [] if is_graph_file(entry) else [entry]


def _entries(folder: Path) -> list[Path]:
    """In the order of their numbers, so that part 10 follows part 9."""
    if (folder / "_delta_log").is_dir():
        raise DataError(f"{folder} is a Delta table, which is not read; pass it as a DataFrame")
    if any(folder.glob("*_graph_indicator.txt")):
        advice = "name its files one by one, with *_A.txt as the edges"
        raise DataError(f"{folder} is a TU data set of many graphs, which is not read; {advice}")
    entries = (entry for entry in folder.iterdir() if not _NO_DATA.match(entry.name))
    return sorted(entries, key=lambda one: re.sub(r"\d+", lambda n: n[0].zfill(20), one.name))


def _role(path: Path, at_start: bool = False) -> str:
    name, before = plain_name(path).name, "^" if at_start else "(?<![a-z])(?<!edge.)"
    found = (r for r, words in _WORDS.items() if re.search(f"{before}({words})(?![a-z])", name))
    return next(found, "")
