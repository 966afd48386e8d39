"""A CSV file as named columns of text, each cell with the line that it came from."""

import csv
import io
import logging
import os
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from atomlab.extras import require
from quarks import Array
from quarks.checks import known

MAX_BYTES = 250_000_000
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "?")
DECIMALS, DATE_ORDERS = ("point", "comma"), ("day-first", "month-first")

_SEPARATORS = "\t;|,"  # a tie goes to the earlier, since commas also turn up inside cells
_ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "cp1252")
_HEAD = 100  # rows in which to look for the header

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # our own error says it better

Row = tuple[int, list[str]]  # a line's number and its cells


class Remark(UserWarning):
    """Something that was decided about a table, and that its owner should know."""


def remark(text: str) -> None:
    warnings.warn(text, Remark, stacklevel=2)


def fold(text: str) -> str:
    """What two spellings of one name have in common."""
    return unicodedata.normalize("NFKC", " ".join(text.split())).casefold()


@dataclass(frozen=True)
class Spelling:
    """What the user says about a file, where the file cannot."""

    missing: Sequence[str] = ()
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    match_case: bool = False

    def __post_init__(self) -> None:
        known("decimal mark", self.decimal or DECIMALS[0], DECIMALS)
        known("order of dates", self.dates or DATE_ORDERS[0], DATE_ORDERS)


@dataclass(frozen=True, eq=False)
class Cells:
    """One column. Row i holds `texts[codes[i]]`, so each distinct text is worked on once."""

    name: str
    texts: Array  # a missing cell's is ""
    codes: Array
    sheet: "Sheet"
    readings: dict[Any, Any] = field(default_factory=dict)

    @property
    def filled(self) -> Array:
        return np.asarray((self.texts != "")[self.codes])

    def key(self, text: str) -> str:
        """Spaces, a full stop and (unless asked) case make no new category, nor does 1.0 for 1."""
        text = " ".join(text.split()) if self.sheet.spelling.match_case else fold(text)
        return re.sub(r"^(-?\d+)[.,]0$", r"\1", text).removesuffix(".")

    def first(self, rows: Array) -> str:
        """Where the first of these rows is and what it holds, for a message."""
        row = rows.argmax()
        place = f"{self.sheet.name}, line {self.sheet.lines[row]}"
        return f"{place}: {self.texts[self.codes[row]][:60]!r} in column {self.name!r}"


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str
    header: list[str]
    grid: Array
    lines: Array
    separator: str
    spelling: Spelling
    digest: str

    def __len__(self) -> int:
        return len(self.lines)

    def only(self, rows: Array) -> "Sheet":
        return replace(self, grid=self.grid[rows], lines=self.lines[rows])

    def place(self, name: str) -> int:
        """Of the column with this name, whatever its case and spaces."""
        names = [fold(own) for own in self.header]
        if names.count(fold(name)) > 1:
            raise ValueError(f"{self.name} has more than one column called {name!r}. Rename one.")
        if fold(name) not in names:
            near = get_close_matches(fold(name), names, 1, 0.5)
            hint = f" Did you mean {self.header[names.index(near[0])]!r}?" if near else ""
            raise ValueError(
                f"{self.name} has no column {name!r}.{hint} Its columns: {some(self.header, 12)}."
            )
        return names.index(fold(name))

    def column(self, name: str) -> Cells:
        return self.at(self.place(name))

    def at(self, place: int) -> Cells:
        codes, distinct = require("pandas", "data").factorize(self.grid[:, place])
        missing = {*MISSING, *map(fold, self.spelling.missing)}
        texts = ["" if text.casefold() in missing else text for text in map(str.strip, distinct)]
        return Cells(self.header[place], np.array(texts, object), codes, self)


