import json

import numpy as np
import pandas as pd
import pytest

from hf_okt.courses.course import Course, Problem, TestCase
from hf_okt.judge import audit_tests, judge_course


def logged(outcomes, tests=None, **columns):
    """A course of one problem, with one row of outcomes per student."""
    outcomes = [[None if each is None else int(each) for each in row] for row in outcomes]
    tests = tests or tuple(TestCase(f"t{number}") for number in range(len(outcomes[0])))
    rows = {"student": [f"s{number}" for number in range(len(outcomes))], "problem": "p", "time": 0, "tests": outcomes}
    return Course("log", "tables", pd.DataFrame(rows | columns), {"p": Problem("p", "p", tests=tests)})


def sound_outcomes(seed, students=80, tests=6):
    """Simulated: stronger students pass every test more often."""
    generator = np.random.default_rng(seed)
    ability = generator.normal(0, 1.5, (students, 1))
    return ability + generator.logistic(size=(students, tests)) > np.linspace(-1, 1, tests)


def kinds(course, judgements=None):
    return [(finding.kind, finding.tests) for finding in audit_tests(course, judgements)]


def test_sound_tests_get_no_finding():
    assert [kinds(logged(sound_outcomes(seed))) for seed in range(10)] == [[]] * 10


@pytest.mark.parametrize(
    ("planted", "finding"),
    [
        (lambda outcomes: outcomes[:, 2], ("always_agree", ("t2", "t6"))),
        (lambda outcomes: np.zeros(len(outcomes)), ("nobody_passes", ("t6",))),
        (lambda outcomes: np.ones(len(outcomes)), ("nobody_fails", ("t6",))),
        (lambda outcomes: outcomes.sum(axis=1) < 3, ("strong_fail_more", ("t6",))),
    ],
)
def test_a_planted_fault_is_found_in_logged_outcomes_but_not_in_a_handful(planted, finding):
    outcomes = sound_outcomes(0)
    outcomes = np.column_stack([outcomes, planted(outcomes)])
    assert kinds(logged(outcomes)) == [finding]
    assert kinds(logged(outcomes[:9])) == []


def test_one_students_many_attempts_are_no_class():
    outcomes = np.column_stack([sound_outcomes(0), np.zeros(80)])
    assert kinds(logged(outcomes, student="ann")) == []


def test_tests_that_were_not_run_count_neither_way():
    assert kinds(logged([[*row, None] for row in sound_outcomes(0)])) == []


def test_programs_that_do_not_compile_are_no_evidence_that_tests_agree():
    outcomes = [[1, 1]] * 20 + [[0, 0]] * 20
    assert kinds(logged(outcomes, error=[None] * 20 + ["compile"] * 20)) == []
    assert kinds(logged(outcomes, error=[None] * 20 + ["wrong output"] * 20)) == [("always_agree", ("t0", "t1"))]
    assert kinds(logged(outcomes, error=[None] * 39 + ["compile"])) == [("always_agree", ("t0", "t1"))]
    assert kinds(logged(outcomes)) == []


def test_tests_with_one_input_are_found_without_any_outcome():
    tests = tuple(TestCase(*test) for test in ["a12", "b12", "c34", "d35", "e67"])
    same, conflicting = audit_tests(logged([[None] * 5], tests))
    assert same.sentence == "Tests 'a', 'b' have the same input and expect the same: one is enough."
    assert conflicting.sentence.startswith("Tests 'c', 'd' have the same input but expect different answers")


def test_a_problem_that_nobody_passes_gets_one_finding():
    assert kinds(logged([[0, 0, 0]] * 12)) == [("nobody_passes", ("t0", "t1", "t2"))]


def test_planted_faults_are_found_from_a_classs_programs(judge, problem):
    problem("python")
    tests = {
        "positive": ("[1, 5, 2]", "5"),
        "negative": ("[-4, -2]", "-2"),
        "last": ("[1, 2, 9]", "9"),
        "copy": ("[1, 2, 9]", "9"),
        "mistyped": ("[3, 7, 4]", "8"),
        "useless": ("[6, 6, 6]", "6"),
    }
    cases = tuple(TestCase(name, *test) for name, test in tests.items())
    largest = Problem("largest", "Return the largest item.", "python", cases, json.dumps({"function": "f"}))
    bodies = ["max(xs)", "max(xs)", "max(0, *xs)", "max(xs[:-1])", "xs[0]"] * 4
    rows = {
        "student": [f"s{number}" for number in range(len(bodies))],
        "code": [f"def f(xs): return {body}" for body in bodies],
        "score": [float(number == 0) for number in range(len(bodies))],
    }
    course = Course("log", "tables", pd.DataFrame(rows).assign(problem="largest", time=0), {"largest": largest})
    findings = audit_tests(course, judge_course(course, judge).judgements)
    assert [(finding.kind, finding.tests) for finding in findings] == [
        ("logged_pass_fails", ("mistyped",)),
        ("nobody_passes", ("mistyped",)),
        ("duplicate", ("last", "copy")),
        ("nobody_fails", ("useless",)),
    ]
    assert findings[1].sentence == (
        "Test 'mistyped' is passed by none of 20 students, though 8 of them pass every test that anyone does: "
        "check what it expects. The programs of 8 of those returned 7"
    )
