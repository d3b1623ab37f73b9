import pytest

from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.formats.tables import course_to_frame
from hf_okt.courses.reading import read_course

ROW = {"student": "a", "problem": "p", "code": "x", "time": 1, "score": 1}


@pytest.mark.parametrize("cell", ["loops, for each", " Loops ;For  each;", "loops|for each", '["loops", "for each"]'])
def test_concepts_are_read_however_the_list_is_written(write, read, cell):
    course = read(write({"log.csv": [ROW | {"concepts": cell}]}) / "log.csv")
    assert course.problems["p"].concepts == ("for each", "loops")


def test_a_problem_has_the_concepts_of_all_its_rows_and_keeps_them_in_a_table(write, read):
    rows = [ROW | {"concepts": "loops"}, ROW | {"time": 2, "concepts": "lists"}, ROW | {"problem": "q"}]
    course = read(write({"log.csv": rows}) / "log.csv")
    assert [problem.concepts for problem in course.problems.values()] == [("lists", "loops"), ()]
    assert read_course(ReadingArguments(), course_to_frame(course)).problems == course.problems


def test_an_export_keeps_the_concepts(write, read, tmp_path):
    from hf_okt.cli import main

    rows = [ROW | {"student": f"s{n}", "time": time, "concepts": "loops"} for n in range(10) for time in (1, 2, 3)]
    main(["export", "okt", "--data", str(write({"log.csv": rows}) / "log.csv"), "--output_dir", str(tmp_path / "out")])
    assert read(tmp_path / "out").problems["p"].concepts == ("loops",)
