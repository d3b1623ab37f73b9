"""The files of kt, grading, drift and coref as people really have them."""

import gzip

import pytest

from hf_okt.core.errors import UserError
from hf_okt.kt.data.interactions import interactions_of, merged
from tests.formats import samples
from tests.formats.samples import CASES


def of_case(name, **flags):
    return samples.read(name.partition("/")[0], CASES / name, **flags)


@pytest.fixture
def of_text(tmp_path):
    def read(task, text, name="log.csv", **flags):
        return samples.read(task, samples.write(tmp_path, {name: text}) / name, **flags)

    return read


def answers(reading):
    return [each for row in reading.rows.to_dict("records") for each in merged(interactions_of(row))]


@pytest.mark.parametrize(
    ("name", "columns", "expected"),
    [
        ("constant_time.tsv", None, (2, 8, 2, 5, 0)),
        ("unread_skill.csv", None, (1, 3, 2, 2, 0)),
        ("semicolon_tags.csv", "skill=tags", (1, 4, 3, 3, 0)),
        ("copied_rows.csv", None, (1, 3, 2, 2, 2)),
        ("datashop_steps.txt", None, (2, 6, 3, 3, 0)),
        ("datashop_transactions.txt", None, (1, 2, 3, 1, 2)),
        ("pykt_sequences.csv", None, (2, 7, 3, 4, 0)),
        ("pykt_padded.csv", None, (2, 7, 3, 4, 0)),
        ("lecture_rows.csv", "question=content_id", (1, 3, 3, 2, 1)),
    ],
)
def test_a_log_has_its_students_answers_skills_right_answers_and_skipped_rows(name, columns, expected):
    reading = of_case(f"kt/{name}", columns=columns)
    found = answers(reading)
    skills, right = {skill for each in found for skill in each.skills}, sum(each.correct for each in found)
    assert (len(reading.rows), len(found), len(skills), right, reading.skipped.total()) == expected
    assert not any(each.tied for each in found)


def test_answers_go_by_their_date_or_else_by_rows_with_a_warning(of_text):
    assert [each.question for each in answers(of_case("kt/unread_time.csv"))] == ["q1", "q2", "q3"]
    assert [each.question for each in answers(of_case("kt/constant_time.tsv"))] == list("78799789")
    order, skills = of_text("kt", "user,item,correct,TopicName,LoggedOn\na,q,1,x,1\n").warnings
    assert ("order of rows" in order, "'LoggedOn'" in order, "'TopicName'" in skills) == (True, True, True)


@pytest.mark.parametrize(
    ("cell", "skills"),
    [("4 9", ["4", "9"]), ('"4,9"', ["4", "9"]), ("a;b|c", ["a", "b", "c"]), ("Area; units", ["Area; units"])],
)
def test_several_skills_may_be_joined_in_the_usual_ways(of_text, cell, skills):
    assert answers(of_text("kt", f"student,skill,correct\na,{cell},1\n"))[0].skills == skills


def test_rows_that_differ_in_an_unread_column_are_no_copies(of_text):
    reading = of_text("kt", "log,student,skill,correct,time\n1,a,x,1,1\n2,a,x,1,1\n2,a,x,1,1\n3,a,x,1,2\n")
    assert (reading.counts["interactions"], reading.skipped) == (3, {"a copy of an earlier row": 1})
    assert of_text("kt", "-,student,skill,correct,time\n,a,x,1,1\n,a,x,1,1\n,a,x,1,2\n").skipped == reading.skipped


def test_minus_one_is_refused_where_it_may_be_a_wrong_answer(of_text):
    with pytest.raises(UserError, match=r"row 3.*If -1 is a wrong answer"):
        of_text("kt", "student,skill,correct\na,x,1\na,x,-1\n")


def test_pykts_overlapping_windows_and_repeated_questions_count_once(of_text):
    rows = [[1, "5,6,7", "1,1,0", "1,1,1", "0,1,0"], [1, "6,7,8", "1,0,1", "-1,-1,1", "1,0,0"]]
    reading = of_text("kt", samples.as_csv("uid,concepts,responses,selectmasks,is_repeat", rows))
    assert [(each.skills, each.correct) for each in answers(reading)] == [(["5", "6"], 1), (["7"], 0), (["8"], 1)]


def test_datashops_other_models_are_named_and_can_be_chosen(of_text):
    header = "Anon Student Id,Problem Name,Step Name,First Attempt,KC (Single-KC),KC (Mine)"
    text = samples.as_csv(header, [["a", "p", "s", "hint", "one", "area"]])
    assert answers(reading := of_text("kt", text))[0].skills == ["area"]
    assert "not 'KC (Single-KC)'" in reading.warnings[0]
    assert answers(of_text("kt", text, columns="skill=KC (Single-KC)"))[0].skills == ["one"]


@pytest.mark.parametrize(
    "name",
    [
        "kt/unread_time.csv",
        "grading/total_row.csv",
        "drift/daily.csv",
        "coref/story.conllu",
        "coref/flat_words.jsonlines",
    ],
)
def test_every_task_reads_a_compressed_file(of_text, name):
    task, file = name.split("/")
    assert of_text(task, gzip.compress((CASES / name).read_bytes()), f"{file}.gz").rows.equals(of_case(name).rows)


