"""Courses as people really have them. The files in cases/ are invented, and each stands for a kind of file."""

import base64
import bz2
import gzip
import hashlib
import json
import lzma
import shutil
import subprocess
import zlib

import pandas as pd
import pytest

from hf_okt.core.errors import UserError
from hf_okt.core.io import compressed
from hf_okt.courses.reader_parts.failures import error_in
from tests.formats import samples
from tests.formats.samples import CASES, as_csv, case

OKT = CASES / "okt"
BASE = (OKT / "base.csv").read_text()


def timed(*times):
    return {"submissions.csv": as_csv("student,problem,code,time", [["a", "p", n, at] for n, at in enumerate(times)])}


def graded(*results):
    """Programs in folders, each beside a result in Gradescope's format."""
    files = {f"s{number}/results.json": json.dumps(result) for number, result in enumerate(results)}
    return files | {f"s{number}/a.py": "x" for number in range(len(results))}


def marks(name, score, full=1):
    return {"name": name, "score": score, "max_score": full}


def failed(name, **more):
    return {"name": name, "status": "failed", **more}


def test_a_file_with_its_newest_row_first_goes_by_its_times(read, rows):
    course = read(OKT / "newest_first.csv")
    assert (rows(course, "student", "score"), course.guesses) == ([("a", 0), ("a", 1), ("b", 0), ("b", 1)], [])


def test_the_order_of_rows_is_a_guess_that_names_the_columns_like_a_time(course_of):
    course = course_of({"submissions.csv": "student,problem,code,HandedInAt,candidate\na,p,x,2024-03-14,1\n"})
    assert "order of rows" in course.warnings[-1]
    assert "named like the time: 'HandedInAt'. To use one" in course.warnings[-1]


def test_ids_and_times_that_a_spreadsheet_has_rounded_are_refused(read, course_of, rows):
    with pytest.raises(UserError, match=r"row 2, column 'student'.*spreadsheet has rounded"):
        read(OKT / "id_sci.csv")
    with pytest.raises(UserError, match=r"row 2, column 'time'.*spreadsheet has rounded"):
        course_of(timed("1,71041E+12", "1,71042E+12"))
    assert rows(course_of({"submissions.csv": "student,problem,code\n1e+05,12e34,x\n"}), "student") == [("1e+05",)]


@pytest.mark.parametrize(("name", "date_format"), [("date_dots.csv", "%d.%m"), ("date_ddmmyyyy.csv", "%d%m%Y")])
def test_dates_that_look_like_numbers_are_refused_with_the_flag_that_reads_them(read, rows, name, date_format):
    with pytest.raises(UserError, match=f"may be dates.*--date_format {date_format}"):
        read(OKT / name)
    assert rows(read(OKT / name, date_format=date_format), "problem")[:3] == [("add",), ("mul",), ("sub",)]
    assert rows(read(OKT / name, time_kind="order"), "problem")[:3] == [("mul",), ("sub",), ("add",)]


@pytest.mark.parametrize("times", [("280224", "010324"), ("12312023", "1022024"), ("12.2023", "01.2024")])
def test_other_days_in_digits_are_refused_too(course_of, times):
    with pytest.raises(UserError, match="may be dates"):
        course_of(timed(*times))


@pytest.mark.parametrize(
    "times", [("20240228", "20240301"), ("240228", "240301"), ("1.02", "2.01"), ("45350", "45352")]
)
def test_numbers_that_are_in_order_stay_numbers(course_of, rows, times):
    assert rows(course_of(timed(*times)), "time") == [(float(time),) for time in times]


def test_a_day_that_lost_its_leading_zero_keeps_its_place(course_of, rows):
    assert rows(course_of(timed("5032024", "1032024"), date_format="%d%m%Y"), "code") == [("1",), ("0",)]


