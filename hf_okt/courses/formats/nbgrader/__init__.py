"""nbgrader courses: submitted notebooks, and a database of their grades."""

from hf_okt.courses.formats.nbgrader.attempts import markers, read

__all__ = ["markers", "read"]
