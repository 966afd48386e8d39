"""A table, split into training and test rows and encoded for a net."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from atomlab.extras import require
from atomlab.files import PathLike
from atomlab.tables.columns import Column
from atomlab.tables.fitting import fit_column, label_kind, read_amounts, read_classes
from atomlab.tables.schema import Label, Schema, check_size, noted_schema
from atomlab.tables.sheets import Cells, Remark, Sheet, Spelling, fold, read_sheet, remark
from molecules import dense, normalize
from organisms import Net, stack
from organisms.descent.data import Data, hold_out
from quarks import Array, derive, locked
from quarks.checks import known, share, whole

LABEL_KINDS = ("classes", "numbers")

_FEWEST_ROWS = 10  # to spare some for a test
_FEWEST_KINDS = 50  # of row: with fewer, repeats are the table's nature, and new rows repeat too
_TOTAL = re.compile(r"(grand )?(totals?|sum):?")


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """`x` is as `net()` takes it. `y` is class indices, or numbers scaled to a spread of 1.

    Save `notes` with a net, and `predict` can do the same to new rows.
    """

    x_train: Array
    y_train: Array
    x_test: Array
    y_test: Array
    schema: Schema
    origin: dict[str, Any]  # the file, and how it was read and split

    @property
    def label(self) -> str:
        return self.schema.label.name

    @property
    def classes(self) -> list[str] | None:
        return self.schema.label.classes

    @property
    def inputs(self) -> list[str]:
        return self.schema.inputs

    @property
    def notes(self) -> dict[str, Any]:
        return {"table": self.origin | self.schema.as_notes()}

    def net(self, hidden: Sequence[int] = (32, 32), *, seed: int = 0) -> Net:
        """A new net for this table. Its first layer scales the inputs."""
        scaler = require("sklearn.preprocessing", "data").StandardScaler().fit(self.x_train)
        # Scaled, the input of a rare category would drown the others.
        flag = ((self.x_train == 0) | (self.x_train == 1)).all(axis=0)
        return stack(
            len(self.inputs),
            normalize(np.where(flag, 0, scaler.mean_), np.where(flag, 1, scaler.scale_)),
            *(dense(size, "tanh") for size in hidden),
            dense(len(self.classes), "softmax") if self.classes else dense(1),
            seed=seed,
        )

    def __repr__(self) -> str:
        target = f"{len(self.classes)} classes" if self.classes else "numbers"
        return (
            f"{self.label}: {target}, from {len(self.inputs)} inputs, with "
            f"{len(self.x_train):,} training rows and {len(self.x_test):,} test rows"
        )


def table(
    source: Any,
    label: str,
    *,
    kind: str | None = None,
    test: float = 0.2,
    seed: int = 0,
    ignore: Sequence[str] = (),
    categories: Sequence[str] = (),
    numbers: Sequence[str] = (),
    missing: Sequence[str] = (),
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    match_case: bool = False,
) -> Table:
    """Read a CSV file or a DataFrame, to predict its column `label` from the others.

    `kind` is "classes" or "numbers", and follows the label unless given. A `test` share of the
    rows is set aside before anything is fitted. `ignore`, `categories` and `numbers` name columns
    to leave out, or to read as such. `missing` adds words that mean an empty cell. `decimal`
    ("point", "comma"), `dates` ("day-first", "month-first") and `encoding` settle what a file
    leaves open. `match_case` keeps categories such as AA and Aa apart. Whatever else is decided
    for you comes as a warning.
    """
    spelling = Spelling(listed(missing), decimal, dates, encoding, bool(match_case))
    sheet = read_sheet(source, [str(label)], spelling)
    path = None if hasattr(source, "to_csv") else str(Path(source).resolve())
    origin: dict[str, Any] = {"path": path, "sha256": sheet.digest, "spelling": asdict(spelling)}
    origin |= {"test": share("test", test), "seed": whole("seed", seed, 0)}
    sheet = _labelled(sheet, str(label))
    labels = sheet.column(str(label))
    kind = label_kind(labels) if kind is None else known("kind", kind, LABEL_KINDS)
    told = {"ignore": ignore, "categories": categories, "numbers": numbers}
    kinds = {sheet.place(name): word for word, names in told.items() for name in listed(names)}
    kinds[sheet.place(labels.name)] = "ignore"
    used = [name for place, name in enumerate(sheet.header) if kinds.get(place) != "ignore"]
    origin["distinct_by"] = sorted(used, key=fold)  # so their order in the file is nothing
    read = [sheet.column(name) for name in origin["distinct_by"]]
    fitted, y, training = _split(labels, kind, _originals(read, len(sheet)), test, seed)

    columns: list[Column] = []
    cells = []
    for own in read:
        if column := fit_column(own, training, kinds.get(sheet.place(own.name))):
            columns.append(column)
            cells.append(own)
    if not columns:
        raise ValueError(
            f"{sheet.name} has no column to predict {labels.name!r} from: any others are ignored, "
            "empty, constant or like IDs. Add some, or name one with --numbers or --categories."
        )
    return _table(Schema(fitted, columns), cells, y, training, origin)


def reopen(notes: Any, path: PathLike | None = None) -> Table:
    """A saved run's table, with the same encoding and test rows. `path` is for a moved file."""
    schema = noted_schema(notes)
    origin = {
        key: notes["table"].get(key) for key in ("path", "sha256", "spelling", "test", "seed")
    }
    path = path or origin["path"]
    if path is None or not Path(path).is_file():
        raise FileNotFoundError(f"This run's table is no longer at hand: {path or 'a DataFrame'}.")
    with warnings.catch_warnings(action="ignore", category=Remark):  # all made the first time
        sheet = read_sheet(path, [schema.label.name], Spelling(**origin["spelling"]))
        if sheet.digest != origin["sha256"]:
            raise ValueError(
                f"{path} has changed, or is not the table that this run learned from, so its "
                "test rows may not be unseen. Bring back the original, or train anew."
            )
        sheet = _labelled(sheet, schema.label.name)
        kind = "classes" if schema.label.classes else "numbers"
        labels = sheet.column(schema.label.name)
        origin["distinct_by"] = notes["table"].get("distinct_by", [])
        originals = _originals(list(map(sheet.column, origin["distinct_by"])), len(sheet))
        _, y, training = _split(labels, kind, originals, origin["test"], origin["seed"])
        cells = [sheet.column(column.name) for column in schema.columns]
        return _table(schema, cells, y, training, origin | {"path": str(Path(path).resolve())})


