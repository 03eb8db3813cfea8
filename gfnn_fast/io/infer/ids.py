"""Cells that turn up among ids by accident. Each would otherwise become a node of its own."""

import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gfnn_fast._support.text import listed
from gfnn_fast.io.cells.column import Array, Mask, folded, matches
from gfnn_fast.io.cells.ids import GAPS, find
from gfnn_fast.io.cells.numbers import SPREADSHEET_ERROR
from gfnn_fast.io.cells.table import Table
from gfnn_fast.io.errors import Doubt, either
from gfnn_fast.io.formats.networks import is_list
from gfnn_fast.io.infer.layouts import first_rows
from gfnn_fast.io.infer.request import Request
from gfnn_fast.io.inputs import Files
from gfnn_fast.io.read.edges import links_of
from gfnn_fast.io.read.links import Links
from gfnn_fast.schema import Options, Schema

TOTAL = r"(?i:(?:grand )?(?:totals?|sum):?)"

_GAP = "|".join(map(re.escape, GAPS))
_CODE = f"[A-Z]{{2}}|{_GAP}"
_RULE = ":?---+:?"  # It stands under the header of a table in Markdown.
_IN_A_LIST = r"\d+:|[(\[]\d+|\d+[)\]]|\[?\d+(?:, ?\d+)+\]?"


class _Slip(NamedTuple):
    problem: str
    remedy: str
    choices: tuple[dict[str, Any], ...] = ()


# These count only among ids that are otherwise integers.
_SLIPS = {
    TOTAL: _Slip("starts a row of totals, which is no node", "delete that row"),
    rf"{_GAP}|{SPREADSHEET_ERROR}|:?--+:?": _Slip("is no id", "mend the row"),
    r"\d(?:[.,]\d+)?[eE]\+\d+": _Slip("was rounded by a spreadsheet", "export the ids as text"),
    r"\d{1,3}(?:,\d{3})+": _Slip("has a thousands mark", "delete it", ({"ids_as_typed": True},)),
    _IN_A_LIST: _Slip("is part of a list", "give each edge a row", ({"format": "adjacency-list"},)),
}


def of_edges(schema: Schema, files: Files, request: Request) -> Schema:
    if not is_list(schema.edges.layouts[0]):
        return schema
    links, options = links_of(files, schema), schema.options
    for number, ids in enumerate(side.ids for side in links.sides):
        if ids.type == pa.int64():
            continue
        for is_slip, slip in [*_missing_ends(ids, files, options), *slips(ids, options)]:
            if is_slip.any():
                raise _doubt(links, schema, number, is_slip, slip)
    _ask_about_counts(files, links, schema)
    if relations := links.edges.relations:
        schema = schema.noting(*_look_alikes(pa.array(relations.categories), "relations"))
    return schema.noting(*(note for side in links.sides for note in _look_alikes(side.ids, "ids")))


def of_table(table: Table, name: str, ids: Array, known: Array, options: Options) -> None:
    """Refuse the slips in a table's column of ids."""
    if ids.type == pa.int64():
        return
    table.refuse(name, matches(ids, ""), "is an empty id", "fill it in or delete the row")
    for is_slip, slip in slips(ids, options):
        table.refuse(name, is_slip, *slip)
    is_total = matches(ids[-1:], TOTAL) & (find(ids[-1:], known) < 0) & (not options.ids_as_typed)
    table.refuse(name, np.append(np.zeros(len(ids) - 1, bool), is_total), *_SLIPS[TOTAL])


def slips(ids: Array, options: Options) -> list[tuple[Mask, _Slip]]:
    """Each kind of slip, with the mask of the ids that are one."""
    kinds = {"(?s).*\n.*": _Slip("has a line break", "is a quote left open?")}
    if not options.ids_as_typed:
        kinds[_RULE] = _Slip("is no id", "delete the row")
        kinds |= _SLIPS if _are_integers_or_slips(ids) else {}
    return [(matches(ids, pattern), slip) for pattern, slip in kinds.items()]


