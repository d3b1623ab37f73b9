"""`hf-okt report`: documents with their clusters in colour, on one HTML page."""

from hf_okt.coref.report.page import main

__all__ = ["main"]
