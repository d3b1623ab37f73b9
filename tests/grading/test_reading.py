import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import hf_okt
from hf_okt.cli import main
from hf_okt.grading.arguments import DataArguments
from hf_okt.grading.reading import read_answers
from tests.grading.simulated import simulated_answers

MOHLER = Path(__file__).parents[3] / "shared/data/grading/mohler.csv"
HEADER = "question,desired_answer,student_answer,score_avg\n"


def read(tmp_path, text, **flags):
    (tmp_path / "answers.csv").write_text(text, encoding="utf-8")
    return read_answers(DataArguments(data=str(tmp_path / "answers.csv"), **flags))


def column(splits, name):
    return {split: set(rows[name]) for split, rows in splits.items()}


@pytest.mark.skipif(not MOHLER.exists(), reason="Mohler's table is absent")
def test_mohlers_table_is_read_whole_and_split_70_20_10(capsys):
    main(["inspect", "grading", "--data", str(MOHLER), "--json"])
    assert json.loads(capsys.readouterr().out) == {"rows": 2273, "questions": 79, "graded": 2273, "skipped": {}}
    splits = hf_okt.load_dataset("grading", MOHLER)
    assert splits.num_rows == {"train": 1591, "validation": 455, "test": 227}
    assert sum(rows["student_answer"][:].count("#NAME?") for rows in splits.values()) == 9


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_answers_that_look_like_missing_values_stay_text(suffix, tmp_path):
    texts = ["None", "NA", "#NAME?", "null", "nan", "007", "-", ""]
    table = pd.DataFrame({"question": "Q", "desired_answer": "N/A", "student_answer": texts, "score_avg": 1})
    path = tmp_path / f"answers{suffix}"
    if suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        {".csv": table.to_csv, ".parquet": table.to_parquet, ".xlsx": table.to_excel}[suffix](path, index=False)
    rows = read_answers(DataArguments(data=str(path))).rows
    assert rows["student_answer"].tolist() == texts
    assert set(rows["desired_answer"]) == {"N/A"}


def test_a_teachers_own_names_separators_and_spacing_are_understood(tmp_path):
    text = "Quiz 1\nPrompt;Model Answer;Said;Grader 1;Grader 2\n"
    text += "Why  s\u00f3? ;As;Because;2,5;3\n\nWhy so\u0301?;As;;;\n;;;2,5;3\n"
    reading = read(tmp_path, text, columns="student_answer=Said")
    assert reading.counts == {"rows": 2, "questions": 1, "graded": 1}
    assert reading.rows["score_avg"][0] == 2.75
    assert reading.skipped == {"neither question nor answer": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "Q,R,a,1\n,,b,2\n", "row 3, column 'question': the question is missing"),
        (HEADER + "Q,R,a,4/5\n", "row 2, column 'score_avg': '4/5' is not a number"),
        (HEADER + "Q,R,a,1e30\n", "row 2, column 'score_avg': 1e.30 is beyond"),
        (HEADER + "Q,R,a,\n", "No answer of .* has a score"),
        ("question,desired_answer\nQ,a\n", "--columns student_answer=NAME"),
        ("split," + HEADER + "later,Q,R,a,1\n", "row 2, column 'split': 'later' is no split"),
    ],
)
def test_a_faulty_table_gets_a_message_that_names_the_place(text, message, tmp_path):
    (tmp_path / "answers.csv").write_text(text)
    with pytest.raises(hf_okt.UserError, match=message):
        hf_okt.load_dataset("grading", tmp_path / "answers.csv")


def test_an_empty_score_is_the_graders_mean(tmp_path):
    assert read(tmp_path, "score_1,score_2," + HEADER + "1,2,Q,R,a,\n1,2,Q,R,b,4\n").rows["score_avg"].tolist() == [
        1.5,
        4,
    ]


def test_an_archive_must_hold_one_table(tmp_path):
    arguments = DataArguments(data=str(tmp_path / "answers.zip"))
    with zipfile.ZipFile(arguments.data, "w") as archive:
        archive.writestr("quiz/a.csv", HEADER + "Q,R,a,1\n")
    assert read_answers(arguments).counts["rows"] == 1
    with zipfile.ZipFile(arguments.data, "a") as archive:
        archive.writestr("quiz/b.csv", HEADER + "Q,R,b,1\n")
    with pytest.raises(hf_okt.UserError, match="holds 2 tables"):
        read_answers(arguments)


def test_the_split_depends_on_neither_the_order_of_rows_nor_ungraded_ones():
    table = simulated_answers(questions=5)
    table.loc[:9, "student_answer"] = "the same"
    mixed = pd.concat([table, table[["question", "desired_answer", "student_answer"]]]).sample(frac=1, random_state=0)
    first, second = (hf_okt.load_dataset("grading", rows) for rows in (table, mixed))
    assert first.num_rows == {"train": 70, "validation": 20, "test": 10}
    for split in first:
        assert first[split].sort("answer").to_list() == second[split].sort("answer").to_list()
    assert column(hf_okt.load_dataset("grading", table, split_seed=1), "answer") != column(first, "answer")


def test_a_split_by_question_shares_no_question():
    questions = column(hf_okt.load_dataset("grading", simulated_answers(10, 3), split_by="question"), "question")
    assert [len(own) for own in questions.values()] == [7, 2, 1]
    assert len(set().union(*questions.values())) == 10


def test_a_tables_own_split_is_kept():
    table = simulated_answers(1, 6).assign(split=["Train", "train", "train", "test", "test", "validation"])
    assert hf_okt.load_dataset("grading", table).num_rows == {"train": 3, "validation": 1, "test": 2}
