"""What the user asked for: some options, and an earlier schema whose choices hold otherwise."""

from dataclasses import dataclass, field, replace
from typing import Any

from gfnn_fast.graph import Graph
from gfnn_fast.graph.types import Relation
from gfnn_fast.io.errors import DataError
from gfnn_fast.schema import SPLITTING_OPTIONS, Encoding, Options, Schema, named
from gfnn_fast.schema.options import PASSING_OPTIONS


@dataclass(frozen=True)
class Request:
    given: dict[str, Any]  # Only the options that the user passed this time.
    options: Options  # Those, over the earlier ones.
    earlier: Schema | None = None
    encoding: Encoding | None = None  # That of the earlier reading, or of a model.
    relation: Relation | None = None  # The one whose table is being read.
    edge_kinds: dict[str, str] = field(default_factory=dict)  # As the other tables show them.

    @classmethod
    def of(cls, like: Schema | Encoding | None, passed: dict[str, Any]) -> "Request":
        if not isinstance(like, Schema | Encoding | None):
            raise TypeError(f"like must be a Reading, such as data.reading, not {type(like)}")
        if isinstance(like, Encoding) and like.reading:
            like = replace(like.reading, encoding=like)
        passed = {name: value for name, value in passed.items() if value is not None}
        given, earlier = Options(**passed).given(), like if isinstance(like, Schema) else None
        replaced: dict[str, Any] = dict.fromkeys(PASSING_OPTIONS)
        if passed.keys() & SPLITTING_OPTIONS:  # One way to split replaces an earlier one.
            replaced |= dict.fromkeys(SPLITTING_OPTIONS)
        if "weight_column" in passed:
            replaced["unweighted"] = False
        options = replace(earlier.options if earlier else Options(), **replaced | passed)
        return cls(given, options, earlier, like.encoding if isinstance(like, Schema) else like)

    def schema(self, format: str) -> Schema:
        """The schema before any evidence. Files that are read like others are for prediction."""
        return Schema(
            format,
            self.options,
            encoding=self.encoding,
            weights_were_chosen=bool(self.given.keys() & {"weight_column", "unweighted"}),
            has_own_encoding=self.encoding is None,
            draws_split=self.earlier is None,
        )

    def is_inherited(self, option: str) -> bool:
        earlier = self.earlier and getattr(self.earlier.options, option)
        return bool(earlier) and option not in self.given

    def with_options(self, **options: Any) -> "Request":
        """The request with other values for some options. None takes an option back."""
        given = {name: options.get(name, value) for name, value in self.given.items()}
        given = {name: value for name, value in given.items() if value is not None}
        return replace(self, given=given, options=replace(self.options, **options))

    @property
    def end_types(self) -> tuple[str, ...]:
        """The types of the sources and of the targets, if they differ and have names already."""
        if self.relation:
            return self.relation[::2] if self.options.bipartite else ()
        sides = self.earlier.sides if self.earlier and self.options.bipartite else ()
        return sides if len(sides) == 2 else ()

    def named_columns(self, of_edges: bool) -> list[str]:
        """Every column of the edge list, or of the other tables, that is known by name."""
        options = self.options
        names = [options.source_column, options.target_column, options.weight_column]
        names += [options.relation_column, *(options.edge_columns or ())]
        names += [one + end for one in (self.relation or ())[::2] for end in ("", "_id")]
        if not of_edges:
            lists = options.label, options.id_column, options.columns, options.ignore
            names = [options.splitting_column, *(name for each in lists for name in each or ())]
            names += options.categories or []
            names += [column.name for column in self.encoding.columns] if self.encoding else []
        return [name for name in names if name]

    def refuse_unused(self, source: object, reason: str, *options: str) -> None:
        """Refuse those of these options that the user passed, rather than ignore them."""
        if unused := [named(name) for name in options if name in self.given]:
            raise DataError(f"{source} {reason}, so {', '.join(unused)} does not apply")


def with_direction(schema: Schema, request: Request) -> Schema:
    """Have the `reverse` or the `undirected` that followed the earlier reading done again."""
    earlier = request.earlier
    if not schema.options.directed:
        return schema
    if earlier and earlier.direction == "undirected" and request.is_inherited("directed"):
        return replace(schema, opposites=earlier.opposites)
    is_turned = earlier is not None and earlier.direction == "reversed"
    return replace(schema, direction="reversed" if is_turned else "directed")


def for_finished(graph: Graph, source: object, schema: Schema, request: Request) -> Schema:
    """A graph that is clean already keeps its direction, unless the user says otherwise."""
    if schema.options.directed is False:
        return schema
    if request.given.get("directed") and not graph.is_directed:
        return schema.noting(f"{source} is undirected, so every edge runs both ways")
    return schema.choosing(directed=graph.is_directed or None)


def for_saved(graph: Graph, source: object, schema: Schema, request: Request) -> Schema:
    """A graph file cannot give back dropped directions, nor say whether it has been turned."""
    if request.given.get("directed") and not graph.is_directed and graph.one_way_edges:
        raise DataError(
            f"{source} has lost the directions of {graph.one_way_edges:,} edges; "
            f"build it again with {named('directed')}, or leave that out here"
        )
    if request.earlier and request.earlier.direction == "reversed" and not graph.is_symmetric:
        raise DataError(
            "the earlier graph was turned with reverse(), and a graph file may have been saved "
            "before or after that; give the edge list, or save the reversed graph and train on "
            "that file. To take this file as it stands, pass like=reading.reversed()"
        )
    schema = replace(
        schema, had_weights=graph.weights is not None and not schema.options.unweighted
    )
    return for_finished(graph, source, schema, request)
