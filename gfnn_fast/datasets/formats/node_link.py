"""NetworkX's node-link JSON, which D3 reads too."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.text import listed
from gfnn_fast.datasets.files import DataError, blaming, read_json
from gfnn_fast.datasets.formats.network import TWO_WAY, Attributes, Network, from_records
from gfnn_fast.datasets.reader import Reader

_ENDS = ("source", "target")


def read(path: Path, reader: Reader) -> Network:
    nodes, links, pairs = read_document(path, reader)
    ids = [node.pop("id") for node in nodes]
    about = ({k: v for k, v in link.items() if k not in (*_ENDS, "key")} for link in links)
    edges = ((ids[u], ids[v], one) for (u, v), one in zip(pairs.tolist(), about, strict=True))
    return from_records(path, dict(zip(ids, nodes, strict=True)), edges, reader)


def read_document(
    path: Path, reader: Reader
) -> tuple[list[Attributes], list[Attributes], NDArray[np.int64]]:
    """The nodes, each with an "id"; the links; and their ends, as positions among the nodes.

    Each link says under `TWO_WAY` whether the document declares it to have no direction.
    """
    document = read_json(path)
    nodes, links = document.get("nodes", ""), document.get("links", document.get("edges", ""))
    if not (_is_records(nodes) and _is_records(links)):
        raise DataError(f"{path} is JSON, but has no lists of 'nodes' and of 'links' or 'edges'")
    with blaming(path):
        ids = [node.setdefault("id", place) for place, node in enumerate(nodes)]
        ends = [link.get(end) for link in links for end in _ENDS]
        if not all(isinstance(one, str | int) for one in (*ids, *ends)):
            raise ValueError("each id, 'source' and 'target' must be text or a whole number")
        position = {node: place for place, node in enumerate(ids)}
        if len(position) < len(ids):
            raise ValueError("two nodes have the same id")
        # NetworkX 1 stores positions, and later versions ids. Only the latest say "edges".
        are_positions = all(type(end) is int and 0 <= end < len(ids) for end in ends)
        if are_positions and all(end in position for end in ends):
            by_id = [position[end] for end in ends]
            are_positions = "links" in document and _are_positions(path, ends, by_id, reader)
        if not are_positions and (strays := [end for end in ends if end not in position]):
            raise ValueError(f"its links name {listed(strays)}, which are not among its nodes")
        places = ends if are_positions else [position[end] for end in ends]
    for link in links:
        link[TWO_WAY] = document.get("directed") is False
    return nodes, links, np.array(places, np.int64).reshape(-1, 2)


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _are_positions(path: Path, ends: list[int], by_id: list[int], reader: Reader) -> bool:
    """Every version writes the links node by node, so the right reading has rising sources."""
    if reader.options.link_ends or ends == by_id:
        return reader.options.link_ends != "ids"
    as_positions, as_ids = ((np.diff(each[::2]) >= 0).all() for each in (ends, by_id))
    if as_positions == as_ids:
        raise DataError(
            f"{path}: the ends of its links, such as {ends[:2]}, may be the nodes' ids or their "
            "places in the list; pass --link-ends ids or --link-ends places"
        )
    reader.choose(link_ends="places" if as_positions else "ids")
    return bool(as_positions)
