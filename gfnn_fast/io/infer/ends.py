"""Which columns of an edge list hold its two ends."""

from functools import cache
from itertools import combinations
from typing import Any, TypeAlias

from gfnn_fast._support.text import listed
from gfnn_fast.io.cells.column import matches
from gfnn_fast.io.cells.numbers import FRACTION, is_number
from gfnn_fast.io.cells.table import Table, key
from gfnn_fast.io.errors import Doubt
from gfnn_fast.io.infer import names
from gfnn_fast.io.infer.shapes import MOST_BARE_COLUMNS
from gfnn_fast.schema import Options, named

Pair: TypeAlias = tuple[str, str]

_SAMPLE_ROWS = 1000
_LEAST_ROWS_OF_A_KEY = 20  # In fewer, any column may lack repeats.
_MOST_PAIRS, _MOST_COLUMNS = 6, 24  # So many pairs, among so many columns, are offered as the ends.
_NO_ID = rf"{FRACTION}|\d+[-/]\d+[-/]\d+.*"  # A fraction or a date.


class Sample:
    """The first rows of an edge list, as evidence about its columns."""

    def __init__(self, table: Table, options: Options) -> None:
        self.table, self._options = table[:_SAMPLE_ROWS], options
        self._ids = cache(self._distinct)

    def ends(self, given: list[str | None], taken: list[str], types: tuple[str, ...]) -> Pair:
        """The two ends, of which the user may have `given` either. Their `types` may be known."""
        by_type = [self._headed_for(one) for one in types]
        if len({*by_type} - {None}) == 2 and {*given} <= {None, *by_type}:
            given = by_type
        source, target = self._by_evidence(given, [n for n in self.table.names if n not in taken])
        fits = [
            sum(names.names_type(*one, loosely=True) for one in zip(pair, types, strict=False))
            for pair in ((source, target), (target, source))
        ]
        return (target, source) if fits[1] > fits[0] else (source, target)

    def _headed_for(self, node_type: str) -> str | None:
        found = [name for name in self.table.names if names.names_type(name, node_type)]
        found = [*filter(names.is_id, found)] or found
        return found[0] if len(found) == 1 else None

    def _by_evidence(self, given: list[str | None], free: list[str]) -> Pair:
        if len(free) > 2:
            free = [name for name in free if not (names.is_index(name) and self.are_numbers(name))]
        found = given if all(given) else self._recognised(free)
        spare = (name for name in found if name not in given)
        source, target = (name or next(spare, None) for name in given)
        if source and target and source != target and {source, target} == {*found}:
            return source, target
        raise self._doubt(free, given)

    def likely_pairs(self, free: list[str]) -> list[Pair]:
        """Those that are named as ends, and those with many ids, best of all shared ones."""
        richest = sorted(filter(self._may_be_ids, free), key=lambda name: -len(self._ids(name)))
        pairs = combinations(sorted(richest[:_MOST_COLUMNS], key=free.index), 2)
        merit = {pair: self.merit(*pair) for pair in pairs}
        named_so = [pair for two in merit for pair in names.named_ends(two)]
        best, usual = max(merit.values(), default=0), next(iter(merit), None)
        good = [pair for pair in merit if 2 * merit[pair] > best or pair == usual]
        good = [pair for pair in good if pair[::-1] not in named_so]
        good.sort(key=lambda pair: -merit[pair])
        return list(dict.fromkeys([*named_so, *good]))[:_MOST_PAIRS]

    def choices(self, pair: Pair, more: dict[str, Any], is_named: bool) -> list[dict[str, Any]]:
        """A user who must choose anyway is shown that two ends of numbers may be of two kinds."""
        source, target = map(self.table.reference, pair)
        choice = ({"source_column": source, "target_column": target} if is_named else {}) | more
        is_open = not self.table.headed or names.may_be_two_kinds(*pair, numbers=True)
        is_open = is_open and self._options.bipartite is None and self.are_numbers(pair[0])
        return (
            [choice, choice | {"bipartite": True}] if is_open and self.shared(*pair) else [choice]
        )

    def with_relations(self, pair: Pair, free: list[str]) -> list[dict[str, Any]]:
        """The choice that takes the third column of a triple for the relation, if it may be one."""
        others = [name for name in free if name not in pair]
        if self._options.relation_column or len(others) != 1 or not self._may_be_ids(others[0]):
            return []
        if len(self._ids(others[0])) > min(len(self._ids(end)) for end in pair):
            return []
        return self.choices(pair, {"relation_column": self.table.reference(others[0])}, True)

    def merit(self, first: str, second: str) -> int:
        """Ends have many ids, and often share some. A key of the rows repeats and shares none."""
        counts, shared = (len(self._ids(first)), len(self._ids(second))), self.shared(first, second)
        has_key = max(counts) == len(self.table) > _LEAST_ROWS_OF_A_KEY and not shared
        return 0 if has_key else shared + min(counts)

    def shared(self, first: str, second: str) -> int:
        """The number of ids that both columns hold."""
        return len(self._ids(first) & self._ids(second))

    def are_numbers(self, name: str) -> bool:
        return all(map(is_number, self._ids(name)))

    def _recognised(self, free: list[str]) -> tuple[str, ...]:
        """Two columns that their names or their cells single out, or none."""
        if pairs := names.named_ends(free):
            return () if pairs[1:] or self._is_misnamed(free, *pairs[0]) else pairs[0]
        is_clear = self._has_no_rival if self.table.headed else self._is_no_triple
        return tuple(free[:2]) if len(free) <= 2 or is_clear(*free) else ()

    def _is_misnamed(self, free: list[str], source: str, target: str) -> bool:
        """After two other columns, "from" and "to" are often years.

        After the target, a "source" often says where a fact comes from, and shares no id with it.
        """
        first, second = free.index(source), free.index(target)
        before = sum(map(self._may_be_ids, free[: min(first, second)]))
        if key(source) == "source":
            return before > 0 and second < first and not self.shared(source, target)
        return key(source) == "from" and before > 1

    def _is_no_triple(self, first: str, second: str, *others: str) -> bool:
        """Without a header the first two are the ends, but not in "cat is_a animal"."""
        words = [name for name in others if self._may_be_ids(name) and not self.are_numbers(name)]
        is_triple = any(self.shared(first, name) >= self.shared(first, second) for name in words)
        return len(others) + 2 <= MOST_BARE_COLUMNS and not is_triple

    def _has_no_rival(self, first: str, second: str, *others: str) -> bool:
        """Whether no other column can hold ids, or the first two alone are headed as ids."""
        if not (self._may_be_ids(first) and self._may_be_ids(second)):
            return False
        filled = (name for name in others if not matches(self.table.text(name), "").any())
        if not (rivals := list(filter(self._may_be_ids, filled))):
            return True
        headed = [one for one in (first, second, *others) if names.is_id(one) and names.noun(one)]
        # A first column that never repeats may only number the edges, as "txn_id" does.
        is_distinct = len(self._ids(first)) == len(self.table)
        is_key = is_distinct and names.may_be_two_kinds(first, second, numbers=True)
        has_partner = any(self.shared(second, rival) for rival in rivals)
        return headed == [first, second] and not (is_key and has_partner)

    def _doubt(self, free: list[str], given: list[str | None]) -> Doubt:
        table, pairs = self.table, self.likely_pairs(free)
        if any(given):
            others = (name for name in free if name not in given and self._may_be_ids(name))
            pairs = [(given[0] or name, given[1] or name) for name in others][:_MOST_PAIRS]
        choices = [one for pair in pairs for one in self.choices(pair, {}, is_named=True)]
        choices += [one for pair in pairs for one in self.with_relations(pair, free)]
        if not any(given) and self._may_be_cross_table():
            choices.append({"format": "matrix", "bipartite": True})
        return Doubt(
            f"{table.source}: two of the columns {listed(table.names, 12)} must hold the ends of "
            f"the edges, and the first row is {listed(next(iter(table[:1].rows()), []), 12)}",
            choices,
            f"name them with {named('source_column')} and {named('target_column')}",
        )

    def _may_be_cross_table(self) -> bool:
        """Whether it is a grid of numbers, such as users by items, and too short for a list."""
        first, *others = self.table.names
        is_grid = names.is_index(first) or len(others) >= MOST_BARE_COLUMNS
        return is_grid and len(self.table) < _SAMPLE_ROWS and all(map(self.are_numbers, others))

    def _distinct(self, name: str) -> set[str]:
        return {*self.table.text(name).to_pylist()} - {""}

    def _may_be_ids(self, name: str) -> bool:
        return bool(self._ids(name)) and not matches(self.table.text(name), _NO_ID).any()
