"""Numbers as people write them: 1,234.5 and 1.234,5, (12), $3 and 40 mm."""

import math
import re
from collections import Counter
from itertools import islice

import numpy as np

from atomlab.tables.sheets import DECIMALS, Cells
from quarks import Array

PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")

_LARGEST = 1e100  # beyond this, a variance overflows
_VOTERS = 10_000
_TYPOGRAPHY = str.maketrans("\u2212\uff0d\uff0e\uff0c\xa0\u202f\u2009\u2019", "--.,   '")
_MARKS = {"point": (".", ","), "comma": (",", ".")}
_PATTERNS = {
    decimal: re.compile(
        rf"""(?P<bracket>\()? (?P<sign>[-+]?) (?P<currency>[$€£¥₹]?) [ ]? (?P<inner>-?)
        (?=[{mark}]?\d) (?P<whole>[1-9]\d{{0,2}} (,\d\d)* ([{group} ']\d{{3}})+ | \d*)
        ([{mark}] (?P<part>\d*))? (?P<power>[eE][-+]?\d+)? (?P<after>-?)
        [ ]? (?!(st|nd|rd|th)$) (?P<unit>([%°$€£¥₹]|[^\W\d]) [^\d\s()]*)? (?(bracket)\))""",
        re.VERBOSE,
    )
    for decimal, (mark, group) in _MARKS.items()
}


def read_numbers(cells: Cells) -> tuple[Array, Array]:
    """Each row's number, or NaN where it has none, and the unit written beside it."""
    if "numbers" not in cells.readings:
        decimal = cells.sheet.spelling.decimal or _decimal(cells)
        found = np.fromiter(
            (_number(text, decimal) for text in cells.texts), [("value", float), ("unit", object)]
        )[cells.codes]
        values = np.where(np.abs(found["value"]) < _LARGEST, found["value"], np.nan)
        cells.readings["numbers"] = values, found["unit"]
    values, units = cells.readings["numbers"]
    return values, units


def usual_unit(cells: Cells, rows: Array) -> str:
    values, units = read_numbers(cells)
    counts = Counter(units[rows & ~np.isnan(values)])
    return str(max(counts, key=counts.__getitem__, default=""))


def numbers_in(cells: Cells, unit: str, fix: str = "") -> Array:
    """The column's numbers, with NaN for missing cells. Anything else in it is an error."""
    values, units = read_numbers(cells)
    if unit != "%" and (units == "").all():  # a bare 0.5 may mean 0.5% or 50%
        unit = ""
    wanted = f"a number in {unit}" if unit else "a plain number"
    refuse_strays(cells, np.isnan(values) | (units != unit), wanted, fix)
    return values


def refuse_strays(cells: Cells, unread: Array, wanted: str, fix: str) -> None:
    if (strays := unread & cells.filled).any():
        others = f" (nor are {strays.sum() - 1:,} more cells)" if strays.sum() > 1 else ""
        raise ValueError(
            f"{cells.first(strays)} is not {wanted}{others}. "
            f"Correct it, or count it as an empty cell with --missing WORD{fix}."
        )


def _number(text: str, decimal: str) -> tuple[float, str]:
    if decimal == "point" and PLAIN.fullmatch(text):
        return float(text), ""
    match = _PATTERNS[decimal].fullmatch(text.translate(_TYPOGRAPHY))
    if match is None:
        return math.nan, ""
    whole = re.sub(r"\D", "", match["whole"])
    value = float(f"{whole}.{match['part'] or 0}{match['power'] or ''}")
    negative = match["bracket"] or "-" in match.group("sign", "inner", "after")
    return -value if negative else value, match["currency"] + (match["unit"] or "")


def _vote(text: str) -> str | None:
    """The one decimal mark that makes this a number, or "either"."""
    possible = [decimal for decimal in DECIMALS if not math.isnan(_number(text, decimal)[0])]
    return "either" if len(possible) == 2 else next(iter(possible), None)


def _votes(cells: Cells) -> dict[str, str | None]:
    marked = (text for text in cells.texts if re.search(r"[.,]\d", text))
    return {text: _vote(text) for text in islice(marked, _VOTERS)}


def _winner(votes: dict[str, str | None]) -> str | None:
    counts = Counter(vote for vote in votes.values() if vote in DECIMALS)
    return max(counts, key=counts.__getitem__, default=None)


def _decimal(cells: Cells) -> str:
    """The column's own cells decide, and then the other columns. 1.234 alone cannot."""
    votes, sheet = _votes(cells), cells.sheet
    unsure = next((text for text, vote in votes.items() if vote == "either"), None)
    if (own := _winner(votes)) or unsure is None:
        return own or "point"
    others = {_winner(_votes(sheet.at(place))) for place in range(len(sheet.header))}
    marks = [mark for mark in others if mark]
    if len(marks) == 1:
        return marks[0]
    if not marks and sheet.separator == "," and "." in unsure:
        return "point"  # who writes decimal commas does not separate cells with commas
    raise ValueError(
        f"{cells.first((cells.texts == unsure)[cells.codes])} may have decimals or thousands. "
        "Name the file's decimal mark: --decimal point or --decimal comma."
    )
