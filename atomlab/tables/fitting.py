"""Decide what each column is. `rows` marks the training rows: no others have a say."""

import re
from collections import Counter, defaultdict

import numpy as np

from atomlab.tables.columns import Categories, Column, Dates, Numbers, dates_in
from atomlab.tables.dates import read_dates
from atomlab.tables.numerals import PLAIN, numbers_in, read_numbers, usual_unit
from atomlab.tables.schema import Label
from atomlab.tables.sheets import Cells, fold, remark, some
from quarks import Array

MAX_CATEGORIES, MAX_CLASSES = 100, 1000

_FEW = 10  # whole numbers that are taken for classes
_MANY = 20  # distinct values, from which a column can look like an ID
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key)$|^id[\W_]|^unnamed)|[a-z]I[dD]$")
_DATE_NAME = re.compile(r"(^|[\W_])date($|[\W_])", re.IGNORECASE)


def fit_column(cells: Cells, rows: Array, kind: str | None) -> Column | None:
    """None for a column that is left out. A `kind` is the user's word, and overrides all."""
    name, filled = cells.name, rows & cells.filled
    if not filled.any():
        return _leave_out(name, "it is empty")
    fix = f", or read the column as text with --categories {name!r}"
    if kind == "numbers" or (kind is None and _mostly(read_numbers(cells)[0], filled)):
        return _numbers(cells, rows, fix, forced=kind is not None)
    if kind is None and _mostly(read_dates(cells), filled):
        days = dates_in(cells, fix)
        known = days[filled]
        # Less than one turn of a cycle says nothing about the next.
        turns = {"year": np.ptp(known) > 360, "week": np.ptp(known) > 6, "day": (known % 1).any()}
        return Dates(name, *_gaps(days[rows]), [cycle for cycle in turns if turns[cycle]])
    return _categories(cells, rows, forced=kind is not None)


def label_kind(cells: Cells) -> str:
    """Text is classes, and so are two values, or a few whole numbers that repeat."""
    values = read_numbers(cells)[0]
    if len(set(map(cells.key, cells.texts[: 10 * _FEW]))) <= 2:
        return "classes"
    if not _mostly(values, cells.filled):
        return "classes"
    distinct = np.unique(_label_numbers(cells))
    few = len(distinct) <= min(_FEW, len(values) / 2) and not (distinct % 1).any()
    return "classes" if few else "numbers"


def read_classes(cells: Cells) -> tuple[Label, Array]:
    """The label, and each row's class index."""
    classes = _in_order(list(_spellings(cells, cells.filled)))
    if len(classes) == 1:
        raise ValueError(
            f"Column {cells.name!r} has a single class, {classes[0]!r}, and a net needs two or "
            "more to tell apart. Add rows of another, or choose another label."
            + " If upper and lower case differ, say --match-case."
            * (len(cells.texts) > 1)
        )
    if len(classes) > min(MAX_CLASSES, max(_MANY, len(cells.codes) / 2)):
        raise ValueError(
            f"Column {cells.name!r} has {len(classes):,} classes in {len(cells.codes):,} rows "
            f"({some(classes, 3)}), but the limit is {MAX_CLASSES:,}, with two rows to a class on "
            "average. Merge some, or choose another label."
        )
    places = {cells.key(text): place for place, text in enumerate(classes)}
    indices = np.array([places[cells.key(text)] for text in cells.texts])
    return Label(cells.name, classes), indices[cells.codes]


def read_amounts(cells: Cells, rows: Array) -> tuple[Label, Array]:
    """The label, and each row's number, scaled to mean 0 and spread 1."""
    values = _label_numbers(cells)
    if not np.ptp(values[rows]):
        raise ValueError(
            f"Column {cells.name!r} is {values[rows][0]:g} in every training row, so there is "
            "nothing to learn. Add other rows, or choose another label."
        )
    mean, spread = float(values[rows].mean()), float(values[rows].std())
    return Label(cells.name, None, mean, spread), (values - mean) / spread


def _label_numbers(cells: Cells) -> Array:
    fix = ", or read the column as text with --kind classes"
    return numbers_in(cells, usual_unit(cells, cells.filled), fix)


def _mostly(values: Array, filled: Array) -> bool:
    return bool(np.isnan(values[filled]).mean() <= 0.5)


def _gaps(values: Array) -> tuple[float, bool]:
    return float(np.nanmedian(values)), bool(np.isnan(values).any())


def _leave_out(name: str, why: str) -> Column | None:
    remark(f"Left out column {name!r}: {why}.")
    return None


def _numbers(cells: Cells, rows: Array, fix: str, *, forced: bool) -> Column | None:
    name, unit = cells.name, usual_unit(cells, rows)
    values = numbers_in(cells, unit, fix)[rows]
    if np.ptp(values) == 0:
        return _leave_out(name, "it never varies")
    if not forced and _numbers_the_rows(name, values):
        return _leave_out(name, f"it looks like an ID. To use it, say --numbers {name!r}")
    if not forced and _DATE_NAME.search(name):
        remark(f"Column {name!r} is read as numbers. For weekdays and seasons, write 2024-01-31.")
    return Numbers(name, *_gaps(values), unit)


def _numbers_the_rows(name: str, values: Array) -> bool:
    """In a sorted file, such a column gives the label away, and it says nothing of new rows."""
    if np.isnan(values).any() or (values % 1).any() or len(np.unique(values)) < len(values):
        return False
    counts_up = len(values) >= _MANY and np.median(np.diff(values)) == 1
    return bool(counts_up or _ID_NAME.search(name))


def _categories(cells: Cells, rows: Array, *, forced: bool) -> Column | None:
    name, filled = cells.name, rows & cells.filled
    counts = _spellings(cells, rows)
    if len(counts) == 1:
        return _leave_out(name, "it never varies")
    if not forced and (len(counts) > max(_MANY, filled.sum() / 2) or len(counts) == rows.sum() > 5):
        why = f"with {len(counts):,} different values it looks like an ID or free text"
        return _leave_out(name, f"{why}. To use it, say --categories {name!r}")
    if not forced and (numeric := filled & ~np.isnan(read_numbers(cells)[0])).any():
        remark(
            f"{cells.first(filled & ~numeric)} is not a number, nor are most of its cells, so "
            f"the column is read as categories. If that is wrong, say --numbers {name!r}."
        )
    if len(counts) > MAX_CATEGORIES:
        remark(
            f"Column {name!r} has {len(counts):,} categories. The {MAX_CATEGORIES} commonest count."
        )
    return Categories(name, _in_order([text for text, _ in counts.most_common(MAX_CATEGORIES)]))


def _spellings(cells: Cells, rows: Array) -> Counter[str]:
    """How many of these rows each category has, under its commonest spelling."""
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    counts = np.bincount(cells.codes[rows], minlength=len(cells.texts))
    for text, count in zip(cells.texts[counts > 0], counts[counts > 0].tolist(), strict=True):
        groups[cells.key(text)][text] += count
    if mixed := next((group for group in groups.values() if len(group) > 1), None):
        hint = " If case matters, say --match-case." * (not cells.sheet.spelling.match_case)
        remark(f"In column {cells.name!r}, spellings such as {some([*mixed])} count as one.{hint}")
    return Counter({group.most_common(1)[0][0]: group.total() for group in groups.values()})


def _in_order(texts: list[str]) -> list[str]:
    return sorted(texts, key=float if all(map(PLAIN.fullmatch, texts)) else fold)
