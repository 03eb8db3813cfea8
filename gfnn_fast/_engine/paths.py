"""Products of rectangular operators, which are applied from the right and never formed.

Paths that start alike make a tree, and each link of the tree is computed once. A strip of columns
goes through the whole tree before the next, so a value on the way has only the strip's width.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from gfnn_fast import _native
from gfnn_fast._engine.cpu import OnNonFinite, Prepared
from gfnn_fast._engine.layouts import Layout
from gfnn_fast._engine.precision import result_type
from gfnn_fast._engine.rectangular import RectangularOperator
from gfnn_fast._support.progress import Report, within
from gfnn_fast._support.scratch import blocks

_STRIP_BYTES = 2 * _native.WIDEST_ROW_BYTES  # Of a row. Two panels keep two lanes busy.
_COPIES_OF_A_RESULT = 2  # Choosing rows from a value, and checking them in a narrower type.

Rows = NDArray[np.int32] | None  # None stands for all rows.


@dataclass
class Link:
    """One step of one or more paths. It multiplies the value of the link before it."""

    operator: RectangularOperator
    results: list[int] = field(default_factory=list)  # The places of the paths that end here.
    later: list["Link"] = field(default_factory=list)
    reads: Rows = None  # The rows of the value before it that its columns stand for.
    gives: Rows = None  # The rows of its own value that the results take.

    @property
    def writes_result(self) -> bool:
        """Whether its value is needed only as one result, and can be written straight there."""
        return not self.later and len(self.results) == 1


def tree_of(paths: Sequence[Sequence[RectangularOperator]]) -> list[Link]:
    """The first links of the paths."""
    first: list[Link] = []
    for place, path in enumerate(paths):
        links = first
        for operator in path:
            link = next((each for each in links if each.operator is operator), None)
            if link is None:
                links.append(link := Link(operator))
            links = link.later
        assert link is not None
        link.results.append(place)
    return first


class Visit(NamedTuple):
    depth: int  # How many links lead to this one.
    link: Link
    is_last: bool  # Whether no later visit reads the value before it.


def visits(first: Sequence[Link]) -> Iterator[Visit]:
    """Each link after the one before it, depth first."""

    def backwards(depth: int, links: Sequence[Link]) -> list[Visit]:
        return [Visit(depth, link, link is links[-1]) for link in reversed(links)]

    waiting = backwards(0, first)
    while waiting:
        yield (visit := waiting.pop())
        waiting += backwards(visit.depth + 1, visit.link.later)


def cut_down(
    first: Sequence[Link], rows: NDArray[np.int32], most_entries: Callable[[int], int]
) -> tuple[Rows, int]:
    """Cut each link down to the rows that `rows` need, if they have at most so many entries.

    `most_entries` takes the entries of a whole operator. The result is the rows of the features
    that are still read, and the bytes that the parts take.
    """
    size = 0
    for _, link, _ in reversed(list(visits(first))):
        whole, link.gives = link.operator, rows
        needed = _union([each.reads for each in link.later] + [rows] * bool(link.results))
        if needed is None:
            continue
        if needed.size + whole.entries_in(needed) <= most_entries(whole.edges.entries):
            link.operator, link.reads = whole.restrict(needed)
            link.gives = _places(needed, rows) if link.results else None
            _read_among(link.later, needed)
            size += link.operator.edges.nbytes + 2 * link.reads.nbytes
    read = _union([each.reads for each in first])
    if read is not None:
        _read_among(first, read)
    return read, size


def _union(sets: Sequence[Rows]) -> Rows:
    known = [each for each in sets if each is not None]
    return np.unique(np.concatenate(known)) if len(known) == len(sets) else None


def _places(ascending: NDArray[np.int32], rows: NDArray[np.int32]) -> NDArray[np.int32]:
    return np.searchsorted(ascending, rows).astype(np.int32)


def _read_among(links: Sequence[Link], kept: NDArray[np.int32]) -> None:
    for link in links:
        assert link.reads is not None
        link.reads = None if link.reads.size == kept.size else _places(kept, link.reads)


class PathEdges:
    """Tells a budget about the edges of all links together, as `Edges` does about one matrix."""

    is_mapped = has_stored_plan = False  # No layout of a whole tree lies in files.

    def __init__(self, steps: Sequence[Prepared], sources: int) -> None:
        self._steps, self.sources = steps, sources

    @property
    def nbytes(self) -> int:
        return sum(edges.nbytes for edges in {step.edges for step in self._steps})

    def has_plan(self, layout: Layout) -> bool:
        return all(step.edges.has_plan(_layout_within(step, layout)) for step in self._steps)

    def plan_bytes(self, layout: Layout) -> int:
        plans = {(step.edges, _layout_within(step, layout)) for step in self._steps}
        return sum(edges.plan_bytes(own) for edges, own in plans)

    def writing_bytes(self, layout: Layout) -> int:
        return 0


def _layout_within(step: Prepared, strip: Layout) -> Layout:
    """A step's own layout, no wider than the strip, and without its plan if the strip has none."""
    own = step.layout if strip.renumbered else step.layout.plain()
    row_bytes = _native.padded_row_bytes(strip.row_bytes)
    return own if own.row_bytes <= row_bytes else own._replace(row_bytes=row_bytes)


