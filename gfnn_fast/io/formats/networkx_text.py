"""Text with a node and its neighbours on each line: NetworkX's edge list and Cytoscape's SIF."""

import ast
import re
import warnings
from pathlib import Path

from gfnn_fast._support.text import counted, listed
from gfnn_fast.io.errors import DataError
from gfnn_fast.io.files.content import read_text
from gfnn_fast.io.formats.parsing import flat
from gfnn_fast.io.formats.records import Attributes, Edge, Records
from gfnn_fast.io.formats.text import COMMENT_STARTS, NETWORKX_BANNER
from gfnn_fast.schema import Layout

_ATTRIBUTES = re.compile(r"([\s,;])(\{.*)")
_NUMPY = re.compile(r"\bnp\.(?:\w++(?=\()|(True|False)_)")  # NumPy 2 prints np.float64(0.5).


def networkx_edges(path: Path, layout: Layout) -> Records:
    """Lines of "a b {'weight': 2}", as `networkx.write_edgelist` writes them."""
    lines, notes = _content_lines(path, layout)
    with warnings.catch_warnings(action="ignore"):  # Python warns of odd escapes in a text.
        edges = [_edge(path, line) for line in lines]
    return Records({end: {} for edge in edges for end in edge[:2]}, edges, notes)


def _edge(path: Path, line: str) -> Edge:
    found = _ATTRIBUTES.search(line)
    head, delimiter = (line[: found.start()], found[1]) if found else (line, " ")
    ends = head.split(delimiter) if delimiter != " " and delimiter in head else head.split()
    if len(ends) != 2 or not all(ends):
        raise DataError(f"{path}: the line {listed([line])} is no edge; mend it")
    try:
        return Edge(ends[0].strip(), ends[1].strip(), _attributes(found[2]) if found else {})
    except SyntaxError:
        problem = "is truncated or damaged; mend it"
    except (ValueError, TypeError, RecursionError, MemoryError):  # The last two mean deep nesting.
        problem = "has attributes other than named numbers, texts and lists; save it without them"
    raise DataError(f"{path}: the line {listed([line])} {problem}")


def _attributes(text: str) -> Attributes:
    tree = ast.parse(_NUMPY.sub(r"\1", text) if "np." in text else text, mode="eval")
    if "nan" in text or "inf" in text:
        tree = _NamedReals().visit(tree)
    attributes = ast.literal_eval(tree)
    if not isinstance(attributes, dict):
        raise TypeError("the attributes have no names")
    return flat(attributes)


class _NamedReals(ast.NodeTransformer):
    """Python prints nan and inf as bare names, which are no literals."""

    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(float(node.id))


def sif(path: Path, layout: Layout) -> Records:
    """Lines of a node, a relation and any number of other nodes, or of a lone node."""
    lines, notes = _content_lines(path, layout)
    delimiter = "\t" if any("\t" in line for line in lines) else None  # The format's own rule.
    nodes: dict[str, Attributes] = {}
    edges = []
    for line in lines:
        node, *rest = filter(None, map(str.strip, line.split(delimiter)))
        if len(rest) == 1 or (not rest and len(node.split()) > 2):
            problem = "lacks a relation or a second node, or the tabs that other lines have"
            raise DataError(f"{path}: the line {listed([line])} {problem}")
        nodes.update((one, {}) for one in (node, *rest[1:]))
        edges += [Edge(node, other, {}, relation=rest[0]) for other in rest[1:]]
    return Records(nodes, edges, notes)


def _content_lines(path: Path, layout: Layout) -> tuple[list[str], tuple[str, ...]]:
    """The lines that are neither blank nor comments, and a note if there were comments."""
    text, comment = read_text(path, layout.encoding), re.compile(COMMENT_STARTS[layout.comments])
    lines = list(filter(None, map(str.strip, text.split("\n"))))
    start = 1 if re.match(NETWORKX_BANNER, text) and layout.comments is None else 0
    kept = [line for line in lines[start:] if not comment.match(line)]
    skipped = len(lines) - len(kept)
    return kept, (f"{path}: skipped {counted(skipped, 'comment line')}",) if skipped else ()
