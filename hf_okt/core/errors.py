"""The error for mistakes that the user can mend."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice


class UserError(ValueError):
    """Bad input or settings. The message names the file, row or flag, and the remedy.

    The command line prints it without a traceback and exits with status 2.
    """


def listing(names: Iterable[object], most: int = 5) -> str:
    """Quote the first few names for a message."""
    shown = list(islice(names, most + 1))
    return ", ".join(repr(name) for name in shown[:most]) + (", ..." if len(shown) > most else "")


def as_arguments(message: str, names: Iterable[str]) -> str:
    """The message for a caller in Python, who has arguments with these names and no flags."""
    return re.sub(rf"--({'|'.join(names)})\b", r"`\1`", message)


@contextmanager
def speaking_of_arguments(names: Iterable[str]) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(as_arguments(str(error), names)) from error.__cause__
