"""Where a text table starts and how it is laid out, judged from its first rows."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from gfnn_fast.datasets.files import DataError
from gfnn_fast.datasets.numbers import MISSING

IsHeader = Callable[[list[str]], bool]

COMMENT_MARKS = ("#", "%", "//")
COMMENT = r"(?:#|%|//)(?:[\s#%/=*-].*)?"  # "#tag" may be an id, so it is not surely a comment

_DELIMITERS = "\t;|, "  # in order of trust: a comma may be a decimal mark, a space part of a name
_SAMPLE_ROWS = 200
_SAMPLE_BYTES = 1 << 19
_MAX_TITLE_ROWS = 12
_MAX_COLUMNS = 100_000
_NUMBER = re.compile(r"\(?[+\u2212-]?[$€£¥]?[.,]?\d(?:[\d.,]*\d)?\.?(?:[eE][+-]?\d+)?[%)]?")


@dataclass(frozen=True)
class Dialect:
    """The data begin at byte `start`. `headed` is None if the first row could be a header."""

    delimiter: str
    width: int
    start: int
    header: list[str] | None
    headed: bool | None
    titles: int


@dataclass(frozen=True)
class _Row:
    start: int
    end: int
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        return re.fullmatch(COMMENT, self.cells[0], re.DOTALL) is not None


def sniff(path: Path, content: bytes, is_header: IsHeader, header: bool | None) -> Dialect:
    """`is_header` recognises a row by its names; `header` is the user's word, if given."""
    lines, filled = [], 0
    for line in re.finditer(rb"[^\r\n]*(?:\r\n?|\n|\Z)", content):
        lines.append(line[0].decode())
        filled += not re.match(f"(?:{COMMENT})?$", lines[-1].strip())
        if filled > _SAMPLE_ROWS or (filled > _MAX_TITLE_ROWS and line.end() > _SAMPLE_BYTES):
            break
    candidates = {delimiter: _rows(lines, delimiter) for delimiter in _DELIMITERS}
    delimiter = max(_DELIMITERS, key=lambda one: _fit(candidates[one]))
    everything = candidates[delimiter]
    rows = [row for row in everything if not row.is_comment]
    if not rows:
        raise DataError(f"{path} has no rows")
    width = _usual_width(rows)
    if width > _MAX_COLUMNS:
        raise DataError(
            f"{path} has {width:,} columns, past the limit of {_MAX_COLUMNS:,}; "
            "pass so many features as a .npy or .npz array"
        )
    known = [n for n, row in enumerate(rows[:_MAX_TITLE_ROWS]) if is_header(row.cells)]
    known = [n for n in known if len(rows[n].cells) >= width - 1 and not _has_data(rows[:n])]
    first = next(n for n, row in enumerate(rows) if len(row.cells) == width)
    worded = _worded_rows(rows[first:], width)
    headed: bool | None = True
    if header is False:
        headed = False
    elif known:
        first = known[0]
    elif worded and any(rows[first + worded - 1].cells[1:] or [True]):
        first += worded - 1
    elif worded and first + worded < len(rows):  # a title that a spreadsheet padded to full width
        first, headed = first + worded, bool(header)
    elif first and _lacks_one_name(rows[first - 1], rows[first:], width):
        first -= 1
    elif header is None:
        headed = _by_numbers(rows[first:])
    if _has_data(rows[:first]):
        raise ragged(path, delimiter.join(rows[0].cells), len(rows[0].cells), width)
    if not headed:
        names = _commented_header(everything, rows[first], width, is_header)
        return Dialect(delimiter, width, rows[first].start, names, bool(names) or headed, first)
    names, body = rows[first].cells, rows[first + 1 :]
    width = _usual_width(body) if body else len(names)
    names = _padded(path, names, body, width)
    return Dialect(delimiter, width, rows[first].end, names, True, first)


def ragged(path: Path, row: str, cells: int, width: int) -> DataError:
    return DataError(
        f"{path}: the row {row[:60]!r} has {cells:,} cells where the others have {width:,}; "
        "the file is truncated, or that row needs mending, or a '# ' in front if it is a remark"
    )


