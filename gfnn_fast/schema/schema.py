"""The schema: every choice about how some files are read. It is also the record that users see."""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from gfnn_fast._support.text import printable
from gfnn_fast.schema.encoding import Encoding
from gfnn_fast.schema.options import Options, as_flags
from gfnn_fast.schema.tables import TableSchema


@dataclass(frozen=True)
class Schema:
    """How some files are read. Print it to see it in words.

    It is the `reading` of a graph or a data set. Pass it as `like=` to read other files in the same
    way.

    Attributes:
        format: The format of the graph's file.
        options: The options that were given, and those that were recognised.
        direction: "undirected", "directed", or "reversed" once `Graph.reverse` has turned the
            graph.
        opposites: The merge of a `Graph.undirected` that followed.
        one_way_edges: How many edges were listed without their reverse.
        sides: The names of the node types, if there are several.
        edge_columns: Whether each column that the edges keep has "numbers", "dates" or
            "categories".
        class_names: The classes, in the order of their numbers.
        encoding: How each column became features.
        left_out: Why each other column did not.
        files: The delimiter and the header of each text table.
        notes: What was skipped, filled or drawn, with the counts.
    """

    format: str
    options: Options = field(default_factory=Options)
    direction: str = "undirected"
    opposites: Literal["sum", "max", "mean"] | None = None
    one_way_edges: int = 0
    sides: tuple[str, ...] = ()
    edge_columns: dict[str, str] = field(default_factory=dict)
    class_names: tuple[str, ...] = ()
    encoding: Encoding | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    unused_edge_columns: tuple[str, ...] = ()
    had_weights: bool = False  # Whether weights were read from the files, even if all were 1.
    weights_were_chosen: bool = False  # Whether the user named a weight column, or asked for none.
    # For each relation that has a list of its own, the column of its weights, or "" without any.
    weight_columns: dict[str, str] = field(default_factory=dict)
    array_widths: dict[str, int] = field(default_factory=dict)  # Of each type's own feature array.
    id_owners: tuple[str, ...] = ()  # The role and the type of the table for each `id_column`.
    files: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # The rest describes these files alone, and `like=` finds it anew for others.
    edges: TableSchema = field(default_factory=TableSchema)
    of_relations: tuple["Schema", ...] = ()  # In place of `edges`, where each relation has a table.
    tables: tuple[TableSchema, ...] = ()  # One for each table or array about the nodes.
    labels: tuple[str, ...] = ()  # The columns that hold them.
    split: str = ""  # The column of the parts, the times or the groups.
    masks: tuple[tuple[str, ...], ...] = ()  # The columns of each split's three parts, or "".
    # For each column of dates, whether its day comes first, or None if nothing shows that.
    day_first: dict[str, bool | None] = field(default_factory=dict)
    separators: dict[str, str] = field(default_factory=dict)  # For each column of tokens.
    has_own_encoding: bool = True  # Otherwise it is that of an earlier reading.
    draws_split: bool = True  # Whether labelled data without a split gets one.

    def choosing(self, **options: Any) -> "Schema":
        """The schema with what the evidence showed, as the options that would have said so."""
        return replace(self, options=replace(self.options, **options))

    def noting(self, *notes: str) -> "Schema":
        return replace(self, notes=(*self.notes, *notes))

    def without_details(self) -> "Schema":
        """What reading for prediction needs. The notes go, as they may name files and nodes."""
        kept = (
            *("format", "direction", "opposites", "sides", "edge_columns", "class_names"),
            *("had_weights", "weight_columns", "array_widths", "id_owners"),
        )
        options = replace(self.options, time_column=None, group_column=None, parts=None)
        return Schema(**{name: getattr(self, name) for name in kept}, options=options)

    def reversed(self) -> "Schema":
        """The record of the same directed files, with every edge turned round."""
        return replace(self, direction="directed" if self.direction == "reversed" else "reversed")

    def undirected(self, merge: Literal["sum", "max", "mean"] | None) -> "Schema":
        """The record of the same directed files, whose opposite edges were then merged."""
        return replace(self, direction="undirected", opposites=merge)

    def lines(self) -> list[str]:
        """The record in words. The first line has the options as a command takes them."""
        options = f" with {flags}" if (flags := as_flags(self.options.given())) else ""
        summary = f"read as {self.direction} {self.format}{options}"
        summary += f", and then undirected(merge={self.opposites!r})" if self.opposites else ""
        return [printable(line) for line in (summary, *self.files, *self.notes)]

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def __repr__(self) -> str:
        return f"Schema({self.direction} {self.format}; print it for every choice)"

    def to_dict(self) -> dict[str, Any]:
        """The record as values that JSON can hold."""
        encoding = self.encoding and json.loads(self.encoding.to_json())
        return asdict(replace(self, encoding=None)) | {
            "options": self.options.given(),
            "encoding": encoding,
            "of_relations": [one.to_dict() for one in self.of_relations],
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Schema":
        """Make a record again.

        Args:
            stored: The result of `to_dict`.
        """
        try:
            given: dict[str, Any] = {
                name: tuple(value) if isinstance(value, list) else value
                for name, value in stored.items()
            }
            given["options"] = Options(**stored["options"])
            given["edges"] = TableSchema.from_dict(stored.get("edges", {}))
            given["tables"] = tuple(map(TableSchema.from_dict, stored.get("tables", ())))
            given["of_relations"] = tuple(map(cls.from_dict, stored.get("of_relations", ())))
            given["masks"] = tuple(map(tuple, stored.get("masks", ())))
            if stored["encoding"]:
                given["encoding"] = Encoding.from_json(json.dumps(stored["encoding"]))
            return cls(**given)
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError(f"this is no record of a reading: {error!r}") from error
