"""`hf-okt report`: predicted against given scores, and the largest disagreements, on one HTML page."""

from hf_okt.grading.report.page import main

__all__ = ["main"]
