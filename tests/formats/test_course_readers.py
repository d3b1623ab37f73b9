"""Moodle VPL and CodeRunner, nbgrader, Dodona, and tables with one row per test."""

import shutil
from datetime import datetime

import pytest

from hf_okt.core.errors import UserError
from hf_okt.courses.reader_parts.php_values import read_php
from tests.formats import samples
from tests.formats.samples import as_csv, coderunner, coderunner_outcome, php


def at(moment):
    return datetime.fromisoformat(f"{moment}Z").timestamp()


def test_vpl_gives_every_attempt_with_its_tests_and_a_full_score_from_those_who_pass(course_of, rows):
    course = course_of(samples.VPL)
    assert (course.format, course.problems["course"].language) == ("vpl", "c")
    assert rows(course, "student", "time", "score", "tests", "error") == [
        ("17", at("2024-03-14T09:30"), 0, [0, 0, 0], "compile"),
        ("17", at("2024-03-14T09:40"), 0.25, [0, 1, 0], "timeout"),
        ("18", at("2024-03-15T10:00"), 1, [1, 1, 1], None),
        ("Group 7", at("2024-03-16T10:00"), 0.75, None, None),
    ]
    assert rows(course, "code", "message")[0] == ("int main( {}\n", "sum.c:1: error: expected ')'")
    assert rows(course_of(samples.VPL, max_score=20, columns="student=username"), "student", "score")[0] == (
        "20231234",
        0.5,
    )


def test_without_a_known_full_score_vpl_goes_by_tests_and_refuses_bare_points(course_of, rows):
    course = course_of({name: content for name, content in samples.VPL.items() if "Ann" in name})
    assert (rows(course, "score"), "--max_score" in course.warnings[0]) == ([(0,), (1 / 3,)], True)
    with pytest.raises(UserError, match=r"Team 1 Group 7 /2024-03-16-10-00-00.*--max_score"):
        course_of({name: content for name, content in samples.VPL.items() if "Roe" not in name})


def test_each_vpl_zip_file_is_a_problem(tmp_path, read):
    for name in ("loops", "sums"):
        shutil.make_archive(tmp_path / "exports" / name, "zip", samples.write(tmp_path / "unpacked", samples.VPL))
    course = read(tmp_path / "exports")
    assert (list(course.problems), len(course.submissions)) == (["loops", "sums"], 8)


def test_coderunner_gives_the_graded_steps_with_their_outcomes(course_of, rows):
    course = course_of({"a.csv": samples.CODERUNNER}, "a.csv")
    assert (course.format, course.problems["sqr"].statement) == ("coderunner", "Write sqr.")
    assert rows(course, "student", "code", "score", "tests", "error") == [
        ("ann@example.org", "def sqr(n)", 0, [0, 0], "compile"),
        ("ann@example.org", "é\n", 0, [0, None], "NameError"),
        ("ann@example.org", "n + n", 0.5, [1, 0], None),
        ("bo@example.org", "n ** 2", 1, [1, 1], None),
    ]
    assert course.skipped == {
        "a precheck": 2,
        "an answer that was graded before": 2,
        "not graded by CodeRunner": 3,
        "the grader failed": 2,
    }


def test_coderunner_downloads_may_be_anonymous_overlap_and_have_other_line_ends(course_of, rows):
    anonymous = samples.CODERUNNER.replace(",email,", ",hashed_email,")
    course = course_of({"monday.csv": anonymous.replace("\n", "\r\n"), "friday.csv": anonymous})
    alone = course_of({"a.csv": anonymous.replace("\n", "\r\n")}, "a.csv")
    assert rows(course, "code", "tests") == rows(alone, "code", "tests")
    assert (rows(alone, "tests")[1], course.skipped["already in another export"]) == (([0, None],), 4)


def test_a_coderunner_outcome_that_was_cut_keeps_its_score_and_is_named(course_of, rows):
    cut = {"answer": "x", "-_rawfraction": 0.5, "_testoutcome": coderunner_outcome("4", "6")[:-40]}
    course = course_of({"a.csv": coderunner(("ann", "sqr", cut))}, "a.csv")
    assert rows(course, "score", "tests") == [(0.5, None)]
    assert "_testoutcome of 1 steps (rows 2) cannot be read" in course.warnings[0]


def test_a_combinator_graders_table_gives_outcomes(course_of, rows):
    outcome = php(
        {"status": 1, "testresults": [["iscorrect", "Got"], [True, "4"], [False, "***Time limit exceeded***"]]}
    )
    course = course_of({"a.csv": coderunner(("ann", "sqr", {"answer": "x", "_testoutcome": outcome}))}, "a.csv")
    assert rows(course, "tests", "error") == [([1, 0], "timeout")]


