"""What each column of a node table becomes, or why it is left out."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.resources import threads_for
from gfnn_fast._support.text import listed
from gfnn_fast.data.labels import labelled
from gfnn_fast.data.splits import Stratified
from gfnn_fast.features.usual import mean_of_many
from gfnn_fast.io.cells.column import Mask, matches
from gfnn_fast.io.cells.dates import read_days
from gfnn_fast.io.cells.ids import is_on_side
from gfnn_fast.io.cells.numbers import FRACTION, numbers_of, read_numbers
from gfnn_fast.io.cells.table import Table, key
from gfnn_fast.io.errors import DataError, Doubt
from gfnn_fast.io.infer import categories, cells, edge_values, names
from gfnn_fast.io.infer.copies import EVIDENCE_ROWS, label_copies
from gfnn_fast.io.infer.request import Request
from gfnn_fast.io.inputs import Files
from gfnn_fast.io.read.columns import Columns, columns_of
from gfnn_fast.io.read.encoder import column_names, feature_values
from gfnn_fast.io.read.labels import read_labels
from gfnn_fast.io.read.splits import read_splits
from gfnn_fast.schema import Column, Encoding, Options, Schema

_FLOAT32_SHARE = 1e-4  # Rounding to float32 may cost this share of a column's spread.
_SAMPLE_ROWS = 256
_ADDITIONS_PER_CELL = 100  # About what parsing a number costs.
_NOTES = {
    "separator": "read as lists of tokens",
    "shared": "hashed ids of nodes, or the rarer texts of large categories",
    "dates": "read dates and times as days",
    "offset": "subtracted an offset, so that float32 keeps the differences",
    "marks_gaps": "added a feature that marks the empty cells",
}


def encoding(schema: Schema, files: Files, request: Request) -> Schema:
    """An earlier encoding holds, unless these files have other features that can stand in."""
    columns, earlier = columns_of(files, schema), request.encoding
    schema = _with_widths(schema, columns, request)
    if not suits(earlier, columns):
        own = _with_own_encoding(schema, columns, request)
        if earlier is None or own.encoding is None or earlier.width in (0, own.encoding.width):
            return own
    assert earlier is not None
    if both := _jobs(schema, columns) & {column.name for column in earlier.columns}:
        raise DataError(f"{listed([*both])} was a feature before; train anew to predict it")
    return _as_written(schema, columns.table, earlier)


def _with_widths(schema: Schema, columns: Columns, request: Request) -> Schema:
    """The arrays of several types must each stand where they stood before."""
    before, now = (request.earlier or schema).array_widths, columns.widths
    if before and now and before != now:
        had, has = (", ".join(f"{n:,} for {k!r}" for k, n in one.items()) for one in (before, now))
        raise DataError(f"the feature arrays had these columns before: {had}; now they have {has}")
    return replace(schema, array_widths=now)


def _as_written(schema: Schema, table: Table, earlier: Encoding) -> Schema:
    """These files may write their dates and their lists otherwise than the earlier ones did."""
    written = Encoding(tuple(one for one in earlier.columns if one.dates or one.separator))
    orders, separators = dict(schema.day_first), {}
    for column, name in zip(written.columns, column_names(table, written), strict=True):
        if column.dates:
            orders[name] = cells.day_first(table.columns[name], schema.options, column.day_first)
        else:
            separators[name] = categories.separator_like(table.columns[name], column.separator)
    return replace(schema, day_first=orders, separators=separators)


def suits(encoding: Encoding | None, columns: Columns) -> bool:
    """Whether the data has a table or an array where that encoding has one."""
    if encoding is None or encoding.columns:
        return encoding is not None and bool(columns.table.columns)
    return bool(columns.array.shape[1] == encoding.width)


def _with_own_encoding(schema: Schema, columns: Columns, request: Request) -> Schema:
    table, options = columns.table, schema.options
    unused = {*_jobs(schema, columns), table.index, *_named(table, "ignore", request)}
    wanted = [n for n in table.select(options.columns or ()) or table.names if n not in unused]
    _ask_about_vectors(schema, table, wanted, request)
    declared = {
        *_named(table, "categories", request, [*schema.edge_columns]),
        *categories.declared(table, wanted),
    }
    if (threads := threads_for(_ADDITIONS_PER_CELL * len(table))) > 1:
        with ThreadPoolExecutor(threads) as pool:  # The results are kept with the cells.
            list(pool.map(numbers_of, (table.columns[name] for name in wanted)))
    rows, copies = _rows_and_copies(schema, columns, wanted)
    found: dict[str, Column | str] = dict.fromkeys(copies, "copies of the labels")
    for name in wanted:
        found[name] = found.get(name) or _column(table, name, rows, name in declared, options)
    left_out = {name: why for name, why in found.items() if isinstance(why, str)}
    chosen = [column for column in found.values() if isinstance(column, Column)]
    own = Encoding(
        categories.with_ids_hashed(chosen, columns.ids, declared), columns.array.shape[1]
    )
    orders = schema.day_first | {one.name: one.day_first for one in chosen if one.dates}
    separators = {one.name: one.separator for one in chosen if one.separator}
    schema = replace(schema, day_first=orders, separators=separators)
    schema = replace(schema, encoding=own, has_own_encoding=True)
    return replace(schema, left_out=schema.left_out | left_out).noting(*_notes(own, left_out))


def _ask_about_vectors(schema: Schema, table: Table, wanted: list[str], request: Request) -> None:
    """A vector has become a column for each of its places, such as "x[0]" and "x[1]"."""
    options, said = schema.options, _named(table, "vectors", request)
    if others := [name for name in said if not name.endswith("]")]:
        raise DataError(f"{table.source}: {listed(others)} has no lists of numbers of one length")
    features = {*wanted} - {*said}
    for how in schema.tables if request.encoding is None else ():
        for name in how.vectors:
            every = table.matching(name)
            if cells.may_be_tokens([table.columns[one] for one in every if one in features]):
                ways = "vectors", "categories"
                choices = [{way: [*(getattr(options, way) or ()), name]} for way in ways]
                problem = f"the lists in column {name!r} may be vectors of numbers, or tokens"
                raise Doubt(f"{table.source}: {problem}", choices)


def _named(table: Table, option: str, request: Request, of_edges: Sequence[str] = ()) -> list[str]:
    """The columns that an option names. The table may lack an earlier reading's, and the edges'."""
    wanted = [
        one
        for one in getattr(request.options, option) or ()
        if not edge_values.called(one, of_edges) or (not one.isdecimal() and table.matching(one))
    ]
    return table.select(filter(table.matching, wanted) if request.is_inherited(option) else wanted)


def _jobs(schema: Schema, columns: Columns) -> set[str]:
    """The columns of the labels and the split. A label file's numbers name no other columns."""
    own_file = columns.label_file
    labels = [] if own_file.columns and not own_file.headed else [*schema.labels]
    usual = columns.table.headed_by(names.LABELS) if own_file.columns else None
    return {schema.split, *schema.left_out, *labels, usual or ""} - {""}


