"""The options of every reader. They are keywords in Python, and flags of every command."""

import shlex
from contextvars import ContextVar
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Literal, get_args, get_origin

from gfnn_fast._support.arguments import one_of, option, whole_number

Format = Literal["edge-list", "edge-index", "matrix", "adjacency-list", "sif"]
SPLITTING_OPTIONS = ("split_column", "time_column", "group_column")
# These name columns of an edge list.
COLUMN_OPTIONS = (
    *("source_column", "target_column", "weight_column", "relation_column", "edge_columns"),
)
# These describe one set of files, so a record does not hand them on to others.
PASSING_OPTIONS = ("skip_rows", "parts")

# A command sets this, so that messages name its flags and not Python's keywords.
IN_COMMAND = ContextVar("in_command", default=False)


@dataclass(frozen=True)
class Options:
    """The keywords of every reader. Each is also a flag of every command.

    An option that is left out follows the evidence in the files. A column goes by its name, by its
    number from 1 (-1 is the last), or by a pattern such as "tag_*".

    Args:
        label: The column to predict. Several columns mean multi-label data.
        task: Whether the labels are classes ("classification") or numbers ("regression").
        id_column: The column of ids in each node table, the features and the labels in turn. "row"
            says that a table has none.
        source_column: The first end of each edge.
        target_column: The second end of each edge.
        weight_column: The edges' weights. By default only a column headed `weight` is taken.
        relation_column: The column that names each edge's relation.
        edge_columns: Columns of the edges to keep: numbers of any sign, dates or categories.
        split_column: The column that says train, val or test.
        time_column: Numbers or dates by which to split the labelled nodes, as `time_split` does.
        group_column: The groups that a split keeps whole, as `group_split` does.
        columns: The only columns to use as features.
        ignore: Columns to leave out of the features.
        categories: Columns in which each whole cell is a category, even a number.
        vectors: Columns whose lists of whole numbers are vectors, and not tokens.
        unweighted: Whether to give every edge the weight 1.
        directed: Whether each edge runs only from its first end to its second.
        merge: How to combine the weights of a repeated pair: "sum", "max" or "mean".
        self_loops: Whether to "drop" or "keep" the file's own loops.
        bipartite: Whether the two ends are two kinds of node, so that user 7 is not item 7.
        missing_ends: Whether a row with an empty end, or one such as NA, lists a node and no edge.
        ids_as_typed: Whether to take cells such as NA or Total as ids.
        count_from: The number of the first row, 0 or 1, where ids are row numbers.
        unknown_nodes: Whether to "drop" or "add" the nodes that the edges name and a table lacks.
        inductive: Whether training sees only the subgraph of the training nodes.
        unlabelled: The labels that mean that a node has none, such as -1.
        label_separator: What parts several labels in one cell. With "", nothing does.
        format: How the graph's file lists its edges: "edge-list", "edge-index", "matrix",
            "adjacency-list" or "sif".
        link_ends: Whether the links of a JSON file hold the nodes' "ids" or their "places".
        relation: The relations to read, where the graph has several.
        parts: Which files to read, by name or pattern, where several in a folder may have one job.
        sheet: The sheet of a workbook, or the variable of a `.mat` file.
        skip_rows: The number of lines above the edge list and its header.
        header: Whether the edge list's first row names its columns.
        node_header: The same for the tables about nodes.
        part_headers: Whether the later parts of a table start with a header, of any names.
        delimiter: What parts the cells of a row.
        quotes: Whether double quotes enclose cells.
        comments: Whether rows that start with #, % or // are comments.
        decimal: The decimal mark: "." or ",".
        day_first: Whether 01/02/2024 is in February.
        encoding: The encoding of text files, such as "cp1252".
    """

    label: list[str] | None = option("Label column; several mean multi-label.", "COLUMN")
    task: Literal["classification", "regression"] | None = option("What the labels are for.")
    id_column: list[str] | None = option("Ids of each table in turn, or 'row'.", "COLUMN")
    source_column: str | None = option("First end of each edge.", "COLUMN")
    target_column: str | None = option("Second end of each edge.", "COLUMN")
    weight_column: str | None = option("Edge weights.", "COLUMN")
    relation_column: str | None = option("Relation of each edge.", "COLUMN")
    edge_columns: list[str] | None = option("Keep these values of the edges.", "COLUMN")
    split_column: str | None = option("Holds train, val or test.", "COLUMN")
    time_column: str | None = option("Validate and test on the latest nodes.", "COLUMN")
    group_column: str | None = option("Keep each group in one part of the split.", "COLUMN")
    columns: list[str] | None = option("Use only these as features.", "COLUMN")
    ignore: list[str] | None = option("Leave these columns out.", "COLUMN")
    categories: list[str] | None = option("Take these columns as categories.", "COLUMN")
    vectors: list[str] | None = option("Take these lists of numbers as vectors.", "COLUMN")
    unweighted: bool = option("Give every edge weight 1.", default=False)
    directed: bool | None = option("Keep each edge's direction, from its first end to its second.")
    merge: Literal["sum", "max", "mean"] | None = option("Combine a repeated pair's weights.")
    self_loops: Literal["drop", "keep"] = option("The input's own loops.", default="drop")
    bipartite: bool | None = option("Keep the ids of the edges' two columns apart.")
    missing_ends: bool = option("A row that lacks an end lists a node and no edge.", default=False)
    ids_as_typed: bool = option("Take cells such as NA or Total as ids.", default=False)
    count_from: int | None = option("The first row's number, where ids are row numbers.", "0|1")
    unknown_nodes: Literal["drop", "add"] | None = option("Nodes that a table lacks.")
    inductive: bool | None = option("Hide all but the training nodes while training.")
    unlabelled: list[str] | None = option("A label that means none, such as -1.", "LABEL")
    label_separator: str | None = option("What parts the labels in one cell.", "MARK")
    format: Format | None = option("How the graph file lists its edges.")
    link_ends: Literal["ids", "places"] | None = option("What the links of a JSON file hold.")
    relation: list[str] | None = option("Read only these relations.", "NAME")
    parts: list[str] | None = option("The files of a folder to read.", "NAME")
    sheet: list[str] | None = option("Sheet of a workbook, or variable of a .mat file.", "NAME")
    skip_rows: int | None = option("Lines above the edge list and its header.", "COUNT")
    header: bool | None = option("Whether the edge list's first row names its columns.")
    node_header: bool | None = option("The same, for the tables about nodes.")
    part_headers: bool | None = option("Whether the later parts of a table have a header.")
    delimiter: str | None = option("What parts the cells of a row.", "MARK")
    quotes: bool | None = option('Whether " encloses cells.')
    comments: bool | None = option("Whether rows that start with #, % or // are comments.")
    decimal: Literal[".", ","] | None = option("Decimal mark.")
    day_first: bool | None = option("Whether 01/02/2024 is in February.")
    encoding: str = option("Text encoding, such as cp1252.", "NAME", "utf-8")

    def __post_init__(self) -> None:
        for one in fields(self):
            if (value := getattr(self, one.name)) is not one.default:
                object.__setattr__(self, one.name, _checked(one.name, value, one.type))
        if len(ways := [named(name) for name in SPLITTING_OPTIONS if getattr(self, name)]) > 1:
            raise ValueError(f"{' and '.join(ways)} each decide the split; pass one of them")
        if self.count_from is not None:
            one_of(self.count_from, named("count_from").rstrip("="), (0, 1))
        if self.delimiter == r"\t":  # A tab is hard to type in a shell.
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and len(self.delimiter.encode()) != 1:
            raise ValueError(f"delimiter must be one ASCII character, not {self.delimiter!r}")

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = ((one, getattr(self, one.name)) for one in fields(self))
        return {one.name: value for one, value in values if value != one.default}

    @property
    def splitting_option(self) -> str | None:
        """The option that decides the split, if one is set."""
        return next((name for name in SPLITTING_OPTIONS if getattr(self, name)), None)

    @property
    def splitting_column(self) -> str | None:
        """The column that it names."""
        return self.splitting_option and getattr(self, self.splitting_option)

    def __repr__(self) -> str:
        return f"Options({', '.join(f'{name}={value!r}' for name, value in self.given().items())})"


