"""How a column of numbers, dates or categories becomes inputs. Each is plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from atomlab.tables.dates import read_dates
from atomlab.tables.numerals import numbers_in, refuse_strays
from atomlab.tables.sheets import Cells, remark, some
from quarks import Array

CYCLES = {"year": 365.2425, "week": 7.0, "day": 1.0}  # in days


@dataclass(frozen=True)
class Numbers:
    kind: ClassVar[str] = "numbers"

    name: str
    fill: float  # for a missing cell
    gaps: bool  # whether a last input says that the cell was missing
    unit: str

    def inputs(self) -> list[str]:
        return [f"{self.name} ({self.fill:.10g} if missing)", *_gap_input(self)]

    def encode(self, cells: Cells) -> Array:
        return np.column_stack(_filled_in(self, numbers_in(cells, self.unit)))


@dataclass(frozen=True)
class Dates:
    """The time itself, for trends, and its place on the circle of each cycle."""

    kind: ClassVar[str] = "dates"

    name: str
    fill: float
    gaps: bool
    cycles: Sequence[str]

    def inputs(self) -> list[str]:
        waves = [
            f"{self.name}: {wave}(2 pi days / {CYCLES[cycle]:.10g})"
            for cycle in self.cycles
            for wave in ("sin", "cos")
        ]
        days = f"{self.name}: days since 1970 ({self.fill:.10g} if missing)"
        return [days, *waves, *_gap_input(self)]

    def encode(self, cells: Cells) -> Array:
        days, *gap = _filled_in(self, dates_in(cells))
        angles = [2 * np.pi * (days / CYCLES[cycle] % 1) for cycle in self.cycles]
        return np.column_stack([days, *(f(a) for a in angles for f in (np.sin, np.cos)), *gap])


@dataclass(frozen=True)
class Categories:
    """One input for each. A missing cell is the category "", and any other sets none."""

    kind: ClassVar[str] = "categories"

    name: str
    categories: Sequence[str]

    def inputs(self) -> list[str]:
        return [f"{self.name}={c}" if c else f"{self.name} is missing" for c in self.categories]

    def encode(self, cells: Cells) -> Array:
        places = {cells.key(text): place for place, text in enumerate(self.categories)}
        found = np.array([places.get(cells.key(text), -1) for text in cells.texts])
        unseen = found < 0
        if (rows := unseen[cells.codes]).any():
            remark(
                f"Column {self.name!r} has unseen or rare categories in {rows.sum():,} of its "
                f"rows, from line {cells.sheet.lines[rows.argmax()]}: "
                f"{some(list(cells.texts[unseen]))}. They count as none of those it learns from."
            )
        return np.asarray(found[cells.codes, None] == np.arange(len(self.categories)))


Column = Numbers | Dates | Categories
KINDS = {column.kind: column for column in (Numbers, Dates, Categories)}


def dates_in(cells: Cells, fix: str = "") -> Array:
    days = read_dates(cells)
    refuse_strays(cells, np.isnan(days), "a date such as 2024-01-31", fix)
    return days


def _gap_input(column: Numbers | Dates) -> list[str]:
    return [f"{column.name} is missing"] * column.gaps


def _filled_in(column: Numbers | Dates, values: Array) -> list[Array]:
    missing = np.isnan(values)
    if missing.all():
        remark(f"Column {column.name!r} is empty, so every row gets its median from training.")
    return [np.where(missing, column.fill, values), *[missing] * column.gaps]
