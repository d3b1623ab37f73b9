"""`hf-okt report`: each student's mastery over time, on one HTML page."""

from hf_okt.kt.report.page import main

__all__ = ["main"]
