"""Node ids, as Arrow arrays: integers where all are written as such, and otherwise text."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gfnn_fast.io.cells.column import Array, Cells, Mask, cast_or_none, chunks_of, matches
from gfnn_fast.io.cells.table import Table

GAPS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N")

# Programs write a whole number so once its column has had a gap, and NumPy and MATLAB always.
_WITH_POINT = r"-?(?:0|[1-9]\d{0,17})(?:\.0+)?"
_IN_FULL = r"-?\d\.\d{15,}e[+-]\d+|-?\d\.\d{7,}e\+0[0-7]"


def as_typed(cells: Cells) -> Array:
    """The cells as int64 if that changes none of them, and else as text, where a gap is ""."""
    if "ids" not in cells.converted:
        cells.converted["ids"] = _as_typed(cells)
    return cells.converted["ids"]


def read_ids(table: Table, name: str) -> Array:
    """A column `as_typed`, unless it has numbers that cannot be ids."""
    if pa.types.is_floating((plain := table.columns[name].plain).type):
        inexact = ~is_exact(values := np.asarray(plain)) & ~np.isnan(values)
        table.refuse(name, inexact, "is no exact id", "store ids as integers or text")
    return as_typed(table.columns[name])


def by_value(ids: Array) -> Array:
    """The ids as integers if each is one, however a program has spelled it: 7, 7.0 or 7.0e+00."""
    if ids.type == pa.int64() or not matches(ids[:1], f"{_WITH_POINT}|{_IN_FULL}").all():
        return ids
    if matches(ids, _WITH_POINT).all():
        numbers = _integers(pc.replace_substring_regex(ids, r"\.0+$", ""))
        return ids if numbers is None else numbers
    if matches(ids, _IN_FULL).all() and is_exact(np.asarray(ids.cast(pa.float64()))).all():
        return ids.cast(pa.float64()).cast(pa.int64())
    return ids


def ids_of(values: Any) -> Array:
    """Some distinct ids that are Python's or NumPy's values."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "i":
        return pa.array(values, pa.int64())
    return as_typed(Cells(pa.array(map(str, values), pa.string()), is_trimmed=True))


def is_exact(values: NDArray[Any]) -> Mask:
    """Which floats are whole numbers that no other whole number would be rounded to."""
    limit = 2.0 ** (np.finfo(values.dtype).nmant + 1)
    return np.asarray((values == np.round(values)) & (np.abs(values) < limit))


def alike(*id_sets: Array) -> list[Array]:
    """The sets in one type. The number 7 and the text "7" are one id."""
    are_numbers = all(ids.type == pa.int64() for ids in id_sets if len(ids))
    return [ids.cast(pa.int64() if are_numbers else pa.string()) for ids in id_sets]


def chained(*id_sets: Array) -> Array:
    same = alike(*id_sets)
    chunks = [chunk for ids in same for chunk in chunks_of(ids)]
    return pa.chunked_array(chunks, same[0].type).combine_chunks()


def find(wanted: Array, among: Array) -> NDArray[np.int64]:
    """The first position of each wanted id among others, or -1."""
    wanted, among = alike(wanted, among)
    return np.array(pc.index_in(wanted, among).fill_null(-1), np.int64)


def is_new(ids: Array) -> Mask:
    """Which of some sorted ids differ from the one before."""
    return np.append(True, pc.not_equal(ids[1:], ids[: len(ids) - 1]))[: len(ids)]


def on_side(side: Any, ids: Array) -> Array:
    """The ids that a typed graph has, such as "user:7". Without a side, they are the same."""
    if isinstance(side, str) and not side:
        return ids
    return pc.binary_join_element_wise(side, ids.cast(pa.string()), ":")


def is_on_side(side: str, ids: Array) -> Mask:
    if not side:
        return np.ones(len(ids), bool)
    return np.asarray(pc.starts_with(ids.cast(pa.string()), f"{side}:"), bool)


def own_ids(side: str, ids: Array) -> Array:
    """The ids of one side's nodes, without its name in front."""
    if not side:
        return ids
    texts = ids.filter(is_on_side(side, ids)).cast(pa.string())
    return as_typed(Cells(pc.utf8_slice_codeunits(texts, len(side) + 1)))


def _as_typed(cells: Cells) -> Array:
    plain = cells.plain
    if pa.types.is_floating(plain.type):
        values = np.asarray(plain)
        is_gap = ~is_exact(values)
        plain = pa.array(np.where(is_gap, 0, values).astype(np.int64), mask=is_gap)
    elif not pa.types.is_integer(plain.type):
        plain = cells.text
    numbers = None if plain.null_count else _integers(plain)
    return plain.cast(pa.string()).fill_null("") if numbers is None else numbers


def _integers(cells: Array) -> Array | None:
    if (numbers := cast_or_none(cells, pa.int64())) is None or cells.type != pa.string():
        return numbers
    odd = cells.filter(pc.less(cells, "1"))  # Arrow also reads 007, 0x7 and -0, which all sort so.
    return numbers if odd.cast(pa.int64()).cast(pa.string()).equals(odd) else None
