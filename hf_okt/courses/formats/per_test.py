"""A table with one row for each test of a submission, as in ProgFeed and most dumps of a database."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from hf_okt.core.tables import cells
from hf_okt.core.tables.columns import parse_mapping, plain_name
from hf_okt.core.tables.table import Source, Table, read_table
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.reader_parts.failures import error_in
from hf_okt.courses.reader_parts.outcomes import read_outcome, read_scores

NAMES = {
    "test": ("test_name", "test_id", "test_case", "test_case_name", "test_case_id", "test_number"),
    "result": ("test_result", "test_passed", "passed", "status", "outcome", "verdict", "correct", "is_correct", "pass"),
}
_MORE_NAMES = {"problem": ("lab", "assignment", "assignment_id"), "code": ("code_snippet",)}


def may_be_per_test(table: Table, arguments: ReadingArguments) -> bool:
    """Whether a table of submissions has an unread column that names a test."""
    if "test" in (mapping := parse_mapping(arguments.columns)):
        return bool(mapping["test"])
    usual = set(map(plain_name, ("test", *NAMES["test"])))
    return "tests" not in table.found and not usual.isdisjoint(map(plain_name, table.unread))


def read_rows(source: Source, usual: Mapping[str, Sequence[str]], arguments: ReadingArguments, name: str) -> Table:
    """`usual` are the names of a plain table's columns."""
    names = {ours: (*others, *_MORE_NAMES.get(ours, ())) for ours, others in usual.items() if ours != "tests"}
    names["score"] = tuple(other for other in names["score"] if other not in NAMES["result"])
    required, mapping = ("student", "problem", "code", "test"), arguments.columns
    return read_table(source, names | NAMES, required, mapping=mapping, encoding=arguments.encoding, name=name)


def submissions_in(table: Table) -> list[list[int]]:
    """The rows of each submission. They share its id or its time. Where a test recurs, another submission starts."""
    own = next((column for column in ("submission", "time", "row_order") if column in table.found), "")
    moments = table.ids(own) if own == "submission" else [str(cell) for cell in table.cells(own)]
    groups = defaultdict(list)
    for position, key in enumerate(zip(table.ids("student"), table.ids("problem"), moments, strict=True)):
        groups[key].append(position)
    tests, programs = table.whole_ids("test"), table.parse("code", cells.verbatim)
    submissions = []
    for rows in groups.values():
        if own == "submission" or (own and len({tests[row] for row in rows}) == len(rows)):
            submissions.append(rows)
            continue
        runs: Counter[tuple[Any, Any]] = Counter()
        parts = defaultdict(list)
        for row in rows:
            runs[programs[row], tests[row]] += 1
            parts[programs[row], runs[programs[row], tests[row]]].append(row)
        submissions += parts.values()
    return sorted(submissions)


def gathered(table: Table) -> Table:
    """One row for each submission, in which each column has the first value that its rows give."""
    submissions = submissions_in(table)
    names, programs = table.whole_ids("test"), table.parse("code", cells.verbatim)
    outcomes = table.parse("result", read_outcome) if "result" in table.found else _full_marks(table)
    if "error" not in table.found and any(errors := table.parse("result", error_in)):
        table = table.having("error", errors, table.found["result"])
    whole = table.take([rows[0] for rows in submissions])
    for column in table.found:
        values = table.cells(column)
        firsts = [next((values[row] for row in rows if values[row] is not None), None) for rows in submissions]
        whole = whole.having(column, firsts)
    pieces = [list(dict.fromkeys(programs[row] for row in rows if programs[row] is not None)) for rows in submissions]
    if parted := sum(len(own) > 1 for own in pieces):
        whole = whole.warning(
            f"{table.name}: in {parted:,} submissions the code differs from test to test, and its parts were joined. "
            "If each is a problem of its own, name their column, as in --columns problem=function_name."
        )
    whole = whole.having("code", ["\n\n".join(map(str, own)) if own else None for own in pieces])
    tests: list[dict[str, Any]] = [{} for _ in submissions]
    for own, rows in zip(tests, submissions, strict=True):
        for row in rows:
            if (name := names[row]) and own.get(name) != 0:  # Run twice, a test must pass twice.
                own[name] = outcomes[row]
    origin = f"{table.found['test']} and {table.found.get('result') or table.found.get('score', 'nothing')}"
    return _with_scores(whole.having("tests", [own or None for own in tests], origin), table, submissions, outcomes)


def _full_marks(table: Table) -> list[int | None]:
    return [None if score is None else int(score == 1) for score in read_scores(table, None)[0]]


def _with_scores(whole: Table, table: Table, submissions: list[list[int]], outcomes: list[int | None]) -> Table:
    """A score is the submission's where no test's differs from it, though their results do. Else it is the test's."""
    if "score" not in table.found:
        return whole
    scores = [str(cell) for cell in table.cells("score")]
    is_same = all(len({scores[row] for row in rows}) == 1 for rows in submissions)
    if is_same and any({0, 1} <= {outcomes[row] for row in rows} for rows in submissions):
        return whole
    if "max_score" not in table.found:  # The share of tests that passed stands in.
        return whole.having("score", [None] * len(whole))
    for column in ("score", "max_score"):
        points = table.numbers(column)
        given = ([points[row] for row in rows if points[row] is not None] for rows in submissions)
        whole = whole.having(column, [sum(filter(None, own)) if own else None for own in given])
    pairs = zip(whole.cells("score"), whole.cells("max_score"), strict=True)
    return whole.having("score", [score if full else None for score, full in pairs])
