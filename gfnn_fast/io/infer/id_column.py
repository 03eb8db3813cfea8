"""Which column of a table says whose row it is: the one that holds the ids that are known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gfnn_fast._support.text import listed
from gfnn_fast.io.cells.column import Array, matches
from gfnn_fast.io.cells.ids import as_typed, by_value, find
from gfnn_fast.io.cells.numbers import FRACTION
from gfnn_fast.io.cells.table import Table, is_unnamed, key
from gfnn_fast.io.errors import Doubt, either
from gfnn_fast.io.infer import names
from gfnn_fast.schema import Options

BY_ROW = "row"  # The id column that says there is none.

_SAMPLE_ROWS = 256


@dataclass(frozen=True, eq=False)
class IdSearch:
    table: Table
    known: Array
    called: str  # The name that the known ids have in the edge list or in an earlier table.
    earlier: tuple[str, ...]  # The id columns of the earlier tables.
    is_first: bool  # Whether no earlier table is about the same type of node.
    options: Options

    def column(self, side_column: str) -> tuple[str, bool]:
        """The column, or "", and whether it only has words for rows that the edges number."""
        jobs = filter(
            None, [*(self.options.label or ()), self.options.splitting_column, side_column]
        )
        taken = {name for job in jobs for name in self.table.matching(job)}
        free = sorted((name for name in self.table.names if name not in taken), key=is_unnamed)
        headed = [name for name in free if self._has_id_name(name)]
        # A wide table is searched only if no column with a telling name holds all of the ids.
        places = {
            name: self._places(name)
            for name in free
            if name in headed or self._is_named_like_known_ids(name)
        }
        if holders := self._with_all_ids(places):
            return self._only(
                [*filter(self._is_named_like_known_ids, holders)] or holders, places, []
            ), False
        places = {
            name: self._places(name) for name in free if name in headed or self._may_be_ids(name)
        }
        if not (holders := self._with_all_ids(places)):
            return self._likeliest(free, places, headed)
        found = places[holders[0]]
        if headed and self._are_names(headed[0]) and (np.diff(found[found >= 0]) > 0).all():
            return headed[0], True  # The holder only numbers the rows, so the two agree.
        named_as_ids = [name if (places[name] >= 0).any() else BY_ROW for name in headed[:1]]
        return self._only(holders, places, named_as_ids), False

    def _only(self, holders: list[str], places: dict[str, Any], named_as_ids: list[str]) -> str:
        best, *others = holders
        rivals = [name for name in others if not np.array_equal(places[name], places[best])]
        if rivals or named_as_ids:
            problem = f"{self.table.source} has several columns that may hold the ids"
            raise Doubt(problem, self._choices([best, *rivals, *named_as_ids]))
        return best

    def _likeliest(
        self, free: list[str], places: dict[str, Any], headed: list[str]
    ) -> tuple[str, bool]:
        """With no column that holds all of the known ids, this one shows what is missing."""
        table = self.table
        hits = {name: np.unique(found[found >= 0]).size for name, found in places.items()}
        likely = [
            n for n in hits if n in (*headed, free[0], table.index) or 2 * hits[n] > len(table)
        ]
        name = max(likely, key=lambda name: (name in headed, hits[name]), default=table.index)
        if not name or (name not in headed and self._are_names(name)):
            return name, bool(name)
        # R numbers a table's rows from 1, where the edges may count them from 0.
        is_counter = is_unnamed(name) and name != table.index and not self.options.unknown_nodes
        if hits.get(name) and not is_counter:
            return name, False
        wanted, held = (listed(ids[:3].to_pylist()) for ids in (self.known, table.text(name)))
        problem = f"{table.source} lacks some of the ids {wanted}: its column {name!r} holds {held}"
        choices = [] if name == table.index else self._choices([BY_ROW, *filter(hits.get, hits)])
        raise Doubt(problem, choices, "spell the ids alike, in one letter case and Unicode form")

    def _with_all_ids(self, places: dict[str, Any]) -> list[str]:
        """A column that names an id twice refers to other nodes, as "manager_id" does."""
        found, size = {name: each[each >= 0] for name, each in places.items()}, len(self.known)
        holders = [name for name, each in found.items() if np.bincount(each, minlength=size).all()]
        return [name for name in holders if found[name].size == size] or holders

    def _choices(self, columns: list[str]) -> list[dict[str, Any]]:
        each = (name if name == BY_ROW else str(self.table.reference(name)) for name in columns)
        return either("id_column", *([*self.earlier, one] if self.earlier else one for one in each))

    def _places(self, name: str) -> NDArray[np.int64]:
        """The position of each of a column's cells among the known ids, or -1."""
        ids = by_value(as_typed(self.table.columns[name]))
        places = find(ids, self.known)
        if ids.type != pa.string():
            return places
        return np.where(
            places < 0, find(pc.replace_substring_regex(ids, "^'", ""), self.known), places
        )

    def _has_id_name(self, name: str) -> bool:
        return names.is_id(name) or (name == self.table.index and not is_unnamed(name))

    def _is_named_like_known_ids(self, name: str) -> bool:
        return self.table.headed and key(name) == key(self.called)

    def _may_be_ids(self, name: str) -> bool:
        """Whether the column's first cells mostly differ, and are no fractions."""
        texts = self.table.columns[name][:_SAMPLE_ROWS].text
        return (
            len(pc.unique(texts)) > max(len(texts) // 2, 1) and not matches(texts, FRACTION).any()
        )

    def _are_names(self, name: str) -> bool:
        """Whether a first table's column has no numbers, though the known ids are such."""
        is_open = self.is_first and self.known.type == pa.int64() and name != self.table.index
        return is_open and not matches(self.table.text(name), r"[\d.,+-]+|\d\.\d+e\+\d+").any()
