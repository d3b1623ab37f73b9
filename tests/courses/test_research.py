import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hf_okt.core.errors import UserError


@pytest.fixture
def pickled(tmp_path):
    def write(students=("a", "a", "b"), **columns):
        size = len(students)
        frame = {"SubjectID": students, "AssignmentID": 439.0, "ProblemID": range(size, 0, -1), "Code": "x"}
        pd.DataFrame(frame | {"prompt": "Do."} | columns).to_pickle(tmp_path / "dataset.pkl")
        return tmp_path / "dataset.pkl"

    return write


def test_a_pickle_gives_its_rows_in_order_with_vectors_and_outcomes(pickled, read, rows):
    import torch

    vectors = [torch.tensor([0.5, 1.0]), torch.tensor([[0.25, 2.0]]), np.array([1.0, 0.0])]
    columns = {"Score_x": [0.4, 1, 0], "Score_y": [1, 2, 0], "binary_score": [[1, 0], np.array([1, 1]), np.nan]}
    columns |= {name: pd.Series(vectors, dtype=object) for name in ("embedding", "prompt-embedding", "input")}
    course = read(pickled(**columns, timestep=[0, 1, 0]), trust_pickle=True)
    assert rows(course, "student", "problem", "score", "tests", "embedding") == [
        ("a", "3", 0.4, [1, 0], [0.5, 1]),
        ("a", "2", 1, [1, 1], [0.25, 2]),
        ("b", "1", 0, None, [1, 0]),
    ]
    assert (course.format, course.problems["3"].statement, course.warnings) == ("research", "Do.", course.guesses)


@pytest.mark.parametrize(
    ("columns", "scores", "told"),
    [
        ({"Score": [0, 1, 2]}, [0, 0.5, 1], True),
        ({"Score_y": [0, 1, 1]}, [0, 0.5, 0.5], True),
        ({"Score": [0, 1, 1]}, [0, 1, 1], False),
    ],
)
def test_levels_become_scores_with_a_warning(pickled, read, columns, scores, told):
    course = read(pickled(**columns), trust_pickle=True)
    assert (list(course.submissions["score"]), "levels 0, 1 and 2" in " ".join(course.warnings)) == (scores, told)


@pytest.mark.parametrize(
    ("given", "flags", "students"),
    [
        (["a_1", "a_2", "b_1"], {}, 2),
        (["a_1", "a_2", "b_1"], {"columns": "student=SubjectID"}, 3),
        (["s_1", "s_2", "s_3"], {}, 3),
        (["f_17", "f_18", "s_19"], {}, 3),
        ([f"{term}_{number}" for term in "fs" for number in range(1, 21)], {}, 40),
    ],
)
def test_windows_are_one_student_and_numbered_students_are_not(pickled, read, given, flags, students):
    assert read(pickled(given), trust_pickle=True, **flags).counts()["students"] == students


def test_the_same_columns_in_another_table_need_no_trust(tmp_path, pickled, read):
    pd.read_pickle(pickled(["a_1", "a_2"], SubjectID_appendix=[1, 2], Score_x=0.5)).to_parquet(tmp_path / "d.parquet")
    table = read(tmp_path / "d.parquet", format="research").submissions
    assert (list(table["student"]), list(table["score"])) == (["a", "a"], [0.5, 0.5])


def test_nothing_of_a_pickle_runs_without_the_flag(tmp_path, read):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "d.pkl").write_bytes(pickle.dumps(Toucher()))
    for flags in ({}, {"format": "research"}, {"trust_pickle": "false"}):
        with pytest.raises(UserError, match=r"d\.pkl is a pickle.*--trust_pickle"):
            read(tmp_path / "d.pkl", **flags)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(UserError, match="holds a NoneType, not a DataFrame"):
        read(tmp_path / "d.pkl", trust_pickle=True)
    assert (tmp_path / "ran").exists()


def test_a_cut_off_pickle_is_refused(pickled, read):
    path = pickled()
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(UserError, match=r"cannot be unpickled.*cut off"):
        read(path, trust_pickle=True)