def test_a_total_is_no_answer(of_text):
    reading = of_case("grading/total_row.csv")
    assert (len(reading.rows), reading.skipped) == (80, {"a row of totals": 1})
    assert of_text("grading", "id,question,answer,score\n1,1,a,2\n2,1,b,3\nTotal,2,,5\n").skipped == reading.skipped
    text = "question,reference,answer,score\nSum,4,4,5\nSum Total,,,5\nSum,4,,0\n"
    assert list(of_text("grading", text).rows["score_avg"]) == [5, 0]


def test_a_last_question_on_a_sum_and_a_last_student_named_max_are_no_totals(of_text):
    assert not of_text("grading", "question,reference,answer,score\nQ,1,1,1\nFind the sum,4,4,1\n").skipped
    assert not of_text("kt", "student,skill,correct\nAnn,7,1\nMax,7,1\n").skipped


def test_answers_need_no_reference(of_text):
    reading = of_case("grading/no_reference.tsv", columns="question=EssaySet,student_answer=EssayText")
    assert (reading.counts, list(reading.rows["score_avg"])) == (
        {"rows": 4, "questions": 2, "graded": 4},
        [2, 0.5, 1, 0],
    )
    assert "'Gold text'" in of_text("grading", "question,answer,Gold text\nQ,a,b\n").warnings[0]


def test_verdicts_are_scores_unless_they_stand_among_points(of_text):
    assert list(of_case("grading/verdict_scores.json").rows["score_avg"]) == [1, 0, 0]
    with pytest.raises(UserError, match=r"row 3.*'pass' is not a number"):
        of_text("grading", "question,answer,score\nQ,a,5\nQ,b,pass\n")


def test_semeval_gives_scores_and_splits_and_counts_a_second_labelling_once(tmp_path, of_text):
    for name in ("semeval", "semeval/q1.xml"):
        rows = of_case(f"grading/{name}").rows
        assert (list(rows["score_avg"]), rows["desired_answer"][0]) == ([1, 0], "It is less dense.")
    text = (CASES / "grading/semeval/q1.xml").read_text()
    unseen = text.replace("cold", "light").replace("incorrect", "contradictory")
    files = {"2way/train/q1.xml": text, "5way/train/q1.xml": text, "5way/test-unseen-answers/q1.xml": unseen}
    reading = samples.read("grading", samples.write(tmp_path / "all", files))
    assert list(zip(reading.rows["split"], reading.rows["score_avg"], strict=True)) == [
        (split, score) for split in ("train", "test") for score in (1, 0)
    ]
    assert reading.skipped == {"a copy of another file": 1}
    with pytest.raises(UserError, match="declares entities"):
        of_text("grading", '<!DOCTYPE a [<!ENTITY b "c">]><a/>', "a.xml")


@pytest.mark.parametrize(
    ("name", "flags"),
    [("period_is_time.csv", {"columns": "time=posted", "period": "posted"}), ("daily.csv", {"period": "day"})],
)
def test_each_day_may_be_a_period(name, flags):
    periods = of_case(f"drift/{name}", **flags).rows["period"]
    assert periods.value_counts().to_dict() == {f"2020-03-0{day}": 2 for day in (1, 2, 3)}


def test_a_column_named_week_comes_before_the_calendars_weeks(of_text):
    assert set(of_case("drift/daily.csv", period="week").rows["period"]) == {"2020-W09", "2020-W10"}
    assert list(of_text("drift", "text,label,time,week\na,x,2020-03-01,1\n", period="week").rows["period"]) == ["1"]


def test_a_missing_header_is_named_as_the_cause():
    with pytest.raises(UserError, match="header seems to be missing"):
        of_case("drift/no_header.csv")


def test_word_pieces_and_flat_words_become_sentences_of_words(of_text):
    [row] = of_case("coref/wordpieces.jsonlines").rows.to_dict("records")
    assert row["sentences"] == [["Orsolya", "hummed", "."], ["She", "was", "glad", "."]]
    assert (row["clusters"], row["speakers"]) == ([[[0, 0], [3, 3]]], None)
    assert of_case("coref/flat_words.jsonlines").rows["sentences"][0] == [["Mira", "ran", "."], ["She", "won", "."]]
    text = '{"document_id": "d", "part_id": 2, "cased_words": ["A", "B"], "sent_id": [0, 1], "clusters": [[[0, 2]]]}'
    [row] = of_text("coref", text, "a.jsonl").rows.to_dict("records")
    assert (row["document"], row["clusters"]) == ("d#2", [[[0, 1]]])


@pytest.mark.parametrize(
    ("name", "document", "clusters"),
    [
        ("story.conllu", "kite", [[[0, 0], [2, 2]], [[2, 3], [5, 5]]]),
        ("unnamed.conll", "unnamed", [[[0, 0], [2, 2]], [[2, 3]]]),
    ],
)
def test_corefud_and_an_unnamed_document_give_their_mentions(name, document, clusters):
    [row] = of_case(f"coref/{name}").rows.to_dict("records")
    assert (row["document"], row["clusters"]) == (document, clusters)


def test_corefuds_empty_nodes_and_later_parts_are_counted(of_text):
    reading = of_text("coref", samples.CONLLU, "a.conllu")
    first, second = reading.rows.to_dict("records")
    assert (first["sentences"], first["speakers"]) == ([["Ann", "de", "le", "Lee"]], [["Ann"] * 4])
    assert (first["clusters"], second["clusters"]) == ([[[0, 0]], [[1, 2]]], [[[0, 0]]])
    assert reading.skipped == {"a mention without words": 1, "a later part of a mention": 1}
