import shutil
from datetime import datetime

import pytest

from hf_okt.core.errors import UserError

NINE = datetime.fromisoformat("2019-02-14T09:00Z").timestamp()


def submit(code="x", **columns):
    return {"SubjectID": "s", "ProblemID": "p", "EventType": "Submit", "X-CodeState": code} | columns


def run_test(name, result, **columns):
    return {"SubjectID": "s", "EventType": "Run.Test", "TestID": name, "ExecutionResult": result} | columns


def pointing_to(state, **columns):
    return {"SubjectID": "s", "ProblemID": "p", "EventType": "Submit", "CodeStateID": state} | columns


def metadata(**properties):
    return [{"Property": name, "Value": value} for name, value in properties.items()]


@pytest.fixture
def course_of(write, read):
    def of(*events, files=None, **flags):
        return read(write({"MainTable.csv": list(events)} | (files or {})), **flags)

    return of


def test_test_runs_join_their_submission_by_execution_or_parent(course_of, rows):
    course = course_of(
        run_test("b", "Timeout", ExecutionID="1"),
        submit("first", ExecutionID="1", EventID="10"),
        run_test("a", "Success", ExecutionID="1"),
        submit("second", EventID="11", Score="0.9"),
        run_test("a", "", ParentEventID="11.0", Score="1"),
        run_test("b", "Error", ParentEventID="11"),
        run_test("b", "Success", ParentEventID="11"),
        run_test("a", "Success", ExecutionID="2"),
        run_test("", "Success", ExecutionID="1"),
        submit("untested", EventID="12"),
        submit(EventType="File.Edit"),
    )
    assert rows(course, "code", "tests", "score") == [
        ("first", [1, 0], 0.5),
        ("second", [1, 0], 0.9),
        ("untested", None, None),
    ]
    assert {group.reason: list(group.rows) for group in course.skipped_rows} == {
        "a test run of no submission": [9],
        "a test run without a TestID": [10],
        "an event that is not a submission": [12],
    }


def test_test_runs_reach_their_submission_through_the_events_between(course_of, rows):
    course = course_of(
        run_test("a", "Success", ParentEventID=3),
        run_test("b", "TestFailed", ExecutionID="run"),
        submit(EventID=1),
        submit(EventType="Compile", EventID=2, ParentEventID=1),
        submit(EventType="Run.Program", EventID=3, ParentEventID=2, ExecutionID="run"),
        run_test("c", "Success", EventID=4, ParentEventID=4),
    )
    assert (rows(course, "tests"), course.skipped["a test run of no submission"]) == ([([1, 0],)], 1)


def test_test_runs_that_join_no_submission_are_reported(course_of):
    assert "Run.Test events give no outcomes" in course_of(submit(Score=1), run_test("a", "Success")).warnings[0]


def test_a_kind_of_event_that_only_looks_like_a_submission_is_named(course_of):
    course = course_of(submit(), submit(EventType="X-Submission"))
    assert (len(course.submissions), "kinds 'x-submission' are not" in course.warnings[0]) == (1, True)


def test_a_tasks_description_gives_a_statement_without_its_solution(course_of):
    problem = course_of(submit(), files={"TaskDescription-p.TXT": "Prompt:\r\rAdd.\r\rSolution:\r\ra + b\r"}).problems[
        "p"
    ]
    assert (problem.statement, problem.reference) == ("Add.", "a + b")


def test_a_submission_without_a_score_takes_that_of_its_run(course_of, rows):
    course = course_of(submit(EventID="1"), submit(EventType="Run.Program", ParentEventID="1", Score="0.5"))
    assert (rows(course, "score"), course.skipped) == ([(0.5,)], {})


def test_without_submit_events_each_execution_of_the_tests_is_a_submission(course_of, rows):
    events = [(1, "a", 1), (1, "b", 0), (2, "a", 1), (2, "b", 1)]
    course = course_of(*(submit(EventType="Run.Test", ExecutionID=n, TestID=t, Score=s) for n, t, s in events))
    assert rows(course, "tests", "score") == [([1, 0], 0.5), ([1, 1], 1)]


