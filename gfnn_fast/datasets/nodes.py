"""Joining node tables and arrays to the graph: by id where they have one, else row by row."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gfnn_fast.datasets.edges import EdgeList
from gfnn_fast.datasets.files import DataError
from gfnn_fast.datasets.ids import Ids, is_total, number_nodes, total_row, whole_numbers
from gfnn_fast.datasets.table import Table, folded, is_unnamed, key, listed, matches

ID_NAMES = ("id", "nodeid", "node", "vertexid", "vertex")
ARRAYS = (".npy", ".npz")
BY_ROW = "row"  # the id column that says there is none


@dataclass(frozen=True, eq=False)
class Part:
    """A file with `size` rows about nodes. Without `ids`, row i is about node i.

    `names` is a column of distinct words in a table that the edges refer to by row number.
    """

    path: Path
    size: int
    table: Table | None = None
    array: Any = None
    ids: Ids | None = None
    names: Ids | None = None
    whole: Table | None = None  # `table` with its id column


def table_part(table: Table, known: Ids, wanted: str | None, reserved: Sequence[str]) -> Part:
    """Split off the id column. `known` are the graph's ids; `reserved` columns have other jobs."""
    if table.headed is None and (known.positions_of(Ids.of(table.first_row())) < 0).all():
        table = table.with_header()
    if not len(table):
        raise DataError(f"{table.path} has a header but no rows")
    taken = {name for one in reserved for name in table.matching(one)}
    free = [name for name in table.names if name not in taken]
    if wanted == BY_ROW and not table.matching(BY_ROW):
        return Part(table.path, len(table), table)
    name = table.column(wanted) if wanted else _id_column(table, free, known)
    if name is not None:
        ids = Ids.read(table, name)
        if (repeats := ids.repeats()).any():
            raise table.fault(name, repeats, "is listed twice; keep one row for each node")
        if is_total(table, name) and known.positions_of(Ids(ids.text[-1:], None))[0] < 0:
            raise total_row(table)
        if known.numbers is not None and _is_words(ids) and not wanted:
            _refuse_other_numbers(table, [one for one in free if one != name], known)
            return Part(table.path, len(table), table.without([name]), names=ids, whole=table)
        return Part(table.path, len(table), table.without([name]), ids=ids, whole=table)
    return Part(table.path, len(table), table)


def _refuse_other_numbers(table: Table, free: list[str], known: Ids) -> None:
    """Edges are joined by row number only if no column numbers the rows in another order."""
    for name in free if len(known) else []:
        numbers = whole_numbers(table.columns[name])
        if numbers is None or is_unnamed(name) or (np.diff(numbers) == 1).all():
            continue
        ids = Ids.of(numbers)
        if (ids.positions_of(known) >= 0).all() and not ids.repeats().any():
            raise DataError(
                f"{table.path}: the edges' ids may be those of column {name!r} or row numbers; "
                f"pass --id-column {name} or --id-column {BY_ROW}"
            )


def _is_words(ids: Ids) -> bool:
    return ids.numbers is None and not matches(ids.text, r"[\d.,+-]+").any()


def _id_column(table: Table, free: list[str], known: Ids) -> str | None:
    """One headed as such, or one that holds the graph's ids, or a first one that looks like ids."""
    if headed := table.without(set(table.names) - set(free)).headed_by(ID_NAMES):
        return headed
    unnamed_last = sorted(free, key=is_unnamed)  # pandas' row numbers may pass for ids
    for name in unnamed_last[:1] + unnamed_last[1:] * bool(table.headed):
        if _mostly_distinct(table, name):
            cells = table.columns[name]
            if (Ids(cells, whole_numbers(cells)).positions_of(known) >= 0).all():
                return name
    if not free or not _mostly_distinct(table, free[0]):
        return None
    fractions = matches(table.text(free[0]), r"[+-]?\d*[.,]\d*[1-9]\d*(?:[eE].*)?|[+-]?\d+[eE]-\d+")
    return None if fractions.any() else free[0]


