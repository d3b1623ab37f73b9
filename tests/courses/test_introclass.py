import json
import shutil
from pathlib import Path

import pytest

from hf_okt.core.errors import UserError
from hf_okt.core.io.archives import Files
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.formats import introclass
from hf_okt.judge import Judge, sandbox_problem
from hf_okt.judge.sandbox import SYSTEM_PATH

REAL = Path(__file__).parents[3] / "shared/data/code/introclass.tar.gz"
TESTS = ("blackbox/1", "blackbox/2", "blackbox/10", "whitebox/1")
METADATA = json.dumps({"blackbox": {"pass": ["10"], "fail": ["1"]}, "whitebox": {"pass": ["1"], "fail": []}})


@pytest.fixture
def folder(tmp_path):
    contents = {"README.md": "* median: find the middle\n", "median/tests/median.c": "reference"}
    contents |= {f"median/tests/{test}.{end}": f"{test} {end}" for test in TESTS for end in ("in", "out")}
    for revision in ("9", "10"):
        contents |= {f"median/ab12/{revision}/median.c": revision, f"median/ab12/{revision}/metadata.json": METADATA}
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def read(path):
    return introclass.read(Files(path), ReadingArguments())


@pytest.fixture(scope="module")
def real():
    if not REAL.exists():
        pytest.skip("the IntroClass archive is not in ../shared/data")
    return read(REAL)


def test_revisions_are_ordered_by_number_and_only_within_a_problem(folder):
    course = read(folder)
    assert list(course.submissions["code"]) == ["9", "10"]
    assert set(course.submissions["order_scope"]) == {"median"}
    assert not course.timed


def test_outcomes_follow_the_names_of_both_suites(folder):
    course = read(folder)
    median = course.problems["median"]
    assert (median.statement, median.reference) == ("find the middle", "reference")
    assert [(test.name, test.expected) for test in median.tests] == [(test, f"{test} out") for test in TESTS]
    assert course.submissions["tests"][0] == [0, None, 1, 1]


def test_a_revision_without_metadata_is_counted_and_none_at_all_is_another_format(folder):
    (folder / "median/ab12/9/metadata.json").unlink()
    assert introclass.recognises(Files(folder))
    assert read(folder).skipped.total() == 1
    (folder / "median/ab12/10/metadata.json").unlink()
    assert not introclass.recognises(Files(folder))


@pytest.mark.parametrize("name", ["README.md", "median/ab12/9/metadata.json"])
def test_a_damaged_file_is_named(folder, name):
    (folder / name).write_text("{}")
    with pytest.raises(UserError, match=name):
        read(folder)


def test_the_published_counts_are_read(real):
    counts = real.counts()
    assert (counts["students"], counts["problems"], counts["submissions"], counts["skipped"]) == (104, 6, 1143, {})


def test_every_reference_solution_passes(real):
    if cause := sandbox_problem() or (not shutil.which("gcc", path=SYSTEM_PATH) and "gcc is not installed"):
        pytest.skip(cause)
    judged = Judge().run([(problem, problem.reference) for problem in real.problems.values()])
    assert [outcome for each in judged for outcome in each.outcomes] == [1] * 95
