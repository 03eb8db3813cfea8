"""Pajek's .net files. NetworkX parses the lines, one section at a time.

Given a whole file, it would merge nodes that share a label, and read the lines of any later
section as plain edges.
"""

import re
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from gfnn_fast.datasets.files import DataError, check_declared, read_text
from gfnn_fast.datasets.formats.markup import from_networkx, named_by_labels, parsing
from gfnn_fast.datasets.formats.network import TWO_WAY, Network
from gfnn_fast.datasets.reader import Reader


def read(path: Path, reader: Reader) -> Network:
    text = read_text(path, reader.options.encoding).decode()
    graph, first_side = nx.MultiDiGraph(), 0
    for section in re.split(r"(?m)^[ \t]*\*", text)[1:]:
        heading, *lines = section.split("\n")
        kind, *sizes = heading.lower().split() or [""]
        lines = [line for line in map(str.strip, lines) if line and not line.startswith("%")]
        with parsing(path):
            if kind == "vertices" and not graph:
                check_declared(path, int(sizes[0]), "nodes", len(lines))
                graph.add_nodes_from(map(str, range(1, int(sizes[0]) + 1)))
                first_side = int(sizes[1]) if sizes[1:] else 0
                for line in filter(lambda line: len(line.split()) > 1, lines):
                    _describe_node(graph, line)
            elif kind in ("edges", "arcs", "edgeslist", "arcslist", "matrix"):
                edges = _edges(kind, lines, first_side)
                if strays := [end for edge in edges for end in edge[:2] if end not in graph]:
                    raise ValueError(f"an edge names {strays[0]!r}, which is no vertex")
                is_two_way = kind.startswith("edges")  # Only arcs have a direction.
                graph.add_edges_from((u, v, {TWO_WAY: is_two_way} | one) for u, v, one in edges)
            elif kind != "network":
                raise DataError(f"{path} has a section *{heading} beside its network; delete it")
    graph = named_by_labels(graph)
    for _, attributes in graph.nodes(data=True):
        if "label" in attributes:  # It is a name that another node has too, and no class.
            attributes["name"] = attributes.pop("label")
    return from_networkx(path, graph, reader)


def _describe_node(graph: Any, line: str) -> None:
    line = line if '"' in line else line.replace("'", "\\'")  # Only double quotes enclose a label.
    ((label, attributes),) = nx.parse_pajek(["*vertices 1", line]).nodes(data=True)
    attributes.pop("shape", None)
    graph.nodes[attributes.pop("id")].update(attributes, label=label)


def _edges(kind: str, lines: list[str], first_side: int) -> list[tuple[str, str, dict[Any, Any]]]:
    if kind == "matrix":  # In a two-mode network, the columns are the second side.
        matrix = np.loadtxt(lines, ndmin=2)
        entries = zip(*np.nonzero(matrix), strict=True)
        is_symmetric = not first_side and np.array_equal(matrix, matrix.T)
        return [
            (
                str(row + 1),
                str(first_side + column + 1),
                {"weight": float(matrix[row, column]), TWO_WAY: is_symmetric},
            )
            for row, column in entries
            if row <= column or not is_symmetric
        ]
    if kind.endswith("list"):
        return list(nx.parse_adjlist(lines, create_using=nx.MultiDiGraph).edges(data=True))
    if odd := [
        line for line in lines if not re.match(r"\d+\s+\d+(\s+[-+.\deE]+)?(\s+[a-zA-Z].*)?$", line)
    ]:
        raise ValueError(f"the line {odd[0][:60]!r} is not two vertices and a weight")
    return list(nx.parse_pajek(["*vertices 0", "*arcs", *lines]).edges(data=True))
