"""Cells as numbers. Text may have digit groups, a currency sign or a percentage, or say yes."""

import re
from collections.abc import Sequence
from decimal import Context
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gfnn_fast.io.cells.column import (
    MIXED,
    Array,
    Cells,
    Mask,
    cast_or_none,
    holds_numbers,
    matches,
)
from gfnn_fast.io.cells.table import Table
from gfnn_fast.io.errors import either

NOT_AVAILABLE = ("", "na", "n/a", "#n/a", "nan", "<na>", "null", r"\n")
MISSING = (*NOT_AVAILABLE, "none", "?", "-", "--", ".", "\u2013", "\u2014")
SPREADSHEET_ERROR = r"#N/A|#[A-Z/0]+[!?]"
FRACTION = r"[+-]?\d*[.,]\d*[1-9]\d*(?:[eE]-\d+)?|[+-]?\d+[eE]-\d+"
EITHER_MARK = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 and 1.234 each have two readings.

_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_NUMBER = re.compile(r"\(?[+\u2212-]?[$€£¥]?[.,]?\d(?:[\d.,]*\d)?\.?(?:[eE][+-]?\d+)?[%)]?")
_DECIMAL = re.compile(r"[+-]?\d{1,30}(?:\.\d{0,30})?(?:e[+-]\d\d?)?", re.ASCII)
_EXACT = Context(prec=60)


class Numbers(NamedTuple):
    values: NDArray[np.float64]  # NaN where a cell is missing or unreadable.
    unreadable: Mask


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, whichever its decimal mark is."""
    return _NUMBER.fullmatch(cell) is not None


def one_spelling(text: str) -> str:
    """One spelling for a number. Programs save the code 3 as 3.0, and 02139 as 2139."""
    if not _DECIMAL.fullmatch(text):
        return text
    return f"{_EXACT.create_decimal(text).normalize(_EXACT):f}"


def is_missing(texts: Array) -> Mask:
    return np.asarray(pc.is_in(pc.utf8_lower(texts), pa.array(MISSING)), bool)


def read_numbers(table: Table, name: str) -> Numbers:
    cells = table.columns[name]
    if cells.decimal == "?":
        is_doubtful = matches(bare(texts_of(cells)), EITHER_MARK)
        problem = "may have a decimal or a thousands mark"
        table.refuse(name, is_doubtful, problem, choices=either("decimal", ".", ","))
    return numbers_of(cells)


def require_numbers(
    table: Table, name: str, remedy: str, choices: Sequence[dict[str, Any]] = ()
) -> NDArray[np.float64]:
    """The values, with NaN for missing cells only."""
    values, unreadable = read_numbers(table, name)
    table.refuse(name, unreadable | np.isinf(values), "is no finite number", remedy, choices)
    return values


def read_flags(table: Table, name: str, why: str) -> NDArray[np.float64]:
    """A column of 0, 1 and NaN."""
    values, unreadable = read_numbers(table, name)
    is_flag = np.isnan(values) | (values == 0) | (values == 1)
    table.refuse(name, unreadable | ~is_flag, f"is not 0 or 1, which {why}")
    return values


def numbers_of(cells: Cells) -> Numbers:
    """Only text is parsed. A duration is its seconds."""
    if "numbers" not in cells.converted:
        plain = cells.plain
        if pa.types.is_duration(plain.type):
            plain = pc.divide(plain.cast(pa.duration("us"), safe=False).cast(pa.int64()), 1e6)
        if holds_numbers(plain.type) or plain.type == pa.bool_():
            found = _cast(plain)
        else:
            found = _parsed(texts_of(cells), "," if cells.decimal == "," else ".")
        if plain.type == MIXED:
            own = _cast(pc.struct_field(plain, "number")).values
            found = found._replace(values=np.where(np.isnan(own), found.values, own))
        cells.converted["numbers"] = found
    numbers: Numbers = cells.converted["numbers"]
    return numbers


def texts_of(cells: Cells) -> Array:
    """The text of the cells, without those of a mixed column that are numbers already."""
    if cells.plain.type != MIXED:
        return cells.text
    return pc.if_else(pc.struct_field(cells.plain, "number").is_valid(), "", cells.text)


def bare(texts: Array) -> Array:
    """The texts without currency and percent signs. An accountant's (4.50) becomes -4.50."""
    texts = pc.replace_substring(texts, "\u2212", "-")
    texts = pc.replace_substring_regex(texts, r"^\((.*)\)$", r"-\1")
    texts = pc.replace_substring_regex(texts, r"^([+-]?)[$€£¥]\s*", r"\1")
    return pc.replace_substring_regex(texts, r"[\s\x{a0}]*[$€£¥%]$", "")


def fits_mark(texts: Array, mark: str) -> Mask:
    """Which bare texts are numbers under this decimal mark."""
    group = rf"[{',' if mark == '.' else '.'} '\x{{2019}}\x{{a0}}\x{{202f}}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)"
    finite = rf"[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    return matches(texts, rf"{finite}|(?i:[+-]?inf(?:inity)?)")


def _cast(cells: Array) -> Numbers:
    values = np.asarray(
        cells if cells.type == pa.float64() else cells.cast(pa.float64(), safe=False)
    )
    return Numbers(values, np.zeros(len(cells), bool))


def _parsed(texts: Array, mark: str) -> Numbers:
    """Arrow reads plain numbers, with or without gaps. Others are made plain first."""
    if mark == "." and (plain := cast_or_none(texts, pa.float64())) is not None:
        return _cast(plain)
    missing = is_missing(texts)
    filled = pc.if_else(missing, None, texts)
    if mark == "." and (plain := cast_or_none(filled, pa.float64())) is not None:
        return _cast(plain)
    truth = pc.index_in(pc.utf8_lower(texts), pa.array(list(_TRUTH)))
    if truth.null_count == missing.sum():
        return _cast(pa.array(list(_TRUTH.values())).take(truth))
    is_share, texts = np.asarray(pc.ends_with(texts, "%"), bool), bare(texts)
    fits = fits_mark(texts, mark)
    digits = pc.replace_substring_regex(pc.if_else(fits, texts, None), rf"[^\w{mark}+-]", "")
    values = _cast(pc.replace_substring(digits, ",", ".")).values
    return Numbers(np.where(is_share, values / 100, values), ~fits & ~missing)
