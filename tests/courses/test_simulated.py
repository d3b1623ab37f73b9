import ast
import json
import re
import runpy

import pytest

from hf_okt.courses.simulated.students import simulate_course


@pytest.fixture(scope="module")
def course():
    return simulate_course()


def outcomes(code, problem, folder):
    """Judge a program from the course's public fields alone."""
    (folder / "program.py").write_text(code)
    function = runpy.run_path(str(folder / "program.py"))[json.loads(problem.harness)["function"]]
    return [
        int(function(*ast.literal_eval(f"[{test.input}]")) == ast.literal_eval(test.expected)) for test in problem.tests
    ]


def test_outcomes_are_true_of_the_programs(course, tmp_path):
    for (problem, code), rows in course.submissions.groupby(["problem", "code"])["tests"]:
        assert list(rows) == [outcomes(code, course.problems[problem], tmp_path)] * len(rows), code


def test_reference_solutions_pass_and_statements_name_their_function(course, tmp_path):
    for problem in course.problems.values():
        assert set(outcomes(problem.reference, problem, tmp_path)) == {1}
        assert json.loads(problem.harness)["function"] + "(" in problem.statement


def test_the_seed_fixes_the_course(course):
    assert simulate_course().submissions.equals(course.submissions)
    assert not simulate_course(seed=1).submissions.equals(course.submissions)
    assert simulate_course(5).counts()["students"] == 5


@pytest.mark.parametrize("habit", [r"\n( +)", r"\n +(\w+) =", r"(range|$)", r"((?<=[+*])=|$)"])
def test_habits_last_and_differ_between_students(course, habit):
    shown = course.submissions["code"].map(lambda code: re.search(habit, code)[1])
    assert shown.groupby(course.submissions["student"]).nunique().max() == 1
    assert shown.nunique() > 1


def test_misconceptions_last_but_fade():
    first_attempts = simulate_course(200).submissions.drop_duplicates(["student", "problem"])
    prints = first_attempts["code"].str.contains("print").to_numpy(bool).reshape(200, -1)
    assert prints[prints[:, 0], 1].mean() > 0.75
    assert not prints[~prints[:, 0]].any()
    assert 0 < prints[:, -1].sum() < 0.8 * prints[:, 0].sum()


def test_only_failures_are_retried_and_some_are_mended(course):
    previous = course.submissions.groupby(["student", "problem"])[["score", "time"]].shift().dropna()
    retries = course.submissions.loc[previous.index]
    assert (previous["score"] < 1).all()
    assert (previous["time"] < retries["time"]).all()
    assert 0.1 < (retries["score"] == 1).mean() < 0.9
