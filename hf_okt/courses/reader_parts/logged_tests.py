"""Make the tests that a grader listed for each submission into one set of tests for the problem."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from hf_okt.core.errors import listing
from hf_okt.core.tables.table import Table
from hf_okt.courses.reader_parts.results import LoggedTest, Result

# unittest names a subtest after its test, with `[message]`, `(n=3)`, both, or `(<subtest>)`.
_SUBTEST = re.compile(r"( \[.*\])?( \((\w+=.*|<subtest>)\))?", re.DOTALL)
_SUFFIX_START = re.compile(r" [(\[]")
_MAX_SUFFIXES, _LONGEST_NAME = 20, 2_000
_NAMES_PER_TEST = 3
"""Where a problem has over this many names for each test of one submission, the names may be made of the input."""


def with_results(table: Table, results: Sequence[Result], origin: str) -> Table:
    """Add `tests`, `error` and `message`, for any number of problems. Tests without names go by their positions."""
    rows = defaultdict(list)
    for position, problem in enumerate(table.ids("problem")):
        rows[problem].append(position)
    outcomes: list[object] = [None] * len(table)
    renamed = []
    for problem, positions in rows.items():
        own = completed([results[position] for position in positions])
        if _named_by_input(own):
            renamed.append(problem)
            own = _unnamed(own)
        for position, given in zip(positions, _outcomes(own), strict=True):
            outcomes[position] = given
    if renamed:
        table = table.warning(
            f"{table.name}: the tests of {listing(renamed)} have other names in each submission, as when they are "
            "named after random input. They go by their positions, or give no outcomes where their number varies."
        )
    table = table.having("tests", outcomes, f"{origin} tests")
    for column in ("error", "message"):
        if any(values := [getattr(result, column) for result in results]):
            table = table.having(column, values, origin)
    return table


def completed(results: Sequence[Result]) -> list[Result]:
    """One problem's results, in which failed subtests fail their test, and a crash fails each test that is not listed.

    Such a test has its usual points, so that the full score stays what it is.
    """
    if not any(test.name for result in results for test in result.tests):
        return list(results)
    worth = {test.name: test.full for result in results for test in result.tests if test.full}
    whole = {test.name for result in results for test in result.tests if test.full or test.outcome != 0}
    families = {parent for name in whole for parent in _parents(name) if parent not in whole}
    folded = [result._replace(tests=_folded(result.tests, whole, families, worth)) for result in results]
    if _named_by_input(folded):
        return folded
    names = dict.fromkeys(test.name for result in folded for test in result.tests)

    def with_the_rest(result: Result) -> Result:
        listed = {test.name for test in result.tests}
        rest = [LoggedTest(name, 0, 0, worth.get(name)) for name in names if name not in listed]
        return result._replace(tests=[*result.tests, *rest])

    return [with_the_rest(result) if result.crashed else result for result in folded]


def _folded(
    tests: Sequence[LoggedTest], whole: set[str], families: set[str], worth: dict[str, float]
) -> list[LoggedTest]:
    """A subtest is listed only when it fails, without points, and its test is then not listed as passed.

    `whole` are the names that are no subtests. `families` are their stems, as `add` is of `add (n=3)`.
    """
    passed = {test.name for test in tests if test.outcome == 1}
    kept: dict[str, LoggedTest] = {}
    for test in tests:
        parents = [] if test.name in whole else _parents(test.name)
        known = (parent for parent in parents if parent in whole)
        implied = (p for p in parents if p not in families and _SUBTEST.fullmatch(test.name, len(p)))
        parent = next(known, None) or next(implied, None)
        if parent and parent not in passed:
            test = test._replace(name=parent)
        if test.outcome == 0 and test.full is None:
            test = test._replace(full=worth.get(test.name))
        kept.setdefault(test.name, test)
    return list(kept.values())


def _parents(name: str) -> list[str]:
    """What is left of a name without a suffix in brackets, shortest first."""
    if len(name) > _LONGEST_NAME or not name.endswith((")", "]")):
        return []
    return [name[: match.start()] for match in _SUFFIX_START.finditer(name)][:_MAX_SUFFIXES]


def _named_by_input(results: Sequence[Result]) -> bool:
    uses = Counter(test.name for result in results for test in result.tests)
    listed = [len(result.tests) for result in results if result.tests]
    rare = sum(count <= max(1, len(listed) / 10) for count in uses.values())
    return rare > _NAMES_PER_TEST * max(listed, default=0) and max(listed) > 1


def _unnamed(results: Sequence[Result]) -> list[Result]:
    if len({len(result.tests) for result in results if result.tests and not result.crashed}) > 1:
        return [Result() for _ in results]
    return [result._replace(tests=[test._replace(name="") for test in result.tests]) for result in results]


def _outcomes(results: Sequence[Result]) -> list[object]:
    if any(test.name for result in results for test in result.tests):
        return [{test.name: test.outcome for test in result.tests} or None for result in results]
    count = max(len(result.tests) for result in results)

    def padded(result: Result) -> list[int | None]:
        rest = 0 if result.crashed else None
        return [*(test.outcome for test in result.tests), *[rest] * (count - len(result.tests))]

    return [padded(result) if count and (result.tests or result.crashed) else None for result in results]
