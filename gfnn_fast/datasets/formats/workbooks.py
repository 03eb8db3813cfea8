"""One sheet of an Excel workbook as a `Table`, through openpyxl."""

import re
import warnings
import zipfile
from contextlib import closing
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa

from gfnn_fast._support.text import listed
from gfnn_fast.datasets.files import DataError, check_declared, check_inflation, reading
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables.table import Row, Table, numbered
from gfnn_fast.datasets.tables.text import without_padding

_USUAL_SHEETS = {
    "edges": "edge|link",
    "nodes": "node|vert",
    "features": "feature",
    "labels": "label",
}
_FORMULA_WITHOUT_VALUE = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


def read_sheet(path: Path, role: str, reader: Reader) -> Table:
    try:
        import openpyxl
    except ModuleNotFoundError:
        advice = "install the extra with pip install 'gfnn-fast[xlsx]', or save the sheet as CSV"
        raise DataError(f"{path} is an Excel workbook; {advice}") from None
    # Openpyxl warns about styles and extensions, which have no bearing on the cells.
    with reading(path, SyntaxError), warnings.catch_warnings(action="ignore"):
        _check_members(path)
        with (
            open(path, "rb") as file,
            closing(openpyxl.load_workbook(file, True, data_only=True)) as book,
        ):
            sheet = _sheet(path, book, role, reader)
            rows = _rows(path, sheet)
    source = f"{path}, sheet {sheet.title!r}"
    reader.files.append(f"{role} come from {source}")
    columns = [pa.array(cells, pa.string()) for cells in zip_longest(*rows, fillvalue="")]
    while columns and not any(columns[0].unique().to_pylist()):  # The table starts further right.
        columns.pop(0)
    if not columns:
        raise DataError(f"{source} has no rows")
    table = Table(source, numbered(columns), None, reader.options.decimal)
    return without_padding(table, reader)


def _check_members(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_inflation(path, sum(member.file_size for member in archive.infolist()))
        for name in filter(re.compile(r".*\.(xml|rels)$").match, archive.namelist()):
            content = archive.read(name)
            if b"<!ENTITY" in content:
                raise DataError(f"{path} is refused: it defines XML entities")
            # A formula that gives empty text has the type "str", and it has been worked out.
            for found in _FORMULA_WITHOUT_VALUE.finditer(content):
                if (
                    b't="str"'
                    not in content[content.rfind(b"<c ", 0, found.start()) : found.start()]
                ):
                    raise DataError(
                        f"{path} has formulas that were never worked out; "
                        "open it in a spreadsheet program and save it again"
                    )


def _sheet(path: Path, book: Any, role: str, reader: Reader) -> Any:
    """The sheet that the user named, or the only one with cells, or the one named for its role."""
    sheets = [sheet for sheet in book.worksheets if any(sheet.iter_rows(values_only=True))]
    if wanted := [name for name in reader.options.sheet or () if name in book.sheetnames]:
        return book[wanted[0] if role == "edges" else wanted[-1]]
    usual = [sheet for sheet in sheets if re.search(_USUAL_SHEETS[role], sheet.title.lower())]
    is_mistyped = role == "edges" and "sheet" in reader.given
    if (len(sheets) == 1 and not is_mistyped) or (len(usual) == 1 and not reader.options.sheet):
        return (usual or sheets)[0]
    raise DataError(
        f"{path} has the sheets {listed(book.sheetnames)}; name the one with the {role} by --sheet"
    )


def _rows(path: Path, sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # The size that a sheet declares may be wrong.
    rows, width, filled = [], 0, 0
    for values in sheet.iter_rows(values_only=True):
        rows.append(["" if value is None else str(value).strip() for value in values])
        width, filled = max(width, len(values)), filled + sum(map(bool, rows[-1]))
        check_declared(path, len(rows) * max(width, 1), "cells", filled)
    return rows
