"""A run's ledger: one SQLite file, with one writer and any number of readers."""

from pagergym.runs.ledger.reader import Ledger, TaskResult
from pagergym.runs.ledger.storage import FILE_NAME, FORMAT
from pagergym.runs.ledger.writer import LedgerWriter, refuse_mixing

__all__ = ["FILE_NAME", "FORMAT", "Ledger", "LedgerWriter", "TaskResult", "refuse_mixing"]
