"""Make one program of a submission's files."""

import codecs
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from hf_okt.core.errors import UserError, listing
from hf_okt.core.io.archives import Files, decode
from hf_okt.core.tables.cells import MAX_CELL_CHARACTERS
from hf_okt.core.tables.table import Table
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.reader_parts.languages import NOTEBOOK, UNKNOWN, kind_of, suffix_of

MAX_PROGRAM_FILES = 1_000
MAX_COURSE_BYTES = 2 * 2**30
_HANDED_OUT = 0.8
"""A language's files were handed out if they are the same in this share of the submissions that have them."""
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Program(NamedTuple):
    """The files of a submission that may be its program, or the program's text where an export has no files."""

    files: Mapping[str, bytes] = {}
    code: str | None = None


class Programs:
    """Chooses and joins the files of each submission of an export, and remembers what it left out."""

    def __init__(self, arguments: ReadingArguments, source: str, chosen: bool = False) -> None:
        """With `chosen`, every file of text that is given is part of its program."""
        self._encoding, self._source, self._chosen = arguments.encoding, source, chosen
        self._pattern = None if chosen else arguments.pattern
        self._language = (arguments.language or "").strip().lower()
        self._left_out: Counter[str] = Counter()
        self._doubtful: Counter[str] = Counter()
        self._misspelt: Counter[str] = Counter()
        self._bytes = 0

    def of_folder(self, files: Files, names: Mapping[str, str], boundary: str, where: str) -> Program:
        """`names` gives the place in `files` of each of the submission's own names."""

        def read(name: str) -> bytes:
            files.check_inside(names[name], boundary)
            return files[names[name]]

        return self.gather({name: files.size(place) for name, place in names.items()}, read, where)

    def of_contents(self, contents: Mapping[str, bytes], where: str) -> Program:
        return self.gather({name: len(content) for name, content in contents.items()}, contents.__getitem__, where)

    def gather(self, sizes: Mapping[str, int], read: Callable[[str], bytes], where: str) -> Program:
        names = self._candidates(sorted(sizes), sizes, read)
        self._left_out.update(_suffixes(sorted(sizes.keys() - names)))
        if excess := _excess(names, sizes):
            raise UserError(f"{where} has over {excess} of code. Choose the students' own files with --pattern.")
        self._bytes += sum(sizes[name] for name in names)
        if self._bytes > MAX_COURSE_BYTES:
            raise UserError(f"{self._source} holds over {MAX_COURSE_BYTES >> 30} GiB of code. Give fewer exports.")
        return Program({name: read(name) for name in names})

    def add_to(self, table: Table, programs: Sequence[Program], origin: str) -> Table:
        """Give each row its program as `code`, with its `likely_language`."""
        problems = table.text("problem")
        of_problem = defaultdict(list)
        for problem, program in zip(problems, programs, strict=True):
            of_problem[problem].append(program)
        handed_out = {problem: _handed_out(own) for problem, own in of_problem.items()}
        known: dict[tuple[str | None, int], tuple[str | None, str | None]] = {}  # Rows may share a program.
        for problem, program in zip(problems, programs, strict=True):
            if (problem, id(program)) not in known:
                known[problem, id(program)] = self._joined(program, handed_out[problem])
        joined = [known[problem, id(program)] for problem, program in zip(problems, programs, strict=True)]
        table = table.having("code", [code for code, _ in joined], origin)
        languages = [language for _, language in joined]
        return table.having("likely_language", languages, "the files' suffixes") if any(languages) else table

    def warnings(self) -> list[str]:
        choose = "To choose them yourself, let --pattern end in their names, such as *.py."
        doubts = {
            f"were not taken as code. {choose}": self._left_out,
            f"were taken as code, and may be none. {choose}": self._doubtful,
            f"hold bytes that are not {self._encoding} text, which were replaced. If all are in one encoding, set "
            "--encoding to it, such as cp1252.": self._misspelt,
        }
        return [
            f"{self._source}: {kinds.total():,} of the submitted files ({listing(dict(kinds.most_common()))}) {doubt}"
            for doubt, kinds in doubts.items()
            if kinds
        ]

    def _candidates(self, names: list[str], sizes: Mapping[str, int], read: Callable[[str], bytes]) -> list[str]:
        def is_text(name: str) -> bool:
            return sizes[name] <= MAX_CELL_CHARACTERS and _is_text(read(name))

        if self._chosen or self._pattern:
            meant = (name for name in names if self._chosen or fnmatchcase(f"/{name}", f"*/{self._pattern}"))
            return [name for name in meant if kind_of(name).is_usual or is_text(name)]
        usual = [name for name in names if kind_of(name).is_usual]
        sources = [name for name in names if kind_of(name).is_usual or (kind_of(name) != UNKNOWN and is_text(name))]
        if sources:
            return usual if usual and _excess(sources, sizes) else sources
        texts = list(filter(is_text, names))
        self._doubtful.update(_suffixes(texts))
        return texts

    def _joined(self, program: Program, handed_out: Collection[str]) -> tuple[str | None, str | None]:
        """One file is the program as it stands. Several are joined in the order of their names, each under its name."""
        if not program.files:
            return program.code, None
        names = list(program.files) if self._chosen or self._pattern else self._own(list(program.files), handed_out)
        self._left_out.update(_suffixes(name for name in program.files if name not in names))
        texts = [self._text(name, program.files[name]) for name in names]
        if len(names) > 1:
            headings = (kind_of(name).comment.format(f"File: {' '.join(name.split())}") for name in names)
            texts = [
                f"{heading}\n{text}" + ("" if text.endswith("\n") else "\n")
                for heading, text in zip(headings, texts, strict=True)
            ]
        return "\n".join(texts), next(filter(None, (kind_of(name).language for name in names)), None)

    def _own(self, names: list[str], handed_out: Collection[str]) -> list[str]:
        """Beside a program in a usual language, a file in another is mostly a script that builds or runs it."""
        written = [name for name in names if kind_of(name).language not in handed_out] or names
        rare = [name for name in names if not kind_of(name).is_usual]
        named = [name for name in rare if self._language and kind_of(name).language == self._language]
        return named or [name for name in written if kind_of(name).is_usual] or written

    def _text(self, name: str, content: bytes) -> str:
        try:
            text = decode(content, "utf-16" if content.startswith(_UTF_16) else self._encoding, name)
        except UserError:  # One student's stray byte must not cost the whole export.
            text = content.decode(self._encoding, errors="replace")
            self._misspelt.update(_suffixes([name]))
        text = text.removeprefix("\ufeff")
        if suffix_of(name) == NOTEBOOK:
            try:
                code = ["".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
                return "\n\n".join(code).encode(errors="replace").decode()
            except (ValueError, LookupError, TypeError, RecursionError):
                self._doubtful[NOTEBOOK] += 1
        return text


def _handed_out(programs: Sequence[Program]) -> set[str]:
    """The languages whose files nobody works on, such as a test runner's, where they do work on those of another."""
    versions: dict[str, Counter[tuple[bytes, ...]]] = defaultdict(Counter)
    for program in programs:
        contents = defaultdict(list)
        for name, content in program.files.items():
            contents[kind_of(name).language].append(content)
        for language in filter(None, contents):
            versions[language][tuple(contents[language])] += 1
    same = {name for name, own in versions.items() if max(own.values()) >= max(2, _HANDED_OUT * own.total())}
    return same if any(len(own) > 1 for name, own in versions.items() if name not in same) else set()


def _excess(names: Collection[str], sizes: Mapping[str, int]) -> str | None:
    if len(names) > MAX_PROGRAM_FILES:
        return f"{MAX_PROGRAM_FILES:,} files"
    return f"{MAX_CELL_CHARACTERS:,} bytes" if sum(sizes[name] for name in names) > MAX_CELL_CHARACTERS else None


def _suffixes(names: Iterable[str]) -> list[str]:
    return [suffix_of(name) or "no suffix" for name in names]


def _is_text(content: bytes) -> bool:
    return content.startswith(_UTF_16) or (b"\0" not in content and not content.startswith(b"%PDF"))
