"""Your own table: from a CSV file to the rows that a net learns from, and back to your labels."""

from atomlab.tables.dataset import Table, reopen, table
from atomlab.tables.predictions import for_export, predict

__all__ = ["Table", "for_export", "predict", "reopen", "table"]
