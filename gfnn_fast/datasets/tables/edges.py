"""Choosing an edge list's columns: its two ends, its weights, and whether it has two sides."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.resources import thread_count
from gfnn_fast._support.text import listed
from gfnn_fast.datasets.files import DataError
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables import names
from gfnn_fast.datasets.tables.header import settle_header
from gfnn_fast.datasets.tables.ids import Ids, look_alikes, number_nodes, read_ids
from gfnn_fast.datasets.tables.numbers import FRACTION, require_numbers
from gfnn_fast.datasets.tables.table import Table, matches

UNNAMED_SIDES = ("left", "right")

_SAMPLE_ROWS = 1000
MOST_BARE_COLUMNS = 4  # Without a header: two ends, a weight and a time.
_NO_ID = rf"|{FRACTION}|\d+[-/]\d+[-/]\d+.*"  # An empty cell, a fraction or a date.


class Side(NamedTuple):
    name: str  # Empty in a graph with one kind of node.
    ids: Ids  # The distinct ids that the edges name.
    column: str = ""


@dataclass(frozen=True, eq=False)
class EdgeList:
    """`sources` are positions in the ids of the first side, and `targets` in those of the last."""

    source: str
    sides: Sequence[Side]
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    weights: NDArray[np.float64] | None


def edge_list(table: Table, node_tables: Sequence[Table], reader: Reader) -> EdgeList:
    if len(table.columns) < 2:
        raise DataError(
            f"{table.source} has one column, but an edge list needs two, "
            "separated by commas, semicolons, tabs, bars or spaces, or as --delimiter says"
        )
    known = [cells[not one.headed :] for one in node_tables for cells in one.columns.values()]
    table = settle_header(table, "edges", known, reader)
    weight = _weight_column(table, reader)
    ends = _end_columns(table, weight, reader)
    others = [name for name in table.names if name not in (*ends, weight)]
    # Without a header, nothing says what a further column is, unless it makes no difference.
    for name in () if table.headed or weight or reader.options.unweighted else others:
        advice = f"pass --weight-column {name}, or --unweighted if the first two are the ends"
        table.refuse(name, ~matches(table.text(name), r"1(\.0*)?"), f"may be a weight; {advice}")
    if others:
        reader.notes.append(f"left out the edge list's columns {listed(others)}")
    reader.choose(source_column=ends[0], target_column=ends[1])
    weights = edge_weights(table, reader)
    with ThreadPoolExecutor(min(thread_count(), 2)) as pool:
        columns = list(pool.map(partial(read_ids, table), ends))
    if reader.options.bipartite:
        nouns = [names.noun(name) for name in ends]
        is_named = table.headed and all(nouns) and nouns[0] != nouns[1]
        (left, (sources,)), (right, (targets,)) = map(number_nodes, columns)
        sides = list(map(Side, nouns if is_named else UNNAMED_SIDES, (left, right), ends))
        return EdgeList(table.source, sides, sources, targets, weights)
    ids, (sources, targets) = number_nodes(*columns)
    is_open = reader.options.bipartite is None and table.headed
    if is_open and names.may_be_two_kinds(*ends, numbers=ids.dtype != object):
        is_source, is_target = (np.bincount(e, minlength=ids.size) > 0 for e in (sources, targets))
        if both := ids[is_source & is_target].tolist():
            raise DataError(
                f"{table.source}: the columns {listed(ends)} both hold the ids {listed(both)}. "
                "Pass --bipartite if they are two kinds of node, or --no-bipartite if they are one"
            )
    reader.choose(bipartite=False)
    reader.notes += look_alikes(ids)
    return EdgeList(table.source, [Side("", ids, ends[0])], sources, targets, weights)


def edge_weights(table: Table, reader: Reader) -> NDArray[np.float64] | None:
    if reader.options.unweighted or not (name := _weight_column(table, reader)):
        reader.choose(unweighted=True, weight_column=None)
        return None
    reader.choose(weight_column=name)
    advice = "mend it, or pass --unweighted"
    weights = require_numbers(table, name, advice)
    table.refuse(name, ~(weights >= 0), f"is no weight of 0 or more; {advice}")
    return weights


def _weight_column(table: Table, reader: Reader) -> str | None:
    wanted = reader.options.weight_column
    return table.column(wanted) if wanted else table.headed_by(names.WEIGHTS)


def _end_columns(table: Table, weight: str | None, reader: Reader) -> tuple[str, str]:
    wanted = reader.options.source_column, reader.options.target_column
    given = [table.column(name) if name else None for name in wanted]
    free = [name for name in table.names if name != weight]
    if len(free) > 2:
        free = [name for name in free if not names.is_index(name) and name != table.index]
    found = given if all(given) else _recognised_ends(table, free)
    spare = iter(name for name in found if name not in given)
    source, target = (name or next(spare, None) for name in given)
    if source and target and source != target and (all(given) or {source, target} == {*found}):
        return source, target
    raise DataError(
        f"{table.source}: which two of the columns {listed(table.names, 12)} hold the ends of the "
        f"edges? The first row is {listed(next(iter(table.rows(0, 1)), []), 12)}. "
        "Pass --source-column and --target-column, or --format if this is no edge list"
    )


def _recognised_ends(table: Table, free: list[str]) -> Sequence[str | None]:
    """Two columns that their names or their cells single out, or none."""
    if table.headed and (pair := names.named_ends(free)):
        return pair
    if len(free) <= 2 or not table.headed:
        return free[:2] if len(free) <= MOST_BARE_COLUMNS else []
    # The first two, if no other column can hold ids, or if they alone are headed as ids.
    possible = [name for name in free if not matches(table.text(name)[:_SAMPLE_ROWS], _NO_ID).any()]
    headed = [name for name in free if names.is_id(name) and names.noun(name)]
    return free[:2] if free[:2] in (possible, headed) else []
