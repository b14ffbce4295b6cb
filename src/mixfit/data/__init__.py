"""Arrays, data frames and files, turned into checked rows of numbers."""

from .array_table import ArrayTable, Overlay
from .rows import UNKNOWN, Rows, number_rows, standardised
from .summary import DataSummary
from .table import Column, Table
