"""The options that commands share, and above all those that say where their data is.

@reads_data
def train(source: Source, runs: int = 1) -> None:
    data = load_data(source)
"""

import dataclasses
import functools
import inspect
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from gfnn_fast._engine.norms import Norm
from gfnn_fast._support.text import counted, printable
from gfnn_fast.cli import files
from gfnn_fast.cli.memory import Bound
from gfnn_fast.learning.settings import Hyperparameters
from gfnn_fast.schema import Encoding, Options, Schema, flag

if TYPE_CHECKING:
    from gfnn_fast.data import Dataset
    from gfnn_fast.graph import Graph

Command = Callable[..., None]
NormOption = Annotated[Norm, typer.Option(help="Normalisation of the Laplacian.")]
GammaOption = Annotated[float, typer.Option(help="Weight of the loop added to every node.")]
ThreadsOption = Annotated[int | None, typer.Option(help="By default, all that are available.")]
DeviceOption = Annotated[str, typer.Option(help="Where the networks run, such as cuda.")]


_MAIN_PANEL = "Your own tables"
_MOST_LISTED = 8
_KEYWORD = inspect.Parameter.KEYWORD_ONLY


def _file(text: str, metavar: str = "FILE") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=_MAIN_PANEL)


def _by_type(text: str) -> Any:
    return _file(f"{text} Repeat it as TYPE=FILE for each type of node.")


@dataclasses.dataclass(frozen=True)
class Source:
    """Where a command's data is. Each field is a parameter, and so is each of the `options`."""

    data: Annotated[
        str | None,
        typer.Argument(metavar="DATA", help="A data set's name, folder or file, or a graph file."),
    ] = None
    edges: Annotated[
        list[str] | None,
        _file(
            "Edge list or other graph file, or DATA's own from gfnn build. Repeat it as "
            "TYPE:RELATION:TYPE=FILE for each relation."
        ),
    ] = None
    nodes: Annotated[list[str] | None, _by_type("Table of the nodes.")] = None
    features: Annotated[list[str] | None, _by_type("Feature array (.npy, .npz) or table.")] = None
    label_file: Annotated[list[str] | None, _by_type("Labels in a file of their own.")] = None
    like: Annotated[Path | None, _file("Read as in this output of inspect or train --json.")] = None
    options: dict[str, Any] = dataclasses.field(default_factory=dict)

    def files(self, role: str) -> Any:
        """What a reader takes for one of the flags: a path, a list, a dictionary, or None."""
        return files.argument(role, getattr(self, role) or [])

    def paths_of(self, *roles: str) -> list[Path]:
        return [files.parted(r, one)[1] for r in roles for one in getattr(self, r) or ()]

    @property
    def paths(self) -> list[Path]:
        named = [self.data, *self.paths_of(*files.ROLES), self.like]
        return [Path(one) for one in named if one is not None]

    @property
    def location(self) -> Any:
        """The first argument of a reader."""
        return self.data or self.files("edges")

    @property
    def name(self) -> str:
        return ", ".join(
            path.name for path in self.paths[: 1 if self.data else len(self.edges or ())]
        )

    def check(self) -> None:
        """Refuse a missing file or name at once, before any slow library is loaded."""
        for path in self.paths if self.data is None else self.paths[1:]:
            require_file(path)
        if self.data is not None and not Path(self.data).exists():
            from gfnn_fast.datasets.loading import known_name

            known_name(self.data)
        self.keywords()

    def keywords(self) -> dict[str, Any]:
        """The arguments of a reader, apart from the graph's own file."""
        given = {role: self.files(role) for role in files.ROLES}
        is_folder, edges = self.data is not None and not Path(self.data).is_file(), given["edges"]
        if not (is_folder and isinstance(edges, Path) and edges.suffix == ".graph"):
            if (self.data is None) == (edges is None):
                raise ValueError(
                    "give either DATA or --edges FILE (with --nodes FILE --label COLUMN)"
                )
            del given["edges"]
        return given | {"like": self.like and _stored_reading(self.like)} | self.options


def require_file(path: Path) -> None:
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist")


def _stored_reading(path: Path) -> Schema:
    try:
        stored = json.loads(path.read_bytes())
        return Schema.from_dict(stored["reading"])
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is no output of gfnn inspect or train --json ({error})") from None


def _as_parameter(option: "dataclasses.Field[Any]", panel: str) -> inspect.Parameter:
    names = [flag(option.name)] if option.type is bool else []  # It has no "--no-" form.
    panel = _MAIN_PANEL if option.name in ("label", "task") else panel
    shown = option.default if isinstance(option.default, str) else False
    declared = typer.Option(*names, **option.metadata, show_default=shown, rich_help_panel=panel)
    # Every flag starts as None, so that one which is passed wins over --like, even at its default.
    kind: Any = option.type
    annotation: Any = Annotated[kind | None, declared]
    return inspect.Parameter(option.name, _KEYWORD, default=None, annotation=annotation)


