"""A folder or an archive, read through one interface. Archives are never unpacked onto the disk."""

import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from hf_okt.core.errors import UserError

MAX_FILES = 3_000_000
MAX_ARCHIVE_BYTES = 4 * 2**30
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ARCHIVE_SUFFIXES)


def decode(content: bytes, encoding: str, name: str) -> str:
    try:
        return content.decode(encoding)
    except UnicodeError as error:
        raise UserError(
            f"{name} is not {encoding} text ({error}). Set --encoding to its encoding, such as cp1252 or utf-16."
        ) from error


class Files(Mapping[str, bytes]):
    """The regular files of a folder or an archive, by relative POSIX path, in sorted order.

    Hidden files and what macOS adds to a zip are not listed.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._contents: dict[str, Path | bytes] = {}
        self._unpacked_bytes = 0
        try:
            if path.is_dir():
                self._list_folder()
            elif path.suffix.lower() == ".zip":
                self._read_zip()
            else:
                self._read_tar()
        except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise UserError(f"{path} cannot be read ({error}). If it is cut off, download or pack it again.") from error
        self._contents = dict(sorted(self._contents.items()))

    def __getitem__(self, name: str) -> bytes:
        content = self._contents[name]
        return content.read_bytes() if isinstance(content, Path) else content

    def __iter__(self) -> Iterator[str]:
        return iter(self._contents)

    def __len__(self) -> int:
        return len(self._contents)

    def __contains__(self, name: object) -> bool:
        return name in self._contents

    def source(self, name: str) -> Path | tuple[str, bytes]:
        """A file as `read_table` takes it."""
        content = self._contents[name]
        return content if isinstance(content, Path) else (f"{self.path}: {name}", content)

    def text(self, name: str, encoding: str) -> str:
        if name not in self:
            raise UserError(f"{self.path}: {name} is missing. Restore it from the original data set.")
        return decode(self[name], encoding, f"{self.path}: {name}")

    def _list_folder(self) -> None:
        for file in self.path.rglob("*"):
            name = file.relative_to(self.path).as_posix()
            if file.is_file() and self._admit(name, 0):
                self._contents[name] = file

    def _read_zip(self) -> None:
        with zipfile.ZipFile(self.path) as archive:
            for member in archive.infolist():
                if not member.is_dir() and self._admit(member.filename, member.file_size):
                    self._contents[PurePosixPath(member.filename).as_posix()] = archive.read(member)

    def _read_tar(self) -> None:
        with tarfile.open(self.path) as archive:
            for member in archive:
                if member.isfile() and self._admit(member.name, member.size) and (file := archive.extractfile(member)):
                    self._contents[PurePosixPath(member.name).as_posix()] = file.read()

    def _admit(self, name: str, size: int) -> bool:
        """Say whether to list a file, refusing one that is outside the folder or past the limits."""
        parts = PurePosixPath(name).parts
        if name.startswith("/") or ".." in parts:
            raise UserError(f"{self.path}: {name!r} points outside the archive. Pack it again with relative paths.")
        self._unpacked_bytes += size
        if self._unpacked_bytes > MAX_ARCHIVE_BYTES:
            raise UserError(
                f"{self.path} unpacks to over {MAX_ARCHIVE_BYTES >> 30} GiB. Unpack it and give the folder."
            )
        if len(self._contents) >= MAX_FILES:
            raise UserError(f"{self.path} holds over {MAX_FILES:,} files. Give the folder of one course.")
        return not any(part.startswith(".") or part == "__MACOSX" for part in parts)
