"""The first step: from files and options to a schema. Every choice between readings is here.

A rule adds what the evidence shows to the schema, raises a `Doubt`, or does nothing. An option that
the user gave always wins. These are all of the guesses:

| File | What it decides |
| --- | --- |
| `folders` | Which files of a folder are the edges, the nodes, the features and the labels |
| `signatures` | A file's format |
| `preview` | The delimiter, and whether a line that starts with # is a comment |
| `header` | Which first rows are titles, and whether the next is a header |
| `layouts` | The sheet of a workbook, and whether the parts of a table are alike |
| `shapes` | Whether a grid of cells is an edge list, an edge index or a matrix |
| `graphs` | Which of those an edge file is, and what KONECT's first line says of it |
| `declared` | The variable of a MATLAB file, and the meaning of JSON's links |
| `relations` | Which of several relations' tables an option is for |
| `edge_columns`, `ends` | The columns of the weights and of the ends |
| `edge_values` | Whether a column that the edges keep is numbers, dates or categories |
| `ids` | Whether a cell is an id, a gap or a slip, and whether a first row counts the rest |
| `sides` | Whether the ends are two kinds of node, and which type a table is about |
| `nodes`, `id_column` | The column of each table's ids |
| `rows` | Whether row numbers count from 0 or from 1 |
| `cells` | The decimal mark, the order of day and month, and which cells are lists |
| `targets` | The columns of the labels and of the split |
| `labels` | Whether the labels are classes, values or lists, and which cells mean none |
| `features` | Whether a column is numbers, dates, categories or of no use |
| `categories`, `copies` | Which texts get a feature; whether a column gives the labels away |
| `names` | What the name of a column says, for the rules above |
| `request` | What `like=` hands on |

Some conventions are fixed, and so need no place in the schema. They stand where they apply:

| Where | Convention |
| --- | --- |
| `formats.text` | A comment or the header may come again among the rows |
| `formats.frames` | A DataFrame's index holds ids, unless it is the default one |
| `formats.parsing` | In GML and Pajek, labels are the ids if each node has its own |
| `formats.matrices`, `matlab` | Which arrays of an archive are the graph, and which are columns |
| `cells.dates` | A date with dots starts with the day |
| `read.join` | Rows without ids follow the node table if they are as many |
| `read.relations` | A matrix's rows count from 0, unless the ids of another table show otherwise |
| `read.labels` | Labels of more than two letters are compared without their case |
"""

from collections.abc import Callable
from typing import TypeAlias

from gfnn_fast.io.infer import features, labels, nodes, relations, targets
from gfnn_fast.io.infer.request import Request, with_direction
from gfnn_fast.io.inputs import Files
from gfnn_fast.schema import Schema

Rule: TypeAlias = Callable[[Schema, Files, Request], Schema]

GRAPH_RULES: tuple[Rule, ...] = (relations.edges, nodes.tables)
LABEL_RULES: tuple[Rule, ...] = (*GRAPH_RULES, targets.columns, labels.meaning)
DATASET_RULES: tuple[Rule, ...] = (*LABEL_RULES, features.encoding)


def infer(files: Files, request: Request, rules: tuple[Rule, ...] = DATASET_RULES) -> Schema:
    schema = request.schema("edge list").noting(*files.notes)
    for rule in rules:
        schema = rule(schema, files, request)
    return with_direction(schema, request)