@pytest.mark.parametrize(
    ("name", "first"),
    [("date_gforms.csv", "03-14 14:30"), ("date_dstnames.csv", "11-03 05:30"), ("date_git.csv", "03-14 08:30")],
)
def test_times_with_named_zones_and_gits_times_are_in_order(read, rows, name, first):
    course = read(OKT / name)
    assert rows(course, "problem") == [("add",), ("mul",), ("sub",)] * 3
    assert rows(course, "time")[0] == (pd.Timestamp(f"2024-{first}Z").timestamp(),)


def test_a_zone_whose_name_has_several_meanings_is_refused_with_a_way_out(course_of):
    with pytest.raises(UserError, match=r"zone IST.*--date_format '%Y/%m/%d %H:%M IST'"):
        course_of(timed("2024/03/14 09:30 IST"))
    assert course_of(timed("2024/03/14 09:30 IST"), date_format="%Y/%m/%d %H:%M IST").has_clock


@pytest.mark.parametrize("footer", ["Total,9,9,,4.5", "Count:,9,,,", "Exported by Ann,14 March,,,"])
def test_a_footer_is_no_student(read, course_of, footer):
    for course in (read(OKT / "footer_notime.csv"), course_of({"submissions.csv": f"{BASE}{footer}\n"})):
        assert (course.counts()["students"], len(course.submissions), course.skipped.total()) == (3, 9, 1)


def test_a_problem_named_sum_and_a_student_named_max_are_no_totals(course_of):
    assert not course_of({"submissions.csv": "student,problem,code,score\n7,sum,,1\nMax,3,x,0\n8,sum,,1\n"}).skipped


def test_an_online_judges_verdicts_and_y_and_n_are_scores(read, course_of, rows):
    assert rows(read(OKT / "score_oj.csv"), "score", "error") == [(1, None), (0, None), (0, "timeout")] * 3
    assert rows(read(OKT / "score_yn.csv"), "score") == [(1,), (0,), (1,)] * 3
    verdicts = ["OK", "COMPILATION_ERROR", "Wrong answer on test 3", "MLE", "Pending"]
    course = course_of({"submissions.csv": as_csv("student,problem,code,verdict", [[*"apx", v] for v in verdicts])})
    assert rows(course, "score", "error") == [(1, None), (0, "compile"), (0, None), (0, "memory"), (None, None)]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Traceback:\nKeyError: 1\nDuring handling ...\nTypeError: no", "TypeError"),
        ("Exception in thread main java.lang.NullPointerException", "NullPointerException"),
        ("  File a.py\nIndentationError: unexpected indent", "compile"),
        ("AssertionError: 3 != 4", None),
        ("Test Failed: 3 != 4", None),
        ("Command exited with non-zero status (3)", "runtime"),
    ],
)
def test_a_graders_text_gives_the_kind_of_error(text, kind):
    assert error_in(text) == kind


