"""Write results so that no half-written file ever stands under a final name."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hf_okt.core.errors import UserError


def check_output(path: str | Path, suffixes: tuple[str, ...], flag: str = "--output") -> Path:
    """Refuse, before any long work, an output file that could not be written."""
    path = Path(path)
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise UserError(f"{flag} {path}: name a file that ends in {' or '.join(suffixes)}.")
    check_writable(path.parent, flag)
    return path


def check_writable(folder: Path, flag: str) -> None:
    existing = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UserError(f"{flag}: {existing} is not a folder that you can write to. Choose another place.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` once the block has ended without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")
