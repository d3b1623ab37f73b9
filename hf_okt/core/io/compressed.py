"""Single files that were compressed, as `log.csv.gz` was."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable
from typing import Any

from hf_okt.core.errors import UserError

MAX_UNPACKED_BYTES = 2 * 2**30
_OPENERS: dict[str, Callable[[io.BytesIO], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
COMPRESSED_SUFFIXES = tuple(_OPENERS)
_CHUNK_BYTES = 2**24


def unpacked_name(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(COMPRESSED_SUFFIXES) else name


def unpacked(content: bytes, name: str) -> bytes:
    """The content of any other file stays as it is."""
    if not name.lower().endswith(COMPRESSED_SUFFIXES):
        return content
    whole = io.BytesIO()
    try:
        with _OPENERS[name[name.rindex(".") :].lower()](io.BytesIO(content)) as file:
            while chunk := file.read(_CHUNK_BYTES):
                whole.write(chunk)
                if whole.tell() > MAX_UNPACKED_BYTES:
                    raise UserError(f"{name} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB. Export less.")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise UserError(f"{name} cannot be unpacked ({error}). If it is cut off, download or pack it again.") from error
    return whole.getvalue()