def _rows(lines: list[str], delimiter: str) -> list[_Row]:
    """The rows that are not blank. A space as delimiter stands for any run of spaces and tabs."""
    starts = [0, *accumulate(len(line.encode()) for line in lines)]
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, consumed = [], 0
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                rows.append(_Row(starts[consumed], starts[reader.line_num], cells))
            consumed = reader.line_num
    except csv.Error:  # a cell past the module's limit: the rows so far have to decide
        pass
    return rows


def _usual_width(rows: list[_Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width))


def _fit(rows: list[_Row]) -> tuple[int, bool]:
    """How many rows a delimiter cuts into equally many cells, and whether those are numbers."""
    rows = [row for row in rows if not row.is_comment]
    width = _usual_width(rows) if rows else 0
    even = [row for row in rows if len(row.cells) == width]
    if width < 2:
        return len(even) // 2, False
    return len(even), all(_NUMBER.fullmatch(cell) for cell in even[-1].cells)


def _has_data(rows: list[_Row]) -> bool:
    """Whether one of these rows is all numbers, and so cannot pass for a title."""
    return any(all(_NUMBER.fullmatch(cell) for cell in row.cells if cell) for row in rows)


def _number_columns(rows: list[_Row], width: int) -> list[int]:
    later = [row.cells for row in rows[len(rows) // 2 :][-20:] if len(row.cells) == width]
    present = (
        [cell for cell in column if cell.lower() not in MISSING]
        for column in zip(*later, strict=True)
    )
    return [n for n, cells in enumerate(present) if cells and all(map(_NUMBER.fullmatch, cells))]


def _worded_rows(rows: list[_Row], width: int) -> int:
    """How many leading rows have no number in any number column, the last with words there."""
    columns, count = _number_columns(rows, width), 0
    for number, row in enumerate(rows[:_MAX_TITLE_ROWS] if columns else []):
        if len(row.cells) != width:
            continue
        cells = [row.cells[column] for column in columns]
        if any(map(_NUMBER.fullmatch, cells)):
            break
        if any(cell.lower() not in MISSING for cell in cells):
            count = number + 1
    return count


def _lacks_one_name(header: _Row, body: list[_Row], width: int) -> bool:
    """Whether a short row heads rows that R numbered, or that each end in a delimiter."""
    numbered = all(row.cells[0] == str(number + 1) for number, row in enumerate(body))
    spare = numbered or not any(row.cells[-1] for row in body)
    return len(header.cells) == width - 1 >= 2 and spare and not _has_data([header])


def _by_numbers(rows: list[_Row]) -> bool | None:
    """Whether a first row that has no telling words is a header; None if nothing shows."""
    cells = rows[0].cells
    counted = cells if _NUMBER.fullmatch(cells[0]) else cells[1:]
    if counted == [*map(str, range(len(counted)))] and (len(cells) > 3 or not cells[0]):
        return True  # the names that pandas gives an array's columns
    if any(_NUMBER.fullmatch(cell) and not cell.isdecimal() for cell in cells):
        return False  # a column may be called 2024, but not -0.13
    columns = _number_columns(rows, len(cells))
    numbers = [cells[n].lower() in MISSING or _NUMBER.fullmatch(cells[n]) for n in columns]
    return False if columns and all(numbers) else None


def _commented_header(
    rows: list[_Row], first: _Row, width: int, is_header: IsHeader
) -> list[str] | None:
    """Names in the comment just above the data, as SNAP and numpy.savetxt write them."""
    above = [row for row in rows if row.start < first.start]
    if not above or not above[-1].is_comment:
        return None
    mark, *names = above[-1].cells
    if mark := mark.lstrip("#%/ \t"):
        names.insert(0, mark)
    return names if len(names) == width and is_header(names) else None


def _padded(path: Path, names: list[str], body: list[_Row], width: int) -> list[str]:
    """A name for each column, where either side ends in a delimiter or R wrote row names."""
    names = [names[0].lstrip("#%"), *names[1:]]
    if not any(names[width:]) and len(names) >= width:
        return names[:width]
    if len(names) == width - 1:
        return ["", *names] if any(row.cells[-1] for row in body) else [*names, ""]
    raise DataError(
        f"{path}: the header has {len(names):,} names, but the rows have {width:,} cells"
    )
