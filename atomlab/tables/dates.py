"""Dates as people write them: 2024-01-31, 31.01.2024, 1/31/24 3:05 PM and 31 Jan 2024."""

import math
import re
from datetime import UTC, datetime

import numpy as np

from atomlab.tables.sheets import DATE_ORDERS, Cells
from quarks import Array

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: str(n) for n, name in enumerate(_NAMES.split(), 1) for end in (3, 4, 9)}
_DATE = re.compile(
    r"""(\d{4} | \d\d? | [a-z]{3,9}) [-/. ]+ (\d\d? | [a-z]{3,9}) [-/., ]+ (\d{4} | \d\d?)
    (?: [t, ]+ (\d\d?) (:\d\d [\d:.]*) \s? ([ap]m)? \s? (z | utc | [-+][\d:]+)? )?""",
    re.VERBOSE,
)


def read_dates(cells: Cells) -> Array:
    """Each row's days since 1970, or NaN where it has no date."""
    if "dates" not in cells.readings:
        cells.readings["dates"] = _read(cells)
    return np.asarray(cells.readings["dates"])


def _read(cells: Cells) -> Array:
    def days(order: str) -> Array:
        return np.array([_days(text, order) for text in cells.texts])[cells.codes]

    if order := cells.sheet.spelling.dates:
        return days(order)
    day_first, month_first = map(days, DATE_ORDERS)
    lead = np.isnan(month_first).sum() - np.isnan(day_first).sum()
    differ = np.abs(day_first - month_first) > 0
    if lead == 0 and differ.any():
        raise ValueError(
            f"{cells.first(differ)} may start with the day or the month. "
            "Say which: --dates day-first or --dates month-first."
        )
    return day_first if lead >= 0 else month_first


def _days(text: str, order: str) -> float:
    if not (match := _DATE.fullmatch(text.lower())):
        return math.nan
    first, second, third, hour, minutes, half, zone = match.groups()
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, third
    elif first in _MONTHS or (order == "month-first" and second not in _MONTHS):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    if len(year) == 2:
        year = ("20" if year < "69" else "19") + year  # as POSIX has it
    hour = int(hour) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    offset = zone if zone and zone[0] in "+-" else ""
    try:
        moment = datetime.fromisoformat(
            f"{year}-{_MONTHS.get(month, month):0>2}-{day:0>2} {hour:02}{minutes or ''}{offset}"
        )
    except ValueError:
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86400