def test_php_values_read_back_and_deep_ones_are_refused():
    value = {"text": 'é";}', "items": [1, 0.5, None, {"a": True}]}
    assert read_php(php(value)) == value
    with pytest.raises(ValueError, match="no value"):
        read_php("a:1:{i:0;" * 5000)


def test_nbgrader_gives_a_problem_for_each_solution_cell_and_grades_for_the_collected_attempt(course_of, rows):
    course = course_of(samples.NBGRADER)
    first, second = at("2024-03-14T09:30"), at("2024-03-14T09:40:00.5")
    assert rows(course, "problem", "time", "code", "score", "tests", "message") == [
        ("ps1/powers/cube", first, "pass", None, None, None),
        ("ps1/powers/square", first, "n", None, None, None),
        ("ps1/powers/cube", second, "n ** 3", 0.75, None, None),
        ("ps1/powers/square", second, "n + n", 0.25, [0, 1], "TypeError: no int"),
    ]
    described = [(problem.statement, problem.language) for problem in course.problems.values()]
    assert described == [("Write cube.", "python"), ("Write square.", "python")]
    assert (course.format, course.skipped) == ("nbgrader", {"a copy of another attempt": 1})


def test_a_damaged_notebook_is_counted_and_a_missing_gradebook_is_named(course_of):
    files = {name: content for name, content in samples.NBGRADER.items() if name.startswith("submitted")}
    course = course_of(
        files | {"submitted/bo/ps1/powers.ipynb": "{", "submitted/bo/ps1/timestamp.txt": "2024-03-15 10:00 UTC"}
    )
    assert course.skipped == {"a notebook that is damaged or has no solution cell": 1}
    assert "has no gradebook.db" in course.warnings[0]


def test_dodona_gives_verdicts_as_scores_and_errors(course_of, rows):
    course = course_of(samples.DODONA)
    assert rows(course, "student", "problem", "code", "score", "error") == [
        ("7", "55", "print(1)\n", 0, "runtime"),
        ("7", "55", "print(2)\n", 1, None),
        ("8", "55", "print(3)\n", 0, None),
        ("8", "55", "print(4)\n", None, None),
    ]
    assert (course.format, course.skipped) == ("dodona", {"a student who submitted nothing": 1})
    assert (rows(course, "time")[0], course.problems["55"].language) == ((at("2024-03-14T09:30"),), "python")
    assert list(course_of(samples.DODONA, columns="problem=name_en").problems) == ["Echo"]


def test_a_dodona_file_name_opens_nothing_outside_the_export(course_of, tmp_path, rows):
    (tmp_path / "private.py").write_text("secret")
    course = course_of(samples.DODONA | {"info.csv": samples.DODONA["info.csv"].replace("echo/Ann/1", "../private")})
    assert rows(course, "code")[0] == (None,)
    assert "lacks: '../private.py'" in course.warnings[0]


@pytest.mark.parametrize("columns", [None, "time=", "result="])
def test_the_rows_of_a_submissions_tests_become_one(course_of, rows, columns):
    course = course_of({"submissions.csv": samples.PER_TEST}, columns=columns)
    assert course.format == "per_test"
    assert rows(course, "student", "score", "tests") == [
        ("ann", 0.25, [0, 1]),
        ("ann", 1, [1, 1]),
        ("bo", 0, [None, 0]),
    ]


def test_a_score_that_repeats_over_tests_of_either_result_is_the_submissions(course_of, rows):
    table = as_csv(
        "submission_id,student,problem,code,test,passed,score",
        [
            [1, "a", "p", "x", "t1", 1, 0.8],
            [1, "a", "p", "x", "t2", "Runtime Error", 0.8],
            [2, "a", "p", "x", "t1", 1, 1],
        ],
    )
    course = course_of({"log.csv": table}, "log.csv")
    assert rows(course, "score", "tests", "error") == [(0.8, [1, 0], "runtime"), (1, [1, None], None)]


def test_a_program_that_is_sent_twice_without_a_time_is_two_submissions(course_of, rows):
    table = as_csv("student,problem,code,test,passed", [["a", "p", "x", test, 1] for test in "abab"])
    assert rows(course_of({"log.csv": table}, "log.csv"), "tests") == [([1, 1],), ([1, 1],)]


def test_a_column_that_names_an_exam_leaves_a_plain_table_plain(course_of, rows):
    table = as_csv("student,problem,code,time,test_id,passed", [["a", "p", "x", day, "midterm", 1] for day in (1, 2)])
    course = course_of({"log.csv": table}, "log.csv")
    assert (course.format, rows(course, "score", "tests")) == ("tables", [(1, None), (1, None)])
