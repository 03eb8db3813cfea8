"""Cells as days since the start of 1970, in UTC. `strptime` reads each distinct day and clock."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gfnn_fast.io.cells.column import Array, Cells
from gfnn_fast.io.cells.numbers import Numbers, is_missing, numbers_of
from gfnn_fast.io.cells.table import Table
from gfnn_fast.io.errors import either

# A time of day alone falls on day 0, and a day alone starts at midnight.
_DAYS = (
    *("", "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m", "%d.%m.%Y"),
    *("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d %Y"),
)
_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y")
_MARKS = {*"-/. "}  # A day is tried only in the forms that have the same ones.
_CLOCKS = ("", "%H:%M", "%I:%M%p", "%H:%M%z", "%I:%M%p%z")
# The seconds are set apart, so that a long column has few distinct days and few distinct clocks.
_MOMENT = (
    r"^(?P<day>.{0,18}?\d)??(?:^|[t, ]+|$)"
    r"(?:(?P<minute>\d\d?:\d\d)(?::(?P<second>[0-6]\d(?:\.\d+)?))?(?P<zone>.{0,16}))?$"
)
_EPOCH, _CLOCKS_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1900, 1, 1, tzinfo=UTC)
SECONDS_PER_DAY = 86_400
UNIX_UNITS = SECONDS_PER_DAY, 1000 * SECONDS_PER_DAY  # How many of each make a day.
_UNIX_DAYS = 7_305, 47_482  # Numbers pass for Unix times from 1990 to 2100.


def read_days(table: Table, name: str, day_first: bool | None) -> Numbers:
    """Without an order, a date that depends on it is refused."""
    found = days_of(table.columns[name], bool(day_first))
    if day_first is None:
        differs = np.abs(found.values - days_of(table.columns[name], True).values) > 0
        problem = "may start with the day or the month"
        table.refuse(name, differs, problem, choices=either("day_first", True, False))
    return found


def days_of(cells: Cells, day_first: bool) -> Numbers:
    """Only text is parsed."""
    if (key := f"days, {day_first}") not in cells.converted:
        cells.converted[key] = _days_of(cells, day_first)
    days: Numbers = cells.converted[key]
    return days


def _days_of(cells: Cells, day_first: bool) -> Numbers:
    plain, fine = cells.plain, np.zeros(len(cells), bool)
    if pa.types.is_duration(plain.type):
        return Numbers(numbers_of(cells).values / SECONDS_PER_DAY, fine)
    if pa.types.is_timestamp(plain.type) or pa.types.is_date(plain.type):
        ticks = plain.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
        return Numbers(np.asarray(ticks, np.float64) / 1e6 / SECONDS_PER_DAY, fine)
    parts = pc.extract_regex(pc.utf8_lower(cells.text), _MOMENT)
    day, minute, second, zone = (pc.struct_field(parts, number) for number in range(4))
    days = _parsed(day, (*_DAYS, *(_DAY_FIRST if day_first else _MONTH_FIRST)), _EPOCH)
    days += _parsed(pc.binary_join_element_wise(minute, zone, ""), _CLOCKS, _CLOCKS_EPOCH)
    days += np.asarray(pc.utf8_lpad(second, 1, "0").cast(pa.float64())) / SECONDS_PER_DAY
    missing = is_missing(cells.text)
    return Numbers(np.where(missing, np.nan, days), np.isnan(days) & ~missing)


def _parsed(texts: Array, forms: Sequence[str], start: datetime) -> NDArray[np.float64]:
    """The days from `start` to each text, or NaN if it has none of the forms."""
    distinct = pc.unique(texts)
    days = [np.nan if one is None else _days(one, forms, start) for one in distinct.to_pylist()]
    return np.array(days, np.float64).take(np.asarray(pc.index_in(texts, distinct)))


def _days(text: str, forms: Sequence[str], start: datetime) -> float:
    if ":" in text:  # The zones UTC, Z and +02 are respelled as `strptime` knows them.
        text = re.sub(r"([+-]\d\d)$", r"\g<1>00", re.sub(r" |z|utc|gmt", "", text))
    else:  # So are "January" and "Jan.".
        text = re.sub(r"\b([a-z]{3})[a-z]*\.?", r"\1", text).replace(",", "")
        forms = [one for one in forms if _MARKS & {*one} == _MARKS & {*text}]
    for form in forms:
        with suppress(ValueError):
            moment = datetime.strptime(text, form) if text else start
            return (moment.replace(tzinfo=moment.tzinfo or UTC) - start) / timedelta(days=1)
    return np.nan


def are_unix_times(values: NDArray[np.float64], per_day: int) -> NDArray[np.bool_]:
    first, last = _UNIX_DAYS
    return (per_day * first <= values) & (values < per_day * last)