def _rows_and_copies(schema: Schema, columns: Columns, wanted: list[str]) -> tuple[Mask, list[str]]:
    """The rows that statistics may come from, and the columns that give the labels away."""
    labels = read_labels(columns, schema)
    splits, rows = read_splits(columns, labels, schema)[0], np.ones(len(labels), bool)
    is_known = labelled(labels)
    if not (is_known.any() and (splits or schema.draws_split)):
        return rows, []
    if schema.options.inductive:
        train = (splits[0] if splits else Stratified().split(labels, 0)).train
        rows = np.isin(np.arange(rows.size), train) & is_known
        for side in schema.sides:  # Training sees all nodes of a type that has no labels.
            is_on = is_on_side(side, columns.ids)
            rows |= is_on & (not is_known[is_on].any())
    if schema.options.columns:
        return rows, []
    # The test labels of the user's own split decide nothing. A drawn one has seen all labels.
    seen = np.union1d(splits[0].train, splits[0].val) if splits else np.arange(rows.size)
    return rows, label_copies(columns.table, wanted, labels, seen[is_known[seen]])


def _column(
    table: Table, name: str, rows: Mask, is_declared: bool, options: Options
) -> Column | str:
    """The column's encoding, or the reason to leave it out. Statistics come from `rows` only.

    A column that the user named in `columns` is encoded even if it is an id or free text.
    """
    own, is_requested = table.columns[name], bool(options.columns)
    rows = rows if own.applies is None else rows & own.applies
    if is_declared:
        return categories.of_declared(name, own, rows) or "categories that never repeat"
    is_code = names.is_id(name) or names.is_postal_code(name) or key(name) == "label"
    if (is_code or names.is_index(name)) and not matches(own.text, FRACTION).any():
        category = is_code and categories.of_text(
            name, own, rows, is_requested, allows_free_text=False
        )
        if category or not is_requested:  # Its numbers measure nothing.
            return category or ("other ids" if is_code else "row numbers")
    return _by_cells(table, name, rows, options)


