"""Whether a table's first row is a header. No other file asks that question."""

import re
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise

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
_LEAST_UNORDERED_ROWS = 10
_ENDS = 2  # An edge brings at most this many new nodes.
_NUMBER = "0"  # The shape of any number.


def settle_header(
    table: Table, role: str, known: Sequence[Cells], reader: Reader, nodes: int | None = None
) -> Table:
    """The table below its titles and under its header.

    `known` has the ids that other tables hold, and `nodes` is the number of nodes if it is known.
    """
    if table.headed is not None:
        return table
    evidence = _Evidence(table, role == "edges", known, reader, nodes)
    said = reader.options.header if role == "edges" else reader.options.node_header
    top = evidence.first_row_below_titles()
    titles, first = [*table.titles, *table.rows(0, top)], table.rows(top, top + 1)[0]
    header = None if top or said is False else evidence.header_above()
    if header:
        titles = titles[:-1]
    elif _answer(evidence, first, top, said, role):
        header, top = [first[0].lstrip("#% "), *first[1:]], top + 1
        refuse_repeats(table.below(top, header), first)
    else:
        _check_titles(table, titles, first, reader)
    if titles:
        reader.notes.append(f"{table.source}: skipped {len(titles):,} title rows above the table")
    reader.files.append(f"{table.source}: {f'headed {listed(header)}' if header else 'no header'}")
    return table.below(top, header)


def _answer(evidence: "_Evidence", row: Row, place: int, said: bool | None, role: str) -> bool:
    answer = evidence.is_header(row, place) if said is None else said
    if answer is None:
        flag = "header" if role == "edges" else "node-header"
        raise DataError(
            f"{evidence.table.source}: the first row ({listed(row)}) may be a header or data; "
            f"pass --{flag} or --no-{flag}"
        )
    return answer


def _check_titles(table: Table, titles: list[Row], first: Row, reader: Reader) -> None:
    """With no header below it, a row that may be data or a header is not dropped as a title."""
    for row in titles:
        is_text = not any(row[1:]) or (is_number(first[0]) and len(row) != len(first) - 1)
        if not is_text or any(map(is_number, row)):
            problem = f"has {len(row):,} cells where the others have {len(first):,}"
            raise DataError(f"{table.source}: the row {listed(row)} {problem}; {RAGGED_ADVICE}")
    if reader.options.comments is None and re.match(f"{MARK} ", first[0]):
        raise DataError(f"{table.source}: the first row ({listed(first)}) {COMMENT_DOUBT}")


def refuse_repeats(table: Table, header: Row) -> None:
    """Files that were strung together have their header again in the middle."""
    name = table.names[0]
    if not any(map(is_number, header)) and pc.any(pc.equal(table.columns[name], header[0])).as_py():
        again = reduce(pc.and_, map(pc.equal, table.columns.values(), header))
        table.refuse(name, again, "starts the header again; delete that row")


