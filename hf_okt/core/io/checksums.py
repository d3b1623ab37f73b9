"""Tell files that are as they were written from files that a disk or a copy has changed."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path


def checksums(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """The SHA-256 of each of these files of `folder`."""
    found = {}
    for name in names:
        with (folder / name).open("rb") as file:
            found[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return found


def are_unchanged(folder: Path, stored: Mapping[str, str]) -> bool:
    try:
        return checksums(folder, stored) == stored
    except OSError:
        return False
