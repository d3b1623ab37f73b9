import pandas as pd
import pytest

from hf_okt.core.errors import UserError
from hf_okt.courses.course import Course, Problem


def course_of(*rows):
    frame = pd.DataFrame([{"student": "s", "problem": "p", "time": 0, **row} for row in rows])
    return Course("a.csv", "tables", frame, {"p": Problem("p", "Do.")})


def test_attempts_are_numbered_in_the_order_of_time():
    submissions = course_of({"time": 2, "code": "late"}, {"time": 1, "code": "early\r\n"}).submissions
    assert submissions[["submission", "code"]].to_numpy().tolist() == [["s/p/1", "early\n"], ["s/p/2", "late"]]


def test_a_test_that_was_not_run_counts_for_nothing():
    course = course_of({"tests": [1, 0, None]}, {"tests": None, "time": 1})
    assert (course.counts()["test_outcomes"], course.counts()["test_passes"]) == (2, 1)
    assert course.submissions["score"].fillna(-1).tolist() == [0.5, -1]


def test_a_repeated_submission_id_is_refused():
    with pytest.raises(UserError, match=r"a\.csv.*'x' occur more than once"):
        course_of({"submission": "x"}, {"submission": "x"})
