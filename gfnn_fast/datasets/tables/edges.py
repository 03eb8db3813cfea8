"""Choosing an edge list's columns: its two ends, its weights, and whether it has two sides."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gfnn_fast._support.resources import thread_count
from gfnn_fast._support.text import listed
from gfnn_fast.datasets.files import DataError
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables import names
from gfnn_fast.datasets.tables.header import settle_header
from gfnn_fast.datasets.tables.ids import Ids, look_alikes, number_nodes, read_ids, refuse_gaps
from gfnn_fast.datasets.tables.numbers import FRACTION, require_numbers
from gfnn_fast.datasets.tables.spooling import Block, Further, spooled_edges
from gfnn_fast.datasets.tables.table import Table, matches

UNNAMED_SIDES = ("left", "right")
SIDES_ADVICE = "Pass --bipartite if they are two kinds of node, or --no-bipartite if they are one"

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


def edge_list(
    table: Table, node_tables: Sequence[Table], reader: Reader, further: Further | None = None
) -> EdgeList:
    """With `further`, the table is only the list's first block, and the result lies on disk."""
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
    may_hide_weights = not (weight or reader.options.unweighted)
    reader.found(unused_edge_columns=tuple(others))
    if others:
        reader.notes.append(f"left out the edge list's columns {listed(others)}")
    if table.headed:  # A place in this file says nothing about the next.
        reader.choose(source_column=ends[0], target_column=ends[1])

    def read(block: Table) -> Block:
        if reader.options.directed and not reader.options.bipartite:
            block = _with_both_ways(block, *ends)
        if may_hide_weights:
            _ask_about_weights(block, [name for name in block.names if name not in ends])
        weights = edge_weights(block, reader)
        with ThreadPoolExecutor(min(thread_count(), 2)) as pool:
            return list(pool.map(partial(read_ids, block, reader.options), ends)), weights

    if further is not None:
        every_block = map(read, chain([table], further.like(table)))
        id_sets, (sources, targets), weights = spooled_edges(every_block, further, reader)
    elif reader.options.bipartite:
        columns, weights = read(table)
        (left, (sources,)), (right, (targets,)) = map(number_nodes, columns)
        id_sets = [left, right]
    else:
        columns, weights = read(table)
        ids, (sources, targets) = number_nodes(*columns)
        id_sets = [ids]
    if reader.options.bipartite:
        nouns = [names.noun(name) for name in ends]
        is_named = table.headed and all(nouns) and nouns[0] != nouns[1]
        sides = list(map(Side, nouns if is_named else UNNAMED_SIDES, id_sets, ends))
        return EdgeList(table.source, sides, sources, targets, weights)
    (ids,) = id_sets
    if reader.options.bipartite is None and table.headed:
        _ask_about_sides(table.source, ends, ids, sources, targets)
    if not (node_tables or reader.options.ids_as_typed):  # A node table would vouch for them.
        refuse_gaps(table.source, ids)
    reader.choose(bipartite=False)
    reader.notes += look_alikes(ids)
    return EdgeList(table.source, [Side("", ids, ends[0])], sources, targets, weights)


def edge_weights(table: Table, reader: Reader) -> NDArray[np.float64] | None:
    if reader.options.unweighted or not (name := _weight_column(table, reader)):
        reader.choose(unweighted=True, weight_column=None)
        return None
    reader.choose(weight_column=name)
    reader.found(had_weights=True)
    advice = "mend it, or pass --unweighted"
    weights = require_numbers(table, name, advice)
    table.refuse(name, ~(weights >= 0), f"is no weight of 0 or more; {advice}")
    return weights


def _named_column(table: Table, option: str, reader: Reader) -> str | None:
    """The column that an option names. A place that an earlier reading knew yields to a header."""
    if not (wanted := getattr(reader.options, option)):
        return None
    if (
        reader.is_inherited(option)
        and table.headed
        and wanted.isdecimal()
        and wanted not in table.names
    ):
        raise DataError(
            f"{table.source} has a header, and the earlier file had none; name the columns again "
            "with --source-column, --target-column and --weight-column"
        )
    return table.column(wanted)


def _weight_column(table: Table, reader: Reader) -> str | None:
    return _named_column(table, "weight_column", reader) or table.headed_by(names.WEIGHTS)