class PreparedPaths:
    """Applies a tree of links to aligned matrices of floats with `sources` rows.

    Its `layout` stands for those of all steps: the rows are those of a strip, and it is renumbered
    or tiled if any step is. Values on the way have the type `dtype`.
    """

    def __init__(
        self,
        first: list[Link],
        sources: int,
        columns: int,
        dtype: np.dtype[Any],
        threads: int | None,
    ) -> None:
        self.dtype, self._visits = result_type(dtype), list(visits(first))
        self._steps = [each.link.operator.prepare(columns, dtype, threads) for each in self._visits]
        self.edges = PathEdges(self._steps, sources)
        self.additions = sum(step.additions for step in self._steps)
        self.layout = Layout(
            self.dtype.itemsize,
            min(max(columns, 1) * self.dtype.itemsize, _STRIP_BYTES),
            renumbered=any(step.layout.renumbered for step in self._steps),
            zone_nodes=max(step.layout.zone_nodes for step in self._steps),
        )

    def working_bytes(self, layout: Layout) -> int:
        """The most that a call holds under this layout, beside its plans."""
        held = [0]  # The rows of the value at each depth. The features are the caller's.
        most = 0
        for visit, step in zip(self._visits, self._steps, strict=True):
            link, own = visit.link, step.edges.nodes
            held[visit.depth + 1 :] = [0 if link.writes_result else own]
            copies = 0 if link.reads is None else link.reads.size
            if link.results and not link.writes_result:
                copies += _COPIES_OF_A_RESULT * (own if link.gives is None else link.gives.size)
            panels = step.panel_bytes(_layout_within(step, layout))
            most = max(most, (sum(held) + copies) * layout.row_bytes + panels)
            if visit.is_last:
                held[visit.depth] = 0
        operators = {visit.link.operator for visit in self._visits}
        return most + sum(each.hop_vector_bytes() for each in operators)

    def __call__(
        self,
        x: NDArray[Any],
        out: Sequence[NDArray[Any]],
        report: Report,
        on_non_finite: OnNonFinite,
        layout: Layout | None = None,
        is_bounded: bool = False,
    ) -> None:
        """Fill a result for each path."""
        layout = layout or self.layout
        is_one_step = len(self._visits) == 1 and self._visits[0].link.writes_result
        strips = list(
            blocks(x.shape[1], max(x.shape[1], 1) if is_one_step else layout.panel_columns)
        )

        def refuse(_: "NDArray[Any]") -> NoReturn:
            assert on_non_finite is not None
            on_non_finite(x)

        for index, part in enumerate(strips):
            self._apply(
                x[:, part], [each[:, part] for each in out], within(report, index, len(strips)),
                on_non_finite and refuse, layout, is_bounded,
            )  # fmt: skip

    def _apply(
        self,
        x: NDArray[Any],
        out: Sequence[NDArray[Any]],
        report: Report,
        refuse: OnNonFinite,
        layout: Layout,
        is_bounded: bool,
    ) -> None:
        values: list[Any] = [x]
        for index, (depth, link, is_last) in enumerate(self._visits):
            # A step of its own for each call frees its panels before the next step needs the room.
            step = self._steps[index]
            step = step.with_layout(_layout_within(step, layout), is_bounded)
            source = values[depth] if link.reads is None else values[depth][link.reads]
            del values[depth + 1 :]
            if is_last:
                values[depth] = None
            part = within(report, index, len(self._visits))
            if link.writes_result:
                step(source, [out[link.results[0]]], link.gives, part, refuse)
            else:
                values.append(np.empty((step.edges.nodes, x.shape[1]), self.dtype))
                step(source, values[-1:], None, part, refuse)
                for place in link.results:
                    _copy_rows(values[-1], link.gives, out[place], refuse)
            del source


def _copy_rows(value: NDArray[Any], rows: Rows, out: NDArray[Any], refuse: OnNonFinite) -> None:
    with np.errstate(over="ignore"):
        out[:] = value if rows is None else value[rows]
    if refuse and out.itemsize < value.itemsize and not np.isfinite(out).all():
        refuse(out)
