"""Text with a node and its neighbours on each line: adjacency lists, SIF, NetworkX's edge list."""

import re
from pathlib import Path

import networkx as nx

from gfnn_fast._support.text import listed
from gfnn_fast.datasets.files import DataError, read_text
from gfnn_fast.datasets.formats.markup import from_networkx, parsing
from gfnn_fast.datasets.formats.network import Attributes, Network, from_records
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables.dialect import split_rows

_NO_COMMENT = "\0"  # NetworkX would cut a line at any "#", even within an id.


def adjacency_list(path: Path, reader: Reader) -> Network:
    """Lines of "a b c", "a,b,c" or "a: b c"."""
    lines = [re.sub(r"\s#\s.*", "", line) for line in _lines(path, reader)]
    if any(line.endswith("}") for line in lines):
        raise DataError(f"{path} has attributes on its lines; save it with write_graphml instead")
    has_colons = all(re.match(r"[^\s:,]+:(\s|$)", line) for line in lines)
    parts = [line.partition(":")[::2] if has_colons else ("", line) for line in lines]
    # The delimiter is the mark that most lines have. Where it ties, a space only pads it.
    counts = {mark: sum(mark in rest.strip() for _, rest in parts) for mark in "\t;, "}
    delimiter = reader.options.delimiter or max(counts, key=lambda mark: counts[mark])
    cells = (next(split_rows([rest], delimiter, reader.options), []) for _, rest in parts)
    rows = (filter(None, [first, *row]) for (first, _), row in zip(parts, cells, strict=True))
    with parsing(path):
        graph = nx.parse_adjlist(map("\t".join, rows), _NO_COMMENT, "\t", nx.MultiDiGraph)
    return from_networkx(path, graph, reader)


def networkx_edges(path: Path, reader: Reader) -> Network:
    """Lines of "a b {'weight': 2}", as `networkx.write_edgelist` writes them."""
    lines = _lines(path, reader)
    if short := [line for line in lines if len(line.split()) < 2]:
        raise DataError(f"{path}: the line {listed(short[:1])} is no edge; mend it")
    with parsing(path):
        lines = [re.sub(r"np\.\w+\((.*?)\)", r"\1", line) for line in lines]  # NumPy 2's numbers.
        graph = nx.parse_edgelist(lines, _NO_COMMENT, create_using=nx.MultiDiGraph)
    return from_networkx(path, graph, reader)


def sif(path: Path, reader: Reader) -> Network:
    """Cytoscape's lines of a node, a relation and any number of other nodes, or of a lone node."""
    lines = _lines(path, reader)
    delimiter = "\t" if any("\t" in line for line in lines) else None  # The format's own rule.
    nodes: dict[str, Attributes] = {}
    edges = []
    for line in lines:
        node, *rest = filter(None, map(str.strip, line.split(delimiter)))
        if len(rest) == 1 or (not rest and len(node.split()) > 2):
            problem = "lacks a relation or a second node, or the tabs that other lines have"
            raise DataError(f"{path}: the line {listed([line])} {problem}")
        nodes.update((one, {}) for one in (node, *rest[1:]))
        edges += [(node, other, {"relation": rest[0]}) for other in rest[1:]]
    return from_records(path, nodes, edges, reader)


def _lines(path: Path, reader: Reader) -> list[str]:
    """The lines that are neither blank nor comments. "#tag" is an id, and "# tag" a comment."""
    text = read_text(path, reader.options.encoding).decode()
    lines, kept = [line.strip() for line in text.split("\n") if line.strip()], []
    is_banner = re.match(r"#.*\n# GMT ", text) is not None  # NetworkX starts with its command line.
    for number, line in enumerate(lines):
        is_comment = re.match(r"[#%]+(\s|$)", line) or (is_banner and number == 0)
        if reader.options.comments is not None:
            is_comment = reader.options.comments and line.startswith(("#", "%"))
        if not is_comment:
            kept.append(line)
    if count := len(lines) - len(kept):
        reader.notes.append(f"{path}: skipped {count:,} comment lines")
    return kept