def test_a_data_set_in_codeworkouts_shape(write, read, rows):
    def attempt(order, problem, minute, state, score):
        shared = {"Order": order, "SubjectID": "s", "ToolInstances": "Java 8; CodeWorkout", "AssignmentID": "439.0"}
        shared |= {"ServerTimestamp": f"2019-02-14T09:0{minute}:00", "ServerTimezone": "UTC" if minute else "0"}
        shared |= {"ProblemID": f"{problem}.0", "CodeStateID": state}
        return [
            shared | {"EventType": "Run.Program", "Score": score},
            shared | {"EventType": "Compile", "Order": order + 1, "Compile.Result": "Success"},
        ]

    events = [*attempt(3, 1, 2, "c", "1.0"), *attempt(1, 13, 1, "b", "0.25"), *attempt(1, 1, 0, "a", "0.0")]
    files = {
        "S19/Data/MainTable.csv": events,
        "S19/Data/CodeStates/CodeStates.csv": [{"CodeStateID": state, "Code": state * 2} for state in "abc"],
        "S19/Data/LinkTables/Subject.csv": [{"SubjectID": "s", "X-Grade": "0.9"}],
        "S19/early.csv": [{"SubjectID": "s", "ProblemID": 1, "Label": "True"}],
        "Problem Prompts.csv": [{"AssignmentID": 439, "ProblemID": n, "Requirement": f"Do {n}."} for n in (1, 13)],
    }
    course = read(write(files))
    assert rows(course, "problem", "code", "score", "time") == [
        ("1", "aa", 0, NINE),
        ("13", "bb", 0.25, NINE + 60),
        ("1", "cc", 1, NINE + 120),
    ]
    assert [(each.statement, each.language) for each in course.problems.values()] == [
        ("Do 1.", "java"),
        ("Do 13.", "java"),
    ]
    assert (course.skipped, course.warnings) == ({"an event that is not a submission": 3}, [])


def test_the_usual_deviations(course_of, rows):
    """A column Correct, the code states beside the main table, no metadata, rows out of order, times to the minute."""
    minute = {"ServerTimestamp": "2019-02-14T09:00"}
    course = course_of(
        pointing_to("2", Correct="TRUE", Order=8, **minute),
        pointing_to("1.0", Correct="FALSE", Order=7, **minute),
        pointing_to("1", SubjectID="UNKNOWN", Order=9),
        files={"CodeState.csv": [{"ID": 1, "code": "wrong"}, {"ID": 2, "code": "right"}]},
    )
    assert rows(course, "code", "score") == [("wrong", 0), ("right", 1)]
    assert NINE == course.submissions["time"][0] < course.submissions["time"][1] < NINE + 0.001
    assert (course.order, course.skipped) == ("ServerTimestamp, then Order", {"no student id": 1})


@pytest.mark.parametrize(
    "properties",
    [{"EventOrderScope": "None"}, {"EventOrderScope": "Restricted", "EventOrderScopeColumns": "ProblemID"}],
)
def test_order_parts_no_tie_beyond_its_scope(course_of, properties):
    events = [submit(ProblemID=p, Order=n, ServerTimestamp="2019-02-14T09:00") for n, p in enumerate("ppq")]
    course = course_of(*events, files={"DatasetMetadata.csv": metadata(**properties)})
    assert set(course.submissions["time"]) == {NINE}


@pytest.mark.parametrize(
    ("properties", "orders", "timed", "scopes"),
    [
        ({"EventOrderScope": "Global"}, [3, 2, 1], True, [None] * 3),
        ({"EventOrderScope": "Restricted", "EventOrderScopeColumns": "SubjectID"}, [3, 2, 1], False, [None] * 3),
        (
            {"EventOrderScope": "Restricted", "EventOrderScopeColumns": "SubjectID;ProblemID"},
            [3, 2, 1],
            False,
            [*"ppq"],
        ),
        ({"Version": "6"}, [1, 2, 1], False, [*"ppq"]),
    ],
)
def test_without_timestamps_order_holds_within_its_scope(course_of, rows, properties, orders, timed, scopes):
    events = [submit(code, ProblemID=p, Order=n) for code, p, n in zip("cba", "qpp", orders, strict=True)]
    course = course_of(*events, files={"DatasetMetadata.csv": metadata(**properties)})
    assert (rows(course, "code", "order_scope"), course.timed) == (list(zip("abc", scopes, strict=True)), timed)


