"""An explanation as text for a terminal, and as bars for a notebook."""

import html
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gfnn_fast._support.text import printable

_MOST_ROWS, _LONGEST_NAME, _BAR_LETTERS = 10, 40, 20
_FOR, _AGAINST = "#0072b2", "#d55e00"  # Colour-blind readers can tell these apart.


class _Bar(NamedTuple):
    name: str
    figure: str
    length: float  # As a share of the longest in its table, and negative if the effect is.


def as_text(
    prediction: pa.Table | None, tables: Mapping[str, pa.Table | None], notes: Sequence[str]
) -> str:
    lines = [_headline(prediction)]
    for title, bars in _sections(tables):
        names, figures = np.max([(len(bar.name), len(bar.figure)) for bar in bars], axis=0)
        lines += ["", title]
        for name, figure, length in bars:
            drawn = ("#" if length > 0 else "-") * round(_BAR_LETTERS * abs(length))
            lines.append(f"  {name:<{names}}  {figure:>{figures}}  {drawn}".rstrip())
    return "\n".join([*lines, "", *notes])


def as_html(
    prediction: pa.Table | None, tables: Mapping[str, pa.Table | None], notes: Sequence[str]
) -> str:
    parts = [f"<p><b>{html.escape(_headline(prediction))}</b></p>"]
    parts.append('<div style="display:flex;flex-wrap:wrap;gap:0 2em;align-items:flex-start">')
    for title, bars in _sections(tables):
        parts.append(f'<table><tr><th colspan="3" style="text-align:left">{title}</th></tr>')
        for name, figure, length in bars:
            style = (
                f"height:1em;width:{abs(length):.1%};background:{_FOR if length > 0 else _AGAINST}"
            )
            parts.append(
                f'<tr><td class="tex2jax_ignore mathjax_ignore" style="text-align:left">'
                f'<bdi>{html.escape(name)}</bdi></td><td style="text-align:right">{figure}</td>'
                f'<td style="width:8em"><div style="{style}"></div></td></tr>'
            )
        parts.append("</table>")
    return "".join([*parts, f"</div><p><small>{html.escape(' '.join(notes))}</small></p>"])


def _headline(prediction: pa.Table | None) -> str:
    if prediction is None:
        return "What the predictions rest on"
    cells = [
        (name, column[0].as_py())
        for name, column in zip(prediction.column_names, prediction.columns, strict=True)
    ]
    start = 2 if cells[0][0] == "side" else 1
    node, answer = ":".join(str(cell) for _, cell in cells[:start]), dict(cells[start:-1])
    if "confidence" in answer:
        words = f"{answer['prediction']}, with a probability of {answer['confidence']:.1%}"
    elif isinstance(answer.get("prediction"), float):
        words = f"{answer['prediction']:,.6g}"
    else:
        words = (
            ", ".join(name for name, cell in answer.items() if cell == 1 and isinstance(cell, int))
            or "no label"
        )
    return printable(f"{node} is predicted as {words}")


def _sections(tables: Mapping[str, pa.Table | None]) -> Iterator[tuple[str, list[_Bar]]]:
    for title, table in tables.items():
        if table is not None and len(table):
            rows = table[:_MOST_ROWS].to_pylist()
            cut = f" (the first {len(rows)} of {len(table):,})" * (len(rows) < len(table))
            yield title + cut, [_bar(row, rows[0]["importance"]) for row in rows]


def _bar(row: dict[str, Any], longest: float) -> _Bar:
    name = ":".join(
        str(row[key]) for key in ("input", "column", "relation", "side", "id") if key in row
    )
    name = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."
    if (label := row.get("label")) is not None:
        name += f" ({label:.6g})" if isinstance(label, float) else f" ({label[:_LONGEST_NAME]})"
    value, sign = (row["effect"], "+") if "effect" in row else (row["importance"], "")
    # All rows have the decimals that give the first one three digits.
    decimals = max(2 - int(f"{longest:e}".partition("e")[2]), 0)
    return _Bar(printable(name), f"{value:{sign}z,.{min(decimals, 8)}f}", value / (longest or 1))
