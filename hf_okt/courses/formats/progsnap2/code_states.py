"""The code that a CodeStateID stands for: a row of a table, a directory, or a git commit."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import PurePosixPath

from hf_okt.core.errors import UserError, listing
from hf_okt.core.io.archives import Files, leads_outside
from hf_okt.core.tables import cells
from hf_okt.core.tables.columns import plain_name
from hf_okt.core.tables.table import Table, read_table, table_stem
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.formats.progsnap2 import git
from hf_okt.courses.reader_parts.problem_files import tables_in
from hf_okt.courses.reader_parts.programs import Program, Programs

STATE_TABLES = ("codestates", "codestate")
_POINTED = re.compile(r"[0-9]+\.0")
_NAMES = {"code_state_id": ("id",), "code_state_section": (), "code": ()}

Lookup = Callable[[str, str | None], Program | None]
"""From a state's id and one of its files, if only one is meant. None where there is no such state or file."""


def with_code(
    table: Table,
    files: Files,
    home: PurePosixPath,
    metadata: Mapping[str, str],
    programs: Programs,
    arguments: ReadingArguments,
) -> tuple[Table, list[Table]]:
    """Add each submission's code. Also return the table of code states, if there is one."""
    if any(cell is not None for cell in table.cells("code")):
        return table, []
    root = "" if home == PurePosixPath() else f"{home}/"
    tops = {name.removeprefix(root).partition("/")[0] for name in files.under(root)}
    folder = root + next((top for top in sorted(tops) if plain_name(top) == "codestates"), "CodeStates") + "/"
    beside = tables_in(files, {PurePosixPath(folder), home, home / "LinkTables"})
    if name := next((name for name in beside if plain_name(table_stem(name)) in STATE_TABLES), None):
        required, mapping = ("code_state_id", "code"), arguments.columns
        states = read_table(files.source(name), _NAMES, required, mapping=mapping, encoding=arguments.encoding)
        table = _looked_up(table, programs, _in_table(states, programs), name.removeprefix(root))
        return table.warning(*states.warnings), [states]
    for position, state in enumerate(table.text("code_state_id")):
        if state and leads_outside(state):
            raise table.error(position, "code_state_id", f"{state!r} points outside the data set. Mend the id.")
    objects = git.object_files(files, folder)
    representation = metadata.get("codestaterepresentation", "").lower()
    if representation != "git":  # Further down, a repository may be a student's own.
        objects = {name: place for name, place in objects.items() if "/.git/" not in name.removeprefix(folder)}
    if objects and representation != "directory":
        with git.Repository(files, objects, root) as repository:
            return _looked_up(table, programs, _in_git(repository, programs), "the commits of CodeStates"), []
    table = _under_subjects(table, files, folder)
    return _looked_up(table, programs, _in_directories(files, root, folder, programs), "the folders of CodeStates"), []


def _under_subjects(table: Table, files: Files, folder: str) -> Table:
    """The folders of states may lie in one folder for each student, as in `CodeStates/SubjectID/ID/`."""
    pairs = zip(table.whole_ids("student"), table.whole_ids("code_state_id"), strict=True)
    places = [student and state and f"{student}/{state}" for student, state in pairs]
    found = [bool(files.under(f"{folder}{place}/")) or f"{folder}{place}" in files for place in places if place]
    return table.having("code_state_id", places) if sum(found) > len(found) / 2 else table


def _looked_up(table: Table, programs: Programs, lookup: Lookup, origin: str) -> Table:
    keys = list(zip(table.text("code_state_id"), table.text("code_state_section"), strict=True))
    found = {
        # pandas writes 7.0 for 7 in a column that has gaps.
        (state, section): lookup(state, section) or (lookup(state[:-2], section) if _POINTED.fullmatch(state) else None)
        for state, section in dict.fromkeys(keys)
        if state
    }
    lost = [state if section is None else f"{state}: {section}" for (state, section), at in found.items() if at is None]
    if len(lost) == len(found):
        cause = f"its code states {listing(lost)} are not in {origin}" if lost else "no submission has a CodeStateID"
        raise UserError(f"{table.name} has no code: {cause}. Give the whole data set, or set --columns code=NAME.")
    if lost:
        table = table.warning(
            f"{table.name}: {len(lost):,} of its code states ({listing(lost)}) are not in {origin}. "
            "If that is cut off, export it again."
        )
    return programs.add_to(table, [found.get((state or "", section)) or Program() for state, section in keys], origin)


def _in_table(states: Table, programs: Programs) -> Lookup:
    """A state is one row, or one row for each of its files."""
    whole: dict[str | None, str | None] = {}
    parted: dict[str | None, dict[str | None, str | None]] = {}
    ids = states.whole_ids("code_state_id")
    columns = ids, states.text("code_state_section"), states.parse("code", cells.verbatim)
    for position, (state, section, code) in enumerate(zip(*columns, strict=True)):
        earlier = parted.setdefault(state, {}).setdefault(section, code) if section else whole.setdefault(state, code)
        if state and earlier != code:
            raise states.error(position, "code_state_id", f"{state!r} stands for two programs. Keep one.")

    def lookup(state: str, section: str | None) -> Program | None:
        if state in whole:
            return Program(code=whole[state])
        contents = {str(name): (code or "").encode() for name, code in parted.get(state, {}).items()}
        meant = {name: contents[name] for name in _meant(contents, section)}
        return programs.of_contents(meant, f"{states.name}, {state}") if meant else None

    return lookup


def _in_directories(files: Files, root: str, folder: str, programs: Programs) -> Lookup:
    def lookup(state: str, section: str | None) -> Program | None:
        place = folder + PurePosixPath(state.replace("\\", "/")).as_posix()
        names = {name.removeprefix(f"{place}/"): name for name in files.under(f"{place}/") if "/.git/" not in name}
        if place in files:
            names = {PurePosixPath(place).name: place}
        meant = {name: names[name] for name in _meant(names, section)}
        return programs.of_folder(files, meant, root, f"{files.path}: {place}") if meant else None

    return lookup


def _in_git(repository: git.Repository, programs: Programs) -> Lookup:
    def lookup(state: str, section: str | None) -> Program | None:
        blobs = repository.files_of(state)
        sizes = {name: blobs[name].size for name in _meant(blobs, section)}
        where = f"{repository.name}, commit {state}"
        return programs.gather(sizes, lambda name: repository.content(blobs[name].id), where) if sizes else None

    return lookup


def _meant(names: Iterable[str], section: str | None) -> list[str]:
    wanted = section and PurePosixPath(section.replace("\\", "/")).as_posix()
    return [name for name in names if wanted in (None, name)]
