import ast
import json
import time

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hf_okt
from hf_okt import UserError
from hf_okt.cli import main
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.privacy.comments import without_comments
from hf_okt.courses.privacy.redaction import redacted
from hf_okt.courses.privacy.roster import read_roster
from hf_okt.courses.reading import read_course
from hf_okt.okt.data.prompts import Tokens
from hf_okt.okt.task import OKTTask

ROSTER = """\
name,student id,email
Ann Lee,20231234,alee7@campus.example
"de Sousa, João",ist1099,
Max Li,,
Long Min,,
Siobhán O'Brien-McKay,,
王伟,,
"""


@pytest.fixture(scope="module")
def redact(tmp_path_factory):
    roster = tmp_path_factory.mktemp("roster") / "roster.csv"
    roster.write_text(ROSTER, encoding="utf-8")

    def run(code, language, student="stu_007", statement="Print it."):
        row = {"student": student, "problem": "p", "code": code, "language": language, "statement": statement}
        course = read_course(ReadingArguments(), pd.DataFrame([row]))
        result = redacted(course, str(roster), "utf-8").submissions["code"][0]
        assert course.submissions["code"][0] == code
        return result

    return run


@pytest.mark.parametrize(
    ("language", "code", "expected"),
    [
        ("c", "/* Ann Lee, 20231234 <ann.lee+c@mail.example.org> */", "/* NAME, ID <EMAIL> */"),
        ("c", "// LEE, ANN B.\n// thanks to max", "// NAME B.\n// thanks to NAME"),
        ("c", "/* Joao Sousa, IST1099: soma de n */", "/* NAME, ID: soma de n */"),
        ("c", "// JOA\u0303O, siobhan obrien; MCKAY, 作者王伟", "// NAME, NAME NAME; NAME, 作者NAME"),
        ("c", '#define AUTHOR "Ann"\n#define MAX 9', '#define AUTHOR "NAME"\n#define MAX 9'),
        ("c", 'printf("%li by\\nAnn\\nalee7@x.edu", 20231234);', 'printf("%li by\\nNAME\\nEMAIL", 0);'),
        ("c", "Ann Lee ann@x.edu */ int x;", "NAME EMAIL */ int x;"),
        ("java", "package alee7; class AnnLeeHw { int stu_007; }", "package ID; class NAMEHw { int ID; }"),
        ("python", '"""hw1_ann_lee.py"""\nprint("Hi, Ann")', '"""hw1_NAME.py"""\nprint("Hi, NAME")'),
        ("sql", "--ann@x.edu", "--EMAIL"),
        (None, "Ann wrote this", "NAME wrote this"),
    ],
)
def test_names_ids_and_addresses_are_replaced_however_they_are_written(redact, language, code, expected):
    assert redact(code, language) == expected


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("c", "long min = max(li, ann); // planned, sleep"),
        ("python", "y = x@self.weights + x@w.dot(v)\nprint(f'{max(li)}', 'an n', 120231234)"),
    ],
)
def test_code_that_only_looks_like_a_name_is_left(redact, language, code):
    assert redact(code, language) == code


def test_a_program_may_print_what_its_problem_asks_for(redact):
    code = 'print("Max:", "help@x.edu", "Ann")  # Max'
    expected = 'print("Max:", "help@x.edu", "NAME")  # NAME'
    assert redact(code, "python", statement="Print the max, and help@x.edu.") == expected