@pytest.mark.parametrize(
    ("time", "zone"),
    [("04:00", "-0500"), ("04:00", "-500"), ("14:30", "+05:30"), ("10:00", "Europe/Paris"), ("09:00Z", "3")],
)
def test_a_timestamp_is_in_its_rows_zone(course_of, rows, time, zone):
    course = course_of(submit(ServerTimestamp="", ClientTimestamp=f"2019-02-14T{time}", ClientTimezone=zone))
    assert rows(course, "time") == [(NINE,)]


def test_dates_and_points_are_read_once_they_are_described(course_of, rows):
    course = course_of(submit(ServerTimestamp="01/02/2019 09:00", Score=80), date_format="%d/%m/%Y", max_score=100)
    assert rows(course, "time", "score") == [(NINE - 13 * 86_400, 0.8)]


def test_a_state_is_its_files_in_order_or_the_one_that_its_section_names(course_of, rows):
    files = {
        "CodeStates/1/b.py": "two",
        "CodeStates/1/a/a.py": "one\n",
        "CodeStates/1/out.png": b"\0",
        "CodeStates/10": "10",
    }
    course = course_of(
        *(pointing_to(*state) for state in ("1", ["10"], "2")), pointing_to("1", CodeStateSection="b.py"), files=files
    )
    assert rows(course, "code") == [("# File: a/a.py\none\n\n# File: b.py\ntwo\n",), ("10",), (None,), ("two",)]
    assert all(
        part in " ".join(course.warnings) for part in ("code states ('2') are not in", "('.png') were not taken")
    )


def test_a_table_may_hold_a_row_for_each_file_of_a_state(course_of, rows):
    states = [{"CodeStateID": 1, "CodeStateSection": name, "Code": "int x;"} for name in ("b.c", "a.c")]
    course = course_of(pointing_to("1"), files={"LinkTables/CodeStates.csv": states})
    assert rows(course, "code") == [("// File: a.c\nint x;\n\n// File: b.c\nint x;\n",)]


def test_several_data_sets_make_one_course_in_which_nothing_counts_twice(tmp_path, write, read, rows):
    ann, bob = (submit(SubjectID=name, ServerTimestamp="2019-02-14T09:00") for name in ("ann", "bob"))
    shutil.make_archive(str(tmp_path / "course/Test"), "zip", write({"MainTable.csv": [bob]}, "elsewhere"))
    course = read(write({"All/MainTable.csv": [ann, bob], "Train/MainTable.csv": [ann]}))
    assert (rows(course, "student"), course.skipped) == ([("ann",), ("bob",)], {"already in another export": 2})


def test_what_else_lies_beside_a_main_table_does_no_harm(tmp_path, write, read):
    folder = write({"MainTable.csv": [submit()], "bank.csv": "payee,sum\nCafé,3\n".encode("cp1252"), "other/x": ""})
    (folder / "other/link").symlink_to(tmp_path)
    assert len(read(folder / "MainTable.csv").submissions) == 1


@pytest.mark.parametrize(("pointer", "state"), [("7.0", "7"), ("7", "7.0"), ("7.0", "7.0")])
@pytest.mark.parametrize("test", ["3", "3.0"])
def test_whole_ids_may_have_gained_a_point_in_any_table(course_of, rows, pointer, state, test):
    files = {"CodeStates.csv": [{"ID": state, "Code": "x"}], "test_cases.csv": "id,problem,input,output\n3,p,1,2\n"}
    course = course_of(pointing_to(pointer, ExecutionID=1), run_test(test, "Success", ExecutionID=1), files=files)
    assert rows(course, "code", "tests") == [("x", [1])]


def test_an_id_with_a_point_finds_its_own_directory_first(course_of, rows):
    files = {f"CodeStates/{state}/a.py": state for state in ("1", "1.0", "2")}
    assert rows(course_of(pointing_to("1.0"), pointing_to("2.0"), files=files), "code") == [("1.0",), ("2",)]