def listed(words: Sequence[str]) -> list[str]:
    """One word alone is not a list of its letters."""
    return [words] if isinstance(words, str) else [str(word) for word in words]


def _labelled(sheet: Sheet, label: str) -> Sheet:
    """Without the rows that cannot be learned from."""
    keep = sheet.column(label).filled
    if not keep.any():
        raise ValueError(f"Column {label!r} of {sheet.name} is empty. Choose another label.")
    if not keep.all():
        remark(
            f"Left out {(~keep).sum():,} of {len(sheet):,} rows for having no {label!r}, "
            f"the first on line {sheet.lines[keep.argmin()]}."
        )
    place, word = next((place, cell) for place, cell in enumerate(sheet.grid[-1]) if cell.strip())
    if keep[-1] and _TOTAL.fullmatch(fold(word)) and word not in sheet.grid[:-1, place]:
        remark(f"Left out line {sheet.lines[-1]}: it starts with {word!r}, like a row of totals.")
        keep[-1] = False
    return sheet if keep.all() else sheet.only(keep)


def _originals(columns: list[Cells], rows: int) -> Array:
    """For each row, the first with the same cells. With too few kinds of row, itself."""
    factorize, kinds = require("pandas", "data").factorize, np.zeros(rows, np.int64)
    for column in columns:
        if kinds.max() + 1 < rows:
            kinds = factorize(kinds * len(column.texts) + factorize(column.texts)[0][column.codes])[
                0
            ]
    firsts = np.unique(kinds, return_index=True)[1]
    return firsts[kinds] if len(firsts) >= _FEWEST_KINDS else np.arange(rows)


def _split(
    labels: Cells, kind: str, originals: Array, test: float, seed: int
) -> tuple[Label, Array, Array]:
    """The label, every row's target, and which rows are for training: a copy if its original is."""
    distinct, of = np.unique(originals, return_inverse=True)
    if kind == "numbers":
        training = _training_rows(np.zeros_like(distinct), test, seed)[of]
        return *read_amounts(labels, training), training
    label, y = read_classes(labels)
    return label, y, _training_rows(y[distinct], test, seed)[of]


def _training_rows(groups: Array, test: float, seed: int) -> Array:
    """Each group gives its share to the test, and keeps a row to learn from."""
    rows = np.arange(len(groups))
    if not test:
        return np.ones(len(rows), bool)
    if len(rows) < _FEWEST_ROWS or groups.max() + 1 == len(rows):
        raise ValueError(
            f"{len(rows)} labelled rows are too few to spare some for a test: it takes "
            f"{_FEWEST_ROWS}, and a class that repeats. Add rows, or do without: --test 0."
        )
    check_size(len(rows), groups.max() + 1)
    data = Data(rows, groups[:, None] == np.arange(groups.max() + 1), rows)
    return np.isin(rows, hold_out(data, test, derive(seed, "test rows"))[0].x)


def _table(
    schema: Schema, cells: list[Cells], y: Array, training: Array, origin: dict[str, Any]
) -> Table:
    x = schema.encode(cells)
    parts = [locked(array[rows]) for rows in (training, ~training) for array in (x, y)]
    return Table(parts[0], parts[1], parts[2], parts[3], schema, origin)
