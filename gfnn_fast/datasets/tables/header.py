"""Whether a table's first row is a header. No other file asks that question."""

import re
from collections.abc import Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from gfnn_fast._support.text import listed
from gfnn_fast.datasets.files import DataError
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables import names
from gfnn_fast.datasets.tables.dialect import MARK
from gfnn_fast.datasets.tables.numbers import MISSING, is_number
from gfnn_fast.datasets.tables.table import Cells, Row, Table, distinct_names
from gfnn_fast.datasets.tables.text import COMMENT_DOUBT, RAGGED_ADVICE

_MOST_TITLES = 12
_SAMPLE_ROWS = 20
_NUMBER = "0"  # The shape of any number.


def settle_header(table: Table, role: str, known: Sequence[Cells], reader: Reader) -> Table:
    """The table below its titles and under its header. `known` has the ids that others hold."""
    if table.headed is not None:
        return table
    said = reader.options.header if role == "edges" else reader.options.node_header
    rows, evidence = table.rows(0, _MOST_TITLES), _Evidence(table, role, known, reader)
    top = next((n for n, row in enumerate(rows) if evidence.is_named(row)), None)
    if top is None or (top and any(map(evidence.is_data, rows, range(top + 1)))):
        top = next((n for n, row in enumerate(rows) if not evidence.is_title(row)), 0)
    titles, first = [*table.titles, *rows[:top]], rows[top]
    header = _header_above(table, first, evidence) if said is not False and not top else None
    if header is None and (evidence.is_header(first, top) if said is None else said):
        header, top = [first[0].lstrip("#% "), *first[1:]], top + 1
    elif header is not None and titles:
        titles.pop()
    for row in () if header else titles:  # With no header below it, a row may be data.
        if any(map(is_number, row)) or (any(row[1:]) and not is_number(first[0])):
            problem = f"has {len(row):,} cells where the others have {len(first):,}"
            raise DataError(f"{table.source}: the row {listed(row)} {problem}; {RAGGED_ADVICE}")
    if not header and reader.options.comments is None and re.match(f"{MARK} ", first[0]):
        raise DataError(f"{table.source}: the first row ({listed(first)}) {COMMENT_DOUBT}")
    if titles:
        reader.notes.append(f"{table.source}: skipped {len(titles):,} title rows above the table")
    reader.files.append(f"{table.source}: {f'headed {listed(header)}' if header else 'no header'}")
    table = table.below(top, header)
    if header and pc.any(pc.equal(table.columns[table.names[0]], first[0])).as_py():
        again = reduce(pc.and_, map(pc.equal, table.columns.values(), first))
        if top and not any(map(is_number, first)):  # Several files were strung together.
            table.refuse(table.names[0], again, "starts the header again; delete that row")
    return table


def _header_above(table: Table, first: Row, evidence: "_Evidence") -> Row | None:
    """A header in a comment, as SNAP writes it, or of another length than the rows."""
    if not table.titles:
        comment = table.comments[-1] if table.comments else []
        is_header = len(comment) == len(first) and evidence.is_named(comment)
        return comment if is_header and not evidence.is_named(first) else None
    title = list(table.titles[-1])
    if len(title) == len(first) - 1 >= 2 and first[0] in ("1", title[0]):
        title.insert(0, "")  # R gives its row names no header.
    fits = len(title) >= len(first) > 1 and not any(title[len(first) :])
    return title[: len(first)] if fits and not evidence.is_header(first, 0, sure=True) else None