def test_a_short_id_is_replaced_only_in_comments(redact):
    assert redact('x = "7" * 7  # 7, not 17', "python", student="7") == 'x = "7" * 7  # ID, not 17'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.txt", "\ufeffAnn Lee\r\n\r\n"),
        ("r.txt", "Name\tSection\nAnn Lee\t1\n"),
        ("r.csv", "Class list\n\nLAST NAME;First Name;Section\nLee;Ann;1\n"),
        ("r.csv", "Student,Section\nAnn Lee,1\n"),
        ("r.csv", 'Student,Section\n    Points Possible,\nAnn Lee,1\n"Student, Test",1\n'),
        ("r.jsonl", '{"full_name": "Ann Lee"}'),
    ],
)
def test_rosters_are_read_as_people_save_them(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert read_roster(str(tmp_path / name), "utf-8") == (["Ann Lee"], [])


def test_ids_that_were_saved_as_floats_are_whole(tmp_path):
    (tmp_path / "r.csv").write_text("name,id\nAnn Lee,20231234.0\nMax Li,v1.0\n")
    assert read_roster(str(tmp_path / "r.csv"), "utf-8")[1] == ["20231234", "v1.0"]


def test_an_id_on_the_line_of_a_name_is_an_id(tmp_path):
    (tmp_path / "r.txt").write_text("Ann Lee <alee@x.edu>\n20231234\tMax Li\nLi, Jo (jl77)\n")
    names, ids = read_roster(str(tmp_path / "r.txt"), "utf-8")
    assert (names, ids) == (["Ann Lee", "Max Li", "Li, Jo"], ["alee@x.edu", "20231234", "jl77", "alee"])


@pytest.mark.parametrize("text", ["Ann Lee\nMax Li\n", "id,section\n1,2\n", "Vorname,surname\nAnn,Lee\n", ""])
def test_a_roster_without_whole_names_is_refused(tmp_path, text):
    (tmp_path / "r.csv").write_text(text)
    with pytest.raises(UserError, match=r"--roster.*the column `name`"):
        read_roster(str(tmp_path / "r.csv"), "utf-8")


@pytest.mark.parametrize(
    ("language", "code", "expected"),
    [
        ("c", '/* Ann\n Lee */\n#include <a.h> // x\nint/**/a; // y\nf("//");', '#include <a.h>\nint a;\nf("//");'),
        ("c", '#define URL "http://a" // Ann\n  /* x */ int a;\n', '#define URL "http://a"\n  int a;\n'),
        ("c", "#include <a/b.h> /* Ann\nLee */\n#include <c.h>;\n", "#include <a/b.h>\n#include <c.h>;\n"),
        ("c", "int a;\n/* never closed\nAnn", "int a;\n"),
        ("java", "/** @author Ann */\nclass A {\n\n  // x\n}\n", "class A {\n\n}\n"),
        ("python", 'r"""Ann"""\ndef f():\n    """Lee"""  # x\n    return "#"\n', 'def f():\n    return "#"\n'),
        ("python", 'def f():\n    """Ann"""\n    # x\nf()', "def f():\n    pass\nf()"),
        ("python", 'print(\n    """kept"""\n)\n', 'print(\n    """kept"""\n)\n'),
        ("python", 'print(1\ndef f():\n    """Ann"""\n    f()\n', "print(1\ndef f():\n    f()\n"),
    ],
)
def test_stripping_takes_out_comments_and_docstrings_alone(language, code, expected):
    assert without_comments(code, language) == expected


STATEMENTS = ["x = 1", "y = '# kept'", 'f(\n"""kept"""\n)', 'z = \\\n"""kept"""', '"""kept""".strip()']
NOTES = ['"""SECRET"""', "'''SECRET\n  # more\n'''", 'r"""SECRET"""']
LINES = st.tuples(st.sampled_from(STATEMENTS + NOTES), st.sampled_from(["", "  # SECRET", "\n", "\n# SECRET 'a"]))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.booleans(), st.lists(LINES, min_size=1, max_size=3)), max_size=3))
def test_a_stripped_python_program_does_the_same(blocks):
    code = "\n".join(
        "def g():\n" * nested + "\n".join("  " * nested + line + tail for line, tail in lines)
        for nested, lines in blocks
    )

    def effects(program):
        nodes = ast.walk(ast.parse(program))
        return sorted((node.col_offset, ast.dump(node)) for node in nodes if isinstance(node, ast.Assign | ast.Call))

    stripped = without_comments(code, "python")
    assert "SECRET" not in stripped
    assert effects(stripped) == effects(code)


def test_stripping_needs_to_know_the_language():
    table = pd.DataFrame({"student": "s", "problem": "p", "code": ["x # y"], "starter": "x # fill in"})
    with pytest.raises(UserError, match="--strip_comments needs the programming language of the problems 'p'"):
        hf_okt.load_dataset("okt", table, strip_comments=True)
    [row] = hf_okt.load_dataset("okt", table, strip_comments=True, language="python", split_fractions=[1, 0, 0])[
        "train"
    ]
    assert (row["code"], row["starter"]) == ("x", "x")


@pytest.mark.parametrize("piece", ["a", "a.", "a@", "a@a.", "Ann ", "A", "-"])
def test_redaction_takes_linear_time(redact, piece):
    start = time.process_time()
    redact("# @" + piece * 30_000, "python")
    assert time.process_time() - start < 3


@pytest.mark.parametrize("stripping", [False, True])
def test_training_and_evaluation_see_no_planted_name_and_store_no_roster(planted, train_flags, tmp_path, stripping):
    flags = ["--strip_comments"] if stripping else ["--roster", planted.roster]
    folder, data = tmp_path / "model", ["--data", planted.data]
    seen = []
    with pytest.MonkeyPatch.context() as patch:
        tokenise = Tokens.many
        patch.setattr(
            "hf_okt.okt.data.prompts.Tokens.many",
            lambda self, texts: tokenise(self, [seen.append(t) or t for t in texts]),
        )
        main(["train", "okt", *train_flags, *data, *flags, "--output_dir", str(folder)])
    assert any("return" in text for text in seen)
    again = [] if stripping else flags
    setting = OKTTask().load(*OKTTask().parse_for_model("evaluate", [str(folder), *data, *again], []))
    seen += [submission.code for submission in setting.histories.submissions.values()]
    text = "".join(seen) + (folder / "config.json").read_text()
    assert not [secret for secret in (*planted.names, *planted.ids, "campus.example", "private-") if secret in text]
    assert json.loads((folder / "config.json").read_text())["reading"]["redact"] != stripping


QUOTING = {
    "student": "ab",
    "problem": "p",
    "language": "c",
    "code": "/* by Ann Lee,\n   who wrote this on a train */\nint x = y; // ab, ann@campus.example\n",
    "error": "Ann Lee's error",
    "message": "3: error: 'y' undeclared\n 3 | int x = y; // ab, ann@campus.example\n 2 |    who wrote this on a t...",
}


def test_redaction_covers_errors_and_messages(tmp_path):
    (tmp_path / "roster.csv").write_text(ROSTER, encoding="utf-8")
    (row,) = loaded([QUOTING], roster=str(tmp_path / "roster.csv"))
    assert row["error"] == "NAME's error"
    assert "int x = y; // ID, EMAIL\n" in row["message"]


def test_stripped_comments_also_leave_the_messages_that_quote_them():
    quoting, without_code = loaded([QUOTING, QUOTING | {"code": None}], strip_comments=True)
    assert quoting["message"] == "3: error: 'y' undeclared\n 3 | int x = y; \n 2 |"
    assert without_code["message"] is None


def loaded(rows, **settings):
    return hf_okt.load_dataset("okt", pd.DataFrame(rows), split_fractions=[1, 0, 0], **settings)["train"]
