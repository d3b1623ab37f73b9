import shutil
from pathlib import Path

import pytest

from hf_okt.core.errors import UserError
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.reading import read_course


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("course/old").mkdir(parents=True)
    Path("course/Submissions.csv").write_text("login,item,upload\nann,p1,x\n")
    Path("course/problems.jsonl").write_text('{"item": "p1", "text": "Do."}\n')
    Path("course/old/submissions.csv").write_text("student,problem,code\nbob,p0,y\n")
    Path("nothing").mkdir()


@pytest.mark.parametrize("kind", [None, "zip", "gztar"])
def test_one_mapping_serves_both_tables_of_a_folder_or_an_archive(kind):
    data = shutil.make_archive("packed", kind, base_dir="course") if kind else "course"
    course = read_course(ReadingArguments(data, columns="student=login,problem=item,code=upload,statement=text"))
    assert (course.format, course.source, list(course.submissions["student"])) == ("tables", data, ["ann"])
    assert course.problems["p1"].statement == "Do."


def test_a_path_named_simulated_outranks_the_simulated_course():
    assert read_course(ReadingArguments("simulated")).format == "simulated"
    shutil.copytree("course/old", "simulated")
    assert read_course(ReadingArguments("simulated")).format == "tables"


def test_two_tables_of_submissions_are_not_chosen_between():
    Path("course/old/submissions.tsv").write_text("student\tproblem\tcode\ncy\tp0\tz\n")
    with pytest.raises(UserError, match=r"'submissions\.csv', 'submissions\.tsv'"):
        read_course(ReadingArguments("course/old"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "--data is missing"),
        ({"data": "typo.csv"}, "--data typo.csv does not exist"),
        ({"data": "nothing"}, "--data nothing holds no course"),
        ({"data": "nothing", "format": "tables"}, "nothing holds no submissions.csv"),
        ({"data": "course", "format": "cpack"}, "course holds no"),
        ({"data": "course", "format": "csv"}, "--format csv is unknown"),
        ({"data": "course/Submissions.csv", "format": "cpack"}, "--format cpack takes a folder"),
        ({"data": "course"}, "Submissions.csv has no column 'student', 'problem', 'code'"),
        ({"data": "course/old", "columns": "time=when"}, "--columns time=when.*no column 'when'"),
        ({"encoding": "ansi-ish"}, "--encoding"),
        ({"max_score": 0}, "--max_score"),
    ],
)
def test_a_mistake_names_the_file_or_the_flag(arguments, message):
    with pytest.raises(UserError, match=message):
        read_course(ReadingArguments(**arguments))
