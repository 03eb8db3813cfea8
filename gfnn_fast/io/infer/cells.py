"""How the cells of a column are written: its decimal mark, its order of dates, and its lists."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gfnn_fast.io.cells.column import (
    MIXED,
    TEXT_TYPES,
    Array,
    Cells,
    chunks_of,
    is_list,
    matches,
)
from gfnn_fast.io.cells.dates import days_of
from gfnn_fast.io.cells.lists import number_lists, tokens_of
from gfnn_fast.io.cells.numbers import bare, fits_mark, is_missing, numbers_of, texts_of
from gfnn_fast.io.cells.table import Table
from gfnn_fast.io.infer.request import Request
from gfnn_fast.schema import Layout, Options

SEPARATORS = "|;,"

_SAMPLE_CELLS, _SAMPLE_ROWS = 100_000, 1000


def decimal_marks(
    table: Table, layout: Layout, options: Options, names: Iterable[str] | None = None
) -> dict[str, str]:
    """A column's own cells decide. Otherwise the user's word does, or else the other columns do.

    With `names`, the table has only the first rows, and a later cell may be the first with a mark.
    """
    texts = {name: cells for name, cells in table.columns.items() if _holds_text(cells)}
    usual = options.decimal or _usual_mark(list(texts.values()), layout.delimiter)
    marks = {}
    for name in (name for name in (texts if names is None else names) if name in texts):
        own = texts_of(texts[name])
        if _has_letter(own, b",") or (usual in (",", "?") and _has_letter(own, b".")):
            marked = own.filter(matches(own, "(?s).*[.,].*"))
            marks[name] = _shown_mark(bare(marked), alone=False) or usual or "?"
        elif usual == "," and names is not None:
            marks[name] = usual
    return {name: mark for name, mark in marks.items() if mark != "."}


def holds_dates(cells: Cells) -> bool:
    """Whether more of the first filled cells are dates than are numbers or anything else."""
    if pa.types.is_timestamp(cells.plain.type) or pa.types.is_date(cells.plain.type):
        return True
    values, unreadable = numbers_of(cells)
    if not unreadable.any() or unreadable.sum() <= np.isfinite(values).sum():
        return False
    sample = Cells(cells.text.filter(unreadable)[:_SAMPLE_ROWS])
    failures = min(days_of(sample, order).unreadable.sum() for order in (True, False))
    return bool(2 * failures < len(sample))


def day_first(cells: Cells, options: Options, before: bool | None = None) -> bool | None:
    """The day comes first if the user said so, or the column shows it, or it did `before`."""
    if options.day_first is not None:
        return options.day_first
    by_day, by_month = (days_of(cells, order).unreadable.sum() for order in (True, False))
    return before if by_day == by_month else bool(by_day < by_month)


def vectors(table: Table, request: Request) -> dict[str, int]:
    """Lists of numbers of one length are vectors, unless they are known as categories."""
    options, earlier = request.options, request.encoding.columns if request.encoding else ()
    said = [*(options.categories or ()), *(one.name for one in earlier if one.is_text)]
    said += options.label or [] if options.label_separator else []
    said += [one.partition(":")[2] for one in said if ":" in one]  # These start with a side.
    tokens = {name for one in said for name in table.matching(one)}
    found: dict[str, int] = {}
    for name, cells in table.columns.items():
        if name not in tokens and (lists := number_lists(cells)) is not None:
            lengths = pc.unique(pc.list_value_length(lists).drop_null()).to_pylist()
            found |= {name: lengths[0]} if len(lengths) == 1 and lengths[0] else {}
    return found


def may_be_tokens(places: list[Cells]) -> bool:
    """Whether vectors have whole numbers, and none twice in one, unlike counts and flags."""
    if len(places) < 2 or not pa.types.is_integer(places[0].arrow.type):
        return False
    values = np.column_stack([numbers_of(cells[:_SAMPLE_ROWS]).values for cells in places])
    return bool(np.diff(np.sort(values)).all())


def separates_items(cells: Cells, mark: str) -> bool | None:
    """Whether the mark parts the items of lists: one of them must come in several places.

    It is None if an item comes again but always in one place, as in "Sales, East", "Sales, West".
    """
    distinct = pc.unique(cells.text)
    if not pc.any(pc.match_substring(distinct, mark)).as_py():
        return False
    if matches(distinct.filter(~is_missing(distinct)), r"-?\d+(?:,0+)?").all():
        return False  # These are whole numbers with a decimal comma.
    texts, rows = tokens_of(Cells(distinct), mark)
    items = np.asarray(pc.index_in(texts, pc.unique(texts)), np.int64)
    places = np.arange(rows.size) - np.searchsorted(rows, rows)
    uses = np.unique(items * (places.max(initial=0) + 1) + places).size
    if uses > items.max(initial=-1) + 1:
        return True
    return None if uses < items.size or mark == "|" else False


def _usual_mark(columns: list[Cells], delimiter: str) -> str | None:
    """The mark of a text file's first rows. With semicolons, even a point is in doubt otherwise."""
    if delimiter in ("", ",") or not columns:
        return None
    rows = _SAMPLE_CELLS // len(columns) + 1
    sample = pa.chunked_array([one for cells in columns for one in chunks_of(cells.plain[:rows])])
    return _shown_mark(sample, alone=True) or ("?" if delimiter == ";" else None)


def _holds_text(cells: Cells) -> bool:
    kind = getattr(cells.arrow.type, "value_type", cells.arrow.type)
    is_text = kind in (*TEXT_TYPES, MIXED)
    return is_text and not is_list(cells.arrow.type)


def _shown_mark(texts: Array, alone: bool) -> str | None:
    """The mark that more cells need or, if it must be `alone`, the only one that any needs."""
    dot, comma = fits_mark(texts, "."), fits_mark(texts, ",")
    dots, commas = (dot & ~comma).sum(), (comma & ~dot).sum()
    if dots == commas or (alone and dots and commas):
        return None
    return "." if dots > commas else ","


def _has_letter(texts: Array, letter: bytes) -> bool:
    """A search of their bytes as a whole, which is quick, and may see cells that a slice hides."""
    return any(letter in bytes(chunk.buffers()[2] or b"") for chunk in chunks_of(texts))
