"""What the commands show: our own messages, and no library's noise."""

import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hf_okt.core.errors import UserError


@contextmanager
def command_line() -> Iterator[None]:
    """Log to standard error, and end a user's mistake with one message and status 2."""
    os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger, handler = logging.getLogger("hf_okt"), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    logger.propagate = False
    try:
        yield
    except (UserError, OSError) as error:
        print(f"hf-okt: error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    finally:
        logger.removeHandler(handler)
        logger.propagate = True
