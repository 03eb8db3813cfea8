"""What a graph format holds if it lists its nodes and its edges, each with attributes."""

from typing import Any, NamedTuple, TypeAlias

# A value is a number, a truth value, text, or a list of those, as the file's own type says.
Attributes: TypeAlias = dict[str, Any]


class Code(int):
    """A whole number that names a class, and measures nothing."""


class Edge(NamedTuple):
    source: Any
    target: Any
    attributes: Attributes
    is_two_way: bool = False  # Whether the file declares that it has no direction.
    relation: str = ""  # Its name, if the file has one for it.


class Records(NamedTuple):
    """`nodes` has the attributes of every node by its id, in the file's order."""

    nodes: dict[Any, Attributes]
    edges: list[Edge]
    notes: tuple[str, ...] = ()  # What was left out.
