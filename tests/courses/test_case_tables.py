import csv
import io
import json
import shutil

import pytest

from hf_okt.core.errors import UserError
from hf_okt.courses.course import TestCase
from hf_okt.judge import Judge, sandbox_problem

# In the dialect of CodeWorkout's dump.
DUMP = r"""
"id","negative_feedback","weight","description","coding_prompt_id","input","expected_output","hidden"
7,NULL,1,NULL,1,"\"a, b\", 2","\"a, ba, b\"",0
3,NULL,1," hidden",1,"\"\", 1","\"\"",1
4,NULL,1,NULL,1,"\"\\\\\", 1"," \"\\\\\"",1
5,NULL,1,"written as a JUnit test",1,"","",0
6,NULL,1,NULL,2,"new int[] {1, 2}","true",0
8,NULL,1,NULL,2,NULL,NULL,0
9,NULL,1,NULL,900,4,4,0
""".lstrip()
RIGHT = """public String repeat(String s, int n)
{
    if (n == 0) { return ""; } else if (n < 0) { return null; }
    return join(s, repeat(s, n - 1));
}
String join(String a, String b) { return a + b; }"""
WRONG = "public String repeat(String s, int n) { return s; }"
SUBMISSIONS = [
    {"SubjectID": "a", "ProblemID": 1, "Code": RIGHT},
    {"SubjectID": "b", "ProblemID": 1, "Code": WRONG},
    {"SubjectID": "a", "ProblemID": 2, "Code": "no method"},
]
TESTS = (TestCase("7", '"a, b", 2', '"a, ba, b"'), TestCase("3", '"", 1', '""'), TestCase("4", r'"\\", 1', r'"\\"'))


def saved_again(dump):
    stream = io.StringIO()
    csv.writer(stream, delimiter=";").writerows(csv.reader(io.StringIO(dump), escapechar="\\"))
    return stream.getvalue().replace("true", "TRUE")


@pytest.mark.parametrize(
    "dump",
    [DUMP, saved_again(DUMP), DUMP.replace('NULL,1,"\\', 'NULL,1.0,"\\').replace("\n7,", "\n7.0,")],
    ids=["as dumped", "saved by a spreadsheet", "ids with a point"],
)
def test_codeworkouts_tests_call_the_method_that_the_programs_declare(write, read, dump):
    course = read(write({"submissions.csv": SUBMISSIONS, "test_cases-1-26-24.csv": dump}))
    problem = course.problems["1"]
    assert (problem.tests, problem.language, json.loads(problem.harness)) == (TESTS, "java", {"function": "repeat"})
    assert course.problems["2"].tests == (TestCase("6", "new int[] {1, 2}", "true"),)
    assert "which method the tests of '2' call" in course.warnings[0]
    assert course.skipped == {
        "a test without an expected value": 2,
        "a test of a problem that the course does not have": 1,
    }


@pytest.mark.skipif(not shutil.which("javac"), reason="javac is not installed")
def test_the_judge_runs_codeworkouts_tests(write, read):
    if cause := sandbox_problem():
        pytest.skip(cause)
    events = [row | {"EventType": "Run.Program", "Score": 1} for row in SUBMISSIONS]
    problem = read(write({"Data/MainTable.csv": events, "dump.csv": DUMP})).problems["1"]
    assert [judged.outcomes for judged in Judge().run([(problem, RIGHT), (problem, WRONG)])] == [[1, 1, 1], [0, 1, 1]]


def test_any_other_table_of_tests_is_input_and_output(write, read):
    files = {"s.csv": [{"student": "a", "problem": "p", "code": "x", "tests": "[1, 0]"}]}
    folder = write(files | {"t.csv": 'problem,input,output\np,"1\\n\n",NULL\np,,\n'})
    problem = read(folder / "s.csv", problem_files=[str(folder / "t.csv")]).problems["p"]
    assert (problem.tests, problem.harness) == ((TestCase("1", "1\\n\n", "NULL"), TestCase("2", "", "")), None)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"test_cases.csv": DUMP[: DUMP.index("ba, b")]}, r"test_cases\.csv, row 2.*cut off"),
        ({"test_cases.csv": ""}, r"test_cases\.csv is empty"),
        ({"test_cases.csv": "problem,expected\n1,2\n"}, r"test_cases\.csv has no column 'input'"),
        ({"test_cases.csv": DUMP.replace("3,NULL", "7,NULL")}, "row 3.*two tests of '1' are named '7'"),
        ({"test_cases.csv": DUMP, "problems.csv": [{"problem": 1, "tests": '["a"]'}]}, "a second time"),
    ],
)
def test_a_faulty_table_of_tests_is_refused(write, read, files, message):
    with pytest.raises(UserError, match=message):
        read(write({"submissions.csv": SUBMISSIONS} | files))


@pytest.mark.parametrize("name", ["problems.csv", "sheet.csv"])
def test_prose_on_input_and_output_is_no_test(write, read, name):
    about = [{"problem": 1, "description": "Add.", "input": "Two numbers.", "output": "Their sum."}]
    folder = write({"submissions.csv": SUBMISSIONS, name: about})
    problem = read(folder, problem_files=None if name == "problems.csv" else [str(folder / name)]).problems["1"]
    assert (problem.statement, problem.tests) == ("Add.", ())


def test_tests_whose_ids_match_no_problem_are_reported(write, read):
    course = read(write({"submissions.csv": SUBMISSIONS, "test_cases.csv": "problem,input,output\nP1,1,2\n"}))
    assert "gave no tests. It names the problems 'P1', and the course has '1', '2'" in course.warnings[0]
