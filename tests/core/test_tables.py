import csv
import io
import json
from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_okt.core.errors import UserError
from hf_okt.core.tables import cells, sheet
from hf_okt.core.tables.table import check_mapping, read_table

COLUMNS = {"id": ("subject_id", "user"), "text": (), "value": ()}
quick = settings(derandomize=True, database=None, deadline=None, max_examples=50)


def read(content, name="t.csv", **options):
    source = (name, content.encode() if isinstance(content, str) else content)
    return read_table(source, COLUMNS, ["id", "text"], **options)


def workbook(**pages):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for title, rows in pages.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    book.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n007,"a, b"\nNA,é\n',
        "id;text\r\n007;a, b\r\nNA;é",
        "id\ttext\r007\ta, b\rNA\té\r",
        '\ufeff"Subject ID","TEXT",extra\n 007 ,"a, b",1\nNA,é,2\n',
        'id, text\n007, "a, b"\nNA, é\n',
        'Export, spring\n\nid,text,,\n\n007,"a, b",,\n,,,\nNA,é,,\n\n',
        "sep=;\nid;text\n007;a, b\nid;text\nNA;é\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    table = read(content)
    assert list(table.frame) == ["id", "text"]
    assert (table.text("id"), table.cells("text")) == (["007", "NA"], ["a, b", "é"])


@pytest.mark.parametrize(
    "content",
    [
        '{"id": 7, "text": "a"}\n\n{"id": "NA"}\n',
        '{\n "id": 7.0,\n "text": "a"\n}\n{"id": "NA", "text": NaN}',
        '[{"id": 7, "text": "a"}, {"id": "NA", "text": null}]',
        '{"count": 2, "rows": [{"id": 7, "text": "a"}, {"id": "NA"}]}',
        '{"id": {"0": 7, "1": "NA"}, "text": {"0": "a", "1": null}}',
    ],
)
def test_json_is_read_by_its_content(content):
    table = read(content, "t.json")
    assert (table.text("id"), table.cells("text")) == (["7", "NA"], ["a", None])