@pytest.mark.parametrize(("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_table_is_the_same_as_the_plain_one(read, course_of, suffix, packer):
    packed = packer.compress(BASE.encode())
    for name, entry in ((f"base.csv.{suffix}",) * 2, (f"submissions.csv.{suffix}", "")):
        assert course_of({name: packed}, entry).submissions.equals(read(OKT / "base.csv").submissions)
    with pytest.raises(UserError, match=r"cannot be unpacked.*cut off"):
        course_of({f"submissions.csv.{suffix}": packed[:-9]})


def test_a_refusal_at_a_limit_names_the_limit(course_of, monkeypatch):
    with pytest.raises(UserError, match="within the first 50 rows"):
        course_of({"submissions.csv": "A note\n" * 50 + BASE})
    with pytest.raises(UserError, match="over 10,000,000 characters"):
        course_of({"submissions.csv": f"student,problem,code\na,p,{'x' * 10_000_001}\n"})
    with pytest.raises(UserError, match="over 32 deep"):
        course_of({"submissions.csv": f"student,problem,code,tests\na,p,x,{'(' * 300}\n"})
    with pytest.raises(UserError, match=r"has over 1,000 files of code"):
        course_of({f"ann/{number}.py": "x" for number in range(1001)}, pattern="{student}/*.py")
    monkeypatch.setattr(compressed, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(UserError, match="unpacks to over 0 GiB"):
        course_of({"submissions.csv.gz": gzip.compress(BASE.encode())})


def test_a_users_own_format_version_is_just_a_column(read):
    assert len(read(OKT / "format_version.csv").submissions) == 9


@pytest.mark.parametrize("name", ["gs_import_error", "pl_exception.csv"])
def test_a_crash_is_no_test_and_fails_the_real_ones(read, rows, name):
    course = read(OKT / name)
    assert [test.name for problem in course.problems.values() for test in problem.tests] == ["t1", "t2"]
    assert rows(course, "score", "tests", "error")[:3] == [
        (1, [1, 1], None),
        (0.5, [1, 0], None),
        (0, [0, 0], "runtime"),
    ]


def test_a_module_that_cannot_be_imported_fails_only_its_own_tests(course_of, rows):
    crash = failed("b (unittest.loader._FailedTest.b)", output="ImportError: no\nSyntaxError: invalid syntax")
    files = graded({"tests": [marks("a", 1), marks("b", 3, 3)]}, {"tests": [marks("a", 1), crash]})
    course = course_of(files, pattern="{student}/*.py")
    assert rows(course, "score", "tests", "error", "message")[1] == (0.25, [1, 0], "compile", crash["output"])


def test_failing_subtests_fail_their_test(read, course_of, rows):
    assert rows(read(OKT / "gs_subtests"), "score", "tests") == [(1, [1, 1]), (0.5, [1, 0]), (0.5, [1, 0])]
    subtests = [["t2", "t2"], ["t2 [empty] (n=0)"], ["t2 (<subtest>)"]]
    results = [{"tests": [marks("t1", 1), *map(failed, names)]} for names in subtests]
    course = course_of(graded({"tests": [marks("t1", 1), marks("t2", 1)]}, *results), pattern="{student}/*.py")
    assert rows(course, "score", "tests") == [(1, [1, 1]), *[(0.5, [1, 0])] * 3]


def test_tests_with_parameters_in_their_names_stay_apart(course_of, rows):
    result = {"tests": [{"name": "add (n=3)", "status": "passed"}, failed("add (n=4)")]}
    course = course_of(graded(result), pattern="{student}/*.py")
    assert [test.name for test in course.problems["course"].tests] == ["add (n=3)", "add (n=4)"]


def test_an_endless_loop_scores_0_and_a_fault_of_the_grader_is_skipped(read, course_of, rows):
    assert rows(read(OKT / "pl_timeout.csv"), "score", "error", "message")[2:] == [(0, "timeout", "too slow")]
    broken = (OKT / "pl_timeout.csv").read_text().replace('""timedOut"": true, ', "")
    assert course_of({"a.csv": broken}).skipped == {"the grader failed": 1}
    files = graded({"tests": [marks("a", 1)]}, {"score": 0, "output": "Your submission timed out."})
    assert rows(course_of(files, pattern="{student}/*.py"), "score", "tests", "error")[1] == (0, [0], "timeout")


@pytest.mark.parametrize(("name", "third"), [("gs_late_penalty", 0), ("gs_bonus_total", 1)])
def test_a_total_outside_the_tests_range_goes_by_the_tests(read, rows, name, third):
    assert rows(read(OKT / name), "score") == [(1,), (0.5,), (third,)]


@pytest.mark.parametrize("count", [20, 210])
def test_tests_named_after_random_input_go_by_their_positions(course_of, rows, count):
    answer = json.dumps({"_files": [{"name": "a.py", "contents": base64.b64encode(b"x").decode()}]})

    def row(number):
        tests = [{"name": f"input {number}-{test}", "points": min(test, 1), "max_points": 1} for test in range(5)]
        return [
            f"p{number % 40}",
            "sum",
            1_700_000_000 + number,
            answer,
            0.8,
            json.dumps({"results": {"tests": tests}}),
        ]

    table = as_csv("UID,Question,Submission date,Submitted answer,Score,Feedback", map(row, range(count)))
    course = course_of({"a.csv": table})
    assert rows(course, "score", "tests") == [(0.8, [0, 1, 1, 1, 1])] * count
    assert "named after random input" in course.warnings[0]


def test_one_students_stray_byte_is_replaced_and_counted(read):
    course = read(OKT / "gs_latin1")
    assert ["\ufffd" in code for code in course.submissions["code"]].count(True) == 1
    assert (len(course.submissions), "1 of the submitted files" in course.warnings[0]) == (2, True)


@pytest.mark.parametrize(("suffix", "language"), [("ml", "ocaml"), ("f90", "fortran"), ("lua", "lua")])
def test_a_helper_that_everyone_has_is_not_the_program(course_of, rows, suffix, language):
    course = course_of({name.replace(".ml", f".{suffix}"): content for name, content in case("okt/gs_ocaml").items()})
    assert rows(course, "code") == [("let f x = x + 1\n",), ("let f x = x + 2\n",)]
    assert course.problems["course"].language == language


def test_a_build_script_beside_a_program_is_left_out(course_of, rows):
    scripts = {"submission_901/run.sh": "make", "submission_902/run.sh": "make all"}
    assert rows(course_of(case("okt/gs_bonus_total") | scripts), "code") == rows(
        course_of(case("okt/gs_bonus_total")), "code"
    )


def test_a_problem_whose_tests_are_marked_as_a_mismatch_gets_none(read):
    files = [str(OKT / "cw_mismatch" / name) for name in ("statements.csv", "test_cases.csv")]
    course = read(OKT / "cw_mismatch" / "submissions.csv", problem_files=files)
    assert (course.problems["7"].tests, "Test Case Status" in course.warnings[0]) == ((), True)
    trusted = read(OKT / "cw_mismatch" / "submissions.csv", problem_files=files, columns="test_case_status=")
    assert len(trusted.problems["7"].tests) == 1


@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        ("ps2_directory_by_subject", {}, [("x = 1\n", 0), ("x = 2\n", 1)]),
        ("ps2_keystroke", {}, [("x = 1", 1)]),
        ("ps2_extra_credit", {}, [("x = 1", 1)]),
        ("ps2_earned_grade", {}, [("x = 1", 0.8)]),
        ("ps2_vpl_grades", {"max_score": 10}, [("print(1)\n", 0), ("print(2)\n", 1)]),
    ],
)
def test_progsnap2_gives_code_and_scores_wherever_its_specification_puts_them(read, rows, name, flags, expected):
    assert rows(read(OKT / name, **flags), "code", "score") == expected


def test_keystrokes_are_replayed_in_order_until_one_does_not_fit(course_of, rows):
    course = course_of({"MainTable.csv": samples.KEYSTROKES})
    assert rows(course, "code") == [("x = 1\ny = 2",), ("x = 7",), (None,)]
    assert "1 of the submissions have no code" in course.warnings[0]


def test_compile_events_and_results_give_errors(course_of, rows):
    found = rows(course_of({"MainTable.csv": samples.COMPILES}), "error", "message")
    assert found == [("compile", "line 1: ')' expected"), ("timeout", None), (None, None)]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_repositories_may_lie_in_a_folder_for_each_student(tmp_path, read, rows):
    def git(*words):
        return subprocess.check_output(
            ["git", "-c", "user.name=a", "-c", "user.email=a@b", *words], cwd=home, text=True
        )

    home = samples.write(tmp_path / "CodeStates/s1/j1", {"a.py": "x = 1"})
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "a")
    events = f"EventType,SubjectID,ProblemID,CodeStateID\nSubmit,s1,p,{git('rev-parse', 'HEAD')}"
    samples.write(
        tmp_path, {"MainTable.csv": events, "DatasetMetadata.csv": "Property,Value\nCodeStateRepresentation,Git"}
    )
    assert rows(read(tmp_path), "code") == [("x = 1",)]


