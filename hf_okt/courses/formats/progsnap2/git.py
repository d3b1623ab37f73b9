"""Read commits from a data set's git repository.

Only its objects are copied, into an empty repository of our own. So git never sees the data set's configuration, hooks
or links to other repositories, and an archive needs no unpacking beyond that.
"""

import io
import os
import re
import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple, Self, cast

from hf_okt.core.errors import UserError
from hf_okt.core.io.archives import Files
from hf_okt.core.tables.cells import MAX_CELL_CHARACTERS, MAX_NESTING

MAX_ENTRIES = 10_000
_OBJECT = re.compile(r"/objects/([0-9a-f]{2}/[0-9a-f]{38}|pack/pack-[0-9a-f]+\.(?:pack|idx))$")
_COMMIT = re.compile(r"[0-9a-fA-F]{4,40}")
_TREE_ENTRY = re.compile(rb"([0-7]{1,7}) ([^\0]*+)\0(.{20})", re.DOTALL)
_TREE, _REGULAR_FILE = b"40000", b"100"


class Blob(NamedTuple):
    id: str
    size: int


def object_files(files: Files, folder: str) -> dict[str, str]:
    """Each file of objects under a folder, with its place in a repository's `objects`."""
    return {name: match[1] for name in files.under(folder) if (match := _OBJECT.search(name))}


class Repository(ExitStack):
    def __init__(self, files: Files, objects: dict[str, str], root: str) -> None:
        super().__init__()
        self.name = f"{files.path}: {root}CodeStates"
        self._files, self._objects, self._root = files, objects, root

    def __enter__(self) -> Self:
        if not shutil.which("git"):
            raise UserError(f"{self.name} is a git repository. Install git to read it.")
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            (folder / "refs").mkdir()
            (folder / "HEAD").write_text("ref: refs/heads/main\n")
            for name, place in self._objects.items():
                self._files.check_inside(name, self._root)
                (folder / "objects" / place).parent.mkdir(parents=True, exist_ok=True)
                (folder / "objects" / place).write_bytes(self._files[name])
            self._errors = stack.enter_context((folder / "errors").open("a+b"))
            self._sizes, self._contents = (self._start(stack, folder, mode) for mode in ("--batch-check", "--batch"))
            self.push(stack.pop_all())
        return self

    def files_of(self, commit: str) -> dict[str, Blob]:
        """The visible, regular files of a commit, if there is such a commit."""
        top = self._ask(self._sizes, f"{commit}^{{tree}}") if _COMMIT.fullmatch(commit) else None
        found: dict[str, Blob] = {}
        trees, entries = [("", top.id)] if top else [], 0
        while trees:
            folder, tree = trees.pop()
            for mode, raw_name, raw_id in _TREE_ENTRY.findall(self.content(tree)):
                if (entries := entries + 1) > MAX_ENTRIES:
                    raise UserError(f"{self.name}, commit {commit} has over {MAX_ENTRIES:,} files. Remove it.")
                if folder.count("/") > MAX_NESTING:
                    raise UserError(f"{self.name}, commit {commit}: folders nest over {MAX_NESTING} deep. Remove it.")
                name = raw_name.decode(errors="replace")
                if not name.startswith(".") and mode == _TREE:
                    trees.append((f"{folder}{name}/", raw_id.hex()))
                elif not name.startswith(".") and mode.startswith(_REGULAR_FILE):
                    found[folder + name] = self._existing(raw_id.hex())
        return found

    def content(self, object_id: str) -> bytes:
        size = self._existing(object_id).size
        if size > MAX_CELL_CHARACTERS:
            raise UserError(f"{self.name}: the object {object_id} has over {MAX_CELL_CHARACTERS:,} bytes. Remove it.")
        # A damaged object may be shorter than it states. The answer to a second question shows where it ends.
        unknown = secrets.token_hex(20)
        end, content = f"\n{unknown} missing\n".encode(), bytearray()
        assert self._contents.stdout
        if self._ask(self._contents, f"{object_id}\n{unknown}"):
            while not content.endswith(end) and len(content) < size + len(end):
                if not (chunk := cast(io.BufferedReader, self._contents.stdout).read1()):
                    break
                content += chunk
        if content[size:] != end:
            raise self._damaged(f"the object {object_id} is not whole")
        return bytes(content[:size])

    def _start(self, stack: ExitStack, folder: Path, mode: str) -> "subprocess.Popen[bytes]":
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        command = ["git", "--git-dir", str(folder), "cat-file", mode]
        pipe = subprocess.PIPE
        return stack.enter_context(
            subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=self._errors, env=environment)
        )

    def _existing(self, object_id: str) -> Blob:
        if found := self._ask(self._sizes, object_id):
            return found
        raise self._damaged(f"the object {object_id} is missing")

    def _ask(self, process: "subprocess.Popen[bytes]", name: str) -> Blob | None:
        """git answers `ID KIND SIZE`, or `NAME missing`. Of damage it tells on standard error."""
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):  # git has given up, and says why below. Unbuffered, nothing is left to flush.
            os.write(process.stdin.fileno(), f"{name}\n".encode())
        words = process.stdout.readline().split()
        if len(words) == 3:
            return Blob(words[0].decode(), int(words[2]))
        self._errors.seek(0)
        if (complaint := self._errors.readline(200).decode(errors="replace").strip()) or not words:
            raise self._damaged(complaint)
        return None

    def _damaged(self, cause: str) -> UserError:
        return UserError(f"{self.name} is a damaged git repository ({cause}). If it is cut off, copy it again.")