@quick
@given(
    st.lists(st.text(' a,;\t|"\\\r\né'), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_text_survives_any_delimiter(texts, delimiter, quoting):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter, quoting=quoting).writerows([("id", "text"), *enumerate(texts)])
    assert read(stream.getvalue()).cells("text") == [text or None for text in texts]


@quick
@given(
    st.lists(st.sampled_from(['{"id":', '"text":', "id,text\n", *'[]{}",;\n1\0']), max_size=12).map("".join),
    st.sampled_from(["t.csv", "t.json", "t.xlsx", "t.parquet"]),
)
def test_a_damaged_file_gives_rows_or_a_message(content, name):
    with suppress(UserError):
        assert len(read(content, name).text("id")) > 0


def test_rows_are_numbered_as_the_user_sees_them():
    assert read('Title\nid,text\na,"x\ny"\n\nb,z\n').where(1) == "t.csv, row 5"
    assert read('{"id": 1, "text": "x"}\n\n{"id": 2}', "t.jsonl").where(1) == "t.jsonl, line 3"
    assert read('{"id": 1, "text": "x"}\n{"id": 2}', "t.jsonlines").where(1) == "t.jsonlines, line 2"
    assert read(workbook(data=[["Title"], [], ["id", "text"], [1, "x"]]), "t.xlsx").where(0) == "t.xlsx, row 4"


def test_what_is_passed_over_is_reported():
    table = read("Title\nid,text,user\na,x,1\nid,text,user\nb,y\n")
    assert table.skipped == {"the header again": 1}
    assert all(part in " ".join(table.warnings) for part in ("header is row 2", "not 'user'", "rows 5 have fewer"))


def test_a_workbook_gives_the_worksheet_that_has_the_columns():
    rows = [["id", "text"], [7.0, "a_x000D_\nb"]]
    table = read(workbook(notes=[["id"]], data=rows), "t.xlsx")
    assert (table.text("id"), table.cells("text")) == (["7"], ["a\r\nb"])
    with pytest.raises(UserError, match="'spring', 'autumn' could each"):
        read(workbook(spring=rows, autumn=rows), "t.xlsx")


def test_a_frame_gives_plain_values_and_is_left_unchanged():
    frame = pd.DataFrame({"User": [7, 8], "text": [np.array([1, 0]), pd.NA], "value": [0.5, np.nan]}).set_index("User")
    table = read_table(frame, COLUMNS, ["id"])
    assert table.frame.to_dict("list") == {"id": [7, 8], "text": [[1, 0], None], "value": [0.5, None]}
    assert list(frame) == ["text", "value"]


def test_a_mapping_outranks_usual_names_and_can_leave_a_column_out():
    table = read("id,text,Who,value\n1,x,ann,3\n", mapping="id=who, value=")
    assert table.frame.to_dict("list") == {"id": ["ann"], "text": ["x"]}


@pytest.mark.parametrize(
    ("mapping", "message"),
    [("value=pionts", "t.csv has no column 'pionts'"), ("idd=id", "left side"), ("id", "once"), ("id=a,id=b", "once")],
)
def test_a_mistyped_mapping_is_refused(mapping, message):
    with pytest.raises(UserError, match=f"--columns.*{message}"):
        check_mapping(mapping, list(COLUMNS), [read("id,text\n1,x\n", mapping=mapping)])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "id,text\n,\n", "no rows"),
        ("t.csv", "id;body\n1;x\n", "no column 'text'.*'id', 'body'.*--columns text="),
        ("t.csv", "id,text,Text\n1,x,y\n", "'text', 'Text' could each"),
        ("t.csv", "id,text\n1,x,y\n", "row 2 has 3 cells"),
        ("t.csv", 'id,text\n1,x\n2,"y', "row 3.*cut off"),
        ("t.csv", "id,text,value\n1,x,1\n2,y", "row 3.*cut off"),
        ("t.csv", "id,text\n1,é\n".encode("cp1252"), "--encoding"),
        ("t.csv", "id,text\n1,x\n".encode("utf-16-le"), "--encoding"),
        ("t.jsonl", '{"id": 1, "text": "x"}\n{"id": 2, "te', "line 2.*cut off"),
        ("t.jsonl", '{"id": 1, "text": "x"}\n[2]', "line 2 is not an object"),
        ("t.jsonl", '{"id": 1, "id": 2, "text": "x"}', "'id' occurs twice"),
        ("t.jsonl", '{"id": 1e17, "text": "x"}', "lost digits"),
        ("t.jsonl", '{"id": "\\ud83d", "text": "x"}', "half of a character"),
        ("t.json", "[" * 33 + "]" * 33, "nest over 32"),
        pytest.param("t.json", "[" * 100_000, "nest over 32", id="deep"),
        ("t.xlsx", "id,text", "workbook"),
        ("t.parquet", "PAR1", "Parquet"),
        ("t.xls", "", "Save it as"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(name, content, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read(content, name).text("id")


def test_another_encoding_is_read_when_named():
    assert read("id,text\n1,é\n".encode("utf-16"), encoding="utf-16").cells("text") == ["é"]


@pytest.mark.parametrize(
    ("limit", "message"),
    [("MAX_ROWS", "over 1 rows"), ("MAX_TABLE_BYTES", "GiB"), ("MAX_CELL_CHARACTERS", "a cell of")],
)
def test_a_table_past_a_limit_is_refused(monkeypatch, limit, message):
    monkeypatch.setattr(sheet, limit, 1)
    with pytest.raises(UserError, match=message):
        read("id,text\n1,xx\n2,y\n")


def test_a_long_program_fits_in_a_cell():
    assert read("id,text\n1," + "x" * 200_000).cells("text") == ["x" * 200_000]


def numbers(*values):
    return read_table(pd.DataFrame({"value": values}), COLUMNS, ["value"]).numbers("value")


def test_a_column_settles_its_decimal_mark():
    assert numbers("0,5", "1,250", "n/a", " 2e1 ") == [0.5, 1.25, None, 20]
    assert numbers("1.250", "3") == [1.25, 3]


@pytest.mark.parametrize("values", [("3", "1,250"), ("0,5", "1.250"), ("1", "inf"), ("1", "1e999"), ("1", "1_0")])
def test_a_doubtful_number_is_refused(values):
    with pytest.raises(UserError, match=f"row 1, column 'value': '{values[1]}'"):
        numbers(*values)


def test_a_list_may_be_json_or_what_pandas_writes():
    value = [1, None, {"a": True}]
    assert cells.structure(json.dumps(value)) == cells.structure(repr(value)) == cells.structure(value) == value
    with pytest.raises(cells.CellError, match="nest over"):
        cells.structure("[" * 100_000)


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("title", ["", "Spring 2026\n\n"])
def test_unknown_columns_are_listed_from_the_header_and_not_from_a_title_or_a_program(title, delimiter):
    text = f"{title}Pupil{delimiter}Answer\n7{delimiter}a|b|c|d\n"
    with pytest.raises(UserError, match="Its columns are 'Pupil', 'Answer'"):
        read_table(("class.csv", text.encode()), {"student": (), "code": ()}, ["student", "code"])
