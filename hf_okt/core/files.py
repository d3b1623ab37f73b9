"""A folder or an archive, read through one interface. Archives are never unpacked onto the disk."""

import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from hf_okt.core.errors import UserError

MAX_FILES = 3_000_000
MAX_ARCHIVE_BYTES = 4 * 2**30
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
# KeyError is for a hard link to nothing, and RuntimeError for an encrypted zip.
_UNREADABLE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    KeyError,
    RuntimeError,
)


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

    Hidden files, symbolic links in a tar file and what macOS adds to a zip are not listed.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._contents: dict[str, Path | bytes] = {}
        self._unpacked_bytes = 0
        self._count = 0
        try:
            if path.is_dir():
                self._list_folder()
            elif path.suffix.lower() == ".zip":
                self._read_zip()
            else:
                self._read_tar()
        except _UNREADABLE as error:
            raise UserError(f"{path} cannot be read ({error}). If it is cut off, download or pack it again.") from error
        self._contents = dict(sorted(self._contents.items()))

    def __getitem__(self, name: str) -> bytes:
        content = self._contents[name]
        try:
            return content.read_bytes() if isinstance(content, Path) else content
        except OSError as error:
            raise UserError(f"{self.path}: {name} cannot be read ({error.strerror}). Check that it opens.") from error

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
        seen = set()
        for folder, subfolders, names in os.walk(self.path, onerror=_raise, followlinks=True):
            seen.add(Path(folder).resolve())  # A link may lead back to where we have been.
            subfolders[:] = [n for n in subfolders if not _is_hidden(n) and Path(folder, n).resolve() not in seen]
            for file in (Path(folder, name) for name in names):
                if file.is_file() and (name := self._admit(file.relative_to(self.path).as_posix(), 0)):
                    self._contents[name] = file

    def _read_zip(self) -> None:
        with zipfile.ZipFile(self.path) as archive:
            # Some Windows programs write backslashes. All members are admitted before any is unpacked.
            members = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
            admitted = {
                self._admit(name, member.file_size): member
                for name, member in members.items()
                if not name.endswith("/")
            }
            self._contents = {name: archive.read(member) for name, member in admitted.items() if name}

    def _read_tar(self) -> None:
        with tarfile.open(self.path) as archive:
            for member in archive:
                name = self._admit(member.name, member.size) if member.isfile() or member.islnk() else None
                if name and member.islnk():
                    self._contents[name] = self._contents[PurePosixPath(member.linkname).as_posix()]
                elif name and (file := archive.extractfile(member)):
                    self._contents[name] = file.read()
            # tarfile takes a cut between two members for the end. Reading on also verifies a gzip checksum.
            if not archive.fileobj.read(2**20).startswith(bytes(tarfile.BLOCKSIZE)):
                raise EOFError("its end marker is missing")

    def _admit(self, name: str, size: int) -> str | None:
        """The name to list a file under, if any. Refuses one that is outside the folder or past the limits."""
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts:
            raise UserError(f"{self.path}: {name!r} points outside the archive. Pack it again with relative paths.")
        self._unpacked_bytes += size
        self._count += 1
        if self._unpacked_bytes > MAX_ARCHIVE_BYTES:
            raise UserError(
                f"{self.path} unpacks to over {MAX_ARCHIVE_BYTES >> 30} GiB. Unpack it and give the folder."
            )
        if self._count > MAX_FILES:
            raise UserError(f"{self.path} holds over {MAX_FILES:,} files. Give the folder of one course.")
        return None if any(map(_is_hidden, path.parts)) else path.as_posix()


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _raise(error: OSError) -> None:
    raise error
