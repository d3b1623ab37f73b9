"""A column's name is weak evidence, and never overrides what a table says outright."""

import pandas as pd

from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.reading import read_course


def read(**columns):
    return read_course(ReadingArguments(), pd.DataFrame({"student": "a", "problem": "p", "code": "x"} | columns))


def test_a_column_that_names_an_exam_is_no_column_of_tests():
    course = read(student=["a", "a", "b"], score=[0.7, 0.7, 0.5], test=["pre", "post", "pre"])
    assert list(course.submissions["score"]) == [0.7, 0.7, 0.5]


def test_tests_give_the_score_before_a_verdict_does():
    course = read(tests=["[1, 1, 1, 0]", "[0, 0, 1, 1]"], verdict=["Wrong Answer", "Partially correct"])
    assert list(course.submissions["score"]) == [0.75, 0.5]


def test_row_order_gives_the_order_before_a_date_of_creation_does():
    course = read(code=["second", "first"], row_order=[2, 1], created_at=["03/04/2024", "05/04/2024"])
    assert list(course.submissions["code"]) == ["first", "second"]