@pytest.mark.parametrize("entry", ["ps2.sqlite", ""])
def test_a_data_set_may_be_one_sqlite_file_whose_views_are_never_run(course_of, rows, entry):
    endless = "CREATE VIEW problems AS WITH RECURSIVE n(x) AS (SELECT 1 UNION SELECT x + 1 FROM n) SELECT x FROM n;"
    course = course_of({"ps2.sqlite": samples.database(samples.PROGSNAP2_DATABASE + endless)}, entry)
    assert rows(course, "code", "score") == [("x = 1", 1)]


def test_a_database_with_changes_in_its_log_is_refused(course_of):
    with pytest.raises(UserError, match=r"still in a\.db-wal"):
        course_of({"a.db": samples.database(samples.PROGSNAP2_DATABASE), "a.db-wal": "x"}, "a.db")


@pytest.mark.parametrize(
    ("name", "compression"), [("a.pkl.zip", "zip"), ("a.pkl.gz", "gzip"), ("a.pkl", "zip"), ("data.zip", None)]
)
def test_a_packed_pickle_is_read_only_with_trust(tmp_path, read, name, compression):
    frame = pd.DataFrame({"SubjectID": ["a"], "ProblemID": [1], "Code": ["x"], "Score_x": [0.5]})
    packing = {"method": compression} if compression else {"method": "zip", "archive_name": "d/a.pkl"}
    frame.to_pickle(tmp_path / name, compression=packing)
    with pytest.raises(UserError, match="add --trust_pickle"):
        read(tmp_path / name)
    assert list(read(tmp_path / name, trust_pickle=True).submissions["score"]) == [0.5]


