"""Users' own text in messages and in CSV files, where it must stay text."""

import re
from collections.abc import Sequence
from typing import Any

_LONGEST_ITEM = 60
# A spreadsheet runs a cell that starts so, unless it is a number. Apostrophes that are there
# already count as part of the start, so that escaping can be undone exactly.
_FORMULA = re.compile(r"'*(?![+-](?:\d+\.?\d*|\.\d+)\Z)[=+\-@\t\r]")


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that a terminal does not obey them."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def listed(items: Sequence[Any], limit: int = 6) -> str:
    """The first few items, each in quotes if it is text, and a count of the rest."""
    shown = ", ".join(repr(item)[:_LONGEST_ITEM] for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def counted(number: int, noun: str, plural: str = "") -> str:
    """Such as "1 edge" or "1,200 edges"."""
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def escaped(cell: object) -> object:
    """The cell, behind an apostrophe where a spreadsheet would run it as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
