"""A folder or an archive, read through one interface. Archives are never unpacked onto the disk."""

import io
import lzma
import os
import tarfile
import zipfile
import zlib
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from hf_okt.core.errors import UserError
from hf_okt.core.io.databases import DATABASE_SUFFIXES, MAX_DATABASE_BYTES, is_database, tables_of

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


def is_archive(path: Path | str) -> bool:
    return str(path).lower().endswith(ARCHIVE_SUFFIXES)


def holds_files(path: Path) -> bool:
    """Whether `Files` is the way to read it."""
    return path.is_dir() or is_archive(path) or is_database(path)


def archive_stem(name: str) -> str:
    suffixes = (*ARCHIVE_SUFFIXES, *DATABASE_SUFFIXES)
    return next((name[: -len(suffix)] for suffix in suffixes if name.lower().endswith(suffix)), name)


def leads_outside(name: str) -> bool:
    """Whether a path, read as POSIX or as Windows would, may end outside the folder that it starts from."""
    path = PureWindowsPath(name)
    return bool(path.root) or ".." in path.parts


def decode(content: bytes, encoding: str, name: str) -> str:
    """A course's files come from many machines, so `encoding` is for those among them that are not UTF-8."""
    with suppress(UnicodeError):
        if b"\0" not in content:  # UTF-16 of plain letters is valid UTF-8 too.
            return content.decode()
    try:
        return content.decode(encoding)
    except UnicodeError as error:
        raise UserError(
            f"{name} is not {encoding} text ({error}). Set --encoding to its encoding, such as cp1252 or utf-16."
        ) from error