def _mostly_distinct(table: Table, name: str) -> bool:
    return bool(pc.count_distinct(table.columns[name]).as_py() > max(len(table) // 2, 1))


def edge_nodes(
    edges: EdgeList, whole: Part | None, labels: Part | None, notes: list[str]
) -> tuple[Ids, NDArray[Any]]:
    """The ids of all nodes, and the position of each of `edges.ids`.

    `whole` has a row for every node and sets their order. Labels alone may cover only some.
    """
    if whole is None and labels is not None and labels.ids is not None:
        if edges.ids.numbers is not None and labels.ids.numbers is None:
            odd = labels.ids.values()[edges.ids.positions_of(labels.ids) < 0].tolist()
            raise DataError(
                f"the ids in {edges.path} are integers, but {labels.path} has {listed(odd)}; "
                "mend those rows, or list all nodes with --nodes"
            )
        nodes, (positions, _) = number_nodes(edges.ids, labels.ids)
        if len(nodes) == len(edges.ids) + len(labels.ids) and len(edges.ids):
            raise DataError(f"{labels.path} and {edges.path} have no id in common")
        if extra := len(nodes) - len(edges.ids):
            notes.append(f"kept {extra:,} nodes that only {labels.path.name} names")
        return nodes, positions
    whole = whole or labels
    if whole is None:
        return edges.ids, np.arange(len(edges.ids))
    if whole.ids is None:
        first = _first_row_number(edges, whole)
        note = f"the edges' ids are row numbers of {whole.path.name}, counted from {first}"
        notes += [note] * bool(len(edges.ids))
        nodes = whole.names or Ids.of(np.arange(whole.size) + first)
        return nodes, np.asarray(edges.ids.numbers) - first
    positions = whole.ids.positions_of(edges.ids)
    if (unknown := positions < 0).any():
        count = (unknown[edges.sources] | unknown[edges.targets]).sum()
        advice = (
            "add their rows, delete those edges, "
            f"or name the ids with --id-column ('{BY_ROW}' for row numbers)"
        )
        if pc.all(pc.is_in(folded(edges.ids.text), folded(whole.ids.text))).as_py():
            advice = "it has them in another letter case or Unicode form, so spell them alike"
        raise DataError(
            f"{edges.path}: {count:,} edges name {unknown.sum():,} nodes that {whole.path} lacks "
            f"({listed(edges.ids.values()[unknown].tolist())}); {advice}"
        )
    return whole.ids, positions


def _first_row_number(edges: EdgeList, part: Part) -> int:
    numbers = edges.ids.numbers
    if numbers is not None:
        lowest, highest = numbers.min(initial=part.size), numbers.max(initial=0)
        if (lowest == 0 or not numbers.size) and highest < part.size:
            return 0
        if lowest >= 1 and highest == part.size:
            return 1
        if lowest >= 1 and highest < part.size:
            if part.path.suffix.lower() in ARRAYS:  # an array is indexed from 0
                return 0
            raise DataError(
                f"{edges.path} names rows {lowest} to {highest} of the {part.size:,} in "
                f"{part.path}, which may count from 0 or from 1; give that table an id column"
            )
    raise DataError(
        f"{part.path} has {part.size:,} rows and no ids, and the {len(edges.ids):,} ids in "
        f"{edges.path} ({listed(edges.ids.values()[-3:].tolist())}) are not its row numbers; "
        "give --nodes a table with an id for each row, and name that column with --id-column"
    )


def matrix_nodes(size: int, parts: Sequence[Part]) -> Ids:
    """The ids of a matrix's rows: from 0, from 1 if a table counts so, or a table's names."""
    for part in parts:
        if part.names is not None and part.size == size:
            return part.names
        numbers = None if part.ids is None else part.ids.numbers
        if numbers is not None and numbers.min() >= 1 and numbers.max() == size:
            return Ids.of(np.arange(1, size + 1))
    return Ids.of(np.arange(size))


def rows_of(part: Part, nodes: Ids, partial: bool = False) -> NDArray[Any] | None:
    """Each node's row in the file (-1 for none, if `partial`), or None if it is in order."""
    ids = part.ids or (part.names if nodes.numbers is None else None)
    if ids is None:
        if part.size != len(nodes):
            raise DataError(
                f"{part.path} has {part.size:,} rows and no id column, but there are "
                f"{len(nodes):,} nodes; add an id column, or give each node one row, in order"
            )
        return None
    rows = ids.positions_of(nodes)
    if (unknown := nodes.positions_of(ids) < 0).any():
        raise DataError(
            f"{part.path} names {unknown.sum():,} unknown nodes "
            f"({listed(ids.values()[unknown].tolist())}); add them to the graph or delete the rows"
        )
    if not partial and (rows < 0).any():
        raise DataError(
            f"{part.path} lacks {(rows < 0).sum():,} nodes "
            f"({listed(nodes.values()[rows < 0].tolist())}); add a row for each"
        )
    return None if np.array_equal(rows, np.arange(part.size)) else rows


def side_by_side(tables: Sequence[Table], path: Path) -> Table:
    """One table of aligned ones. A name that is taken gets its file's name in front."""
    columns: dict[str, pa.Array] = {}
    for table in tables:
        taken = set(map(key, columns))
        for name, cells in table.columns.items():
            columns[f"{table.path.name}:{name}" if key(name) in taken else name] = cells
    filled = [table for table in tables if table.columns]
    marks = {table.decimal for table in filled}
    decimal = marks.pop() if len(marks) == 1 else None if marks <= {None, "."} else "?"
    headed = any(table.headed for table in filled)
    return Table(filled[0].path if filled else path, columns, headed, decimal)