def _checked(name: str, value: Any, declared: Any) -> Any:
    """The value in its declared type. One name stands for a list, and a number for its text."""
    kind = declared if get_origin(declared) in (None, Literal) else get_args(declared)[0]
    if get_origin(kind) is list:
        return [str(one) for one in ([value] if isinstance(value, str | Real) else value)]
    if kind is str:
        return str(value)
    if kind is int:
        return whole_number(value, named(name).rstrip("="))
    one_of(value, name, get_args(kind) or (True, False))
    return bool(value) if kind is bool else value


def flag(name: str) -> str:
    """An option's spelling on the command line."""
    return "--" + name.replace("_", "-")


def named(name: str) -> str:
    """An option as the user would name it."""
    return flag(name) if IN_COMMAND.get() else f"{name}="


def for_type(name: str) -> str:
    """How the user gives a file for one type of node."""
    return f"{name}=FILE" if IN_COMMAND.get() else f"{{{name!r}: ...}}"


def spelled(**options: Any) -> str:
    """Some options with their values, as the user would pass them."""
    if IN_COMMAND.get():
        return as_flags(options)
    return ", ".join(f"{name}={value!r}" for name, value in options.items())


def as_flags(options: dict[str, Any]) -> str:
    words = []
    for name, value in options.items():
        if isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        else:
            values = value if isinstance(value, list) else [value]
            words += [f"{flag(name)} {shlex.quote(str(one))}" for one in values]
    return " ".join(words)
