"""ProgSnap2 data sets: a table of events, and the code states that they point to."""

from hf_okt.courses.formats.progsnap2.data_sets import is_main_table, markers, read

__all__ = ["is_main_table", "markers", "read"]