def test_order_parts_ties_of_times_in_milliseconds(course_of, rows):
    course = course_of(*(submit(str(n), Order=n, ServerTimestamp=int(NINE) * 1000) for n in (2, 1, 3)))
    assert (rows(course, "code"), course.submissions["time"].nunique()) == ([("1",), ("2",), ("3",)], 3)


def test_event_ids_name_the_submissions_on_request(course_of, rows):
    events = submit(EventID="e1"), run_test("a", "Success", EventID="e2", ParentEventID="e1")
    assert rows(course_of(*events, columns="submission=EventID"), "submission", "tests") == [("e1", [1])]


@pytest.mark.parametrize("state", ["../secret", "a/../../secret", "/secret", "..\\secret", "C:\\secret"])
def test_a_code_state_outside_the_data_set_is_refused(course_of, state):
    with pytest.raises(UserError, match=r"row 3, column 'CodeStateID'.*points outside"):
        course_of(pointing_to("1"), pointing_to(state), files={"CodeStates/1/a.py": "x", "secret/a.py": "y"})


@pytest.mark.parametrize(("link", "target"), [("CodeStates/2", ""), ("CodeStates/1/b.py", "a.py")])
def test_a_link_out_of_the_data_set_is_refused(write, read, link, target):
    folder = write({"MainTable.csv": [pointing_to("1"), pointing_to("2")], "CodeStates/1/a.py": "x"})
    (folder / link).symlink_to(write({"a.py": "secret"}, "outside") / target)
    with pytest.raises(UserError, match="link that points outside"):
        read(folder)


@pytest.mark.parametrize(
    ("events", "files", "message"),
    [
        ([submit(Score=80)], {}, "row 2, column 'Score'.*--max_score"),
        ([submit(ServerTimestamp="01/02/2019")], {}, "row 2.*--date_format"),
        ([submit(ServerTimestamp="2019-02-14"), submit()], {}, "row 3.*--columns time="),
        ([submit(ServerTimestamp="2019-02-14", ServerTimezone="Mars")], {}, "row 2.*not a time zone"),
        ([submit(EventType="File.Edit")], {}, "no Submit.*only 'File.Edit'"),
        ([submit(ExecutionID=1), run_test("a", "Maybe", ExecutionID=1)], {}, "row 3.*not a test's result"),
        ([*[submit(ExecutionID=1)] * 2, run_test("a", "Error", ExecutionID=1)], {}, "row 4.*rows 2, 3"),
        (
            [submit(ExecutionID=1), run_test("a", "", ExecutionID=1, Score=5)],
            {},
            "row 3.*ExecutionResult or X-MaxScore",
        ),
        ([submit()], {"sheet.csv": "ProblemID,Requirement\np,é\n".encode("cp1252")}, "sheet.csv.*--encoding"),
        ([pointing_to("1")], {}, "has no code: its code states '1' are not in"),
        ([pointing_to("1")], {"CodeState.csv": 'ID,Code\n1,"int ma'}, "CodeState.csv, row 2.*cut off"),
        ([pointing_to("1")], {"CodeState.csv": "ID,Code\n1,a\n1,b\n"}, "row 3.*two programs"),
        ([submit()], {"MainTable.csv": "SubjectID,EventType,CodeStateID\ns,Submit,1\ns,Sub"}, "row 3.*cut off"),
    ],
)
def test_a_faulty_data_set_is_refused_with_its_row(course_of, events, files, message):
    with pytest.raises(UserError, match=message):
        course_of(*events, files=files)


def test_fitech_reads_as_64_submissions_and_says_what_it_lacks(shared_data, read):
    course = read(shared_data / "fitech")
    counts = course.counts()
    assert (counts["submissions"], counts["students"], counts["problems"], counts["test_outcomes"]) == (64, 20, 1, 0)
    assert counts["skipped"] == {"an event that is not a submission": 3603 - 64}
    assert all(lack in " ".join(course.warnings) for lack in ("no ProblemID", "No times", "no outcomes"))
    problem = course.problems["A81"]
    assert problem.reference and problem.reference not in problem.statement and problem.statement != "A81"
