import logging
import os

import datasets
import pandas as pd
import pytest

import hf_okt
from hf_okt import OKTConfig, UserError
from hf_okt.okt.builder import CourseBuilder
from hf_okt.okt.data.rows import histories_of, to_rows


def load(data, **settings):
    return hf_okt.load_dataset("okt", data, **settings)


def values(course, column):
    return {split: set(rows[column]) for split, rows in course.items()}


def frame(course):
    return pd.concat(rows.to_pandas().assign(split=split) for split, rows in course.items())


def test_the_builder_is_one_of_datasets():
    assert issubclass(CourseBuilder, datasets.DatasetBuilder)


@pytest.mark.parametrize("unit", ["student", "problem", "submission"])
def test_a_split_keeps_each_unit_whole_loses_no_row_and_follows_its_seed(course_table, unit):
    course = load(course_table, split_by=unit, split_fractions=[0.5, 0.25, 0.25])
    table = frame(course)
    assert sorted(table["submission"]) == sorted(course_table["submission"])
    assert table.groupby(unit)["split"].nunique().max() == 1
    assert len(values(course, unit)["test"]) == round(course_table[unit].nunique() / 4)
    reordered = load(course_table.iloc[::-1], split_by=unit, split_fractions=[0.5, 0.25, 0.25])
    assert values(reordered, unit) == values(course, unit)
    assert values(load(course_table, split_by=unit, split_fractions=[0.5, 0.25, 0.25], split_seed=1), unit) != values(
        course, unit
    )


def test_a_split_by_term_or_time_holds_out_the_latest(course_table):
    by_term = load(course_table, split_by="term", split_fractions=[0.5, 0, 0.5])
    assert values(by_term, "term") == {"train": {"spring"}, "test": {"autumn"}}
    weekly = course_table.assign(time=course_table["time"] // (7 * 86_400))
    times = values(load(weekly, split_by="time", split_fractions=[0.5, 0.25, 0.25]), "time")
    assert max(times["train"]) < min(times["validation"]) <= max(times["validation"]) < min(times["test"])


@pytest.mark.parametrize(("unit", "leaks"), [("student", False), ("time", False), ("submission", True)])
def test_a_split_that_trains_on_the_future_is_called_leaking(course_table, caplog, unit, leaks):
    load(course_table, split_by=unit)
    assert ("Leaking" in caplog.text) == leaks


def test_a_long_history_stays_one_student_in_one_split(course_table):
    table = frame(load(course_table, max_history=2))
    assert table["student"].nunique() == course_table["student"].nunique()
    assert table.groupby("student")["split"].nunique().max() == 1


@pytest.fixture
def split_file(course_table, tmp_path):
    students = sorted(set(course_table["student"]))
    lines = [f"{name};{['Train', 'val', 'TEST'][n % 3]};{n % 4}" for n, name in enumerate(students)]
    path = tmp_path / "split.csv"
    path.write_text("\n".join(["Student;Split;Fold", *lines]))
    return path


def test_a_split_file_decides_and_its_folds_ignore_its_splits(course_table, split_file):
    students = sorted(set(course_table["student"]))
    assert values(load(course_table, split_file=split_file), "student")["test"] == set(students[2::3])
    for fold in range(4):
        splits = values(load(course_table, split_file=split_file, fold=fold), "student")
        assert splits["test"] == set(students[fold::4])
        assert splits["validation"]
        assert sorted(splits["train"] | splits["validation"] | splits["test"]) == students


def test_folds_that_pandas_wrote_as_floats_are_read(course_table, split_file):
    expected = values(load(course_table, split_file=split_file, fold=1), "student")
    pd.read_csv(split_file, sep=";").astype({"Fold": float}).to_csv(split_file)
    assert values(load(course_table, split_file=split_file, fold=1), "student") == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("s001;Train;0\n", "", "lacks the students 's001'"),
        ("s002;val", "s002;holdout", r"split.csv, row 3: the split is 'holdout'"),
        ("s002;val", "s001;val", "row 3: 's001' is listed with two splits"),
        ("Student;", "Who;", "no column of ids"),
    ],
)
def test_a_faulty_split_file_is_refused(course_table, split_file, old, new, message):
    split_file.write_text(split_file.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        load(course_table, split_file=split_file)


def test_filters_keep_what_they_say_and_count_the_rest(course_table, caplog):
    caplog.set_level(logging.INFO)
    first = frame(load(course_table, attempts="first"))
    assert sorted(first["time"]) == sorted(course_table.groupby(["student", "problem"])["time"].min())
    assert f"leaves out {len(course_table) - len(first)} submissions" in caplog.text
    kept = list(course_table["problem"].unique()[:2])
    assert set(frame(load(course_table, problems=kept))["problem"]) == set(kept)
    half = frame(load(course_table, subsample=0.5))
    assert half["student"].nunique() == 6
    assert len(half) == course_table["student"].isin(half["student"]).sum()


@pytest.mark.parametrize(
    ("label_type", "labels"), [("raw", [0, 0.5, 1, None]), ("binary", [0, 0, 1, None]), ("ternary", [0, 1, 2, None])]
)
def test_the_label_types(label_type, labels):
    table = pd.DataFrame({"student": "s", "problem": "p", "code": "x", "score": [0, 0.5, 1, None]})
    assert load(table, label_type=label_type, split_fractions=[1, 0, 0])["train"]["label"][:] == labels


def test_storage_grows_with_the_rows_and_not_with_their_histories():
    def size(rows):
        table = pd.DataFrame({"student": "s", "problem": "p", "code": ["print(1)" * 10] * rows})
        return load(table, split_fractions=[1, 0, 0], max_history=10_000)["train"].data.nbytes

    assert size(1000) < 10.5 * size(100)


def test_an_edited_file_is_never_served_from_the_cache(tmp_path):
    path = tmp_path / "course.csv"
    for code in ("a", "b"):
        path.write_text(f"student,problem,code\ns,p,{code}\n")
        os.utime(path, (0, 0))
        assert load(path, split_fractions=[1, 0, 0])["train"]["code"][:] == [code]


def test_the_vocabulary_of_tests_comes_from_training_rows_alone(course_table):
    course = load(course_table, split_by="problem")
    known = set(OKTConfig.from_course(course).known_keys)
    keys = {split: {test["key"] for tests in rows["test_cases"] for test in tests} for split, rows in course.items()}
    assert keys["train"] <= known
    assert not known & (keys["validation"] | keys["test"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"split_fractions": [0.8, 0.2]}, "three shares"),
        ({"problems": ["nope"]}, "--problems.*'nope'"),
        ({"attempts": "last"}, "--attempts is 'last'"),
        ({"split_by": "term"}, "too few to split"),
        ({"fold": 9}, "--fold 9 does not exist"),
        ({"max_history": 0}, "--max_history"),
        ({"splitby": "term"}, "no setting 'splitby'"),
    ],
)
def test_settings_that_cannot_work_are_refused(course_table, settings, message):
    with pytest.raises(UserError, match=message):
        load(course_table, **settings)


