"""Labels from the columns of a node table."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gfnn_fast.datasets.files import DataError
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables.numbers import (
    NOT_AVAILABLE,
    SPREADSHEET_ERROR,
    read_flags,
    read_numbers,
    require_numbers,
)
from gfnn_fast.datasets.tables.table import Table, matches

_UNKNOWN = ("unknown", "unlabelled", "unlabeled")
_SEPARATORS = "|;,"
_MOST_LABELS = 4096  # Each takes a byte for every node.
_FEW_CLASSES = 10
_OFTEN, _FULL_SHARE = 5, 0.9  # This share of the codes must each be used this many times.


def read_labels(
    table: Table, names: Sequence[str], reader: Reader
) -> tuple[NDArray[Any], Sequence[str]]:
    """Labels and class names. One column holds classes or lists of them; several hold 0 and 1."""
    if len(names) > 1:
        if reader.options.task == "regression":
            raise DataError(
                f"{table.source}: regression takes one label column; name it by --label"
            )
        why = "several label columns must hold; --label names the right ones"
        flags = np.column_stack([read_flags(table, name, why) for name in names])
        # An empty cell is 0 in a row that has other entries.
        labels = np.where(np.isnan(flags).all(axis=1, keepdims=True), -1, np.nan_to_num(flags))
        return labels.astype(np.int8), names
    name, cells = names[0], table.text(names[0])
    counted = pc.value_counts(cells)
    counts = Counter(dict(zip(*(field.to_pylist() for field in counted.flatten()), strict=True)))
    errors = matches(cells, SPREADSHEET_ERROR) & ~matches(cells, "#N/A")
    table.refuse(name, errors, "is a spreadsheet's error; mend it or empty the cell")
    if (values := _values(table, name, reader)) is not None:
        return values, ()
    empty = _unlabelled(table, name, list(counts), reader)
    written = [cell for cell in counts if cell not in empty]
    separator = _separator(table, name, written, reader)
    lists = {cell: _listed(cell, separator) if separator else [cell] for cell in written}
    spellings: Counter[str] = Counter()
    for cell, each in lists.items():
        spellings.update(dict.fromkeys(each, counts[cell]))
    classes, number = _classes(spellings, reader)
    places = np.asarray(pc.index_in(cells, counted.field("values")))
    if not separator:
        return np.array([number.get(cell, -1) for cell in counts])[places], classes
    if len(classes) > _MOST_LABELS:
        problem = f"lists {len(classes):,} labels, past the limit of {_MOST_LABELS:,}"
        raise DataError(f"{table.source}: column {name!r} {problem}; keep the commoner ones")
    rows = np.full((len(counts), len(classes)), -1, np.int8)
    for row, cell in zip(rows, counts, strict=True):
        if cell in lists:
            row[:], row[[number[one] for one in lists[cell]]] = 0, 1
    return rows[places], classes


def _values(table: Table, name: str, reader: Reader) -> NDArray[np.float64] | None:
    """The labels as numbers to predict, or None if they are classes."""
    options, cells = reader.options, table.text(name)
    is_settled = options.task == "classification" or (reader.earlier_classes and not options.task)
    if is_settled or options.label_separator:
        return None
    markers = [*_UNKNOWN, *(marker.lower() for marker in options.unlabelled or ())]
    is_marker = pc.is_in(pc.utf8_lower(cells), pa.array(markers))
    table = replace(table, columns={name: pc.if_else(is_marker, "", cells)})
    values, unreadable = read_numbers(table, name)
    # A marker that is a number counts by its value, so 999 also stands for 999.0.
    is_placeholder = np.isin(values, _numbers_among(markers))
    numbers = values[~np.isnan(values) & ~is_placeholder]
    if options.task is None:
        if unreadable.sum() >= numbers.size:
            return None
        if (numbers == np.round(numbers)).all():
            if _are_class_codes(numbers):
                return None
            raise DataError(
                f"{table.source}: the labels in column {name!r} are whole numbers from "
                f"{numbers.min():.0f} to {numbers.max():.0f}, which may be classes or amounts; "
                "pass --task classification or --task regression"
            )
        reader.choose(task="regression")
    values = require_numbers(table, name, "mend it, or pass --task classification")
    return np.where(is_placeholder, np.nan, values)


def _numbers_among(markers: list[str]) -> list[float]:
    return [float(one) for one in markers if re.fullmatch(r"[+-]?\d*\.?\d+(?:e[+-]?\d+)?", one)]


def _are_class_codes(numbers: NDArray[np.float64]) -> bool:
    """Whether there are few, or they run from 0 or 1 with hardly a gap and each is used often."""
    codes, counts = np.unique(numbers[numbers != -1], return_counts=True)
    if codes.size <= _FEW_CLASSES:
        return True
    often = np.count_nonzero(counts >= _OFTEN)
    return codes[0] in (0, 1) and bool(often >= _FULL_SHARE * (codes[-1] - codes[0] + 1))


def _unlabelled(table: Table, name: str, cells: list[str], reader: Reader) -> set[str]:
    """The cells that stand for no label."""
    empty = {cell for cell in cells if cell.lower() in (*NOT_AVAILABLE, "?")}
    if {*cells} - empty and all(re.fullmatch("[A-Z]{2}|", cell) for cell in cells):
        empty.discard("NA")  # It is one code among others, such as EU.
    keys = {_class_key(cell) for cell in cells if cell not in empty}
    markers = reader.options.unlabelled
    if markers is None:
        markers = [marker for marker in _UNKNOWN if marker in keys]
        if keys - {*markers} == {"-1", "0", "1"} and not table.is_array:
            table.refuse(
                name,
                matches(table.text(name), "-1.*"),
                "may be a class or mean no label; pass --unlabelled -1 or --unlabelled ''",
            )
        if "0" in keys and all(re.fullmatch(r"-1|\d+", key) for key in keys - {*markers}):
            markers += keys & {"-1"}
        reader.choose(unlabelled=markers or ([""] if "-1" in keys else None))
    return empty | {cell for cell in cells if _class_key(cell) in map(_class_key, markers)}


def _separator(table: Table, name: str, cells: list[str], reader: Reader) -> str:
    """The mark between several labels in a cell, or "". A label must come in several places."""
    if reader.options.label_separator is not None or reader.earlier_classes:
        return reader.options.label_separator or ""
    for mark in (mark for mark in _SEPARATORS if any(mark in cell for cell in cells)):
        if matches(pa.array(cells), r"-?\d+(?:,0+)?").all():
            break  # These are whole numbers with a decimal comma.
        uses = Counter((part, n) for cell in cells for n, part in enumerate(_listed(cell, mark)))
        if len({part for part, _ in uses}) < len(uses):
            reader.choose(label_separator=mark)
            return mark
        if max(uses.values(), default=0) > 1 or mark == "|":
            advice = f"pass --label-separator '{mark}', or --label-separator '' for one class"
            table.refuse(
                name, pc.match_substring(table.text(name), mark), f"may be a list; {advice}"
            )
    return ""


def _listed(cell: str, separator: str) -> list[str]:
    """The labels in "art|law", or in "['art', 'law']" as Python prints a list."""
    parts = (cell[1:-1] if re.fullmatch(r"\[.*\]", cell) else cell).split(separator)
    return [label for part in parts if (label := part.strip().strip("'\""))]


def _classes(spellings: Counter[str], reader: Reader) -> tuple[list[str], dict[str, int]]:
    """The class names in order, and each spelling's class. An earlier reading's come first."""
    called = {_class_key(name): name for name in reader.earlier_classes}
    are_numbers = all(re.fullmatch(r"-?\d+", _class_key(one)) for one in spellings)
    new: dict[str, str] = {}
    for spelling in sorted(spellings, key=lambda one: (-spellings[one], one)):
        if (key := _class_key(spelling)) not in called:
            commonest = new.setdefault(key, key if are_numbers else spelling)
            if commonest != spelling and not are_numbers:
                reader.notes.append(f"read the label {spelling!r} as {commonest!r}")
    called |= {key: new[key] for key in (sorted(new, key=int) if are_numbers else sorted(new))}
    number = {key: place for place, key in enumerate(called)}
    return list(called.values()), {one: number[_class_key(one)] for one in spellings}


def _class_key(label: str) -> str:
    """1.0 and +1 are 1, and case is ignored except in short codes such as Co and CO."""
    if whole := re.fullmatch(r"\+?(-?\d+)(?:[.,]0+)?", label):
        return whole[1]
    label = unicodedata.normalize("NFKC", label)
    return label.casefold() if len(label) > 2 else label