def test_ids_that_may_be_one_are_named_and_an_accent_stored_in_two_ways_is_one(course_of):
    table = as_csv("student,problem,code", [[name, name, "x"] for name in ("é", "e\u0301", "ann", "Ann.")])
    course = course_of({"submissions.csv": table})
    assert (course.counts()["students"], len(course.problems)) == (3, 3)
    assert any(warning.startswith("Similar ids: students") and "'Ann.'" in warning for warning in course.warnings)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "files", [samples.VPL, samples.DODONA, samples.NBGRADER, {"a.csv": samples.CODERUNNER}, {"a.csv": samples.PER_TEST}]
)
def test_an_export_that_was_saved_on_windows_gives_the_same_rows(course_of, files, encoding):
    saved = {
        name: text.replace("\n", "\r\n").encode(encoding) if isinstance(text, str) else text
        for name, text in files.items()
    }
    assert course_of(saved, encoding=encoding).submissions.equals(course_of(files).submissions)


def test_a_table_of_tests_may_leave_the_expected_output_to_the_reference(course_of):
    course = course_of({"submissions.csv": BASE, "test_cases.csv": "problem,input\nadd,1\n"})
    assert [(test.input, test.expected) for test in course.problems["add"].tests] == [("1", None)]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_git_object_that_is_shorter_than_it_states_is_refused(course_of):
    def stored(content):
        name = hashlib.sha1(content).hexdigest()
        files[f"CodeStates/objects/{name[:2]}/{name[2:]}"] = zlib.compress(content)
        return name

    files = {}
    tree = stored(b"tree 32\x00100644 a.py\0" + bytes.fromhex(stored(b"blob 900\0x = 1")))
    with pytest.raises(UserError, match="damaged git repository"):
        course_of(files | {"MainTable.csv": f"EventType,SubjectID,ProblemID,CodeStateID\nSubmit,s,p,{tree}\n"})