def _end_columns(table: Table, weight: str | None, reader: Reader) -> tuple[str, str]:
    options = "source_column", "target_column"
    for option in filter(reader.is_inherited, options):
        if not table.matching(getattr(reader.options, option)):  # This file calls it otherwise.
            reader.choose(**{option: None})
    given = [_named_column(table, option, reader) for option in options]
    found = given if all(given) else _recognised_ends(table, weight)
    spare = iter(name for name in found if name not in given)
    source, target = (name or next(spare, None) for name in given)
    if source and target and source != target and {source, target} == {*found}:
        return source, target
    raise DataError(
        f"{table.source}: which two of the columns {listed(table.names, 12)} hold the ends of the "
        f"edges? The first row is {listed(next(iter(table.rows(0, 1)), []), 12)}. "
        "Pass --source-column and --target-column, or --format if this is no edge list"
    )


def _recognised_ends(table: Table, weight: str | None) -> Sequence[str]:
    """Two columns that their names or their cells single out, or none."""
    sample = {
        n: pc.cast(c[:_SAMPLE_ROWS], "string").fill_null("") for n, c in table.columns.items()
    }
    free = [name for name in table.names if name != weight]
    if len(free) > 2:
        free = [n for n in free if not (names.is_index(n) and matches(sample[n], r"\d+").all())]
    if len(free) <= 2 or not table.headed:
        return names.named_ends(free) or (free[:2] if len(free) <= MOST_BARE_COLUMNS else [])
    possible = [name for name in free if not matches(sample[name], _NO_ID).any()]
    if pair := names.named_ends(free):
        source, target = (free.index(name) for name in pair)
        before = [name for name in possible if free.index(name) < min(source, target)]
        # After two other columns, "from" and "to" are often years. After the target, a "source"
        # often says where a fact comes from, and then shares no id with it.
        are_years = len(before) > 1 and names.key(pair[0]) == "from"
        is_after = bool(before) and target < source and names.key(pair[0]) == "source"
        is_credit = is_after and not pc.any(pc.is_in(*map(sample.get, pair))).as_py()
        return [] if are_years or is_credit else pair
    # The first two, if no other column can hold ids, or if they alone are headed as ids.
    headed = [name for name in free if names.is_id(name) and names.noun(name)]
    return free[:2] if free[:2] in (possible, headed) else []


def _with_both_ways(table: Table, source: str, target: str) -> Table:
    """Gephi marks an edge without a direction in the column "Type". Each gets a reversed row."""
    kind = table.headed_by(["type"])
    if kind is None or kind in (source, target):
        return table
    is_link = pc.not_equal(table.text(source), table.text(target))
    rows = np.flatnonzero(matches(table.text(kind), "(?i:undirected|mutual)") & np.asarray(is_link))
    if not rows.size:
        return table
    both = table.take(np.append(np.arange(len(table)), rows))
    is_added, ends = pa.array(np.arange(len(both)) >= len(table)), both.columns
    if ends[source].type != ends[target].type:
        ends = {name: both.text(name) for name in (source, target)}
    swapped = {
        source: pc.if_else(is_added, ends[target], ends[source]),
        target: pc.if_else(is_added, ends[source], ends[target]),
    }
    return replace(both, columns=both.columns | swapped)


def _ask_about_weights(table: Table, others: list[str]) -> None:
    """Nothing says what a column without a name is, unless it makes no difference."""
    for name in filter(str.isdecimal, others):
        advice = f"pass --weight-column {name}, or --unweighted if the first two are the ends"
        problem = f"may be a weight or an end; {advice}, or --source-column and --target-column"
        table.refuse(name, ~matches(table.text(name), r"1(\.0*)?"), problem)


def _ask_about_sides(source: str, ends: tuple[str, str], ids: Ids, *columns: NDArray[Any]) -> None:
    if names.may_be_two_kinds(*ends, numbers=ids.dtype != object):
        is_source, is_target = np.zeros((2, ids.size), bool)
        is_source[columns[0]] = is_target[columns[1]] = True
        if both := ids[is_source & is_target].tolist():
            raise DataError(
                f"{source}: the columns {listed(ends)} both hold {listed(both)}. {SIDES_ADVICE}"
            )