class Files(Mapping[str, bytes]):
    """The regular files of a folder or an archive, by relative POSIX path, in sorted order.

    Hidden files, Excel's lock files, symbolic links in a tar file and what macOS adds to a zip are not listed.
    A database is a folder of CSV files. Below a folder named `repositories`, `.git` is listed all the same.
    `entered` limits which of a folder's own subfolders are listed. Both are in lower case.
    """

    def __init__(self, path: Path, repositories: str = "", entered: Collection[str] | None = None) -> None:
        self.path = path
        self._repositories, self._entered = repositories, entered
        self._contents: dict[str, Path | bytes] = {}
        self._unpacked_bytes = 0
        self._count = 0
        self._add(path, str(path), "")

    def __getitem__(self, name: str) -> bytes:
        content = self._contents[name]
        try:
            return content.read_bytes() if isinstance(content, Path) else content
        except OSError as error:
            raise UserError(f"{self.path}: {name} cannot be read ({error.strerror}). Check that it opens.") from error

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._contents)

    def __contains__(self, name: object) -> bool:
        return name in self._contents

    @cached_property
    def _names(self) -> list[str]:
        return sorted(self._contents)

    def source(self, name: str) -> Path | tuple[str, bytes]:
        """A file as `read_table` takes it."""
        content = self._contents[name]
        return content if isinstance(content, Path) else (f"{self.path}: {name}", content)

    def text(self, name: str, encoding: str) -> str:
        if name not in self:
            raise UserError(f"{self.path}: {name} is missing. Restore it from the original data set.")
        return decode(self[name], encoding, f"{self.path}: {name}")

    def size(self, name: str) -> int:
        content = self._contents[name]
        return content.stat().st_size if isinstance(content, Path) else len(content)

    def under(self, folder: str) -> list[str]:
        """The files at any depth of a folder, whose name is empty or ends in a slash."""
        return self._names[bisect_left(self._names, folder) : bisect_left(self._names, f"{folder}\U0010ffff")]

    def check_inside(self, name: str, folder: str) -> None:
        """Refuse a link that leads out of `folder`: students may have made it, and its target would become data."""
        file = self._contents[name]
        if isinstance(file, Path) and not file.resolve().is_relative_to((self.path / folder).resolve()):
            raise UserError(f"{self.path}: {name} is a link that points outside its folder. Replace it with a copy.")

    def open_archive(self, name: str) -> None:
        """List the members of an archive in its place, in a folder that has its name less the suffix."""
        self._add(self._contents.pop(name), f"{self.path}: {name}", f"{archive_stem(name)}/")

    def open_database(self, name: str) -> None:
        """List the tables of a database in its place."""
        self._add(self._contents.pop(name), f"{self.path}: {name}", name[: name.rfind("/") + 1])

    def _add(self, source: Path | bytes, name: str, folder: str) -> None:
        try:
            if isinstance(source, Path) and source.is_dir():
                found = self._list_folder()
            elif is_database(name):
                found = self._read_database(source, name)
            else:
                with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
                    found = self._read_zip(file) if name.lower().endswith(".zip") else self._read_tar(file)
        except _UNREADABLE as error:
            raise UserError(f"{name} cannot be read ({error}). If it is cut off, download or pack it again.") from error
        self._contents.update((folder + member, content) for member, content in found.items())
        vars(self).pop("_names", None)

    def _list_folder(self) -> Mapping[str, Path | bytes]:
        """A link at the top is the user's, and may lead anywhere. One further down may be a student's."""
        found = {}
        pending = [(self.path, self.path.resolve(), True)]
        for start, boundary, follows_links in pending:
            for folder, subfolders, names in os.walk(start, onerror=_raise):
                subfolders[:] = [name for name in subfolders if self._is_entered(Path(folder, name))]
                for link in filter(Path.is_symlink, (Path(folder, name) for name in subfolders)):
                    target, at_top = link.resolve(), link.parent == self.path
                    if not at_top and not target.is_relative_to(boundary):
                        raise UserError(f"{link} is a link that points outside its folder. Replace it with a copy.")
                    if follows_links and not link.parent.resolve().is_relative_to(target):
                        pending.append((link, target if at_top else boundary, at_top))
                for file in (Path(folder, name) for name in names):
                    if file.is_file() and (name := self._admit(file.relative_to(self.path).as_posix(), 0)):
                        found[name] = file
        return found

    def _is_entered(self, folder: Path) -> bool:
        path = folder.relative_to(self.path)
        return (self._entered is None or path.parts[0].lower() in self._entered) and not self._is_hidden(
            path.as_posix()
        )

    def _read_database(self, source: Path | bytes, name: str) -> Mapping[str, Path | bytes]:
        if isinstance(source, Path):
            if source.stat().st_size > MAX_DATABASE_BYTES:
                raise UserError(f"{name} holds over {MAX_DATABASE_BYTES >> 30} GiB. Export the tables that matter.")
            if (log := Path(f"{source}-wal")).is_file() and log.stat().st_size:
                raise UserError(f"{name} has changes that are still in {log.name}. Close the program that uses it.")
            source = source.read_bytes()
        tables = ((self._admit(f"{table}.csv", len(rows)), rows) for table, rows in tables_of(source, name))
        return {table: rows for table, rows in tables if table}

    def _read_zip(self, source: IO[bytes]) -> Mapping[str, Path | bytes]:
        with zipfile.ZipFile(source) as archive:
            # Some Windows programs write backslashes. All members are admitted before any is unpacked.
            members = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
            admitted = {
                self._admit(name, member.file_size): member
                for name, member in members.items()
                if not name.endswith("/")
            }
            return {name: archive.read(member) for name, member in admitted.items() if name}

    def _read_tar(self, source: IO[bytes]) -> Mapping[str, Path | bytes]:
        found: dict[str, bytes] = {}
        with tarfile.open(fileobj=source) as archive:
            for member in archive:
                name = self._admit(member.name, member.size) if member.isfile() or member.islnk() else None
                if name and member.islnk():
                    found[name] = found[PurePosixPath(member.linkname).as_posix()]
                elif name and (file := archive.extractfile(member)):
                    found[name] = file.read()
            # tarfile takes a cut between two members for the end. Reading on also verifies a gzip checksum.
            if not archive.fileobj.read(2**20).startswith(bytes(tarfile.BLOCKSIZE)):
                raise EOFError("its end marker is missing")
        return found

    def _admit(self, name: str, size: int) -> str | None:
        """The name to list a file under, if any. Refuses one that is outside the folder or past the limits."""
        if leads_outside(name):
            raise UserError(f"{self.path}: {name!r} points outside the archive. Pack it again with relative paths.")
        self._unpacked_bytes += size
        self._count += 1
        if self._unpacked_bytes > MAX_ARCHIVE_BYTES:
            raise UserError(
                f"{self.path} unpacks to over {MAX_ARCHIVE_BYTES >> 30} GiB. Unpack it and give the folder."
            )
        if self._count > MAX_FILES:
            raise UserError(f"{self.path} holds over {MAX_FILES:,} files. Give the folder of one course.")
        name = PurePosixPath(name).as_posix()
        return None if self._is_hidden(name) else name

    def _is_hidden(self, name: str) -> bool:
        path = f"/{name.lower()}/"
        if self._repositories:
            above, folder, below = path.partition(f"/{self._repositories}/")
            path = above + folder + f"/{below}".replace("/.git/", "/")
        return "/." in path or "/~$" in path or "/__macosx/" in path


def _raise(error: OSError) -> None:
    raise error