def _missing_ends(ids: Array, files: Files, options: Options) -> list[tuple[Mask, _Slip]]:
    """Beside an empty end, "NA" may be another gap or the code of Namibia."""
    skipped, typed = {"missing_ends": True}, {"ids_as_typed": True}
    is_empty, is_marker = matches(ids, ""), find(ids, pa.array([*filter(None, GAPS)])) >= 0
    choices = (skipped, skipped | typed) if is_marker.any() else (skipped,)
    is_doubtful = is_marker & (not options.ids_as_typed and not _are_vouched_for(ids, files))
    return [
        (is_empty, _Slip("is an empty id", "fill it in", choices)),
        (is_doubtful, _Slip("may mark a missing end", "", (skipped, typed))),
    ]


def _are_integers_or_slips(ids: Array) -> bool:
    either_kind = "|".join([r"-?\d+(?:\.0+)?", *_SLIPS])
    is_each = all(matches(some, either_kind).all() for some in (ids[:9], ids))
    return is_each and bool(matches(ids, r".*\d.*").any())


def _are_vouched_for(ids: Array, files: Files) -> bool:
    """Among words, a node table would vouch for "NA", and so do other codes of two letters."""
    if _are_integers_or_slips(ids):
        return False
    return bool(files.about_nodes) or all(matches(some, _CODE).all() for some in (ids[:9], ids))


def _doubt(links: Links, schema: Schema, side: int, is_bad: Mask, slip: _Slip) -> Doubt:
    """It shows the first row that has one of a side's bad ids."""
    ends = [end for end in (0, 1) if not schema.sides or end == side]
    rows = {end: np.flatnonzero(is_bad[links.edges[end]])[:1] for end in ends}
    places = [(int(row[0]), end) for end, row in rows.items() if row.size]
    cell, where = links.sides[side].ids.filter(is_bad)[0].as_py(), ""
    if places:
        row, end = min(places)
        cell = links.sides[side].ids[links.edges[end][row]].as_py()
        where = f", column {schema.edges.ends[end]!r}, data row {row + 1:,}"
    problem = f"{links.source}{where}: {listed([cell])} {slip.problem}"
    return Doubt(problem, slip.choices, slip.remedy)


def _ask_about_counts(files: Files, links: Links, schema: Schema) -> None:
    """Many lists start with the numbers of their nodes and their edges, which look like an edge."""
    layout, (sources, targets, *_) = schema.edges.layouts[0], links.edges
    is_open = layout.delimiter and not layout.headed and schema.options.skip_rows is None
    if not is_open or sources.size < 3 or any(one.ids.type != pa.int64() for one in links.sides):
        return
    first = first_rows(files, files.edges.sources[0], layout)[:1].rows()[0]
    if str(sources.size - 1) not in first[1:]:
        return
    ends = zip((links.sides[0], links.sides[-1]), (sources, targets), strict=True)
    highest = [side.ids[end[1:].max()].as_py() for side, end in ends]
    if first[0] in {str(last + more) for last in (highest[0], max(highest)) for more in (0, 1)}:
        problem = f"the first row ({listed(first)}) may count the nodes and the edges"
        choices = either("skip_rows", layout.skipped + 1, layout.skipped)
        raise Doubt(f"{links.source}: {problem}", choices)


def _look_alikes(ids: Array, what: str) -> list[str]:
    """A note on distinct ids that may be slips. Ids are compared as typed, so none is mended."""
    if ids.type == pa.int64() or (plain := folded(ids)).equals(ids):
        return []
    first = find(plain, plain)
    if not (alike := np.flatnonzero(first != np.arange(len(ids)))).size:
        return []
    return [
        f"kept apart {alike.size:,} {what} that differ from another only in case or Unicode form, "
        f"such as {ids[first[alike[0]]].as_py()!a} and {ids[alike[0]].as_py()!a}"
    ]