class _Evidence:
    """Compares a row near the top of a table with the rows below it."""

    def __init__(
        self,
        table: Table,
        is_edges: bool,
        known: Sequence[Cells],
        reader: Reader,
        nodes: int | None,
    ) -> None:
        self.table, self._is_edges, self._known, self._nodes = table, is_edges, known, nodes
        self._wanted = [n for n in reader.named_columns(is_edges) if re.search(r"[^\W\d]", n)]
        self._rows = table.rows(0, _MOST_TITLES + _SAMPLE_ROWS)

    def first_row_below_titles(self) -> int:
        """A spreadsheet pads titles to the table's width, so they are among its rows."""
        rows = self._rows[:_MOST_TITLES]
        named = next((n for n, row in enumerate(rows) if self._is_named(row)), 0)
        if named and not any(self._is_data(rows[n], n) for n in range(named + 1)):
            return named
        return next((n for n, row in enumerate(rows) if not self._is_padded_title(row)), 0)

    def header_above(self) -> Row | None:
        """A header in a comment, as SNAP writes it, or of another length than the rows."""
        first, above = self._rows[0], self.table.titles or self.table.comments
        if not above or self._is_named(first) or self.is_header(first, 0):
            return None
        row, width = list(above[-1]), len(first)
        if not self.table.titles:
            return row if len(row) == width and self._is_named(row) else None
        # R gives its row names no header. In an edge list they count from 1.
        counts = [one[0] for one in self._rows[:2]] == ["1", "2"][: len(self._rows)]
        is_names = not (any(map(is_number, row)) or _holds_any(self._known, row))
        if len(row) == width - 1 >= 2 and is_names and (counts or not self._is_edges):
            return ["", *row]
        return row[:width] if len(row) >= width > 1 and not any(row[width:]) else None

    def is_header(self, row: Row, place: int) -> bool | None:
        """None if the evidence is silent, or points both ways."""
        tops = _tops(row, self._shapes_below(place))
        if self._is_wanted(row) or (tops and all(_is_word_over_numbers(*top) for top in tops)):
            return True
        if len(row) == 1 and len(self.table) - 1 == self._nodes and not self._recurs(row, place):
            # A list has one row too many. Pandas heads a nameless one "0".
            return not is_number(row[0]) or (None if row[0] == "0" else False)
        counted = row if is_number(row[0]) else row[1:]
        if counted and counted == [str(number) for number in range(len(counted))]:
            # Pandas numbers an array's columns so. Over whole numbers, a short row is data.
            if len(row) > 3 or not row[0]:
                return True
            if row[0] == "0" and not all(c.isdecimal() for one in self._rows for c in one[:3]):
                return None if len(row) > 1 else False
            if self._is_edges and row[:2] == ["0", "1"] and self._is_unordered_below(place):
                return None
        if not row[0] and all(row[1:]) and not any(map(is_number, row)):
            return True  # Pandas leaves the cell above its index empty.
        is_alike, recurs = self._is_like_values(row, place), self._recurs(row, place)
        is_named = self._is_named(row) or (tops and all(_is_word_over_codes(*top) for top in tops))
        if is_alike or recurs:
            return None if is_named and not (is_alike and recurs) else False
        if is_named or len(self._rows) == place + 1:
            return bool(is_named)
        # The node tables may know the next row's ends, and not this row's.
        return (self._is_edges and _holds_any(self._known, self._rows[place + 1][:2])) or None

    def _is_unordered_below(self, place: int) -> bool:
        """Whether the edges below are in no order that would put the edge (0, 1) first.

        It comes first in a sorted list, or in one that numbers its nodes as they appear.
        """
        ends = [[int(cell) for cell in row[:2]] for row in self._rows[place + 1 :]]
        highest = accumulate(map(max, ends), max, initial=1)
        is_counted = all(new - old <= _ENDS for old, new in pairwise(highest))
        is_sorted = any(list(column) == sorted(column) for column in zip(*ends, strict=True))
        return len(ends) >= _LEAST_UNORDERED_ROWS and not (is_counted or is_sorted)

    def _is_named(self, row: Row) -> bool:
        if self._is_edges:
            return self._is_wanted(row) or (names.heads_edges(row) and not any(map(is_number, row)))
        return self._is_wanted(row) or any(map(names.is_usual, row))

    def _is_wanted(self, row: Row) -> bool:
        return any(map(Table("", dict.fromkeys(distinct_names(row))).matching, self._wanted))

    def _is_data(self, row: Row, place: int) -> bool:
        return any(row[1:]) and (self._is_like_values(row, place) or self._recurs(row, place))

    def _is_padded_title(self, row: Row) -> bool:
        """Over two columns, a lone word may as well be a node that has no label."""
        is_alone = len(row) > 2 and not any(row[1:]) and not is_number(row[0])
        return is_alone and not _holds_any(self._known, row)

    def _shapes_below(self, place: int) -> dict[int, set[str]]:
        """The shapes of the cells, for each column in which every cell has a digit."""
        columns = zip(*self._rows[place + 1 : place + 1 + _SAMPLE_ROWS], strict=True)
        shapes = ({_shape(c) for c in cells if c.lower() not in MISSING} for cells in columns)
        return {n: each for n, each in enumerate(shapes) if each and all("0" in s for s in each)}

    def _is_like_values(self, row: Row, place: int) -> bool:
        """Whether the row has their shape. Beside a word, a year may also be a column's name."""
        shapes = self._shapes_below(place)
        tops = _tops(row, shapes)
        if not self._is_edges and 0 not in shapes and all(top.isdecimal() for top, _ in tops):
            return False
        return bool(tops) and all(_shape(top) in each for top, each in tops)

    def _recurs(self, row: Row, place: int) -> bool:
        """Whether one of the row's words comes again as a cell, or is a node's id elsewhere."""
        below = [cells[place + 1 :] for cells in self.table.columns.values()]
        return _holds_any(self._known, row[:2] if self._is_edges else row) or _holds_any(below, row)


def _tops(row: Row, shapes: dict[int, set[str]]) -> list[tuple[str, set[str]]]:
    """Each filled cell of the row, with the shapes below it."""
    return [(row[n], each) for n, each in shapes.items() if row[n].lower() not in MISSING]


def _holds_any(columns: Sequence[Cells], row: Row) -> bool:
    words = [cell for cell in row if cell.lower() not in MISSING and not is_number(cell)]
    texts = (pa.chunked_array(cells) for cells in columns if words and cells.type == pa.string())
    every_cell = pa.chunked_array([chunk for cells in texts for chunk in cells.chunks], pa.string())
    return bool(pc.any(pc.is_in(every_cell, pa.array(words, pa.string()))).as_py())


def _shape(cell: str) -> str:
    """The cell with each run of digits as one zero, so that "P53" and "P7" are alike."""
    return _NUMBER if is_number(cell) else re.sub(r"\d+", "0", cell)


def _is_word_over_numbers(top: str, shapes: set[str]) -> bool:
    return shapes == {_NUMBER} and not is_number(top)


def _is_word_over_codes(top: str, shapes: set[str]) -> bool:
    """Codes have one shape, as dates and "u7" do, or are in capitals. "dan99" is just a name."""
    are_codes = len(shapes) == 1 or not any(map(str.islower, "".join(shapes)))
    return are_codes and ("0" not in _shape(top) or _is_word_over_numbers(top, shapes))
