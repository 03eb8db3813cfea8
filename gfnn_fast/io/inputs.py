"""What a user hands to a reader: the files and frames, and the memory that reading may take."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from gfnn_fast.graph.on_disk import Room
from gfnn_fast.graph.types import Relation

_Result = TypeVar("_Result")


class Source(NamedTuple):
    """One file, or one table or array that is in memory."""

    name: str  # What messages call it.
    content: Any  # A `Path`, a `Table`, or an array.
    # The columns that a partitioned table keeps in its folders' names, such as year=2024.
    keys: tuple[tuple[str, str], ...] = ()

    @property
    def is_file(self) -> bool:
        return isinstance(self.content, Path)

    @property
    def path(self) -> Path:
        return Path(self.content)


class Input(NamedTuple):
    """The parts of one table, or else one array or one file in a graph format."""

    role: str  # "edges", "nodes", "features" or "labels".
    name: str
    sources: tuple[Source, ...]
    node_type: str = ""  # The type that the user gave it for.


class Budget(NamedTuple):
    memory: int | None = None  # The user's bound.
    room: Room | None = None  # In a build, where a long edge list is sorted.
    most_rows: int | None = None  # In a trial of options, where reading an edge list stops.
    tables: int = 1  # The number of edge lists that share the room.


@dataclass(frozen=True, eq=False)
class Files:
    """The inputs of one call.

    `infer` looks at its evidence through the functions of `read`. What those find is kept here, so
    that no file is parsed twice.
    """

    edges: Input
    about_nodes: tuple[Input, ...]
    budget: Budget
    notes: tuple[str, ...] = ()  # On the files of a folder that are not read.
    # The contents of files, by their name and layout. Every trial of options shares them.
    contents: dict[Hashable, Any] = field(default_factory=dict)
    # The results of the steps of `read`. Each is first taken once its part of the schema is final.
    steps: dict[Hashable, Any] = field(default_factory=dict)
    # Where each relation has a table, these are read one by one, and `edges` has only a name.
    relations: dict[Relation, "Files"] = field(default_factory=dict)


def kept(store: dict[Hashable, Any], key: Hashable, compute: Callable[[], _Result]) -> _Result:
    if key not in store:
        store[key] = compute()
    result: _Result = store[key]
    return result
