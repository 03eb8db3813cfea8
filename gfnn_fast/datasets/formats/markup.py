"""GraphML, GEXF and GML, through NetworkX."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import networkx as nx

from gfnn_fast.datasets.files import DataError, check_declared, read_bytes, read_text, reading
from gfnn_fast.datasets.formats.network import TWO_WAY, Attributes, Network, from_records
from gfnn_fast.datasets.reader import Reader


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """NetworkX meets a missing attribute as None, so its type errors are the file's here."""
    errors = nx.NetworkXException, SyntaxError, TypeError, AttributeError
    with reading(path, *errors), warnings.catch_warnings(action="ignore"):
        yield


def graphml(path: Path, reader: Reader) -> Network:
    graph = _from_xml(path, lambda file: nx.read_graphml(file, force_multigraph=True))
    return from_networkx(path, graph, reader)


def gexf(path: Path, reader: Reader) -> Network:
    graph = _from_xml(path, nx.read_gexf)
    for *_, attributes in graph.edges(data=True):
        attributes.pop("networkx_key", None)
    return from_networkx(path, graph, reader)


def gml(path: Path, reader: Reader) -> Network:
    text = read_text(path, reader.options.encoding).decode()
    # Published files repeat edges without declaring a multigraph, which NetworkX would refuse.
    text = re.sub(r"(?m)^[ \t]*graph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    # NetworkX would read 5e-05 as 5 and a further attribute, and knows NaN only in capitals.
    text = re.sub(r'"[^"]*"|(?<=\s)(?:([+-]?\d+)(?=[eE][+-]?\d)|(NaN)\b)', _as_real, text)
    with parsing(path):
        graph = nx.parse_gml(text, label=None)
    return from_networkx(path, named_by_labels(graph), reader)


def _as_real(found: re.Match[str]) -> str:
    return f"{found[1]}.0" if found[1] else "NAN" if found[2] else found[0]


def named_by_labels(graph: Any) -> Any:
    """GML and Pajek number their nodes. The labels are the ids if each node has its own."""
    labels = {node: str(label) for node, label in graph.nodes(data="label") if label is not None}
    if len({*labels.values()}) < len(graph):
        return graph
    for _, attributes in graph.nodes(data=True):
        del attributes["label"]
    return nx.relabel_nodes(graph, labels)


def _from_xml(path: Path, parse: Callable[[io.BytesIO], Any]) -> Any:
    content = read_bytes(path).lstrip()
    if b"<!ENTITY" in content.replace(b"\0", b""):  # Zero bytes would hide it in UTF-16.
        raise DataError(
            f"{path} is refused: it defines XML entities, which can inflate without limit"
        )
    with parsing(path):
        graph = parse(io.BytesIO(content))
        tags = [
            element.tag.rpartition("}")[2] for element in ElementTree.fromstring(content).iter()
        ]
    # NetworkX passes over nested and further graphs, and merges what has the same id.
    if tags.count("node") > len(graph) or tags.count("edge") > graph.number_of_edges():
        raise DataError(
            f"{path} lists {tags.count('node'):,} nodes and {tags.count('edge'):,} edges, but its "
            f"first graph has {len(graph):,} and {graph.number_of_edges():,}; "
            "export one flat graph in which no id is used twice"
        )
    return graph


def from_networkx(path: Path, graph: Any, reader: Reader) -> Network:
    def defaults(kind: str) -> Attributes:
        declared = graph.graph.get(f"{kind}_default")
        return declared if isinstance(declared, dict) else {}

    for kind, count in (("node", len(graph)), ("edge", graph.number_of_edges())):
        check_declared(path, len(defaults(kind)) * count, "default values", count)
    nodes = {node: defaults("node") | attributes for node, attributes in graph.nodes(data=True)}
    usual = defaults("edge") | {TWO_WAY: not graph.is_directed()}
    edges = ((u, v, usual | attributes) for u, v, attributes in graph.edges(data=True))
    return from_records(path, nodes, edges, reader)