def _expanding(
    command: Command, name: str, parameters: list[inspect.Parameter], gather: Callable[..., Any]
) -> Command:
    """Show one parameter of a command to Typer as many. `gather` takes those that were passed."""
    shown = [
        each.replace(kind=_KEYWORD)
        for own in inspect.signature(command, eval_str=True).parameters.values()
        for each in (parameters if own.name == name else [own])
    ]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        values = {one.name: arguments.pop(one.name) for one in parameters}
        passed = {key: value for key, value in values.items() if value not in (None, [])}
        command(**arguments, **{name: gather(**passed)})

    wrapper.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return wrapper


def reads_data(command: Command) -> Command:
    """A command's `source: Source` stands for all the files and the readers' options."""
    *inputs, _ = inspect.signature(Source).parameters.values()
    options = [_as_parameter(one, "How to read them") for one in dataclasses.fields(Options)]

    def gather(**passed: Any) -> Source:
        named = {one.name: passed.pop(one.name, None) for one in inputs}
        source = Source(**named, options=passed)
        source.check()
        return source

    return _expanding(command, "source", [*inputs, *options], gather)


def takes_hyperparameters(command: Command) -> Command:
    """A command's `hyperparameters: dict` stands for all of those."""
    panel = "Hyperparameters (each model has its own)"
    options = [_as_parameter(one, panel) for one in dataclasses.fields(Hyperparameters)]
    return _expanding(command, "hyperparameters", options, dict)


def load_data(
    source: Source,
    *,
    need_labels: bool = True,
    need_features: bool = True,
    like: Encoding | None = None,
    bound: Bound | None = None,
) -> "Dataset":
    """Load the data set and say on standard error what loading did.

    Without `need_labels`, labels may all be -1. Without `need_features`, a bare graph gives
    features of zero columns. A `.npy` feature file stays memory-mapped. `like` is a model's
    encoding, which then says how tables are read.
    """
    from gfnn_fast.datasets import load_dataset, read_tables

    keywords = source.keywords()
    if like is not None:
        earlier = keywords["like"]
        keywords["like"] = dataclasses.replace(like, reading=earlier) if earlier else like
    with (bound or Bound(None)).step() as memory:
        if source.data is None:
            data = read_tables(source.location, memory=memory, **keywords)
        else:
            data = load_dataset(source.data, memory=memory, **keywords)
    if need_features:
        data.require_features()
    if need_labels and not data.labelled.any():
        raise ValueError(
            f"{data.name} has no labels; give a node table and name its label column: "
            "--nodes FILE --label COLUMN"
        )
    if need_labels and data.num_classes == 1:
        raise ValueError(
            f"every labelled node of {data.name} is {data.class_names[0]!r}, so there is nothing "
            "to learn; an empty cell means unlabelled, so write out the other class too"
        )
    report_graph(data.name, data.graph, data.facts())
    return data


def load_graph(source: Source, bound: Bound | None = None, **overrides: Any) -> "Graph":
    """Load the graph alone, which a bare graph file or an incomplete data set can give too."""
    from gfnn_fast.datasets import read_graph

    keywords = source.keywords() | overrides
    with (bound or Bound(None)).step() as memory:
        graph = read_graph(source.location, progress=True, memory=memory, **keywords)
    report_graph(source.name, graph, [])
    return graph


def report_graph(name: str, graph: "Graph", facts: list[str]) -> None:
    cleaning = graph.cleaning
    one_way = "without a reverse" if graph.is_directed else "made undirected"
    edges = counted(graph.num_edges, "directed edge" if graph.is_directed else "edge")
    isolated = int(np.count_nonzero((graph.degrees == 0) & (graph.out_degrees == 0)))
    changes = [
        f"{counted(cleaning.repeats_merged, 'repeat')} merged",
        f"{counted(cleaning.loops_dropped, 'loop')} dropped",
        f"{counted(graph.one_way_edges, 'edge')} {one_way}",
        counted(isolated, "isolated node"),
    ]
    lines = [
        ", ".join([f"{name}: {counted(graph.num_nodes, 'node')}", edges, *facts]),
        *_types_and_relations(graph),
        ", ".join(changes),
        *(graph.reading.lines() if graph.reading else ()),
    ]
    print("\n  ".join(map(printable, lines)), file=sys.stderr)


def _types_and_relations(graph: "Graph") -> list[str]:
    """A relation counts its rows as they were listed."""
    from gfnn_fast.graph.types import written

    types, table = graph.types, graph.types.table
    sizes = np.diff(table.starts).tolist() if table else [graph.num_edges]
    relations = dict(zip(map(written, types.relations), sizes, strict=True))
    found = {"types": types.counts(graph.num_nodes), "relations": relations}
    described = {
        what: [f"{name} {count:,}" for name, count in counts.items()]
        for what, counts in ({} if types.is_plain else found).items()
    }
    described["edge columns"] = (
        [f"{one.name} ({one.kind})" for one in table.columns] if table else []
    )
    return [f"{what}: {_briefly(items)}" for what, items in described.items() if items]


def _briefly(items: list[str]) -> str:
    more = f" and {len(items) - _MOST_LISTED:,} more" if items[_MOST_LISTED:] else ""
    return ", ".join(items[:_MOST_LISTED]) + more