class _Evidence:
    """Compares a row near the top with the rows further down."""

    def __init__(self, table: Table, role: str, known: Sequence[Cells], reader: Reader) -> None:
        self._table, self._is_edges, self._known = table, role == "edges", known
        self._wanted = [name for name in reader.named_columns() if re.search(r"[^\W\d]", name)]
        start = max(min(len(table) // 2, _MOST_TITLES), 1)
        columns = zip(*table.rows(start, start + _SAMPLE_ROWS), strict=True)
        shapes = ({_shape(c) for c in cells if c.lower() not in MISSING} for cells in columns)
        # Only a column in which every cell has a digit can tell a name from a value.
        self._shapes = {n: s for n, s in enumerate(shapes) if s and all("0" in one for one in s)}

    def is_header(self, row: Row, place: int, sure: bool = False) -> bool:
        """With `sure`, a doubt counts as no. Without, it is put to the user."""
        if self._is_wanted(row) or self._is_unlike_values(row) or _is_from_pandas(row):
            return True
        named, alike, recurs = (
            self.is_named(row),
            self._is_like_values(row),
            self._recurs(row, place),
        )
        if named and not (alike or recurs):
            return True
        if sure or (alike and recurs) or (not named and (alike or recurs or len(self._table) == 1)):
            return False
        if self._is_edges and not named and _holds_any(self._known, self._table.rows(1, 2)[0][:2]):
            return True  # The node tables know the next row's ends, and not this row's.
        flag = "header" if self._is_edges else "node-header"
        raise DataError(
            f"{self._table.source}: the first row ({listed(row)}) may be a header or data; "
            f"pass --{flag} or --no-{flag}"
        )

    def is_named(self, row: Row) -> bool:
        if self._is_edges:
            ends = names.named_ends(row) or ()
            # Letters such as "a" and "b" are ids as often as they are names.
            is_usual = (
                ends == ("u", "v") or len("".join(ends)) > 4 or sum(map(names.is_id, row)) > 1
            )
            return (is_usual and not any(map(is_number, row))) or self._is_wanted(row)
        return any(map(names.is_usual, row)) or self._is_wanted(row)

    def is_data(self, row: Row, place: int) -> bool:
        return not self.is_title(row) and (self._is_like_values(row) or self._recurs(row, place))

    def is_title(self, row: Row) -> bool:
        """A spreadsheet pads a title with empty cells. Over two columns of words it may be data."""
        is_alone = len(row) > 1 and not any(row[1:]) and not is_number(row[0])
        return is_alone and (0 in self._shapes or len(row) > 2) and not _holds_any(self._known, row)

    def _is_wanted(self, row: Row) -> bool:
        return any(map(Table("", dict.fromkeys(distinct_names(row))).matching, self._wanted))

    def _is_unlike_values(self, row: Row) -> bool:
        """Whether words stand over every column of numbers, dates or codes."""
        tops = [(row[n], shapes) for n, shapes in self._shapes.items() if row[n]]
        return bool(tops) and all(
            top.lower() not in MISSING
            and ("0" not in _shape(top) or (shapes == {_NUMBER} and not is_number(top)))
            for top, shapes in tops
        )

    def _is_like_values(self, row: Row) -> bool:
        """Whether the row has their shape. Beside an unknown word, 2024 may also be a name."""
        tops = [(row[n], s) for n, s in self._shapes.items() if row[n].lower() not in MISSING]
        if not self._is_edges and 0 not in self._shapes and all(t.isdecimal() for t, _ in tops):
            return False
        return bool(tops) and all(_shape(top) in shapes for top, shapes in tops)

    def _recurs(self, row: Row, place: int) -> bool:
        """Whether one of the row's words comes again as a cell, or is a node's id elsewhere."""
        below = [cells[place + 1 :] for cells in self._table.columns.values()]
        return _holds_any(self._known, row[:2] if self._is_edges else row) or _holds_any(below, row)


def _holds_any(columns: Sequence[Cells], row: Row) -> bool:
    words = [cell for cell in row if cell.lower() not in MISSING and not is_number(cell)]
    texts = (pa.chunked_array(cells) for cells in columns if words and cells.type == pa.string())
    every_cell = pa.chunked_array([chunk for cells in texts for chunk in cells.chunks], pa.string())
    return bool(pc.any(pc.is_in(every_cell, pa.array(words, pa.string()))).as_py())


def _shape(cell: str) -> str:
    """The cell with each run of digits as one zero, so that "P53" and "P7" are alike."""
    return _NUMBER if is_number(cell) else re.sub(r"\d+", "0", cell)


def _is_from_pandas(row: Row) -> bool:
    """Pandas leaves the cell above its index empty, and numbers an array's columns from 0."""
    counted = row if is_number(row[0]) else row[1:]
    if counted == [str(number) for number in range(len(counted))]:
        return len(row) > 3 or (len(row) > 1 and not row[0])
    return not row[0] and all(row[1:]) and not any(map(is_number, row[1:]))
