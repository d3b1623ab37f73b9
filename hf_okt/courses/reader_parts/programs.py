"""Make one program of a submission's files."""

import codecs
import json
from collections import Counter
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import NamedTuple

from hf_okt.core.errors import UserError, listing
from hf_okt.core.io.archives import Files, decode
from hf_okt.core.tables.cells import MAX_CELL_CHARACTERS
from hf_okt.core.tables.sheet import check_size
from hf_okt.courses.arguments import ReadingArguments

MAX_PROGRAM_FILES = 1_000
# Each language's mark for a comment, and its suffixes. Headers belong to no one language.
_LANGUAGES = {
    "c": ("//", ".c"),
    "c#": ("//", ".cs"),
    "c++": ("//", ".cpp", ".cc", ".cxx", ".hpp"),
    "dart": ("//", ".dart"),
    "go": ("//", ".go"),
    "haskell": ("--", ".hs"),
    "java": ("//", ".java"),
    "javascript": ("//", ".js"),
    "julia": ("#", ".jl"),
    "kotlin": ("//", ".kt"),
    "matlab": ("%", ".m"),
    "python": ("#", ".py"),
    "r": ("#", ".r"),
    "racket": (";", ".rkt"),
    "ruby": ("#", ".rb"),
    "rust": ("//", ".rs"),
    "scala": ("//", ".scala"),
    "scheme": (";", ".scm"),
    "sql": ("--", ".sql"),
    "swift": ("//", ".swift"),
    "typescript": ("//", ".ts"),
    "": ("//", ".h"),
}
LANGUAGES = frozenset(filter(None, _LANGUAGES))
_SOURCES = {suffix: (language, mark) for language, (mark, *suffixes) in _LANGUAGES.items() for suffix in suffixes}
_NOTEBOOK = ".ipynb"
_SOURCES[_NOTEBOOK] = ("", "#")


class Program(NamedTuple):
    code: str | None = None
    language: str | None = None


class Programs:
    """Chooses and joins the files of each submission of an export, and remembers what it left out."""

    def __init__(self, arguments: ReadingArguments, source: str, chosen: bool = False) -> None:
        """With `chosen`, every file of text that is given is part of its program."""
        self._encoding, self._source, self._chosen = arguments.encoding, source, chosen
        self._pattern = None if chosen else arguments.pattern
        self._left_out: Counter[str] = Counter()
        self._doubtful: Counter[str] = Counter()
        self._bytes = 0

    def of_folder(self, files: Files, names: Mapping[str, str], boundary: str, where: str) -> Program:
        """`names` gives the place in `files` of each of the submission's own names."""

        def read(name: str) -> bytes:
            files.check_inside(names[name], boundary)
            return files[names[name]]

        return self.join({name: files.size(place) for name, place in names.items()}, read, where)

    def join(self, sizes: Mapping[str, int], read: Callable[[str], bytes], where: str) -> Program:
        """One file is the program as it stands. Several are joined in the order of their names, each under its name."""
        names = self._choose(sorted(sizes), sizes, read)
        self._left_out.update(_suffix(name) or "no suffix" for name in sorted(sizes.keys() - names))
        size = sum(sizes[name] for name in names)
        if len(names) > MAX_PROGRAM_FILES or size > MAX_CELL_CHARACTERS:
            raise UserError(
                f"{where} has over {MAX_PROGRAM_FILES:,} files or {MAX_CELL_CHARACTERS:,} bytes of code. "
                "Choose the students' own files with --pattern."
            )
        self._bytes += size
        check_size(self._bytes, self._source)
        texts = [self._text(name, read(name), where) for name in names]
        kinds = [_SOURCES.get(_suffix(name), ("", "#")) for name in names]
        if len(names) > 1:
            texts = [
                f"{mark} File: {' '.join(name.split())}\n{text}" + ("" if text.endswith("\n") else "\n")
                for name, (_, mark), text in zip(names, kinds, texts, strict=True)
            ]
        return Program("\n".join(texts) if texts else None, next((language for language, _ in kinds if language), None))

    def warnings(self) -> list[str]:
        doubts = {"were not taken as code": self._left_out, "were taken as code, and may be none": self._doubtful}
        return [
            f"{self._source}: {kinds.total():,} of the submitted files ({listing(dict(kinds.most_common()))}) {doubt}. "
            "To choose them yourself, let --pattern end in their names, such as *.py."
            for doubt, kinds in doubts.items()
            if kinds
        ]

    def _text(self, name: str, content: bytes, where: str) -> str:
        text = decode(content, self._encoding, f"{where}: {name}").removeprefix("\ufeff")
        if _suffix(name) == _NOTEBOOK:
            try:
                code = ["".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
                return "\n\n".join(code).encode(errors="replace").decode()
            except (ValueError, LookupError, TypeError, RecursionError):
                self._doubtful[_NOTEBOOK] += 1
        return text

    def _choose(self, names: list[str], sizes: Mapping[str, int], read: Callable[[str], bytes]) -> list[str]:
        def is_text(name: str) -> bool:
            return sizes[name] <= MAX_CELL_CHARACTERS and _is_text(read(name))

        if self._chosen or self._pattern:
            meant = (name for name in names if self._chosen or fnmatchcase(f"/{name}", f"*/{self._pattern}"))
            return [name for name in meant if _suffix(name) in _SOURCES or is_text(name)]
        if sources := [name for name in names if _suffix(name) in _SOURCES]:
            return sources
        texts = list(filter(is_text, names))
        self._doubtful.update(_suffix(name) or "no suffix" for name in texts)
        return texts


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _is_text(content: bytes) -> bool:
    is_utf_16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return is_utf_16 or (b"\0" not in content and not content.startswith(b"%PDF"))