def test_c_pack_has_the_known_number_of_submissions_with_a_history(shared_data):
    course = load(shared_data / "cpack.tar.gz", split_file=shared_data / "cpack_split.csv")
    recorded = histories_of(course).recorded
    with_history = {
        split: sum(recorded[name].history.length > 0 for name in rows["submission"]) for split, rows in course.items()
    }
    assert with_history == {"train": 4484, "validation": 696, "test": 1767}


def test_each_row_is_converted_once_and_not_at_all_when_it_is_cached(course_table, tmp_path, monkeypatch):
    converted = []
    monkeypatch.setattr(
        "hf_okt.okt.builder.to_rows", lambda rows, *other: converted.append(len(rows)) or to_rows(rows, *other)
    )
    for _ in range(2):
        load(course_table, cache_dir=str(tmp_path))
        assert sum(converted) == len(course_table)


@pytest.mark.parametrize(
    "change",
    [
        {"tests": [[0]]},
        {"score": 0.5},
        {"time": 2},
        {"embedding": [[2.0]]},
        {"statement": "Other."},
        {"term": "b"},
        {"message": "m"},
    ],
)
def test_no_change_to_a_course_is_served_from_the_cache(change):
    row = {"student": "s", "problem": "p", "code": "x", "tests": [[1]], "score": 1, "time": 1, "embedding": [[1.0]]}
    before, after = (load(pd.DataFrame(cells), split_fractions=[1, 0, 0])["train"][0] for cells in (row, row | change))
    assert before != after
