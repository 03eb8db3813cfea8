"""What commands share when they write: a safe place, the ids, and cells that stay text."""

import csv
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from gfnn_fast.atomic import atomic_path, check_writable
from gfnn_fast.cli.options import Source

if TYPE_CHECKING:
    from gfnn_fast.graph import Graph


def as_text(cell: object) -> object:
    """The cell, behind an apostrophe where a spreadsheet would run it as a formula."""
    if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        is_number = cell[0] in "+-" and cell[1:].replace(".", "", 1).isdecimal()
        return cell if is_number else f"'{cell}"
    return cell


def write_ids(graph: "Graph", beside_path: str | Path) -> Path | None:
    """Write `NAME.ids.csv` beside the array `NAME.npy` if the graph's ids are not its positions."""
    if not graph.has_own_ids:
        return None
    path = Path(beside_path).with_suffix(".ids.csv")
    with atomic_path(path) as temporary, open(temporary, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id"])
        writer.writerows([as_text(node)] for node in graph.node_ids.tolist())
    print(f"The id of each row is in {path}", file=sys.stderr)
    return path


def check_output(path: Path, source: Source, *others: Path) -> None:
    """Refuse, before any work, a file that cannot be written or that the command reads."""
    inputs = (source.data, source.edges, source.nodes, source.features, source.label_file, *others)
    if check_writable(path) in [Path(one).resolve() for one in inputs if one is not None]:
        raise ValueError(f"{path} is an input of this command; write to another file")
