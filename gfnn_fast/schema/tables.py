"""The part of a schema that describes one table: where its cells lie, and which rows are whose."""

from dataclasses import dataclass, field
from typing import Any

TEXT, WORKBOOK, PARQUET, FRAME = "delimited text", "Excel workbook", "Parquet", "DataFrame"
ARRAY, ARCHIVE, MATLAB, JSON = "NumPy array", "NumPy archive", "MATLAB", "node-link JSON"
GRAPH_FILE = "graph file"


@dataclass(frozen=True)
class Layout:
    """All that it takes to get the cells out of one file."""

    format: str
    # How it gives the edges: a value of the option `format` or `link_ends`, or "" for its own way.
    arrangement: str = "edge-list"
    # One for each cell of a row, which count from 1 without a header. In MATLAB they name the
    # features and the labels, and in JSON the attribute that holds the ids.
    names: tuple[str, ...] = ()
    headed: bool = False
    skipped: int = 0  # The lines above the first row of data, including the header.
    sheet: str = ""  # The sheet of a workbook, or the variable of a MATLAB file.
    encoding: str = "utf-8"
    delimiter: str = ""  # A space stands for any run of spaces and tabs.
    quotes: bool | None = None  # With None, a quote may not take in lines that look like rows.
    comments: bool | None = None  # With None, a line such as "#tag,ann" is a row.


@dataclass(frozen=True)
class EdgeValues:
    """A column of an edge list that the graph keeps."""

    name: str  # In the graph. Another table, or an earlier reading, may have spelled it so.
    column: str
    kind: str  # "numbers", "dates" or "categories".
    per_day: int = 0  # Where dates are numbers such as Unix times, how many of those make a day.
    day_first: bool | None = None
    is_blank: bool = False  # Whether its first rows are all gaps, and so show no kind.


@dataclass(frozen=True)
class TableSchema:
    """One input, which may be a table in several parts, an array, or a file in a graph format."""

    layouts: tuple[Layout, ...] = ()  # One for each part.
    # The decimal mark of each column that has no point. With "?", a cell such as 1,250 is refused.
    decimal: dict[str, str] = field(default_factory=dict)
    vectors: dict[str, int] = field(default_factory=dict)  # The columns of lists, by their length.
    id_column: str = ""  # Without one, the rows are in the order of the nodes.
    name_column: str = ""  # Words for the nodes, where the graph only numbers them.
    ends: tuple[str, ...] = ()  # The columns of an edge list's sources and targets.
    values: tuple[EdgeValues, ...] = ()
    first_row: int = 0  # The number that the first row has, where ids are row numbers.
    side: str = ""  # The type of node that the rows are about, where the graph has several.
    has_own_columns: bool = False  # Whether their names get that type in front.
    side_column: str = ""  # The column that says so for each row.
    is_side_by_id: bool = False  # Whether the edges say so, as no two types share an id.
    shared: tuple[str, ...] = ()  # The columns of one type's table that the others may have too.
    is_escaped: bool = False  # Whether its ids have the apostrophes that our own CSV files add.
    type_column: str = ""  # The column that marks an edge as undirected.
    is_two_way: bool = False  # Whether the file declares that no edge has a direction.

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "TableSchema":
        layouts = (one | {"names": tuple(one["names"])} for one in stored.get("layouts", ()))
        lists: dict[str, Any] = {
            name: tuple(one) for name, one in stored.items() if isinstance(one, list | tuple)
        }
        lists["layouts"] = tuple(Layout(**one) for one in layouts)
        lists["values"] = tuple(EdgeValues(**one) for one in stored.get("values", ()))
        return cls(**stored | lists)
