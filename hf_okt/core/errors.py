"""The error for mistakes that the user can mend."""

from collections.abc import Iterable
from itertools import islice


class UserError(ValueError):
    """Bad input or settings. The message names the file, row or flag, and the remedy.

    The command line prints it without a traceback and exits with status 2.
    """


def listing(names: Iterable[object], most: int = 5) -> str:
    """Quote the first few names for a message."""
    shown = list(islice(names, most + 1))
    return ", ".join(repr(name) for name in shown[:most]) + (", ..." if len(shown) > most else "")