def some(texts: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(repr(text[:60]) for text in texts[:most]) + rest


def read_sheet(source: Any, wanted: Collection[str], spelling: Spelling) -> Sheet:
    """A file or a DataFrame. The `wanted` column names show which line is the header."""
    name, raw = _contents(source)
    utf8 = _as_utf8(name, raw, spelling.encoding)
    separator, (top, header) = _layout(name, utf8, {fold(own) for own in wanted})
    while not header[-1].strip():
        header.pop()
    width, cells, lines = len(header), [], []
    for line, row in _rows(name, utf8, separator, strict=True, after=top):
        if len(row) != width and (len(row) < width or "".join(row[width:]).strip()):
            raise ValueError(
                f"{name}, line {line}: expected {width} cells, as in the header on line {top}, but "
                f"found {len(row)}, starting with {row[0][:60]!r}. Complete or delete the line, "
                f"and put quotes round any cell that holds {separator!r}."
            )
        cells += row[:width]
        lines.append(line)
    if not lines:
        raise ValueError(f"{name} has a header but no rows. Add the data below it.")
    if (title := next(_rows(name, utf8, separator)))[0] < top:
        remark(f"Skipped what is above the header on line {top}, starting {title[1][0][:60]!r}.")
    header = [" ".join(own.split()) or f"unnamed {n}" for n, own in enumerate(header, 1)]
    grid = np.array(cells, object).reshape(-1, width)
    return Sheet(name, header, grid, np.array(lines), separator, spelling, sha256(raw).hexdigest())


def _contents(source: Any) -> tuple[str, bytes]:
    if hasattr(source, "to_csv"):
        name, raw = "The DataFrame", source.to_csv(index=False).encode()
    elif not isinstance(source, str | os.PathLike):
        raise TypeError(f"A table is a file's path or a DataFrame, not a {type(source).__name__}.")
    elif Path(source).is_dir() or not Path(source).exists():
        raise FileNotFoundError(f"There is no file at {source}.")
    else:
        with open(source, "rb") as file:
            name, raw = str(source), file.read(MAX_BYTES + 1)
    if len(raw) > MAX_BYTES:
        raise ValueError(
            f"{name} is past the size limit of {MAX_BYTES / 1e6:g} MB. Use fewer rows or columns."
        )
    return name, raw


def _as_utf8(name: str, raw: bytes, encoding: str | None) -> bytes:
    told = [encoding.lower()] if encoding else []
    decode = require("bs4.dammit", "data").UnicodeDammit  # the first that fits, and no guessing
    decoded = decode(raw, told, user_encodings=["utf-8", "cp1252"])
    text, found = str(decoded.unicode_markup), decoded.original_encoding
    binary = decoded.contains_replacement_characters or "\0\0" in text[:100]
    if text and (binary or found not in (told or _ENCODINGS)):
        raise ValueError(
            f"{name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Save it as "
            "CSV in UTF-8, or name its encoding, as in --encoding cp1251."
        )
    if found == "cp1252" and not told:
        remark(f"Read {name} as Windows-1252. If it is in another code page, say --encoding.")
    return text.encode()


def _rows(
    name: str, utf8: bytes, separator: str, *, strict: bool = False, after: int = 0
) -> Iterator[Row]:
    """The rows that hold anything."""
    stream = io.TextIOWrapper(io.BytesIO(utf8), "utf-8-sig")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            if line > after and "".join(row).strip():
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{name}, line {line} is not CSV ({error}). Look for a quote that is not closed."
        ) from None


def _layout(name: str, utf8: bytes, wanted: set[str]) -> tuple[str, Row]:
    """The separator and header that show most of the wanted names, and then fit most rows."""

    def hits(row: list[str]) -> int:
        return len(wanted.intersection(map(fold, row)))

    def filled(row: list[str]) -> int:
        return sum(bool(cell.strip()) for cell in row)

    layouts = []
    for separator in _SEPARATORS:
        head = list(islice(_rows(name, utf8, separator), _HEAD))
        if not head:
            raise ValueError(f"{name} is empty. It needs a line of column names, and then rows.")
        widest = max(filled(row) for _, row in head)
        top, header = max(head, key=lambda row: (hits(row[1]), 2 * filled(row[1]) > widest))
        fitting = sum(len(row) == len(header) for _, row in head) / len(head)
        merit = hits(header), len(header) > 1 and fitting > 0.5, fitting
        layouts.append((merit, separator, (top, header)))
    return max(layouts, key=lambda layout: layout[0])[1:]