def _by_cells(table: Table, name: str, rows: Mask, options: Options) -> Column | str:
    own, is_requested = table.columns[name], bool(options.columns)
    are_dates = cells.holds_dates(own)
    order = cells.day_first(own, options) if are_dates else None
    found = read_days(table, name, order) if are_dates else read_numbers(table, name)
    has_text = found.unreadable.any()
    if has_text and categories.are_words(own, rows, found):
        return (
            categories.of_text(name, own, rows, is_requested, allows_free_text=is_requested)
            or "free text"
        )
    may_be_codes = has_text and not (are_dates or matches(own.text, FRACTION).any())
    choices = [
        {way: [*(getattr(options, way) or ()), str(table.reference(name))]}
        for way in (("ignore", "categories") if may_be_codes else ("ignore",))
    ]
    is_filled = ~np.isnan(values := feature_values(table, name, are_dates, order, choices))
    if not is_filled.any():
        return "empty columns"
    seen = values if (is_seen := is_filled & rows).all() else values[is_seen]
    return Column(
        name,
        fill=float(mean_of_many(seen)) if seen.size else 0.0,
        offset=_offset(seen, always=are_dates),
        marks_gaps=bool(EVIDENCE_ROWS <= np.count_nonzero(rows) > seen.size),
        dates=are_dates,
        day_first=order,
    )


def _offset(values: NDArray[Any], always: bool) -> float:
    """A round number near the values, if they lie so far from 0 that float32 would blur them."""
    rounding = np.abs(values - values.astype(np.float32)).max(initial=0)
    if not (always or rounding) or not (values := values[values != 0]).size:
        return 0.0  # Among times, 0 often stands for never.
    sample = np.sort(values[:: values.size // _SAMPLE_ROWS + 1])
    tail = sample.size // 5
    if not always and abs(sample[sample.size // 2]) < sample[-1 - tail] - sample[tail]:
        return 0.0  # Most columns lie around 0, which a sample shows more cheaply.
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9], method="lower")
    spread = high - low or np.ptp(values)
    # Whole numbers that float32 cannot hold, such as seconds since 1970, are blurred too.
    is_blurred = rounding > min(_FLOAT32_SHARE * spread, 0.5) and abs(middle) > 2 * spread
    if not spread or not (always or is_blurred):
        return 0.0
    digits = -math.floor(math.log10(spread))
    return float(round(middle, min(digits, 0) if always else digits))


def _notes(own: Encoding, left_out: dict[str, str]) -> list[str]:
    done = {
        f"left out {why}": [n for n in left_out if left_out[n] == why]
        for why in {*left_out.values()}
    }
    for field, what in _NOTES.items():
        done[what] = [column.name for column in own.columns if getattr(column, field)]
    done["encoded text columns one-hot"] = [
        column.name for column in own.columns if column.categories and not column.separator
    ]
    return [f"{what}: {listed(done[what], 12)}" for what in sorted(done) if done[what]]
