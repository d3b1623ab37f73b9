import json
import shutil
from pathlib import Path

import pytest

from hf_okt.core.errors import UserError
from hf_okt.core.io.archives import Files
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.formats import cpack
from hf_okt.judge import Judge, sandbox_problem
from hf_okt.judge.sandbox import SYSTEM_PATH

REAL = Path(__file__).parents[3] / "shared/data/code/cpack.tar.gz"
DESCRIPTION = "# Lab 2\nAbout.\n### Ex01\nAdd.\n### Rules\nUse loops.\n### Ex02\nCount.\n"


def submission(path, log, code="int main;"):
    stem = f"all_submissions/{path}/program"
    return {f"{stem}.c": code} | ({f"{stem}.md": log} if log else {})


@pytest.fixture
def read(tmp_path):
    def write_and_read(contents):
        tests = {
            f"tests/lab02/ex0{ex}/ex0{ex}_{n}.{end}": end for ex in (1, 2) for n in (0, 1) for end in ("in", "out")
        }
        for name, text in {"IPAs_description/Lab02.md": DESCRIPTION, **tests, **contents}.items():
            (tmp_path / "any-top" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "any-top" / name).write_text(text)
        assert cpack.recognises(Files(tmp_path))
        return cpack.read(Files(tmp_path), ReadingArguments())

    return write_and_read


@pytest.fixture(scope="module")
def real():
    if not REAL.exists():
        pytest.skip("the C-Pack archive is not in ../shared/data")
    return cpack.read(Files(REAL), ReadingArguments())


def test_only_accepted_passes_and_a_compile_error_fails_every_test(read):
    course = read(
        submission("year-1/lab02/ex01/stu_1/sub_1", "! ex01_1: Presentation Error\n+ ex01_0: Accepted\n")
        | submission("year-1/lab02/ex01/stu_1/sub_2", "- Compile Time Error\n")
        | submission("year-1/lab02/ex01/stu_1/sub_3", "@@ ex01_1: Time Limit Exceeded\n")
        | submission("year-1/lab02/ex01/stu_1/sub_4", None)
    )
    assert list(course.submissions["tests"]) == [[1, 0], [0, 0], [None, 0]]
    assert list(course.submissions["error"]) == ["presentation", "compile", "timeout"]
    assert course.skipped.total() == 1


def test_a_crash_gives_the_error_and_a_wrong_answer_gives_none(read):
    crash = "@@ ex01_1: Command terminated by signal (11: SIGSEGV)\n"
    course = read(
        submission("year-1/lab02/ex01/stu_1/sub_1", "- ex01_0: Wrong Answer\n" + crash)
        | submission("year-1/lab02/ex01/stu_1/sub_2", "! ex01_0: Presentation Error\n- ex01_1: Wrong Answer\n")
        | submission("year-1/lab02/ex01/stu_1/sub_3", "+ ex01_0: Accepted\n+ ex01_1: Accepted\n")
    )
    assert list(course.submissions["error"]) == ["SIGSEGV", None, None]
    assert list(course.submissions["message"])[1:] == ["ex01_0: Presentation Error\nex01_1: Wrong Answer", None]


def test_time_is_the_curriculums_and_attempts_are_ties(read):
    paths = (
        "1/lab02/ex01/stu_1/sub_8",
        "1/lab02/ex01/stu_1/sub_9",
        "1/lab02/ex02/stu_1/sub_2",
        "2/lab02/ex01/stu_1/sub_1",
    )
    contents = {
        name: text for path in paths for name, text in submission(f"year-{path}", "- Compile Time Error").items()
    }
    course = read(contents)
    time = dict(zip(course.submissions["submission"], course.submissions["time"], strict=True))
    first, retry, next_exercise, next_year = (time[f"year-{path}"] for path in paths)
    assert first == retry < next_exercise < next_year
    assert [problem.statement for problem in course.problems.values()] == ["Add.", "Use loops.\n\nCount."]
    assert json.loads(course.problems["lab02/ex01"].harness)["language"] == "c90"


def test_an_exercise_without_a_statement_is_an_error(read):
    with pytest.raises(UserError, match=r"Lab02\.md has no heading for ex03"):
        read(submission("year-1/lab02/ex03/stu_1/sub_1", "- Compile Time Error"))


def test_the_published_counts_are_read(real):
    counts = {"students": 203, "problems": 25, "submissions": 7433, "test_outcomes": 32351, "test_passes": 14864}
    assert real.counts() == {**counts, "skipped": {}}


def test_every_reference_solution_passes(real):
    if cause := sandbox_problem() or (not shutil.which("gcc", path=SYSTEM_PATH) and "gcc is not installed"):
        pytest.skip(cause)
    judged = Judge().run([(problem, problem.reference) for problem in real.problems.values()])
    assert [outcome for each in judged for outcome in each.outcomes] == [1] * 106
