"""All that was fitted on a table: enough to turn new rows into inputs, and outputs into labels."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from atomlab.tables.columns import KINDS, Column
from atomlab.tables.sheets import Cells
from quarks import Array

MAX_VALUES = 100_000_000  # rows times the net's inputs and outputs


@dataclass(frozen=True)
class Label:
    """For numbers, `classes` is None and the net learns (label - mean) / spread."""

    name: str
    classes: list[str] | None
    mean: float = 0.0
    spread: float = 1.0

    @property
    def outputs(self) -> list[str]:
        return self.classes or [self.name]


@dataclass(frozen=True)
class Schema:
    label: Label
    columns: list[Column]

    @property
    def inputs(self) -> list[str]:
        return [name for column in self.columns for name in column.inputs()]

    def encode(self, cells: list[Cells]) -> Array:
        """The inputs, (N, inputs), from the cells of each column."""
        check_size(len(cells[0].codes), len(self.inputs) + len(self.label.outputs))
        blocks = [column.encode(own) for column, own in zip(self.columns, cells, strict=True)]
        return np.hstack(blocks, dtype=np.float64)

    def as_notes(self) -> dict[str, Any]:
        columns = [{"kind": column.kind} | asdict(column) for column in self.columns]
        return {"label": asdict(self.label), "columns": columns}


def noted_schema(notes: Any) -> Schema:
    if not isinstance(notes, Mapping) or "table" not in notes:
        raise ValueError(
            "This net's notes describe no table. Use one from `atomlab train`, or save yours "
            "with notes=data.notes, where data is what atomlab.table returned."
        )
    try:
        columns = [dict(column) for column in notes["table"]["columns"]]
        kinds: list[Any] = [KINDS[column.pop("kind")] for column in columns]
        fitted = [kind(**column) for kind, column in zip(kinds, columns, strict=True)]
        return Schema(Label(**notes["table"]["label"]), fitted)
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"This net's notes on its table are damaged ({error!r}).") from None


def check_size(rows: int, width: int) -> None:
    if rows * width > MAX_VALUES:
        raise ValueError(
            f"{rows:,} rows of {width:,} inputs and outputs are past the size limit of "
            f"{MAX_VALUES:,} values. Use fewer rows, or fewer columns and categories."
        )
