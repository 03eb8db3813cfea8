"""What the rows of an edge list hold beside their ends: weights, relations and edge columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gfnn_fast._support.scratch import blocks
from gfnn_fast.graph.edge_table import EdgeColumn
from gfnn_fast.io.cells.column import Mask, folded
from gfnn_fast.io.cells.dates import UNIX_UNITS, are_unix_times, read_days
from gfnn_fast.io.cells.numbers import one_spelling, read_numbers, require_numbers
from gfnn_fast.io.cells.table import Table
from gfnn_fast.io.errors import either
from gfnn_fast.io.read.links import Pairs
from gfnn_fast.io.read.numbering import Numbering
from gfnn_fast.schema import EdgeValues, Schema

_RELATIONS = "relations"  # The kind of the column that names them.


def read_weights(
    table: Table, name: str, schema: Schema, is_edge: Mask | bool = True
) -> NDArray[np.float64]:
    weights = read_numbers(table, name).values
    if not (weights.min(initial=0) >= 0 and weights.max(initial=0) < np.inf):
        dropped = {"unweighted": True}
        require_numbers(table, name, "mend it", [*either("decimal", ".", ","), dropped])
        kept: dict[str, Any] = dropped if schema.weights_were_chosen else {}
        if name not in (one.column for one in schema.edges.values):
            kept = kept | {"edge_columns": [*schema.edge_columns, str(table.reference(name))]}
        is_bad = ~(weights >= 0) & is_edge
        table.refuse(name, is_bad, "is no weight of 0 or more", "mend it", [dropped, kept])
    return weights


class Values:
    """It turns the edge columns and the relations into numbers, a block of rows at a time."""

    def __init__(self, schema: Schema) -> None:
        self._categories = schema.options.categories or []
        self.columns = list(schema.edges.values)
        if name := schema.options.relation_column:
            self.columns.append(EdgeValues(name, name, _RELATIONS))
        coded = (one for one in self.columns if one.kind in ("categories", _RELATIONS))
        self.numberings = {one: Numbering(0) for one in coded}

    def of_block(self, table: Table, is_edge: Mask | bool = True) -> list[NDArray[Any]]:
        return [self._numbers(table, one, is_edge) for one in self.columns]

    def attached(self, pairs: Pairs, arrays: list[NDArray[np.float64]]) -> Pairs:
        """The pairs with these columns, which are their blocks end to end."""
        for one, values in zip(self.columns, arrays, strict=True):
            column = EdgeColumn(one.name, values, latest=0.0 if one.kind == "dates" else None)
            column = self._with_names(one, column) if one in self.numberings else column
            if one.kind == _RELATIONS:
                pairs = pairs._replace(relations=column)
            else:
                pairs = pairs._replace(columns=(*pairs.columns, column))
        return pairs

    def _numbers(self, table: Table, one: EdgeValues, is_edge: Mask | bool) -> NDArray[Any]:
        name = one.column
        if one.kind == _RELATIONS:
            is_empty = np.asarray(pc.equal(table.text(name), "")) & is_edge
            table.refuse(name, is_empty, "is an empty relation", "fill it in or delete the row")
            return self.numberings[one].number(table.text(name))
        if one.kind == "categories":
            return self.numberings[one].number(folded(table.text(name)))
        if one.kind == "dates" and not one.per_day:
            days, unreadable = read_days(table, name, one.day_first)
            choices = either("day_first", True, False) if one.day_first is None else []
            table.refuse(name, unreadable, "is no date", "mend it", choices)
            return days
        choices = [*either("decimal", ".", ","), {"categories": [*self._categories, name]}]
        values = require_numbers(table, name, "mend it", choices)
        if not one.per_day:
            return values
        for per_day in {*UNIX_UNITS} - {one.per_day}:
            problem = "is a Unix time in another unit than those of the first rows"
            table.refuse(name, are_unix_times(values, per_day), problem, "write all in one unit")
        return values / one.per_day

    def _with_names(self, one: EdgeValues, column: EdgeColumn) -> EdgeColumn:
        """The codes become places among the sorted texts, so the order of the rows has no say."""
        texts, positions = self.numberings[one].finish(("",), as_typed=True)
        names = texts.cast(pa.string()).to_pylist()
        if one.kind != _RELATIONS:
            names = list(map(one_spelling, names))
        categories = tuple(sorted({*names})) or ("",)
        if positions is not None:
            places = places_among(names, categories)[positions]
            for part in blocks(column.values.size):
                column.values[part] = places[column.values[part].astype(np.int64)]
        return column._replace(categories=categories)


def places_among(names: Sequence[str], categories: Sequence[str]) -> NDArray[np.float64]:
    """The place of each name. A NaN follows them, which the index -1 finds."""
    place = {name: number for number, name in enumerate(categories)}
    return np.array([*(place.get(name, np.nan) for name in names), np.nan], np.float64)
