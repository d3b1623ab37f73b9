"""Knowledge-tracing records: three, four or six lines for each student."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice
from typing import NamedTuple

from hf_okt.core.errors import UserError
from hf_okt.core.tables.cells import shown
from hf_okt.kt.data.interactions import MAX_SKILLS, Interaction

FORMS = {
    "three_lines": ("skills", "answers"),
    "four_lines": ("questions", "skills", "answers"),
    "six_lines": ("questions", "skills", "answers", "timestamps", "durations"),
}
_SEPARATOR = re.compile(r"[,;\t]")
_POINT_ZERO = re.compile(r"(?<![^,;\t \"])(\d+)\.0+(?![^,;\t \"])")
_ANSWERS = {"0": 0, "1": 1, "false": 0, "true": 1}


class _Line(NamedTuple):
    number: int
    fields: list[str]


class Record(NamedTuple):
    """`student` is None where the header is a count."""

    student: str | None
    interactions: list[Interaction]
    lacks_skills: bool = False


class _Misfit(Exception):
    """The number of the line at which a form stops fitting, and why."""


def looks_like_records(text: str) -> bool:
    """The first line is a count, `index,student` or `student,length`, and no table's header."""
    lines = list(islice(_untitled(text), 2))
    if not lines or any(re.search("correct|outcome", field, re.IGNORECASE) for line in lines for field in line.fields):
        return False
    return len(lines[0].fields) <= 2 and any(field.isdecimal() for field in lines[0].fields)


def read_records(text: str, name: str, form: str | None = None) -> tuple[str, list[Record]]:
    """The form and the records. A header does not tell the form, so it is the one that fits the whole file."""
    lines, fitting, misfits = list(_untitled(text)), {}, []
    if not lines:
        raise UserError(f"{name} is empty. Give a file with a record for each student.")
    for candidate in [form] if form else FORMS:
        records: list[Record] = []
        try:
            records.extend(_records(lines, FORMS[candidate]))
            fitting[candidate] = records
        except _Misfit as misfit:
            misfits.append((*misfit.args, candidate))
    if len(fitting) > 1:
        raise UserError(f"{name} can be read as {' and as '.join(fitting)}. Choose with --format.")
    if not fitting:
        number, fault, candidate = max(misfits, key=lambda misfit: misfit[0])
        raise UserError(f"{name}, line {number}: {fault}. Mend it. If the file is not {candidate}, set --format.")
    return fitting.popitem()


def _untitled(text: str) -> Iterator[_Line]:
    return dropwhile(lambda line: len(line.fields) == 1 and not line.fields[0].isdecimal(), _lines(text))


def _lines(text: str) -> Iterator[_Line]:
    """A spreadsheet pads lines with separators, may quote the fields, and may write 7 as 7.0."""
    for number, line in enumerate(re.split("\r\n?|\n", text.removeprefix("\ufeff")), 1):
        content = _POINT_ZERO.sub(r"\1", line) if "." in line else line
        if content := content.rstrip(',;\t "'):
            yield _Line(number, [field.strip(' "') for field in _SEPARATOR.split(content)])


def _records(lines: Sequence[_Line], parts: Sequence[str]) -> Iterator[Record]:
    pairs = zip(lines[:: len(parts) + 1], lines[1 :: len(parts) + 1], strict=False)
    ends_in_length = "timestamps" in parts or all(header.fields[-1] == str(len(line.fields)) for header, line in pairs)
    start = 0
    while start < len(lines):
        header = lines[start]
        if len(header.fields) > 2:
            raise _Misfit(header.number, f"a record's header is expected, but there are {len(header.fields)} fields")
        if header.fields == ["0"]:  # Its other lines are blank.
            yield Record(None, [])
            start += 1
            continue
        body = dict(zip(parts, lines[start + 1 : start + 1 + len(parts)], strict=False))
        yield _record(header, body, parts, ends_in_length)
        start += 1 + len(parts)


def _record(header: _Line, body: dict[str, _Line], parts: Sequence[str], ends_in_length: bool) -> Record:
    student, count = None, header.fields[-1]
    if len(header.fields) == 2 and (ends_in_length or not header.fields[0].isdecimal()):
        student = header.fields[0]
    elif len(header.fields) == 2:
        student, count = header.fields[1], ""
    given = {part: line for part, line in body.items() if line.fields != ["NA"] or part == "answers"}
    length, source = (count, header) if count else (None, None)
    for part, line in given.items():
        if source is None:
            length, source = str(len(line.fields)), line
        elif str(len(line.fields)) != length:
            fault = f"there are {len(line.fields)} {part}, where line {source.number} gives {length}"
            raise _Misfit(line.number, fault)
        if part == "answers" and (odd := [field for field in line.fields if field.lower() not in _ANSWERS]):
            raise _Misfit(line.number, f"the answer {shown(odd[0])} is not 0 or 1")
        if part in ("questions", "skills") and "" in line.fields:
            raise _Misfit(line.number, f"field {line.fields.index('') + 1} of the {part} is empty")
    if len(body) < len(parts):
        raise _Misfit([header, *body.values()][-1].number, f"the file ends before this record's {parts[len(body)]}")
    if not (skills := given.get("skills") or given.get("questions")):
        raise _Misfit(header.number, "this record has neither questions nor skills")
    joined = "timestamps" in parts and "skills" in given
    bags = [list(dict.fromkeys(field.split("_"))) if joined else [field] for field in skills.fields]
    if max(map(len, bags)) > MAX_SKILLS:
        raise _Misfit(skills.number, f"a question has over {MAX_SKILLS} skills")
    questions: Sequence[str | None] = given["questions"].fields if "questions" in given else [None] * len(bags)
    answers = [_ANSWERS[field.lower()] for field in given["answers"].fields]
    return Record(student, list(map(Interaction, bags, questions, answers)), "skills" not in given)
