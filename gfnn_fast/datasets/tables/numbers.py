"""Numbers as people type them: decimal commas, digit groups, percentages, yes and no."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gfnn_fast.datasets.tables.table import Cells, Table, matches

NOT_AVAILABLE = ("", "na", "n/a", "#n/a", "nan", "<na>", "null", r"\n")
MISSING = (*NOT_AVAILABLE, "none", "?", "-", "--", ".", "\u2013", "\u2014")
SPREADSHEET_ERROR = r"#N/A|#[A-Z/0]+[!?]"
FRACTION = r"[+-]?\d*[.,]\d*[1-9]\d*(?:[eE]-\d+)?|[+-]?\d+[eE]-\d+"

_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_EITHER_MARK = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 and 1.234 each have two readings
_ORNAMENTS = r"^[$€£¥]\s*|[\s\x{a0}]*[$€£¥%]$"
_SAMPLE_CELLS = 100_000
_NUMBER = re.compile(r"\(?[+\u2212-]?[$€£¥]?[.,]?\d(?:[\d.,]*\d)?\.?(?:[eE][+-]?\d+)?[%)]?")


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, whichever its decimal mark is."""
    return _NUMBER.fullmatch(cell) is not None


def _pattern(mark: str) -> str:
    group = rf"[{',' if mark == '.' else '.'} '\x{{2019}}\x{{a0}}\x{{202f}}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)"
    return rf"[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?|(?i:[+-]?inf(?:inity)?)"


def decimal_mark(columns: Sequence[Cells]) -> str | None:
    """The one decimal mark that the first rows use beyond doubt, if there is one."""
    rows = _SAMPLE_CELLS // len(columns) + 1
    sample = pa.chunked_array([c for cells in columns for c in cells[:rows].chunks], pa.string())
    dot, comma = matches(sample, _pattern(".")), matches(sample, _pattern(","))
    only_dot, only_comma = (dot & ~comma).any(), (comma & ~dot).any()
    return None if only_dot == only_comma else "." if only_dot else ","


def is_missing(cells: Cells) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(MISSING)), bool)


def read_numbers(table: Table, name: str) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The values, with NaN for missing and unreadable cells, and the mask of the unreadable."""
    cells = table.columns[name]
    typed, fine = not pa.types.is_string(cells.type), np.zeros(len(cells), bool)
    if typed or table.decimal in (None, ".") or not pc.any(pc.match_substring(cells, ".")).as_py():
        with suppress(pa.ArrowInvalid):
            return np.array(pc.cast(cells, pa.float64(), safe=False), np.float64), fine
    cells = table.text(name)
    missing = is_missing(cells)
    truth = pc.index_in(pc.utf8_lower(cells), pa.array(list(_TRUTH)))
    if truth.null_count == missing.sum():
        return np.array(pa.array(list(_TRUTH.values())).take(truth), np.float64), fine

    percent = np.asarray(pc.ends_with(cells, "%"), bool)
    cells = pc.replace_substring(cells, "\u2212", "-")
    cells = pc.replace_substring_regex(cells, r"^\((.*)\)$", r"-\1")
    cells = pc.replace_substring_regex(cells, r"^([+-])[$€£¥]", r"\1")
    cells = pc.replace_substring_regex(cells, _ORNAMENTS, "")
    fits = {mark: matches(cells, _pattern(mark)) for mark in ".,"}
    mark = max(".,", key=lambda one: (fits[one].sum(), one == table.decimal))
    if table.decimal not in (".", ",") and (fits["."] == fits[","]).all():
        doubtful = matches(cells, _EITHER_MARK)
        if table.decimal is None:
            doubtful = doubtful & matches(cells, ".*,.*")
        table.refuse(
            name, doubtful, "may have a decimal or a thousands mark; pass --decimal . or ,"
        )
    digits = pc.replace_substring_regex(cells, rf"[^0-9a-zA-Z{mark}+-]", "")
    digits = pc.if_else(fits[mark], pc.replace_substring(digits, ",", "."), "nan")
    values = np.array(pc.cast(digits, pa.float64()), np.float64)
    return np.where(percent, values / 100, values), ~fits[mark] & ~missing


def require_numbers(table: Table, name: str, advice: str) -> NDArray[np.float64]:
    """The values, with NaN for missing cells only."""
    values, unreadable = read_numbers(table, name)
    table.refuse(name, unreadable | np.isinf(values), f"is no finite number; {advice}")
    return values


def read_flags(table: Table, name: str, why: str) -> NDArray[np.float64]:
    """A column of 0, 1 and NaN."""
    values, unreadable = read_numbers(table, name)
    is_flag = np.isnan(values) | (values == 0) | (values == 1)
    table.refuse(name, unreadable | ~is_flag, f"is not 0 or 1, which {why}")
    return values
