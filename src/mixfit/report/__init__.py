"""One HTML page that explains a fit, and needs no network. Importing this loads matplotlib."""

from .page import Subject, write_report

__all__ = ["Subject", "write_report"]
